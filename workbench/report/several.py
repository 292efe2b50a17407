"""Several runs in one chart. Each run's own chart says what to draw, and colour tells the runs."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import pandas as pd

from workbench.harness.run import Run
from workbench.report import formatting, looks, palette, plot
from workbench.report.looks import Dressed, Look
from workbench.report.plot import Canvas, Point
from workbench.report.registry import NothingToShow

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_MARKERS = "osD^vPX"
_ROW = 0.8  # the share of a row that its bars fill


def chart(runs: Mapping[str, Run], view: "Callable[[Run], Figure]", look: Look) -> "Figure":
    """What one run's chart tells apart by colour gets a panel of its own here."""
    own = _own_charts(runs, view, look)
    first = next(iter(own.values()))
    colours = {
        name: c for name, c in palette.of_runs(list(runs), look.colours).items() if name in own
    }
    titles = {name: each.title for name, each in own.items()}
    is_alike = len(set(titles.values())) == 1
    title = first.title if is_alike else first.title.partition(":")[0]
    data = pd.concat(plot.data_of(each.figure).assign(run=name) for name, each in own.items())
    data = data.loc[data["source"] != "published", ["run", *data.columns.drop("run")]]
    if first.points:
        canvas = _redraw(own, title, colours, look)
    elif "quantile" in data:
        from workbench.report.call_times import violins  # late, to keep the order of `CHARTS`

        canvas = violins(first.run, title, data, colours)
    else:
        raise NothingToShow(f"This chart shows one run at a time: {first.title}.")
    canvas.data = data.reset_index(drop=True)
    notes = []
    for name, each in own.items():
        each.drawn = [found for found in each.drawn if found.source != "published"]
        canvas.drawn += each.drawn
        setting = "" if is_alike else f"{titles[name].partition(': ')[2] or titles[name]}. "
        notes.append(f"{name}: {setting}{each.footnote or each.origin()}")
    notes += [f"{name} has no such figures." for name in runs if name not in own]
    canvas.footnote = " ".join(notes)
    return canvas.finish()


def _own_charts(
    runs: Mapping[str, Run], view: "Callable[[Run], Figure]", look: Look
) -> dict[str, Canvas]:
    found = {}
    for name, run in runs.items():
        with suppress(NothingToShow):
            if canvas := plot.canvas_of(view(Dressed(run, replace(look, colours={})))):
                found[name] = canvas
    if not found:
        raise NothingToShow("None of the runs has the figures for this chart.")
    shown = {name: _quantity(each) for name, each in found.items() if each.points}
    if len(set(shown.values())) > 1:
        each = "; ".join(f"{name} has {quantity}" for name, quantity in shown.items())
        raise NothingToShow(f"These runs cannot share an axis: {each}.")
    return found


def _quantity(canvas: Canvas) -> str:
    axes = canvas.panels[0]
    labels = [
        axes.get_xlabel(),
        "" if isinstance(canvas.points[0].place, str) else axes.get_ylabel(),
    ]
    return " against ".join(" ".join(each.split()) for each in reversed(labels) if each)


def _redraw(
    own: Mapping[str, Canvas], title: str, colours: Mapping[str, str], look: Look
) -> Canvas:
    first = next(iter(own.values()))
    panels: dict[str, dict[str, list[Point]]] = {}
    for name, each in own.items():
        for point in each.points:
            parts = (looks.label(each.run, point.series), " ".join(point.axes.get_title().split()))
            panel = panels.setdefault(", ".join(filter(None, parts)), {})
            panel.setdefault(name, []).append(point)
    every = [point for each in own.values() for point in each.points]
    places = list(dict.fromkeys(point.place for point in every))
    model, has_rows = first.panels[0], isinstance(places[0], str)
    if has_rows:
        places.sort(key=lambda name: look.order.index(name) if name in look.order else 0)
    height = plot.height_for(len(places)) if has_rows else 2.6 if len(panels) > 3 else 4.0
    canvas = Canvas(first.run, title, len(panels), height)
    for axes, (heading, points) in zip(canvas.panels, panels.items(), strict=True):
        axes.set_title(heading, fontsize="medium")
        axes.set_xlabel(" ".join(model.get_xlabel().split()))
        if has_rows:
            _bars(axes, points, list(map(str, places)), colours, first.unit, len(panels) == 1)
        else:
            _lines(axes, points, colours)
            axes.set_ylabel(" ".join(model.get_ylabel().split()) * plot.is_leftmost(axes))
    axes, values = canvas.panels[0], [point.estimate.value or 0 for point in every]
    is_log = (model.get_xscale() if has_rows else model.get_yscale()) == "log" and min(values) > 0
    if has_rows:
        ends = (min(values) / 2, max(values) * 1.5)
        axes.set_xlim(ends if is_log else (0, plot.reach([point.estimate for point in every])))
    else:
        axes.set_xscale(model.get_xscale())
        at = sorted(map(float, places))
        axes.set_xticks(at, list(map(first.size_name, at)))
        axes.set_xticks([], minor=True)
        if not is_log:
            axes.set_ylim(bottom=0)
    plot.ticks(axes.xaxis if has_rows else axes.yaxis, first.unit, is_log)
    for index, (name, colour) in enumerate(colours.items()):
        marks = "" if has_rows else formatting.marks(*own[name].drawn)
        marker = "s" if has_rows else _MARKERS[index % len(_MARKERS)]
        canvas.keys[f"{name} {marks}".strip()] = axes.plot([], [], marker, color=colour)[0]
    return canvas


def _frame(points: Mapping[str, Sequence[Point]]) -> pd.DataFrame:
    rows = [(name, each.place, each.estimate.value) for name in points for each in points[name]]
    return pd.DataFrame(rows, columns=["run", "place", "value"])


def _bars(
    axes: "Axes",
    points: Mapping[str, Sequence[Point]],
    rows: Sequence[str],
    colours: Mapping[str, str],
    unit: str,
    intervals: bool,
) -> None:
    import seaborn

    label, look = axes.get_xlabel(), _hues(colours)
    seaborn.barplot(
        _frame(points),
        **look,
        x="value",
        y="place",
        order=rows,
        orient="y",
        width=_ROW,
        dodge=True,
        saturation=1,
        errorbar=None,  # the intervals are between processes, which seaborn cannot know
        ax=axes,
    )
    for index, name in enumerate(colours):
        if found := points.get(name):
            shift = _ROW * ((index + 0.5) / len(colours) - 0.5)
            y = [rows.index(str(each.place)) + shift for each in found]
            x = [each.estimate.value or 0 for each in found]
            spreads = plot.errors([each.estimate for each in found])
            axes.errorbar(x, y, xerr=spreads, fmt="none", ecolor="black", elinewidth=1)
            plot.beside(axes, [_text(each, unit, intervals) for each in found], y)
    plot.rows(axes, rows)
    axes.set_xlabel(label, visible=True)  # seaborn hides it where panels share an axis
    axes.set_ylabel("")


def _text(point: Point, unit: str, interval: bool) -> str:
    found = point.estimate
    source = formatting.source_mark(getattr(found, "source", ""))
    spread = formatting.spread(found) * interval
    return f"{formatting.quantity(found.value or 0, unit)}{source}{spread} {point.marks}".strip()


def _lines(axes: "Axes", points: Mapping[str, Sequence[Point]], colours: Mapping[str, str]) -> None:
    import seaborn

    label = axes.get_xlabel()
    seaborn.lineplot(
        _frame(points),
        **_hues(colours),
        x="place",
        y="value",
        style="run",
        markers={name: _MARKERS[n % len(_MARKERS)] for n, name in enumerate(colours)},
        dashes=False,
        markeredgewidth=0,
        estimator=None,
        ax=axes,
    )
    for name, found in points.items():
        x = [float(each.place) for each in found]
        plot.whiskers(axes, x, [each.estimate for each in found], colours[name])
    axes.set_xlabel(label, visible=True)
    axes.grid(alpha=0.25)


def _hues(colours: Mapping[str, str]) -> dict[str, Any]:
    return {"hue": "run", "hue_order": list(colours), "palette": dict(colours), "legend": False}
