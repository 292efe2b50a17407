"""What a run in progress has found. Where probes overlap, the best source takes the name."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import product

from msgspec.structs import replace

from workbench.harness.record import Hotspot, Measurement, Source
from workbench.harness.run import sample_name
from workbench.harness.statistics import Estimate, Repeats, summarize
from workbench.harness.study import Plan
from workbench.harness.subject import Subject
from workbench.harness.traces import Trace
from workbench.harness.workload import Workload

_BEST_FIRST = ("counted", "simulated", "estimated", "unavailable")
LEAST_FOR_RATE = 100  # accesses: with fewer, one miss moves a rate by more than a point


def why_no_rate(accesses: float, workload: Workload, calls: int) -> str:
    """Given the accesses of one call. Replays repeat the same events, so they count once."""
    events = accesses * (calls if workload.mode == "unseen" else 1)
    if events >= LEAST_FOR_RATE:
        return ""
    return f"{events:.0f} accesses reached this cache, and a rate needs {LEAST_FOR_RATE}"


class Results:
    """Probes add to it through its methods, and the runner reads its fields."""

    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self.details, self.notices = dict(plan.details), list(plan.notices)
        self.subject_details: dict[str, dict[str, str]] = {each.name: {} for each in plan.subjects}
        self.hotspots: list[Hotspot] = []
        self.traces: list[Trace] = []
        self.samples: dict[str, Sequence[int]] = {}
        self._cells: dict[tuple[str, Workload], dict[str, Measurement]] = {}
        self._differences: dict[tuple[str, Workload], str] = {}
        self._skipped: dict[tuple[str, Workload], str] = {}

    def add(
        self,
        subject: Subject,
        workload: Workload,
        metric: str,
        found: Repeats | Estimate,
        source: Source = "counted",
        note: str = "",
        contended: bool = False,
    ) -> None:
        estimate = found if isinstance(found, Estimate) else summarize(found)
        new = replace(
            _blank(subject, workload, metric, note),
            source=source,
            value=float(estimate.value),
            low=estimate.low,
            high=estimate.high,
            repeats=[] if isinstance(found, Estimate) or len(found) == 1 else list(found),
            contended=contended,
        )
        cell = self._cell(subject, workload)
        old = cell.get(metric)
        if old is None or _BEST_FIRST.index(source) <= _BEST_FIRST.index(old.source):
            cell[metric] = new
        elif source == "simulated":  # kept, to hold the simulator against the hardware
            cell[f"simulated_{metric}"] = replace(new, metric=f"simulated_{metric}")

    def add_samples(
        self, subject: Subject, workload: Workload, round_index: int, ns: Sequence[int]
    ) -> None:
        place = self._plan.subjects.index(subject), self._plan.workloads.index(workload)
        self.samples[sample_name(*place, round_index)] = ns

    def add_hotspots(self, hotspots: Iterable[Hotspot]) -> None:
        self.hotspots.extend(hotspots)

    def add_trace(self, trace: Trace) -> None:
        self.traces.append(trace)

    def add_details(self, details: Mapping[str, str], of: Subject | None = None) -> None:
        (self.subject_details[of.name] if of else self.details).update(details)

    def add_notice(self, text: str) -> None:
        if text not in self.notices:
            self.notices.append(text)

    def mark_differing(self, subject: Subject, workload: Workload, how: str) -> None:
        """Every measurement of the cell will say that its answers are not the oracle's."""
        self._differences[subject.name, workload] = how

    def mark_unavailable(
        self, subject: Subject, workload: Workload, metrics: Iterable[str], reason: str
    ) -> None:
        """Say why these metrics are missing, unless another probe has supplied them."""
        cell = self._cell(subject, workload)
        for metric in metrics:
            old = cell.setdefault(metric, _blank(subject, workload, metric, reason))
            if old.source == "unavailable" and reason not in old.note:
                cell[metric] = replace(old, note=f"{old.note}; {reason}")

    def mark_unavailable_everywhere(self, metrics: Sequence[str], reason: str) -> None:
        """A probe cannot work on this machine."""
        for subject in self._plan.subjects:
            for workload in self.workloads(subject, detailed=True):
                self.mark_unavailable(subject, workload, metrics, reason)

    def explain_gaps(
        self, subject: Subject, workload: Workload, owed: Iterable[str], interrupted: bool
    ) -> None:
        """Each metric that has no row at all gets one, with the reason."""
        skipped = self.why_skipped(subject, workload)
        reason = skipped or ("the run was interrupted" if interrupted else "not measured")
        for metric in owed:
            gap = _blank(subject, workload, metric, reason)
            gap = replace(gap, interrupted=interrupted and not skipped)
            self._cell(subject, workload).setdefault(metric, gap)

    def skip(self, subject: Subject, workload: Workload, reason: str) -> None:
        """No probe tries this cell from now on: a hang would cost its timeout each time."""
        self._skipped.setdefault((subject.name, workload), reason)

    def give_up(self, subject: Subject, workloads: Iterable[Workload], reason: str) -> None:
        """Skip cells that failed, and tell the reader."""
        for workload in workloads:
            self.skip(subject, workload, reason)
        self.add_notice(f"{subject.name}: {reason}")

    def why_skipped(self, subject: Subject, workload: Workload) -> str:
        return self._skipped.get((subject.name, workload), "")

    def workloads(self, subject: Subject, detailed: bool = False) -> list[Workload]:
        """Those on which the subject can still be measured."""
        wanted = (each for each in self._plan.workloads if each.detailed or not detailed)
        return [each for each in wanted if not self.why_skipped(subject, each)]

    def measurable(self) -> list[Subject]:
        return [each for each in self._plan.subjects if self.workloads(each, detailed=True)]

    def get(self, subject: Subject, workload: Workload, metric: str) -> Measurement | None:
        found = self._cell(subject, workload).get(metric)
        return found if found and found.value is not None else None

    def value(self, subject: Subject, workload: Workload, metric: str) -> float | None:
        found = self.get(subject, workload, metric)
        return found.value if found else None

    def rows(self) -> Iterator[Measurement]:
        for subject, workload in product(self._plan.subjects, self._plan.workloads):
            difference = self._differences.get((subject.name, workload))
            for row in self._cell(subject, workload).values():
                if difference and row.value is not None:
                    note = "; ".join(filter(None, [difference, row.note]))
                    row = replace(row, note=note, differs=True)
                yield row

    def _cell(self, subject: Subject, workload: Workload) -> dict[str, Measurement]:
        return self._cells.setdefault((subject.name, workload), {})


def _blank(subject: Subject, workload: Workload, metric: str, note: str) -> Measurement:
    parameters = dict(workload.parameters)
    return Measurement(
        subject.name, workload.name, workload.mode, parameters, metric, "unavailable", note=note
    )
