"""The cost model: time is the sum, over a few kinds of event, of their number times their cost.

The machine study gives what an event costs when nothing overlaps it. A core hides part of that
behind other work, so each cost is then fitted to the subjects' times, and held near its measured
price where they say little about it. Prefetching, port pressure and vector width are left out.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.optimize import least_squares

from workbench.errors import WorkbenchError
from workbench.harness.probes import trace
from workbench.harness.run import Run
from workbench.lab import reference
from workbench.report import NothingToShow, select
from workbench.report.machine import cache_sizes, prices

EVENTS = ("instruction", "misprediction", "L2 hit", "L3 hit", "memory", "page walk", "allocation")

_LOADS = ["L2 hit", "L3 hit", "memory"]  # each costs at least as much as the one before
_COUNTS = (
    "instructions",
    "branch_misses",
    "l2_accesses",
    "l2_misses",
    "l3_misses",
    "tlb_walks",
    "allocations",
)
_LEAST_SUBJECTS = 4
_WIDTH = 4  # instructions a cycle, as a first guess
_EXPOSED = 0.5  # the first guess at the share of a stall that nothing hides
_DOUBT = 0.1  # a cost that is off by a factor of e weighs as much as a time that is off by 10%
_TWINS = 0.05  # subjects whose instructions are this close run the same code


@dataclass(frozen=True, repr=False)
class CostModel:
    run: Run
    machine: Run
    cells: pd.DataFrame  # for each subject on each unseen workload: its p50 and its counts

    def __repr__(self) -> str:
        whose = "the reference run" if self.run.record.is_reference else "your run"
        subjects = self.cells["subject"].nunique()
        return f"<Cost model of {whose}: {len(self.cells)} times of {subjects} subjects>"

    @cached_property
    def prices(self) -> "pd.Series[float]":
        """Nanoseconds for each event alone."""
        measured = prices(self.machine)
        cycle = 1 / self.run.record.machine.core_ghz
        for level in _LOADS:
            measured[level] -= measured["L1 hit"]  # which is part of the instruction
        alone = pd.Series(measured | {"instruction": cycle / _WIDTH}).loc[list(EVENTS)]
        alone[_LOADS] = alone[_LOADS].cummax()
        return alone.clip(lower=cycle / _WIDTH)

    @cached_property
    def costs(self) -> "pd.Series[float]":
        """Nanoseconds for each event, as fitted to all the subjects."""
        return self._fit(self.cells)

    def breakdown(
        self, caches: Mapping[str, int] | None = None, factors: Mapping[str, float] | None = None
    ) -> pd.DataFrame:
        """Each cell's microseconds by event: with other sizes of L2 and L3, and costs scaled."""
        costs = self.costs * [(factors or {}).get(event, 1) for event in EVENTS]
        if unknown := {*(factors or {})} - {*EVENTS} or {*(caches or {})} - {"L2", "L3"}:
            raise WorkbenchError(f"The model has no {min(unknown)!r}, only L2, L3 and {EVENTS}.")
        return _events(self._with_caches(caches or {})) * costs / 1e3

    @cached_property
    def errors(self) -> pd.DataFrame:
        """Each cell's time, as predicted by a fit that saw neither its subject nor any twin."""
        cells = self.cells
        predicted = pd.Series(0.0, cells.index)
        typical = cells.groupby("subject")["instructions"].transform("mean")
        for _, own in cells.groupby("subject"):
            others = cells[(typical / typical[own.index[0]] - 1).abs() > _TWINS]
            predicted[own.index] = _events(own) @ self._fit(others) / 1e3
        table = cells[["subject", "workload", "p50_us"]].assign(predicted_us=predicted)
        return table.assign(error=predicted / cells["p50_us"] - 1)

    @cached_property
    def traced_errors(self) -> pd.DataFrame:
        """As `errors`, for the trace probe's model of the core, where the run has that."""
        predicted = [
            (subject, select.column_name(column), select.value(found))
            for column in self.run.record.workloads
            for subject in self.run.subjects()
            if (found := select.measurement(self.run, subject, column, "predicted_us"))
        ]
        table = self.cells[["subject", "workload", "p50_us"]].merge(
            pd.DataFrame(predicted, columns=["subject", "workload", "predicted_us"])
        )
        return table.assign(error=table["predicted_us"] / table["p50_us"] - 1)

    @property
    def median_error(self) -> float:
        return float(self.errors["error"].abs().median())

    def _fit(self, cells: pd.DataFrame) -> "pd.Series[float]":
        """What is fitted for a load is its step up from the level before, which stays positive."""
        guess = self.prices * [1 if event == "instruction" else _EXPOSED for event in EVENTS]
        is_load = guess.index.isin(_LOADS)
        steps, times = guess.to_numpy(copy=True), cells["p50_us"].to_numpy()
        steps[is_load] = np.diff(steps[is_load], prepend=0)
        events = _events(cells).to_numpy()

        def costs(logs: np.ndarray) -> np.ndarray:
            ns: np.ndarray = steps * np.exp(logs)
            ns[is_load] = ns[is_load].cumsum()
            return ns

        def misfit(logs: np.ndarray) -> np.ndarray:
            errors = np.log(events @ costs(logs) / 1e3 / times)
            return np.concatenate([errors, _DOUBT * np.log(costs(logs) / guess.to_numpy())])

        return pd.Series(costs(least_squares(misfit, np.zeros(len(EVENTS))).x), EVENTS)

    def _with_caches(self, caches: Mapping[str, int]) -> pd.DataFrame:
        """Misses are known at three sizes. Between them we assume a power law."""
        cells, sizes = self.cells.copy(), cache_sizes(self.run)
        misses = cells[["l2_accesses", "l2_misses", "l3_misses"]].to_numpy()
        known = np.log1p(np.minimum.accumulate(misses, axis=1))  # a larger cache misses no more
        l2, l3 = (caches.get(level, sizes[level]) for level in ("L2", "L3"))
        for column, size in (("l2_misses", l2), ("l3_misses", max(l2, l3))):
            at = np.log(list(sizes.values()))
            cells[column] = [np.expm1(np.interp(np.log(size), at, each)) for each in known]
        return cells


def cost_model(run: Run, machine: Run) -> CostModel:
    """Fit to a run's unseen text, given a run of the machine study on the same machine.

    Our C has the trace probe's counts and peers valgrind's, unless the hardware counted them. On a
    machine that cannot trace, a run with no counters gets the model of the reference runs.
    """
    cells = _cells(run)
    if cells["subject"].nunique() < _LEAST_SUBJECTS:
        if len(cells) or not trace.why_not() or not reference.can_stand_in(run):
            raise NothingToShow(
                f"The model needs {_LEAST_SUBJECTS} subjects counted on unseen text: "
                'measure with the probes "clock,allocations,trace".'
            )
        run = reference.load(run.record.study)
        cells = _cells(run)
    if run.record.is_reference:
        machine = reference.load("machine")
    if run.record.machine.cpu != machine.record.machine.cpu:
        raise WorkbenchError("The subjects and the machine study were measured on different CPUs.")
    if run.record.options.get("geometry") not in (None, "host"):
        raise WorkbenchError("This run simulated other caches than those that it was timed on.")
    return CostModel(run, machine, cells)


def _cells(run: Run) -> pd.DataFrame:
    """Unseen text only: valgrind's branch predictor cannot learn a replay, and a real one does."""
    rows, metrics = [], ["p50_us", *_COUNTS]
    for column in (each for each in run.record.workloads if each.mode == "unseen"):
        for subject in run.subjects():
            found = {m: select.measurement(run, subject, column, m) for m in metrics}
            values = {m: select.value(each) for m, each in found.items() if each}
            if select.measurement(run, subject, column, "predicted_us"):
                values.setdefault("allocations", 0)  # the allocator's own work is in a trace
            if len(values) == len(metrics):
                rows.append([subject, select.column_name(column), *(values[m] for m in metrics)])
    return pd.DataFrame(rows, columns=["subject", "workload", *metrics])


def _events(cells: pd.DataFrame) -> pd.DataFrame:
    counts = [
        cells["instructions"],
        cells["branch_misses"],
        cells["l2_accesses"] - cells["l2_misses"],
        cells["l2_misses"] - cells["l3_misses"],
        cells["l3_misses"],
        cells["tlb_walks"],
        cells["allocations"],
    ]
    return pd.DataFrame(dict(zip(EVENTS, counts, strict=True))).clip(lower=0)
