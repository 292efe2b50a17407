"""Kernels with known costs (`native/probes/known.c`): as subjects, and to measure the machine."""

import os
import statistics
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from workbench.errors import WorkbenchError
from workbench.harness.record import Cache
from workbench.harness.subject import Launch, Loaded, Role, Subject
from workbench.harness.trace.model import Memory
from workbench.native.build import Kernel, Toolchain, compile_kernel, import_binary, load

KERNEL = Kernel(
    "known",
    ("probes/known.c",),
    """
    uint64_t add_chain(uint64_t adds);
    void counted_loop(uint64_t turns);
    void flip_coins(uint64_t flips);
    void allocate(uint64_t calls);
    int build_ring(size_t nodes, size_t stride, int huge_pages);
    void free_ring(void);
    void chase(uint64_t steps);
    void evict_ring(size_t nodes, size_t stride);
    void stream(uint64_t lines);
    """,
)


def cause_every_event() -> list[str]:
    """A command on which no working hardware counter reads 0."""
    call = "import ctypes, sys; ctypes.CDLL(sys.argv[1]).cause_every_event()"
    return [sys.executable, "-I", "-S", "-c", call, str(compile_kernel(KERNEL))]


def subject(
    function: str, name: str = "", ring: tuple[int, int] | None = None, role: Role = "stage"
) -> Subject:
    """A kernel as a subject whose inputs are counts. `chase` needs a ring: nodes and stride."""

    def launch(toolchain: Toolchain) -> Launch:
        binary = compile_kernel(KERNEL, toolchain)
        arguments = {"binary": binary, "function": function, "ring": ring}
        return Launch(_load, arguments, details={"version": binary.stem})

    return Subject(name or function, role, f"the known kernel {function}", launch)


def _load(binary: Path, function: str, ring: tuple[int, int] | None) -> Loaded:
    lib = import_binary(binary, binary.stem).lib
    if ring and not lib.build_ring(*ring, False):
        raise MemoryError
    return Loaded(getattr(lib, function), binary=binary)


@contextmanager
def pinned(cpu: int) -> Iterator[None]:
    """Keep the calling thread on one CPU for a while."""
    if sys.platform != "linux":
        yield
        return
    before = os.sched_getaffinity(0)
    os.sched_setaffinity(0, [cpu])
    try:
        yield
    finally:
        os.sched_setaffinity(0, before)


def times_ns(cpu: int, kernel: Callable[[int], object], count: int, repeats: int) -> list[float]:
    """Nanoseconds for each of `count` units of work, measured `repeats` times."""
    times = []
    with pinned(cpu):
        for _ in range(repeats):
            start = time.perf_counter_ns()
            kernel(count)
            times.append((time.perf_counter_ns() - start) / count)
    return times


def core_ghz(cpu: int) -> float:
    """The core's real clock. The time-stamp counter and /proc give only the nominal one."""
    return 1 / min(times_ns(cpu, load(KERNEL).lib.add_chain, 2**20, repeats=100))


def load_ns(cpu: int, nodes: int, stride: int = 64, huge_pages: bool = False) -> float:
    """The latency of one dependent load, over `nodes` cache lines that lie `stride` bytes apart."""
    lib = load(KERNEL).lib
    try:
        with pinned(cpu):
            if not lib.build_ring(nodes, stride, huge_pages):
                raise WorkbenchError(f"No memory for a ring of {nodes * stride:,} bytes.")
        # Many short timings, so that on a busy machine some of them are undisturbed.
        return min(times_ns(cpu, lib.chase, 2**13, repeats=64))
    finally:
        lib.free_ring()


def walk_ns(cpu: int, tlb_entries: int, huge_pages: bool = False) -> float:
    """What a page walk adds to a load: as many lines, on a page each and then side by side."""
    nodes = 4 * tlb_entries
    return max(load_ns(cpu, nodes, 4096, huge_pages) - load_ns(cpu, nodes), 0.0)


def from_memory_ns(cpu: int, kernel: str, nodes: int, stride: int) -> float:
    """For each line that `chase` or `stream` loads, when no cache has any of them."""
    lib, times = load(KERNEL).lib, []
    try:
        if not lib.build_ring(nodes, stride, True):
            raise WorkbenchError(f"No memory for a ring of {nodes * stride:,} bytes.")
        for _ in range(9):
            lib.evict_ring(nodes, stride)
            times += times_ns(cpu, getattr(lib, kernel), nodes, repeats=1)
        return statistics.median(times)
    finally:
        lib.free_ring()


def measure_memory(cpu: int, ghz: float, caches: Mapping[str, Cache]) -> Memory:
    """The points of the machine study's curves that the model of the core needs."""
    entries = caches["TLB2"].size // caches["TLB2"].line
    small, huge = (walk_ns(cpu, entries, huge_pages) for huge_pages in (False, True))
    in_l3 = min(6 * caches["L2"].size, caches["L3"].size // 2)
    return Memory(
        l3=ghz * load_ns(cpu, in_l3 // 64, huge_pages=True),
        # Far enough apart that fetching a line's neighbours is of no use.
        memory=ghz * from_memory_ns(cpu, "chase", nodes=2048, stride=1024),
        walk=ghz * small,
        line=ghz * from_memory_ns(cpu, "stream", nodes=8192, stride=64),
        has_huge_tlb_entries=huge < small / 2,
    )
