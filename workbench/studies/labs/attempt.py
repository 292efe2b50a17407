"""What is done with a submission in a worker. Each action has a fork of its own to crash in."""

import ctypes
import mmap
import os
import resource
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from workbench.harness.cell import Cell
from workbench.harness.subject import Data, Loaded
from workbench.harness.trace.action import Job, Outcome, trace_calls
from workbench.harness.workload import Workload
from workbench.native.build import Kernel, import_binary
from workbench.studies.labs import machine
from workbench.studies.labs.cases import Layout

DRIVER = Kernel(
    "lab_driver",
    ("labs/driver.c",),
    """
    struct driver {
        size_t (*function)(const void *input, size_t count, void *out);
        const volatile uint64_t *allocations;
        int cases, results;
        char *memory;
        size_t case_bytes, input_at, output_at;
    };
    extern struct driver driver;
    void run_case(size_t index);
    uint64_t time_case(size_t index);
    """,
)
# Seconds of CPU, so that a busy machine fails nobody. A starter needs a hundredth to run.
RUN_SECONDS, COMPILE_SECONDS, TRACE_SECONDS = 2, 10, 30
_MOST_MEMORY, _MOST_PRINTED = 2 << 30, 64 << 20
_PR_SET_THP_DISABLE = 41


@dataclass(frozen=True)
class Attempt:
    folder: Path  # has `cases` and `table.npy`, and gets `results` and `printed`
    source: Path
    binary: Path
    function: str
    has_table: bool
    layout: Layout
    driver: Path


def idle() -> Loaded:
    return Loaded(None)


def build(_: Cell, attempt: Attempt) -> machine.Rejected | None:
    _limit(COMPILE_SECONDS, _MOST_MEMORY)
    try:
        machine.build(attempt.source, attempt.binary)
        machine.check_symbols(attempt.binary, [attempt.function, *["prepare"] * attempt.has_table])
    except machine.Rejected as rejected:
        return rejected
    return None


def run(_: Cell, attempt: Attempt) -> int:
    """Leaves the results, and returns the nanoseconds of the fastest of some unseen inputs."""
    _limit(RUN_SECONDS, _MOST_MEMORY)
    loaded, layout = _Submission(attempt, "printed"), attempt.layout
    for index in range(layout.checked):
        loaded.lib.run_case(index)
    return int(min(map(loaded.lib.time_case, range(layout.checked, layout.total))))


def trace(cell: Cell, attempt: Attempt, job: Job) -> Outcome:
    _limit(TRACE_SECONDS, 2 * _MOST_MEMORY)
    loaded = _Submission(attempt, os.devnull)
    subject = Loaded(loaded.lib.run_case, binary=attempt.binary, data=lambda: loaded.arrays)
    *warm_up, graded = range(attempt.layout.checked)
    cell.loop.aim_at(subject.call)
    return trace_calls(
        Cell(subject, Workload("lab", "unseen", {}, [graded], warm_up), cell.loop), job
    )


class _Submission:
    """Loaded, prepared, and known to the driver."""

    def __init__(self, attempt: Attempt, printed: str) -> None:
        folder, layout, libc = attempt.folder, attempt.layout, ctypes.CDLL(None)
        log = os.open(folder / printed, os.O_WRONLY | os.O_CREAT | os.O_APPEND)
        for stream in (1, 2):
            os.dup2(log, stream)
        libc.prctl(_PR_SET_THP_DISABLE, 1, 0, 0, 0)  # the clock gets small pages, as the model has
        self._table = table = np.load(folder / "table.npy")
        submission = ctypes.CDLL(str(attempt.binary))
        if attempt.has_table:
            submission.prepare(ctypes.c_void_p(table.ctypes.data), ctypes.c_size_t(len(table)))

        module = import_binary(attempt.driver, attempt.driver.stem)
        ffi, driver = module.ffi, module.lib.driver
        self.lib: Any = module.lib
        self._memory = driver.memory = ffi.from_buffer(mmap.mmap(-1, layout.case_bytes))
        function = ctypes.cast(submission[attempt.function], ctypes.c_void_p).value
        driver.function = ffi.cast(ffi.typeof(driver.function), function)
        libc.allocation_window(1)
        total = ctypes.addressof(ctypes.c_uint64.in_dll(libc, "allocation_calls"))
        driver.allocations = ffi.cast("uint64_t *", total)
        driver.cases = os.open(folder / "cases", os.O_RDONLY)
        driver.results = os.open(folder / "results", os.O_WRONLY | os.O_CREAT)
        driver.case_bytes = layout.case_bytes
        driver.input_at, driver.output_at = layout.input_at, layout.output_at
        start = int(ffi.cast("uintptr_t", driver.memory))
        self.arrays = [
            Data("input", start, bytes=layout.output_at),
            Data("output", start + layout.output_at, bytes=layout.case_bytes - layout.output_at),
            *[Data("table", table.ctypes.data, bytes=table.nbytes)] * attempt.has_table,
        ]


def _limit(seconds: int, memory: int) -> None:
    held = int(Path("/proc/self/statm").read_text().split()[0]) * mmap.PAGESIZE
    for kind, most in (
        (resource.RLIMIT_CPU, seconds),
        (resource.RLIMIT_AS, held + memory),
        (resource.RLIMIT_FSIZE, _MOST_PRINTED),
        (resource.RLIMIT_CORE, 0),
    ):
        hard = resource.getrlimit(kind)[1]
        resource.setrlimit(kind, (most if hard < 0 else min(most, hard), hard))
