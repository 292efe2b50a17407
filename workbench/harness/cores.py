"""Choose cores that nobody else is using, and tell other runs that these are taken.

Only Linux can pin a process. Elsewhere every answer is "CPU 0, idle", and pinning does nothing.
"""

import os
import socket
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from workbench.errors import WorkbenchError

CPUS = Path("/sys/devices/system/cpu")
BUSY = 0.25  # a CPU that works more than this share of the time has another user
_MOST_SPARE = 7  # each loaded worker takes a few hundred MB

Ticks = dict[int, tuple[int, int]]


def read(path: Path) -> str:
    """A small system file's text, or nothing where this system lacks it."""
    try:
        return path.read_text().strip()
    except OSError:
        return ""


def parse_list(text: str) -> list[int]:
    """
    >>> parse_list("0-2,8")
    [0, 1, 2, 8]
    """
    spans = [part.split("-") for part in text.split(",") if part]
    return [cpu for span in spans for cpu in range(int(span[0]), int(span[-1]) + 1)]


def allowed() -> list[int]:
    return sorted(os.sched_getaffinity(0)) if sys.platform == "linux" else [0]


def require(cpu: int | None) -> None:
    if cpu is not None and cpu not in allowed():
        raise WorkbenchError(f"This process may not use CPU {cpu}, only {allowed()}.")


def threads_of(cpu: int) -> list[int]:
    """The hardware threads of this CPU's physical core, itself included."""
    return parse_list(read(CPUS / f"cpu{cpu}/topology/thread_siblings_list")) or [cpu]


def ticks() -> Ticks:
    """For each CPU, the clock ticks spent busy and in all since boot."""
    rows = [line.split() for line in read(Path("/proc/stat")).splitlines()]
    counts = {row[0][3:]: list(map(int, row[1:9])) for row in rows if row[0].startswith("cpu")}
    return {int(cpu): (sum(n) - n[3] - n[4], sum(n)) for cpu, n in counts.items() if cpu}


def busy_since(before: Ticks) -> dict[int, float]:
    after = ticks()
    return {
        cpu: (after[cpu][0] - busy) / max(after[cpu][1] - total, 1)
        for cpu, (busy, total) in before.items()
        if cpu in after
    }


def busy_now(seconds: float = 0.1) -> dict[int, float]:
    before = ticks()
    time.sleep(seconds)
    return busy_since(before)


@contextmanager
def claim(count: int = 1, first: int | None = None) -> Iterator[list[int]]:
    """Up to `count` CPUs on distinct physical cores: unclaimed, idle and fast, if any are."""
    cpus = allowed()
    busy = busy_now()

    def rank(cpu: int) -> tuple[bool, bool, list[int], float, int]:
        load = max(busy.get(thread, 0.0) for thread in threads_of(cpu))
        slowness = [-each for each in _speed(cpu)]
        return cpu != first, load > BUSY, slowness, round(load, 1), -cpu  # 0 takes the IRQs

    ranked = _one_per_core(sorted(cpus, key=rank))
    with ExitStack() as held:
        chosen: list[int] = []
        for cpu in ranked:
            if len(chosen) < count and (_hold(cpu, held) or cpu == first):
                chosen.append(cpu)
        yield (chosen + [cpu for cpu in ranked if cpu not in chosen])[:count]


def spare(own: Sequence[int]) -> list[int]:
    """Cores that no run has claimed, for work that is not timed."""
    node = _node(own[0])  # tables loaded on another node would be further from the timed core
    others = _one_per_core([*own, *allowed()])[len(own) :]
    with ExitStack() as held:
        return [cpu for cpu in others if _node(cpu) == node and _hold(cpu, held)][:_MOST_SPARE]


def _hold(cpu: int, held: ExitStack) -> bool:
    """An abstract socket's name is a lock that all users see and that dies with its process."""
    if sys.platform != "linux":
        return True
    lock = held.enter_context(socket.socket(socket.AF_UNIX))
    try:
        lock.bind(f"\0tokenizer-workbench-core-{threads_of(cpu)[0]}")
    except OSError:
        return False
    return True


def _one_per_core(cpus: Sequence[int]) -> list[int]:
    by_core: dict[int, int] = {}
    for cpu in cpus:
        by_core.setdefault(threads_of(cpu)[0], cpu)
    return list(by_core.values())


def _speed(cpu: int) -> list[int]:
    """Sorts higher for the performance cores of a hybrid CPU.

    Intel has a PMU for each kind of core, and Arm gives capacities. AMD's compact cores show only
    in their top frequency, or without a frequency driver in the firmware's rating.
    """
    folder, devices = CPUS / f"cpu{cpu}", CPUS.parents[1]
    kinds = [parse_list(read(devices / pmu / "cpus")) for pmu in ("cpu_lowpower", "cpu_atom")]
    files = ("cpu_capacity", "cpufreq/cpuinfo_max_freq", "acpi_cppc/highest_perf")
    ratings = [read(folder / name) for name in files]
    return [cpu not in kind for kind in kinds] + [int(n) if n.isdigit() else 0 for n in ratings]


def _node(cpu: int) -> list[str]:
    return [path.name for path in (CPUS / f"cpu{cpu}").glob("node[0-9]*")]
