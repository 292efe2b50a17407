"""The figures of a run in progress. Where probes overlap, the best source takes the name."""

from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from workbench.harness.record import Measurement, Source
from workbench.harness.statistics import Estimate, Repeats, summarize
from workbench.harness.subject import Subject
from workbench.harness.workload import Workload

_BEST_FIRST = ("counted", "simulated", "estimated", "unavailable")
LEAST_FOR_RATE = 100  # accesses: with fewer, one miss moves a rate by more than a point


def why_no_rate(accesses: float, workload: Workload, calls: int) -> str:
    """Given the accesses of one call. Replays repeat the same events, so they count once."""
    events = accesses * (calls if workload.mode == "unseen" else 1)
    if events >= LEAST_FOR_RATE:
        return ""
    return f"{events:.0f} accesses reached this cache, and a rate needs {LEAST_FOR_RATE}"


class Figures:
    def __init__(self) -> None:
        self._cells: dict[tuple[str, Workload], dict[str, Measurement]] = {}
        self._marks: dict[tuple[str, Workload], str] = {}

    def add(
        self,
        subject: Subject,
        workload: Workload,
        metric: str,
        figure: Repeats | Estimate,
        source: Source = "counted",
        note: str = "",
    ) -> None:
        estimate = figure if isinstance(figure, Estimate) else summarize(figure)
        repeats = [] if isinstance(figure, Estimate) or len(figure) == 1 else list(figure)
        new = replace(
            _blank(subject, workload, metric, note),
            source=source,
            value=float(estimate.value),
            low=estimate.low,
            high=estimate.high,
            repeats=repeats,
        )
        cell = self._cells.setdefault((subject.name, workload), {})
        old = cell.get(metric)
        if old is None or _BEST_FIRST.index(source) <= _BEST_FIRST.index(old.source):
            cell[metric] = new
        elif source == "simulated":  # kept, to hold the simulator against the hardware
            cell[f"simulated_{metric}"] = replace(new, metric=f"simulated_{metric}")

    def lose(
        self, subject: Subject, workload: Workload, metrics: Iterable[str], reason: str
    ) -> None:
        """Say why these metrics are missing, unless another probe has supplied them."""
        cell = self._cells.setdefault((subject.name, workload), {})
        for metric in metrics:
            old = cell.setdefault(metric, _blank(subject, workload, metric, reason))
            if old.source == "unavailable" and reason not in old.note:
                cell[metric] = replace(old, note=f"{old.note}; {reason}")

    def lacking(self, subject: Subject, workload: Workload, metrics: Iterable[str]) -> list[str]:
        """Those that have no row at all."""
        return [
            name for name in metrics if name not in self._cells.get((subject.name, workload), {})
        ]

    def mark(self, subject: Subject, workload: Workload, note: str) -> None:
        """A note for every figure of the cell."""
        self._marks[subject.name, workload] = note

    def get(self, subject: Subject, workload: Workload, metric: str) -> Measurement | None:
        found = self._cells.get((subject.name, workload), {}).get(metric)
        return found if found and found.value is not None else None

    def value(self, subject: Subject, workload: Workload, metric: str) -> float | None:
        found = self.get(subject, workload, metric)
        return found.value if found else None

    def rows(self, subjects: Sequence[Subject], workloads: Sequence[Workload]) -> list[Measurement]:
        keys = [(subject.name, workload) for subject in subjects for workload in workloads]
        return [
            replace(row, note="; ".join(filter(None, [self._marks.get(key), row.note])))
            if row.value is not None
            else row
            for key in keys
            for row in self._cells.get(key, {}).values()
        ]


def _blank(subject: Subject, workload: Workload, metric: str, note: str) -> Measurement:
    parameters = dict(workload.parameters)
    return Measurement(
        subject.name, workload.name, workload.mode, parameters, metric, "unavailable", note=note
    )
