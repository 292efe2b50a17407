"""Cell actions that count within a window, which a C function opens and closes round the calls.

Like `cell.py`, this runs in the forked cell, and so imports little.
"""

import ctypes
import os
import signal
import subprocess
from collections.abc import Sequence
from itertools import accumulate
from pathlib import Path

from workbench.errors import WorkbenchError
from workbench.harness.cell import Cell

_MOST_PHASES = 16  # as in phases.h


def _address(library: ctypes.CDLL, symbol: str) -> int:
    return ctypes.cast(library[symbol], ctypes.c_void_p).value or 0


def _replays_for(cell: Cell, seconds: float) -> int:
    """Warm up, and say how many replays take about this long."""
    if cell.workload.mode == "unseen":
        cell.warm_up()
        return 1
    cell.warm_up(replays=2)
    ns = cell.loop.time(cell.inputs(100), seconds / 4)
    return min(max(round(seconds * 1e9 / max(min(ns), 1)), 2), 20_000)


def count_allocations(cell: Cell) -> tuple[float, float]:
    """Calls and bytes for each call of the subject."""
    counter = ctypes.CDLL(None)
    cell.warm_up(replays=3)
    inputs = cell.inputs(replays=4)
    cell.loop.call(inputs, _address(counter, "allocation_window"))
    calls, size = (ctypes.c_uint64.in_dll(counter, f"allocation_{n}") for n in ("calls", "bytes"))
    return calls.value / len(inputs), size.value / len(inputs)


def memory_in_use() -> tuple[int, int]:
    """Bytes that glibc's heap holds, and anonymous bytes that the process does."""
    heap_bytes = ctypes.CDLL(None).heap_bytes
    heap_bytes.restype = ctypes.c_size_t
    _, resident, shared, *_ = map(int, Path("/proc/self/statm").read_text().split())
    return heap_bytes(), (resident - shared) * os.sysconf("SC_PAGE_SIZE")


def sample_phases(cell: Cell, sampler: Path, seconds: float) -> list[int]:
    """How many samples fell in each phase, by its number."""
    library = ctypes.CDLL(str(sampler))
    phase = _address(ctypes.CDLL(str(cell.subject.binary)), "current_phase")
    ctypes.c_void_p.in_dll(library, "watched_phase").value = phase
    if not library.prepare_sampler(ctypes.c_uint64(os.getpid())):
        raise WorkbenchError("the system gave no timer to sample with")
    cell.loop.call(cell.inputs(_replays_for(cell, seconds)), _address(library, "sampler_window"))
    return list((ctypes.c_uint64 * _MOST_PHASES).in_dll(library, "phase_samples"))


def count_events(
    cell: Cell, switch: Path, command: Sequence[str], output: Path, seconds: float
) -> int:
    """Attach `perf stat` to this process, and return how many calls its window held."""
    library = ctypes.CDLL(str(switch))
    (control, to_perf), (from_perf, ack) = os.pipe(), os.pipe()
    ctypes.c_int.in_dll(library, "perf_control").value = to_perf
    ctypes.c_int.in_dll(library, "perf_ack").value = from_perf
    attach = [
        "-o",
        str(output),
        "-D",
        "-1",
        f"--control=fd:{control},{ack}",
        f"--pid={os.getpid()}",
    ]
    with subprocess.Popen(
        [*command, *attach],
        pass_fds=(control, ack),
        env={**os.environ, "LC_ALL": "C"},
        stderr=subprocess.PIPE,
        errors="replace",
    ) as perf:
        try:
            os.close(control)
            os.close(ack)
            library.perf_window(0)  # perf answers once it has started, and is asleep from then on
            inputs = cell.inputs(_replays_for(cell, seconds))
            cell.loop.call(inputs, _address(library, "perf_window"))
        finally:
            perf.send_signal(signal.SIGINT)
        complaint = perf.communicate()[1]
    if ctypes.c_int.in_dll(library, "perf_failed").value:
        raise WorkbenchError(f"perf failed: {first_words(complaint)}")
    return len(inputs)


def first_words(complaint: str) -> str:
    """The line of a tool's error output that says what is wrong."""
    lines = (line.strip() for line in complaint.splitlines())
    chatter = ("", "Error:", "Events disabled", "Events enabled")
    return next((line for line in lines if line not in chatter), "no message")


def simulate(cell: Cell, switch: Path, window_bytes: int) -> tuple[int, int]:
    """Under callgrind: one cold call, a warm-up, then the window. Returns our pid and its calls.

    The simulator is some fifty times slower, so only the end of the warm-up runs in it.
    """
    library = ctypes.CDLL(str(switch))
    workload = cell.workload
    sizes = workload.own_bytes or workload.input_bytes or [window_bytes] * len(workload.inputs)
    if workload.mode == "replay":
        calls = min(max(window_bytes // (4 * sizes[0]), 1), 8)
        native, simulated, window = cell.inputs(3), cell.inputs(1 + calls), cell.inputs(calls)
    else:
        calls = max(sum(total <= window_bytes for total in accumulate(sizes)), 1)
        first = max(len(workload.warm_up) - 4 * calls, 1)  # the very first call is never typical
        native, simulated = workload.warm_up[:first], workload.warm_up[first:] or workload.warm_up
        window = workload.inputs[:calls]
    cell.loop.call(native)
    cell.loop.call(simulated[:1], _address(library, "cold_window"))
    cell.loop.call(window, _address(library, "warm_window"), lead_in=simulated[1:])
    return os.getpid(), len(window)
