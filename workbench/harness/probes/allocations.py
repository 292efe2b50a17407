"""Calls to the allocator, and bytes asked for, through a preloaded counter."""

import os
import platform
from pathlib import Path

from workbench.errors import WorkbenchError
from workbench.harness import windows
from workbench.harness.bench import Bench
from workbench.harness.launcher import CellFailed, Setup
from workbench.harness.scheduler import Session
from workbench.harness.subject import Subject
from workbench.native.build import Kernel, Toolchain, compile_kernel

METRICS = ("allocations", "allocated_bytes")

_KERNEL = Kernel("allocations", ("probes/allocations.c",))
_TOOLCHAIN = Toolchain(flags=("-fno-builtin",))  # or the compiler may turn one into another
_TELLING_GROWTH = 8 << 20


def preloading(scratch: Path) -> dict[str, str]:
    """The environment of a worker that has the counter."""
    if platform.libc_ver()[0] != "glibc":
        raise WorkbenchError("counting allocations needs glibc")
    counter = compile_kernel(_KERNEL, _TOOLCHAIN)
    # The loader splits LD_PRELOAD at spaces, and its search path at colons.
    (scratch / counter.name).symlink_to(counter)
    first = {"LD_PRELOAD": counter.name, "LD_LIBRARY_PATH": str(scratch)}
    return {k: ":".join(filter(None, [v, os.environ.get(k)])) for k, v in first.items()}


def measure(bench: Bench) -> None:
    try:
        environment = preloading(bench.scratch)
    except WorkbenchError as error:
        bench.results.mark_unavailable_everywhere(METRICS, str(error))
        return
    setup = Setup(environment=environment, observer=windows.memory_in_use)

    def count(subject: Subject, cpu: int) -> None:
        with bench.scheduler.session(subject, cpu, setup) as session:
            bench.checker.check(session)
            _count(bench, session)

    bench.scheduler.side_by_side("allocations", bench.results.measurable(), count)


def _count(bench: Bench, session: Session) -> None:
    subject = session.subject
    for workload in bench.results.workloads(subject, detailed=True):
        try:
            counts = session.perform(windows.count_allocations, workload)
            if subject.role == "peer":  # ours are built from source and have no other allocator
                _refuse_hidden_allocator(session, calls=counts[0])
        except CellFailed as failure:
            bench.results.mark_unavailable(subject, workload, METRICS, str(failure))
            continue
        for metric, count in zip(METRICS, counts, strict=True):
            bench.results.add(subject, workload, metric, [count])


def _refuse_hidden_allocator(session: Session, calls: float) -> None:
    before, after = session.worker.wait_until_loaded()[1]
    heap, process = (end - start for start, end in zip(before, after, strict=True))
    if process > _TELLING_GROWTH and heap < process / 4:
        raise CellFailed(
            "its memory does not come from libc's allocator, the only one that we can see"
        )
    if not calls:
        raise CellFailed("no call reached libc's allocator, and it may have one of its own")
