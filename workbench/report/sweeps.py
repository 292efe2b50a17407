"""A run whose workloads differ in a number: its curves, and who wins where."""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import groupby, pairwise
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from msgspec.structs import replace

from workbench.harness.run import Run
from workbench.harness.study import choose
from workbench.report import formatting, plot, ratios, select
from workbench.report.registry import CHARTS, FINDINGS, TABLES, NothingToShow
from workbench.report.select import Column

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_MOST_PANELS = 9
_MOST_TICKS = 10


def time_metric(run: Run) -> str:
    """For each item, if every timed cell has that."""
    found = [each.metric for each in run.record.measurements if each.value is not None]
    return "item_ns" if 0 < found.count("item_ns") == found.count("p50_us") else "p50_us"


def swept(run: Run) -> list[str]:
    """The numeric parameters that vary, the one with most values first."""
    columns, counts = run.record.workloads, {}
    for name in columns[0].parameters:
        with suppress(KeyError, ValueError):
            counts[name] = len({float(each.parameters[name]) for each in columns})
    varying = (
        name for name in counts if counts[name] > 1 and len(_series(run, name)) <= _MOST_PANELS
    )
    return sorted(varying, key=lambda name: -counts[name])


def _series(run: Run, over: str) -> dict[str, list[Column]]:
    """Each curve's columns in rising order, by what else they have in common.

    A name or a parameter that only follows the swept one does not part them.
    """
    columns = sorted(run.record.workloads, key=lambda each: float(each.parameters[over]))
    if len({each.parameters[over] for each in columns}) == len(columns):
        return {"": columns}
    has_names = len({each.name for each in columns}) > 1
    found = defaultdict(list)
    for each in columns:
        rest = replace(each, parameters={k: v for k, v in each.parameters.items() if k != over})
        found[", ".join(filter(None, [each.name * has_names, select.size_name(rest)]))].append(each)
    return found


def _over(run: Run, over: str | None) -> str:
    if not (known := swept(run)):
        raise NothingToShow("No numeric parameter varies in this run.")
    choose("parameter", [over or known[0]], known)
    return over or known[0]


def _is_bytes(parameter: str) -> bool:
    return "bytes" in parameter.split("_")


def _speller(parameter: str) -> Callable[[float], str]:
    if _is_bytes(parameter):
        return formatting.binary_size
    return lambda size: formatting.number(size) if size >= 1e5 else f"{size:,g}"


@CHARTS.add("cells-cache-misses", "Why", "cells", metric="l2_misses_per_item")
@CHARTS.add("cells-branch-misses", "Why", "cells", metric="branch_misses_per_item")
def lines(run: Run, metric: str, over: str | None = None) -> "Figure":
    """One line for each subject. Dotted lines show where the data outgrows each cache."""
    over = _over(run, over)
    series = _series(run, over)
    names = select.having(run, None, run.record.workloads, metric)
    title = f"{formatting.sentence(run.metric(metric).label)} by {over.replace('_', ' ')}"
    canvas = plot.Canvas(run, title, panels=len(series), height=4.4)
    canvas.size_name = _speller(over)
    for axes, (label, columns) in zip(canvas.panels, series.items(), strict=True):
        canvas.lines(axes, names, columns, metric, over)
        axes.set_title(label)
    values = list(map(select.value, canvas.drawn))
    is_log = min(values) > 0 and max(values) > 8 * min(values) and "per_item" not in metric
    places = sorted({float(each.parameters[over]) for each in run.record.workloads})
    steps = np.diff(places)
    is_wide = places[0] > 0 and (steps[-1] > 1.5 * steps[0] or places[-1] > 100 * places[0])
    ticks = places[:: math.ceil(len(places) * min(len(series), 3) / _MOST_TICKS)]
    for axes, columns in zip(canvas.panels, series.values(), strict=True):
        axes.set_xscale("log" if is_wide else "linear")
        axes.set_xticks(ticks, list(map(canvas.size_name, ticks)))
        axes.set_xticks([], minor=True)
        canvas.scale(axes.yaxis, metric, log=is_log)
        if not plot.is_leftmost(axes):
            axes.set_ylabel("")
        if not is_log:
            axes.set_ylim(0, 1.15 * max(values) or 1)
        _mark_caches(run, axes, columns, over)
    return canvas.finish()


def cache_places(run: Run, columns: Sequence[Column], over: str) -> dict[str, float]:
    """The value of the parameter at which a call's data is as large as each cache."""
    places = sizes = [float(each.parameters[over]) for each in columns]
    if not _is_bytes(over):
        sizes = [select.data_bytes(each) for each in columns]
    if any(smaller >= larger for smaller, larger in pairwise(sizes)):
        return {}
    return {
        f"{name} {formatting.binary_size(cache.size)}": float(np.interp(cache.size, sizes, places))
        for name, cache in run.record.machine.caches.items()
        if name != "L1i" and sizes[0] <= cache.size <= sizes[-1]
    }


def _mark_caches(run: Run, axes: "Axes", columns: Sequence[Column], over: str) -> None:
    for label, place in cache_places(run, columns, over).items():
        axes.axvline(place, color="#555555", linewidth=0.8, linestyle=":")
        where = axes.get_xaxis_transform()
        axes.text(
            place, 0.98, label, ha="right", va="top", size="small", rotation=90, transform=where
        )


def _fastest(run: Run, column: Column) -> str:
    """Its name, or nothing if the run cannot tell it from the next."""
    found = (select.measurement(run, name, column, "p50_us") for name in run.subjects())
    times = sorted((each for each in found if each and not each.differs), key=select.value)
    gain = ratios.ratio(times[1], times[0]) if len(times) > 1 else None
    return times[0].subject if gain and gain.low and gain.low > 1 else ""


@TABLES.add("sweep", "Answer", "cells")
def table(run: Run, metric: str | None = None, over: str | None = None) -> pd.DataFrame:
    """The fastest is named where the whole interval of its lead is above 1."""
    over, metric = _over(run, over), metric or time_metric(run)
    names, spell = select.having(run, None, run.record.workloads, metric), _speller(over)
    is_race = len(names) > 1 and run.record.options["rounds"] > 1  # one process gives no interval
    rows = [
        [
            ", ".join(filter(None, [label, spell(float(column.parameters[over]))])),
            *(formatting.cell(run, select.measurement(run, n, column, metric)) for n in names),
            *[_fastest(run, column) or "too close to call"] * is_race,
        ]
        for label, columns in _series(run, over).items()
        for column in columns
    ]
    headings = [over.replace("_", " "), *names, *["fastest"] * is_race]
    items = {int(each.details.get("items", 0)) for each in run.record.workloads}
    per_call = f", at {min(items):,} items a call" * (len(items) == 1 and "item" in metric)
    return formatting.table(
        formatting.sentence(formatting.heading(run, metric)) + per_call, headings, rows
    )


@FINDINGS.add("sweep", "Answer", "cells")
def who_wins(run: Run) -> str:
    over = _over(run, None)
    spell, sentences = _speller(over), []
    for label, columns in _series(run, over).items():
        spans = defaultdict(list)
        for name, group in groupby(columns, lambda each: _fastest(run, each)):
            first, *rest = (spell(float(each.parameters[over])) for each in group)
            spans[name].append(f"from {first} to {rest[-1]}" if rest else f"at {first}")
        wins = [f"{name} {formatting.listed(where)}" for name, where in spans.items() if name]
        by = ", ".join(filter(None, [over.replace("_", " "), label]))
        if wins:
            sentences.append(f"By {by}, the fastest is {'; '.join(wins)}.")
    return " ".join(sentences)
