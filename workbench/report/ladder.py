"""The ladder of any study: its subjects in order, each stage with one idea more than the last."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import pandas as pd

from workbench.harness.record import Measurement
from workbench.harness.run import Run
from workbench.report import formatting, palette, plot, ratios, select
from workbench.report.plot import Canvas
from workbench.report.registry import NothingToShow

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Rungs = Mapping[str, Measurement]


@dataclass(frozen=True)
class Ladder:
    """One metric in one setting, by subject."""

    heading: str
    ours: Rungs
    published: Rungs = field(default_factory=dict)
    label: str = ""  # the start of the heading, which tells its speed-ups from another ladder's


def on(run: Run, heading: str, column: select.Column, metric: str) -> Ladder:
    ours, theirs = (
        {name: found for name in run.subjects() if (found := find(run, name, column, metric))}
        for find in (select.measurement, select.published)
    )
    return Ladder(heading, ours, theirs)


def table(run: Run, title: str, ladders: Sequence[Ladder], speed_ups: bool = False) -> pd.DataFrame:
    """With `speed_ups`, also each subject's over the first, and the published ladder."""
    names = _subjects(run, ladders)
    columns = [("subject", names)]

    def add(heading: str, label: str, rungs: Rungs, blank: str) -> None:
        cells = [formatting.cell(run, rungs[name]) if name in rungs else blank for name in names]
        columns.append((heading, cells))
        if speed_ups:
            gains = (ratios.speed_up(run, rungs.get(names[0]), rungs.get(name)) for name in names)
            cells = [formatting.quantity(each.value, "x") if each else "" for each in gains]
            columns.append((f"{label} speed-up".strip(), cells))

    for ladder in ladders:
        add(ladder.heading, ladder.label, ladder.ours, formatting.MISSING)
        if speed_ups and ladder.published.keys() & names:
            add(
                ladder.heading.replace(ladder.label, "published", 1),
                "published",
                ladder.published,
                "",
            )
    headings, cells = zip(*columns, strict=True)
    return formatting.table(title, headings, list(zip(*cells, strict=True)))


def steps(run: Run, ladder: Ladder) -> dict[str, str]:
    """Each stage's speed-up over the one above it, with its interval."""
    stages = [name for name in run.subjects("stage") if name in ladder.ours]
    return {
        after: formatting.ratio(ratios.speed_up(run, ladder.ours[before], ladder.ours[after]))
        for before, after in pairwise(stages)
    }


def chart(
    run: Run, title: str, ladders: Sequence[Ladder], log: bool = False, per: str = ""
) -> "Figure":
    """A panel of bars for each ladder, and a diamond for each published figure.

    `per` ends the axis's label.
    """
    names = _subjects(run, ladders)
    is_split = len(ladders) > 1
    canvas = Canvas(run, title, len(ladders), plot.height_for(len(names)) + 0.3 * is_split)
    for axes, ladder in zip(canvas.panels, ladders, strict=True):
        canvas.bars(axes, names, ladder.ours, interval=not is_split)
        if theirs := {
            row: ladder.published[n] for row, n in enumerate(names) if n in ladder.published
        }:
            x = list(map(select.value, theirs.values()))
            look: dict[str, Any] = {"color": palette.PUBLISHED, "markerfacecolor": "white"}
            axes.plot(x, list(theirs), "D", label="published", **look)
            axes.set_xlim(0, max(axes.get_xlim()[1], 1.05 * max(x)))
            canvas.drawn += theirs.values()
        if is_split:
            axes.set_title(ladder.heading, fontsize="medium")
    if log:
        values = list(map(select.value, canvas.drawn))
        for axes in canvas.panels:
            axes.set_xlim(min(values) / 2, max(values) * 1.5)
            canvas.scale(axes.xaxis, canvas.drawn[0].metric)
    for axes in canvas.panels:
        axes.set_xlabel(axes.get_xlabel() + per)
    return canvas.finish()


def _subjects(run: Run, ladders: Sequence[Ladder]) -> list[str]:
    names = [name for name in run.subjects() if any(name in each.ours for each in ladders)]
    if not names:
        raise NothingToShow("The run has no measurement for this ladder.")
    return names
