"""A cell is one subject on one workload, in a process forked for it alone.

These actions run there. Each takes the `Cell` and returns something that can be pickled.
"""

from array import array
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from workbench.harness.loop import Loop
from workbench.harness.protocol import LEAST_FOR_P50, LEAST_FOR_P99, Protocol
from workbench.harness.subject import Loaded
from workbench.harness.workload import Workload


@dataclass(frozen=True)
class Cell:
    subject: Loaded
    workload: Workload
    loop: Loop

    def warm_up(self, replays: int = 1) -> None:
        workload = self.workload
        self.loop.call(workload.warm_up if workload.mode == "unseen" else self.inputs(replays))

    def own_metrics(self) -> dict[str, float]:
        return dict(self.subject.figures(self.workload)) if self.subject.figures else {}

    def inputs(self, replays: int) -> Sequence[Any]:
        """Every unseen input, or the replayed one so many times."""
        inputs = self.workload.inputs
        return inputs if self.workload.mode == "unseen" else [inputs[0]] * replays


@dataclass(frozen=True)
class Timing:
    ns: "array[int]"
    empty_call_ns: int | None
    off_cpu: float  # the share of the window in which something else had the core
    page_faults: int
    own_metrics: dict[str, float]
    facts: dict[str, str]


def check(cell: Cell) -> tuple[list[int], dict[str, float]] | None:
    """Which inputs got a wrong answer, and the subject's own metrics. None if it has no oracle.

    The calls are those that will be timed, in their order, so caches are in the same state.
    """
    call, answer, expected = cell.subject.call, cell.subject.answer, cell.workload.expected
    if call is None or answer is None or expected is None:
        return None
    cell.loop.call(cell.workload.warm_up)
    inputs = cell.inputs(replays=3)
    indices = (position % len(expected) for position in range(len(inputs)))
    pairs = zip(indices, inputs, strict=True)
    wrong = sorted({index for index, each in pairs if answer(call(each)) != expected[index]})
    return wrong, cell.own_metrics()


def time_calls(cell: Cell, protocol: Protocol) -> Timing:
    subject, workload = cell.subject, cell.workload
    ns: list[int] = []
    off_cpu, page_faults, empty_call_ns = 0.0, 0, None
    if subject.call is not None:
        is_replay = workload.mode == "replay"
        if is_replay:
            cell.loop.call(cell.inputs(1))  # the first call may allocate, and eat the budget
            cell.loop.time(cell.inputs(protocol.warm_up_calls - 1), protocol.replay_s / 4)
        else:
            cell.warm_up()
        cell.loop.reset_usage()
        ns = _replay(cell, protocol) if is_replay else cell.loop.time(workload.inputs)
        usage = cell.loop.usage
        off_cpu, page_faults = 1 - usage.cpu_ns / max(usage.wall_ns, 1), usage.page_faults
        if workload.empty_input is not None:
            empty = sorted(cell.loop.time([workload.empty_input] * 200, budget_s=0.005))
            empty_call_ns = empty[len(empty) // 2]
    own_metrics = cell.own_metrics()
    facts = dict(subject.facts()) if subject.facts else {}
    return Timing(array("Q", ns), empty_call_ns, off_cpu, page_faults, own_metrics, facts)


def _replay(cell: Cell, protocol: Protocol) -> list[int]:
    ns = cell.loop.time(cell.inputs(protocol.replay_calls), protocol.replay_s)
    missing = LEAST_FOR_P99 - len(ns)
    if missing > 0 and missing * min(ns) < protocol.patience_s * 1e9:
        ns += cell.loop.time(cell.inputs(missing))
    return ns + cell.loop.time(cell.inputs(LEAST_FOR_P50 - len(ns)))
