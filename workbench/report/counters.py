"""Which counters explain the difference between two subjects' times."""

from dataclasses import dataclass

from msgspec.structs import replace

from workbench.harness.record import Measurement
from workbench.harness.run import Run
from workbench.report import formatting, select
from workbench.report.select import Column

# Roughly the cycles that one event adds to code that overlaps it with other work. They only rank
# the counters, and no figure is computed from them.
_CYCLES = {
    "instructions": 0.3,
    "branch_misses": 15,
    "l2_accesses": 5,
    "l2_misses": 30,
    "l3_misses": 150,
    "tlb_misses": 2,
    "tlb_walks": 60,
    "allocations": 50,
}
COUNTERS = tuple(_CYCLES)
_LEAST_CHANGE = 0.05  # of the counter
_LEAST_SHARE = 0.1  # of the change in time, for a counter to be said to explain it


@dataclass(frozen=True)
class Move:
    before: Measurement
    after: Measurement

    @property
    def fall(self) -> float:
        return select.value(self.before) - select.value(self.after)

    def short(self, run: Run) -> str:
        before, after = self._figures(run)
        return f"{formatting.heading(run, self.after.metric)} {before} → {after}"

    def in_words(self, run: Run) -> str:
        before, after = self._figures(run)
        metric, way = run.metric(self.after.metric), "fall" if self.fall > 0 else "rise"
        if metric.unit:
            before, after = (formatting.with_unit(run, m, False) for m in (self.before, self.after))
            return f"time in {metric.label} {way}s from {before} to {after}"
        return f"{metric.label} {way} from {before} to {after}"

    def _figures(self, run: Run) -> tuple[str, str]:
        return formatting.cell(run, self.before, False), formatting.cell(run, self.after, False)


def moves(run: Run, before: str, after: str, column: Column) -> list[Move]:
    """The counters that changed, the costliest change first."""
    found = [move for name in COUNTERS if (move := _move(run, before, after, column, name))]
    return sorted(found, key=lambda move: -abs(_cycles(move)))


def explaining(run: Run, before: str, after: str, column: Column, is_gain: bool) -> list[Move]:
    """Those that moved as the time did, and enough to matter. Failing that, the phases that did."""
    way = 1 if is_gain else -1
    old, new = (select.measurement(run, name, column, "p50_us") for name in (before, after))
    least_us = _LEAST_SHARE * abs(Move(old, new).fall) if old and new else 0
    least_cycles = least_us * 1e3 * run.record.machine.core_ghz
    counters = [m for m in moves(run, before, after, column) if way * _cycles(m) > least_cycles]
    phases = (_move(run, before, after, column, f"{name}_us") for name in run.record.phases)
    timed = [move for move in phases if move and way * move.fall > least_us]
    return counters or sorted(timed, key=lambda move: -abs(move.fall))


def measured(run: Run, column: Column) -> list[str]:
    """The counters that any subject has in this column."""
    return [
        metric
        for metric in COUNTERS
        if any(select.measurement(run, name, column, metric) for name in run.subjects())
    ]


def _cycles(move: Move) -> float:
    return move.fall * _CYCLES[move.after.metric]


def _move(run: Run, before: str, after: str, column: Column, metric: str) -> Move | None:
    """From the best source that both have: a count is not compared with a simulation."""
    olds, news = (
        [select.measurement(run, name, column, m) for m in (metric, f"simulated_{metric}")]
        for name in (before, after)
    )
    for old in filter(None, olds):
        for new in filter(None, news):
            if (old.source == "simulated") == (new.source == "simulated"):
                move = Move(replace(old, metric=metric), replace(new, metric=metric))
                largest = max(select.value(old), select.value(new))
                return move if abs(move.fall) > _LEAST_CHANGE * largest else None
    return None
