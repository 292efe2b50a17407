"""Any chart or table of a run, for a cell. What the run lacks, the reference run may supply."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any, TypeVar

import pandas as pd

from workbench.harness.doctor import examine
from workbench.harness.run import Run
from workbench.harness.study import choose
from workbench.lab.runs import listed, stand_in
from workbench.report import CHARTS, TABLES, NothingToShow, captions, compare, export, formatting
from workbench.report.looks import Look
from workbench.report.registry import Registry, View
from workbench.report.shown import Note, Nothing, ShownChart, ShownTable
from workbench.studies.unigram.study import BY_NAME

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Made = TypeVar("Made")


def chart(
    run: Run | Mapping[str, Run],
    name: "str | Callable[..., Figure]",
    labels: Mapping[str, str] | None = None,
    order: Sequence[str] = (),
    colours: Mapping[str, str] | None = None,
    style: str = "blog",
    **options: Any,
) -> ShownChart | Nothing:
    """A chart by its name in `CHARTS`, or any function from a run to a figure.

    Give several runs by name to draw them together, and two for the chart "compare". `labels`
    renames subjects, `order` says which to draw, and `colours` is by subject, or else by run.
    """
    look = Look(labels or {}, listed(order), colours or {})
    if name == "compare":
        return ShownChart(export.comparison(*_compared(run, **options), look), style)
    view = _view(CHARTS, "chart", name)
    if not isinstance(run, Run):
        try:
            return ShownChart(export.chart(run, view, look, **options), style)
        except NothingToShow as lacking:
            return Nothing(lacking)
    look.check([run])
    return or_reference(
        run, lambda each: ShownChart(export.chart(each, view, look.within(each), **options), style)
    )


def _compared(
    runs: Run | Mapping[str, Run],
    subjects: Sequence[str] = (),
    reference: str | None = None,
    **test: Any,
) -> tuple[compare.Comparison, dict[str, Run]]:
    named, pair = {"": runs} if isinstance(runs, Run) else dict(runs), listed(subjects)
    return compare.either(list(named.values()), pair, compare.Test(**test), reference), named


def table(
    run: Run, name: str | Callable[..., pd.DataFrame], **options: Any
) -> ShownTable | Nothing:
    """A table by its name in `TABLES`, or any function from a run to a `formatting.table`."""
    view = _view(TABLES, "table", name)
    return or_reference(run, lambda each: table_of(each, view(each, **options), view.about))


def chart_of(
    run: Run, view: "Callable[..., Figure]", style: str = "blog", **options: Any
) -> ShownChart:
    return ShownChart(export.chart(run, view, **options), style)


def table_of(
    run: Run, frame: pd.DataFrame, about: str = "", finding: Note | None = None
) -> ShownTable:
    origin = f"Reference run: {captions.machine(run)}." if run.record.is_reference else ""
    if "finding" in frame.attrs:
        finding = Note(frame.attrs["finding"])
    return ShownTable(frame, run, about, finding, origin)


def or_reference(run: Run, make: Callable[[Run], Made]) -> Made | Nothing:
    """The reference run's version has the subjects that both runs do, and says what it is."""
    try:
        return make(run)
    except NothingToShow as lacking:
        if borrowed := stand_in(run):
            with suppress(NothingToShow):
                return make(borrowed)
        return Nothing(lacking)


def doctor() -> ShownTable:
    """What this machine can measure, and what would improve it."""
    rows = [[each.topic, each.found, each.fix] for each in examine()]
    return ShownTable(formatting.table("This machine", ["topic", "found", "to improve it"], rows))


def our_stages() -> list[str]:
    """The post's last stage, and all that follow it."""
    return list(BY_NAME)[list(BY_NAME).index("hugepages") :]


def _view(known: Registry[Made], kind: str, name: str | Callable[..., Made]) -> View[Made]:
    if not isinstance(name, str):
        return View(getattr(name, "__name__", kind), "", name)
    choose(kind, [name], known)
    return known[name]
