"""Why a C subject takes the time that it does: the views of its trace, for a cell.

Each takes a run and the names of one or two subjects, or more, or none for the likeliest. Other
options choose the workload, as in `mode="replay"` or `tokens=514`.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from html import escape
from typing import Any

from msgspec.structs import replace

from workbench.errors import WorkbenchError
from workbench.harness.probes import trace as probe
from workbench.harness.run import Run
from workbench.harness.study import PathLike, Study
from workbench.harness.traces import Trace
from workbench.lab import cost_views, runs, stopping, views
from workbench.lab.costs import CostModel
from workbench.lab.listings import Listing
from workbench.lab.live import Live
from workbench.report import NothingToShow, select, traced
from workbench.report.shown import Note, Nothing, Shown, ShownChart, ShownTable
from workbench.report.traced.choice import Choice, traces_of
from workbench.studies import find_study
from workbench.studies.options import StudyOptions

_MARGIN = ("runs", "cycles", "L1 miss", "L2 miss", "mispred")
_HOTTEST = 0.2  # the share of the cycles that gets the deepest colour


@dataclass(frozen=True, repr=False)
class Several:
    """Views that a cell shows one under the other."""

    parts: Sequence[Shown | Listing]

    def __repr__(self) -> str:
        return "\n".join(map(repr, self.parts))

    def _ipython_display_(self) -> None:
        from IPython.display import DisplayHandle

        for part in self.parts:
            DisplayHandle().display(part)


def explain(run: Run, *subjects: str, **where: Any) -> Several:
    """The first two questions: where the cycles go, and which data is missed."""
    first = cycles(run, *subjects, **where)
    is_empty = isinstance(first, Nothing)
    return Several([first] if is_empty else [first, data(run, *subjects, **where)])


def cycles(run: Run, *subjects: str, **options: Any) -> ShownChart | Nothing:
    """Seven causes that add up to the predicted time. `shares=True` makes every bar as long."""
    return views.chart(run, "cycles", subjects=subjects, **options)


def data(run: Run, *subjects: str, **where: Any) -> ShownChart | Nothing:
    """Stalls and misses by table. `lab.table(run, "data")` has every count."""
    return views.chart(run, "data", subjects=subjects, **where)


def fields(run: Run, *subjects: str, **where: Any) -> ShownTable | Nothing:
    """Misses by field of a table's records."""
    return views.table(run, "fields", subjects=subjects, **where)


def miss_curve(run: Run, *subjects: str, **where: Any) -> ShownChart | Nothing:
    """Misses at every size of cache and of TLB."""
    return views.chart(run, "miss-curve", subjects=subjects, **where)


def timeline(run: Run, *subjects: str, **where: Any) -> ShownChart | Nothing:
    """The loads of one short input, as bars."""
    return views.chart(run, "timeline", subjects=subjects, **where)


def code(run: Run, *subjects: str, top: int = 8, **where: Any) -> Several | Nothing:
    """The `top` instructions under their source, with what each cost in the margin."""

    def make(run: Run) -> Several:
        chosen = traces_of(run, subjects, 2, **where)
        place = f"{select.column_name(chosen.column)}{', reference run' * run.record.is_reference}"
        listings = [
            Listing(f"Which code, in {each.subject}: {place}", _annotated(each, top))
            for each in chosen.traces
        ]
        return Several([*listings, Note(traced.code.finding(chosen))])

    return views.or_reference(run, make)


def what_if(
    run: Run | CostModel,
    *subjects: str,
    geometry: str | Sequence[str] = (),
    study: PathLike | Study | None = None,
    **where: Any,
) -> ShownChart | Nothing | Live:
    """The time that other machines would save. A cost model gets sliders instead.

    Each `geometry`, such as "L2=2M" or "memory=600,window=512", is traced now and added to those
    that the run has. A study of your own must then be given again, as `study`.
    """
    if isinstance(run, CostModel):
        return cost_views.sliders(run)
    if geometry:
        try:
            chosen = traces_of(run, subjects, 2, **where)
        except NothingToShow as lacking:
            return Nothing(lacking)
        changes = [geometry] if isinstance(geometry, str) else list(geometry)
        run = Run(run.record, traces=_simulated_again(chosen, changes, study))
    return views.chart(run, "what-if", subjects=subjects, **where)


def _simulated_again(
    chosen: Choice, changes: Sequence[str], study: PathLike | Study | None
) -> list[Trace]:
    """Latencies differ from one day to the next, so the unchanged machine is traced again too."""
    record, column = chosen.run.record, chosen.column
    names = [each.subject for each in chosen.traces]
    asked = {k: v for k, v in record.options.items() if k in StudyOptions.__dataclass_fields__}
    asked["subjects"] = runs.with_layouts(record.study, names, asked.get("model"))
    found = find_study(study or record.study)
    own = record.options.get("geometry") or "host"
    with stopping.quietly():
        plan = found.plan(StudyOptions(**asked))
        cell = column.name, column.mode, column.parameters
        workload = next((w for w in plan.workloads if (w.name, w.mode, w.parameters) == cell), None)
        by_name = {each.name: each for each in plan.subjects}
        if workload is None or not by_name.keys() >= set(names):
            raise WorkbenchError(f"The study {found.name} no longer has this run's cells.")
        machines = [own, *(f"{own},{change}" for change in changes)]
        again = probe.trace_on([by_name[n] for n in names], workload, machines, has_what_ifs=False)
    traces = []
    for saved, (same, *changed) in zip(chosen.traces, again, strict=True):
        scale = saved.total_cycles / same.total_cycles
        more = {name: scale * it.total_cycles for name, it in zip(changes, changed, strict=True)}
        traces.append(replace(saved, what_ifs=more | saved.what_ifs))
    return traces


def _annotated(trace: Trace, top: int) -> list[str]:
    def margin(cells: Sequence[str]) -> str:
        return "".join(f"{cell:>9}" for cell in cells)

    lines = [f"<b>{margin(_MARGIN)}</b>   for one call; * simulated"]
    for it, text in traced.code.listing(trace, top):
        if it is None:
            lines.append(
                f'{margin([""] * len(_MARGIN))}   <span style="color:#3D7B7B">{escape(text)}</span>'
            )
            continue
        heat = min(it.cycles / trace.total_cycles / _HOTTEST, 1)
        look = f"background-color:#FF{round(255 - 85 * heat):02X}{round(255 - 145 * heat):02X}"
        line = f"{margin(traced.code.margin(trace, it))}   {escape(text)}"
        lines.append(f'<span style="{look}">{line}</span>' if heat > 0.1 else line)
    return lines
