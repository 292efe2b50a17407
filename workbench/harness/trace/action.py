"""The cell action of the trace probe: warm up, count a window of calls, and time one short call.

Like `cell.py`, this runs in the forked cell.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from workbench.errors import WorkbenchError
from workbench.harness.cell import Cell
from workbench.harness.trace import mappings, summary, tables
from workbench.harness.trace.c_types import Type, Types, read_types
from workbench.harness.trace.model import Model
from workbench.harness.trace.simulator import Simulator
from workbench.harness.trace.tracer import Tracer
from workbench.harness.traces import Trace

_SHORT_TEXT = 16  # characters
_MOST_REPLAYS = 1_000  # of the warm-up, as for the clock
_LEAST_CALLS = 3  # in a window, for a median


@dataclass(frozen=True)
class Budget:
    """How many instructions to simulate. The call that passes a limit is still finished."""

    warm_up: float
    replays: float  # the warm-up of a replayed input
    window: float
    calls: int = 1_000  # in the window, at most
    loads: int = 2_000  # in the timeline


@dataclass(frozen=True)
class Job:
    dispatcher: Path
    simulator: Path
    model: Model
    budget: Budget
    has_what_ifs: bool = True
    is_one_call: bool = False  # the timeline is of the window itself


@dataclass(frozen=True)
class Outcome:
    trace: Trace  # with no source lines yet
    counts: dict[str, float]  # by metric, for each call
    binaries: dict[str, Path]  # that its instructions name as their `file`
    untraced: int  # calls of the warm-up that ran before the simulation began


def trace_calls(cell: Cell, job: Job) -> Outcome:
    budget, workload = job.budget, cell.workload
    if cell.subject.call is None:
        raise WorkbenchError("it reports its own figures, and has no call to trace")
    first = len(workload.warm_up)
    inputs = [*workload.warm_up, *workload.inputs, _shortened(workload.inputs[-1])]
    window: Sequence[int] = [first] * _LEAST_CALLS
    if workload.mode == "unseen":  # the last is kept for the timeline, if it can be spared
        window = range(first, len(inputs) - (2 if len(workload.inputs) > _LEAST_CALLS else 1))

    what_ifs = job.model.what_ifs() if job.has_what_ifs else {}
    simulator = Simulator(job.simulator, [job.model, *what_ifs.values()])
    tracer = Tracer(job.dispatcher, simulator.add_block, simulator.play)
    session = _Session(cell, job, simulator, tracer)
    with tracer.started(cell.loop, inputs):
        untraced = session.warm_up(first) if workload.mode == "unseen" else session.replay(first)
        report = summary.Report(simulator, session.find_regions())
        if job.is_one_call:
            simulator.record_loads(budget.loads)
        cycles = session.count(window[: budget.calls])
        counts, curves = report.counts(len(cycles)), report.curves(len(cycles))
        if not job.is_one_call:
            simulator.state.stage = simulator.lib.WARMING_CORES
            simulator.record_loads(budget.loads)
            tracer.call(len(inputs) - 1, until=lambda: simulator.state.load_count == budget.loads)
    shown = inputs[first if job.is_one_call else -1]
    trace = report.trace(job.model, cycles, list(what_ifs), curves, shown)
    return Outcome(trace, counts, report.binaries, untraced)


def _shortened(given: Any) -> Any:
    """The longest word of a text, as the likeliest to be new. Other inputs cannot be cut."""
    if not isinstance(given, str) or len(given) <= _SHORT_TEXT:
        return given
    return max(re.findall(r"[^\s!-@]+", given), key=len, default=given)[:_SHORT_TEXT]


class _Session:
    def __init__(self, cell: Cell, job: Job, simulator: Simulator, tracer: Tracer) -> None:
        self._cell, self._job, self._simulator, self._tracer = cell, job, simulator, tracer
        self._state = simulator.state

    def warm_up(self, calls: int) -> int:
        """Make every call. If they are too many to simulate, some early ones run untraced."""
        untraced = range(0)
        for index in range(calls):
            if index == _LEAST_CALLS:
                affordable = self._job.budget.warm_up * index / self._state.simulated
                untraced = range(index, calls - int(min(affordable, calls)) - 1)
            if index < 2:  # the first call may have allocated
                self._find_huge_pages()
            if index == calls - 1:
                self._state.stage = self._simulator.lib.WARMING_CORES
            (self._tracer.call_untraced if index in untraced else self._tracer.call)(index)
        return len(untraced)

    def replay(self, index: int) -> int:
        self._tracer.call_untraced(index)
        self._find_huge_pages()
        for _ in range(_MOST_REPLAYS):
            if self._state.simulated < self._job.budget.replays:
                self._tracer.call(index)
        self._state.stage = self._simulator.lib.WARMING_CORES
        self._tracer.call(index)
        return 0

    def count(self, window: Sequence[int]) -> NDArray[np.float64]:
        """The cycles of each call in the window, by model and cause."""
        self._find_huge_pages()
        self._simulator.start_counting()
        limit = self._state.simulated + self._job.budget.window
        so_far = [self._simulator.cycles()]
        for done, index in enumerate(window):
            if done >= _LEAST_CALLS and self._state.simulated > limit:
                break
            self._state.counts_footprint = done == 0
            self._tracer.call(index)
            so_far.append(self._simulator.cycles())
        self._state.counts_footprint = False
        return np.diff(so_far, axis=0)

    def find_regions(self) -> Sequence[tables.Region]:
        subject, spaces = self._cell.subject, mappings.mappings_of(self._tracer.pid)
        types, base = Types({0: Type()}, {}, []), 0
        if subject.binary:
            path = str(subject.binary.resolve())
            base = next((each.start for each in spaces if each.name == path), 0)
            types = read_types(subject.binary) if base else types
        roots = subject.data() if subject.data else ()
        return tables.find_regions(roots, types, base, spaces, self._tracer.read)

    def _find_huge_pages(self) -> None:
        model = self._job.model
        if model.pages == "huge":
            self._simulator.set_huge_pages([(0, 2**63)])
        elif model.pages == "actual" and model.memory.has_huge_tlb_entries:
            spaces = mappings.mappings_of(self._tracer.pid)
            self._simulator.set_huge_pages(mappings.on_huge_pages(spaces))
