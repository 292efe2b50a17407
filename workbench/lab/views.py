"""Any chart or table of a run, for a cell. What the run lacks, the reference run may supply."""

from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING, Any, TypeVar

import pandas as pd

from workbench.harness.doctor import examine
from workbench.harness.run import Run
from workbench.harness.study import choose
from workbench.lab.runs import stand_in
from workbench.report import CHARTS, TABLES, NothingToShow, captions, export, formatting
from workbench.report.registry import Registry, View
from workbench.report.shown import Note, Nothing, ShownChart, ShownTable
from workbench.studies.unigram.study import BY_NAME

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Made = TypeVar("Made")


def chart(run: Run, name: "str | Callable[..., Figure]", **options: Any) -> ShownChart | Nothing:
    """A chart by its name in `CHARTS`, or any function from a run to a figure."""
    view = _view(CHARTS, "chart", name)
    return or_reference(run, lambda each: chart_of(each, view, **options))


def table(
    run: Run, name: str | Callable[..., pd.DataFrame], **options: Any
) -> ShownTable | Nothing:
    """A table by its name in `TABLES`, or any function from a run to a `formatting.table`."""
    view = _view(TABLES, "table", name)
    return or_reference(run, lambda each: table_of(each, view(each, **options), view.about))


def chart_of(
    run: Run, view: "Callable[..., Figure]", style: str = "blog", **options: Any
) -> ShownChart:
    def draw() -> "Figure":
        figure = view(run, **options)
        for text in figure.texts:
            if run.record.is_reference and text.get_text() == figure.get_supxlabel():
                text.set_text(f"Reference run. {text.get_text()}")
        return figure

    return ShownChart(export.Chart(draw, run, getattr(view, "about", "")), style)


def table_of(
    run: Run, frame: pd.DataFrame, about: str = "", finding: Note | None = None
) -> ShownTable:
    origin = f"Reference run: {captions.machine(run)}." if run.record.is_reference else ""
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
