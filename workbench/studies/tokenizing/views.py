"""The BPE and WordPiece ladders, and what a word cache gains as text repeats."""

from typing import TYPE_CHECKING

import pandas as pd

from workbench.harness.run import Run
from workbench.report import formatting, ladder, looks, palette, plot, ratios, select
from workbench.report.plot import Canvas, Point
from workbench.report.registry import CHARTS, TABLES, NothingToShow

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_REPEATED = "percent_repeated"


def _over_corpora(run: Run) -> tuple[ladder.Ladder, str]:
    """Each subject's throughput over all the corpora, and a title."""
    columns = select.by_corpus(run)
    if not {"document_bytes", "tokens"} & set(columns[0].parameters):
        raise NothingToShow("The run has no documents.")
    select.having(run, run.subjects("stage"), columns, "mb_per_s")
    where = columns[0].name if len(columns) == 1 else f"{len(columns)} corpora"
    means = (ratios.mean(run, name, columns, "mb_per_s") for name in run.subjects())
    rungs = {each.subject: each for each in means if each}
    return ladder.Ladder(
        "MB/s", rungs
    ), f"The ladder: {select.size_name(columns[0])}, {where}, unseen"


@TABLES.add("stages", "Results", "stages")
def ladder_table(run: Run) -> pd.DataFrame:
    """Each stage adds one idea to the one above it. Throughput is a geometric mean over the
    corpora.
    """
    found, title = _over_corpora(run)
    frame = ladder.table(run, title, [found], speed_ups=True)
    frame.insert(
        2, "over the stage above", frame["subject"].map(ladder.steps(run, found)).fillna("")
    )
    return frame


@CHARTS.add("stages", "Results", "stages")
def ladder_chart(run: Run) -> "Figure":
    """Stages in order, then the library's public call, then peers."""
    found, title = _over_corpora(run)
    return ladder.chart(run, title, [found])


@TABLES.add("repeats", "Why", "tokenizing")
def repeats(run: Run) -> pd.DataFrame:
    """Made-up words, of which only the share that was seen before changes."""
    columns = select.by_size(run, "unseen", None, _REPEATED)
    rows = [
        [
            name,
            *(
                formatting.cell(run, select.measurement(run, name, each, "mb_per_s"))
                for each in columns
            ),
        ]
        for name in select.having(run, None, columns, "mb_per_s")
    ]
    shares = (f"{each.parameters[_REPEATED]}%" for each in columns)
    return formatting.table(
        "Throughput (MB/s) by words that repeat, unseen", ["subject", *shares], rows
    )


@CHARTS.add("cache-gain", "Why", "tokenizing")
def cache_gain(run: Run) -> "Figure":
    """The stage that adds the word cache, against the stage before it. Under the line, the cache
    costs more than it saves.
    """
    columns = select.by_size(run, "unseen", None, _REPEATED)
    stages = select.having(run, run.subjects("stage"), columns, "p50_us")
    cached = "cached"
    if cached not in stages[1:]:
        raise NothingToShow("The run needs the stage cached and one before it.")
    plain = stages[stages.index(cached) - 1]
    canvas = Canvas(run, "The word cache's gain: made-up words, unseen", height=3.8)
    axes, points = canvas.panels[0], []
    for column in columns:
        times = [select.measurement(run, name, column, "p50_us") for name in (plain, cached)]
        if gain := ratios.ratio(*times):
            points.append((int(column.parameters[_REPEATED]), gain))
            canvas.drawn += filter(None, times)
            marks = formatting.marks(*filter(None, times))
            canvas.points.append(Point(axes, "", points[-1][0], gain, marks))
    x, gains = [share for share, _ in points], [gain for _, gain in points]
    y, colour = [each.value for each in gains], palette.colour(run, cached)
    axes.plot(x, y, marker="o", color=colour)
    axes.errorbar(x, y, plot.errors(gains), fmt="none", ecolor=colour, elinewidth=1)
    for place in zip(x, y, strict=True):
        label = formatting.quantity(place[1], "x")
        axes.annotate(label, place, (0, 6), textcoords="offset points", ha="center", size="small")
    axes.axhline(1, color=palette.PUBLISHED, linewidth=1)
    axes.set_xticks(x, [f"{share}%" for share in x])
    axes.set(xlim=(-9, 109), ylim=(0, 1.2 * max(*y, 1)), xlabel="words that were seen before")
    axes.set_ylabel(f"{looks.label(run, plain)}'s time ÷ {looks.label(run, cached)}'s")
    axes.grid(alpha=0.25)
    return canvas.finish(legend=False)
