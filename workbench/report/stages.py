"""The BPE and WordPiece ladders, and what a word cache gains as text repeats."""

from statistics import geometric_mean
from typing import TYPE_CHECKING

import pandas as pd
from msgspec.structs import replace

from workbench.harness.record import Measurement
from workbench.harness.run import Run
from workbench.harness.statistics import summarize
from workbench.report import plot, ratios, select, spell, style
from workbench.report.plot import Canvas
from workbench.report.registry import CHARTS, TABLES, NothingToShow

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_STUDIES = ("bpe", "wordpiece")
_REPEATED = "percent_repeated"


def _rungs(run: Run) -> tuple[list[Measurement], str]:
    """Each subject's throughput over all the corpora, and what it was measured on."""
    columns = select.by_corpus(run)
    if not {"document_bytes", "tokens"} & set(columns[0].parameters):
        raise NothingToShow("The run has no documents.")
    select.having(run, run.subjects("stage"), columns, "mb_per_s")
    where = columns[0].name if len(columns) == 1 else f"{len(columns)} corpora"
    rungs = []
    for name in run.subjects():
        figures = list(filter(None, (select.figure(run, name, c, "mb_per_s") for c in columns)))
        rounds = zip(*(each.repeats or [each.value] for each in figures), strict=False)
        means = [geometric_mean(filter(None, each)) if all(each) else None for each in rounds]
        if len(figures) == len(columns) and any(means):
            mean, notes = summarize(means), "; ".join(each.note for each in figures if each.note)
            rung = replace(figures[0], workload=where, repeats=means, note=notes)
            rungs.append(replace(rung, value=mean.value, low=mean.low, high=mean.high))
    return rungs, f"{select.size_name(columns[0])}, {where}, unseen"


@TABLES.add("stages", "Results", _STUDIES)
def ladder(run: Run) -> pd.DataFrame:
    """Each stage adds one idea to the one above it. Throughput is a geometric mean over the
    corpora.
    """
    (rungs, where), stages = _rungs(run), run.subjects("stage")
    rows = [
        [
            rung.subject,
            spell.cell(run, rung),
            spell.ratio(ratios.ratio(rung, above)) if above and rung.subject in stages else "",
            spell.ratio(ratios.ratio(rung, rungs[0])) if above else "",
        ]
        for above, rung in zip([None, *rungs], rungs, strict=False)
    ]
    headings = ["subject", "MB/s", "over the stage above", "over the first"]
    return spell.table(f"The ladder: {where}", headings, rows)


@CHARTS.add("stages", "Results", _STUDIES)
def ladder_chart(run: Run) -> "Figure":
    """Stages in order, then the library's public call, then peers."""
    rungs, where = _rungs(run)
    canvas = Canvas(run, f"The ladder: {where}", height=plot.height_for(len(rungs)))
    canvas.bars(canvas.panels[0], rungs)
    return canvas.finish(legend=False)


@TABLES.add("repeats", "Why")
def repeats(run: Run) -> pd.DataFrame:
    """Made-up words, of which only the share that was seen before changes."""
    columns = select.by_size(run, "unseen", None, _REPEATED)
    rows = [
        [name, *(spell.cell(run, select.figure(run, name, each, "mb_per_s")) for each in columns)]
        for name in select.having(run, None, columns, "mb_per_s")
    ]
    shares = (f"{each.parameters[_REPEATED]}%" for each in columns)
    return spell.table("Throughput (MB/s) by words that repeat, unseen", ["subject", *shares], rows)


@CHARTS.add("cache-gain", "Why")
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
        times = [select.figure(run, name, column, "p50_us") for name in (plain, cached)]
        if gain := ratios.ratio(*times):
            points.append((int(column.parameters[_REPEATED]), gain))
            canvas.drawn += filter(None, times)
    x, gains = [share for share, _ in points], [gain for _, gain in points]
    y, colour = [each.value for each in gains], style.colour(cached)
    axes.plot(x, y, marker="o", color=colour)
    axes.errorbar(x, y, plot.errors(gains), fmt="none", ecolor=colour, elinewidth=1)
    for place in zip(x, y, strict=True):
        label = spell.quantity(place[1], "x")
        axes.annotate(label, place, (-5, 6), textcoords="offset points", ha="right", size="small")
    axes.axhline(1, color=style.PUBLISHED, linewidth=1)
    axes.set_xticks(x, [f"{share}%" for share in x])
    axes.set(xlim=(-9, 103), ylim=(0, 1.2 * max(*y, 1)), xlabel="words that were seen before")
    axes.set_ylabel(f"{plain}'s time ÷ {cached}'s")
    axes.grid(alpha=0.25)
    return canvas.finish(legend=False)
