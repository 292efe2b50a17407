"""What charts are drawn with. Sizes and fonts follow `rcParams`, so a style can change them."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import pandas as pd

from workbench.harness.record import Measurement
from workbench.harness.run import Run, tidy
from workbench.harness.statistics import Estimate
from workbench.report import formatting, looks, palette, select, themes
from workbench.report.select import Column

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.axis import Axis
    from matplotlib.figure import Figure

_MOST_LINES = 8  # that can be followed in one panel
KEY = {"!": "taken under contention", "≠": "the output differs from the oracle's"}


@dataclass(frozen=True)
class Point:
    """One bar or mark, from which a chart of several runs can draw it again."""

    axes: "Axes"
    series: str  # empty where the rows are the only thing to tell points apart
    place: str | float  # its row, or its x
    estimate: Measurement | Estimate
    marks: str = ""


class Canvas:
    """A figure that remembers which measurements are drawn on it.

    `height` is in inches at 10 points, for one row of panels. A narrow style stacks the panels.
    """

    def __init__(self, run: Run, title: str, panels: int = 1, height: float = 4.0) -> None:
        from matplotlib.figure import Figure  # half a second, which the terminal does not need

        style = themes.current()
        across = 1 if style.is_narrow else 2 if panels == 4 else min(panels, 3)
        down = math.ceil(panels / across)
        inches = (0.5 + (height - 0.5) * down * (0.7 if style.is_narrow else 1)) * style.points / 10
        self.run, self.title = run, title
        self.figure = Figure(figsize=(style.width, inches))
        self.figure.drawn_on = self  # type: ignore[attr-defined]
        grid = self.figure.subplots(down, across, sharex=True, sharey=True, squeeze=False)
        self.panels: list[Axes] = list(grid.flat[:panels])
        self.drawn: list[Measurement] = []
        self.points: list[Point] = []
        self.data: pd.DataFrame | None = None  # if what is drawn is not the measurements
        self.unit = ""  # of the values
        self.size_name: Callable[[float], str] = "{:,.0f}".format  # for a tick of the x axis
        self.keys: dict[str, Any] = {}  # more entries for the legend
        self.footnote = ""  # in place of the usual one
        self.finding = ""  # what the chart shows, in words; where it has no title, in its caption
        for spare in grid.flat[panels:]:
            spare.remove()
        for axes in self.panels:
            axes.spines[["top", "right"]].set_visible(False)
            axes.set_axisbelow(True)
            axes.tick_params(labelbottom=True)

    def lines(
        self,
        axes: "Axes",
        subjects: Sequence[str],
        columns: Sequence[Column],
        metric: str,
        parameter: str = "tokens",
        with_published: bool = False,
    ) -> None:
        """A metric against a parameter, with one line for each subject."""
        run = self.run

        def points(measurements: Sequence[Measurement]) -> tuple[list[float], list[float]]:
            self.drawn += measurements
            x = [float(each.parameters[parameter]) for each in measurements]
            return x, list(map(select.value, measurements))

        any_published = False
        for subject in subjects:
            look: dict[str, Any] = {
                "color": palette.colour(run, subject),
                "marker": palette.marker(run, subject),
            }
            if ours := _present(select.measurement(run, subject, each, metric) for each in columns):
                x, y = points(ours)
                dashes = "--" if subject in run.subjects("peer") else "-"
                axes.plot(x, y, ls=dashes, linewidth=1.4, markersize=5, label=subject, **look)
                whiskers(axes, x, ours, look["color"])
                self.note(axes, subject, zip(x, ours, strict=True))
            theirs = _present(select.published(run, subject, each, metric) for each in columns)
            if with_published and theirs:
                axes.plot(*points(theirs), ls="none", markersize=9, fillstyle="none", **look)
                any_published = True
        if any_published:
            axes.plot([], [], "o", ms=9, fillstyle="none", c=palette.PUBLISHED, label="published")
        sizes(axes, [float(each.parameters[parameter]) for each in self.drawn], parameter)

    def bars(
        self,
        axes: "Axes",
        subjects: Sequence[str],
        found: Mapping[str, Measurement],
        interval: bool = True,
    ) -> None:
        """One labelled row for each subject, from the top down, with a bar if it has a value."""
        y = [row for row, name in enumerate(subjects) if name in found]
        measurements = [found[subjects[row]] for row in y]
        values = list(map(select.value, measurements))
        colours = [palette.colour(self.run, each.subject) for each in measurements]
        axes.barh(y, values, color=colours, height=0.7)
        axes.errorbar(
            values, y, xerr=errors(measurements), fmt="none", ecolor="black", elinewidth=1
        )
        rows(axes, subjects)
        beside(axes, [formatting.cell(self.run, found.get(name), interval) for name in subjects])
        if not measurements:
            return
        self.scale(axes.xaxis, measurements[0].metric, log=False)
        self.drawn += measurements
        self.note(axes, "", ((each.subject, each) for each in measurements))
        axes.set_xlim(0, reach(self.drawn))

    def stacks(
        self, subjects: Sequence[str], column: Column, colours: Mapping[str, str]
    ) -> list[float]:
        """A bar for each subject, made of the metrics that `colours` names. Gives the totals."""
        axes, left = self.panels[0], [0.0] * len(subjects)
        for metric, colour in colours.items():
            found = [select.measurement(self.run, name, column, metric) for name in subjects]
            parts = [select.value(each) if each else 0.0 for each in found]
            if any(parts):
                label = self.run.metric(metric).label
                axes.barh(range(len(subjects)), parts, 0.7, left, color=colour, label=label)
                left = [start + part for start, part in zip(left, parts, strict=True)]
                self.drawn += _present(found)
                self.note(axes, label, ((each.subject, each) for each in _present(found)))
        rows(axes, subjects)
        return left

    def note(
        self, axes: "Axes", series: str, placed: Iterable[tuple[str | float, Measurement]]
    ) -> None:
        self.points += [
            Point(axes, series, at, each, formatting.marks(each)) for at, each in placed
        ]

    def scale(self, axis: "Axis", metric: str, log: bool = True) -> None:
        """Label the axis that shows a metric, and format its ticks as tables do."""
        self.unit = self.run.metric(metric).unit
        ticks(axis, self.unit, log)
        axis.set_label_text(formatting.heading(self.run, metric))

    def finish(self, legend: bool = True, by_panel: bool = False) -> "Figure":
        """Add the title, the legend and the footnote, and lay it all out. Change nothing after."""
        from workbench.report import layout

        keys = {axes: self._keys(axes) if legend else {} for axes in self.panels}
        for axes in self.panels:
            self._name_rows(axes)
        shown = [label for entries in (*keys.values(), self.keys) for label in entries] + [
            text.get_text()
            for axes in self.panels
            for text in (*axes.texts, *axes.get_yticklabels(), axes.title)
        ]
        marks = formatting.marks(*self.drawn)
        unplaced = "".join(each for each in marks if not any(each in text for text in shown))
        key = "".join(f" {mark} {KEY[mark]}." for mark in marks)
        self.figure.suptitle(f"{self.title} {unplaced}".strip(), fontweight="bold")
        if self.finding and themes.current().titled:
            self.figure.text(
                0, 0, self.finding, size="small", linespacing=1.4, label=layout.FINDING
            )
        self.figure.supxlabel(
            (self.footnote or self.origin()) + key, fontsize="x-small", color="#555555"
        )
        if by_panel:
            layout.fit(self.figure, own=keys)
        else:
            merged = {label: each for entries in keys.values() for label, each in entries.items()}
            layout.fit(self.figure, merged | self.keys)
        return self.figure

    def origin(self) -> str:
        """What kind of figures are drawn, and where they were measured."""
        sources = " and ".join(dict.fromkeys(each.source for each in self.drawn)).capitalize()
        if any(text.get_text().count("*") for axes in self.panels for text in axes.texts):
            sources = sources.replace("imulated", "imulated (*)")
        spreads = self.data is None and any(each.low != each.high for each in self.drawn)
        record = self.run.record
        several = any(each.parameters.get("threads", 1) != 1 for each in self.drawn)
        several |= record.details.get("cores", "1") != "1"
        where = f"{record.machine.cpu} at {record.machine.core_ghz:.1f} GHz"
        return (
            f"{'Reference run. ' * record.is_reference}{sources} figures"
            f"{', with 95% intervals' * spreads}. "
            f"Measured on {'one core of ' * (not several)}{where}."
        )

    def _keys(self, axes: "Axes") -> dict[str, Any]:
        handles, labels = axes.get_legend_handles_labels()
        found = dict(zip(labels, handles, strict=True))
        # Matplotlib leaves out a label that starts with an underscore, as a subject's may.
        named = {str(line.get_label()): line for line in axes.lines}
        found = {name: named[name] for name in named if name in self.run.subjects()} | found
        return {self._label(name): handle for name, handle in found.items()}

    def _name_rows(self, axes: "Axes") -> None:
        from workbench.report import layout

        if axes.get_label() == layout.ROWS and axes is self.panels[0]:
            texts = "".join(text.get_text() for each in self.panels for text in each.texts)
            marked = not any(mark in texts for mark in KEY)  # else they stand beside the bars
            names = [self._label(each.get_text(), marked) for each in axes.get_yticklabels()]
            axes.set_yticks(axes.get_yticks(), names)

    def _label(self, name: str, marked: bool = True) -> str:
        own = [each for each in self.drawn if marked and name == each.subject]
        return f"{looks.label(self.run, name)} {formatting.marks(*own)}".strip()


def canvas_of(figure: "Figure") -> Canvas | None:
    return getattr(figure, "drawn_on", None)


def finding_of(figure: "Figure") -> str:
    canvas = canvas_of(figure)
    return canvas.finding if canvas else ""


def data_of(figure: "Figure") -> pd.DataFrame:
    """The figures behind a chart, as rows of the tidy table."""
    canvas = canvas_of(figure)
    if canvas and canvas.data is not None:
        return canvas.data
    return tidy(canvas.drawn if canvas else [])


def groups(run: Run, subjects: Sequence[str]) -> list[Sequence[str]]:
    """The subjects of each panel. If they are too many for one, peers are drawn apart."""
    if len(subjects) <= _MOST_LINES:
        return [subjects]
    peers = [name for name in subjects if name in run.subjects("peer")]
    found: list[Sequence[str]] = []
    for kind in filter(None, ([name for name in subjects if name not in peers], peers)):
        size = math.ceil(len(kind) / math.ceil(len(kind) / _MOST_LINES))
        found += [kind[start : start + size] for start in range(0, len(kind), size)]
    return found


def is_leftmost(axes: "Axes") -> bool:
    place = axes.get_subplotspec()
    return place is None or place.is_first_col()


def sizes(axes: "Axes", drawn: Iterable[float], parameter: str) -> None:
    """An x axis with a tick at each size that has a figure."""
    places = sorted(set(drawn))
    axes.set_xscale("log" if places and places[0] > 0 else "linear")
    axes.set_xticks(places, [f"{size:,.0f}" for size in places])
    axes.set_xticks([], minor=True)
    axes.set_xlabel(parameter.replace("_", " "))
    axes.grid(alpha=0.25)


def ticks(axis: "Axis", unit: str, log: bool) -> None:
    from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator

    axes: Any = axis.axes
    if log:
        (axes.set_xscale if axis is axes.xaxis else axes.set_yscale)("log")
        low, high = axis.get_view_interval()
        if high > 4 * low:
            axis.set_major_locator(LogLocator(subs=(1,) if high > 300 * low else (1, 2, 5)))
        else:
            axis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
        axis.set_minor_locator(NullLocator())  # minor ticks are slow to make and draw
    axis.set_major_formatter(FuncFormatter(lambda value, _: tick(value, unit)))


def whiskers(
    axes: "Axes", x: Sequence[float], found: Sequence[Measurement | Estimate], colour: str
) -> None:
    limits = axes.dataLim.frozen()
    y = [each.value or 0 for each in found]
    axes.errorbar(x, y, errors(found), fmt="none", ecolor=colour, elinewidth=1)
    axes.dataLim.set(limits)  # one very wide interval must not squeeze every line


def reach(found: Sequence[Measurement | Estimate]) -> float:
    """Where an axis of bars ends. One very wide interval must not squeeze every bar."""
    widest = max(each.high or each.value or 0 for each in found)
    return min(widest, 1.3 * max(each.value or 0 for each in found)) * 1.03 or 1


def tick(value: float, unit: str = "") -> str:
    """
    >>> tick(0.5), tick(0.025, "%"), tick(2e6)
    ('0.5', '2.5%', '2M')
    """
    scaled = value * 100 if unit == "%" else value
    scale, suffix = next(
        (pair for pair in ((1e9, "G"), (1e6, "M"), (1e3, "K")) if abs(scaled) >= max(pair[0], 1e4)),
        (1, ""),
    )
    return f"{scaled / scale:,.6g}{suffix}{unit if unit in ('%', 'x') else ''}"


def errors(measurements: Sequence[Measurement | Estimate]) -> list[list[float]]:
    """Intervals as matplotlib takes them: the distances below, then above."""
    ends = [(each.low, each.value or 0, each.high) for each in measurements]
    return [
        [0 if low is None else max(value - low, 0) for low, value, _ in ends],
        [0 if high is None else max(high - value, 0) for _, value, high in ends],
    ]


def rows(axes: "Axes", names: Sequence[str]) -> None:
    from workbench.report import layout

    axes.set_label(layout.ROWS)
    axes.set_yticks(range(len(names)), names)
    axes.set_ylim(len(names) - 0.4, -0.6)
    axes.tick_params(axis="y", length=0)
    axes.grid(axis="x", alpha=0.25)


def beside(axes: "Axes", labels: Sequence[str], at: Sequence[float] = ()) -> None:
    """A column of text to the right of the rows, where it can overlap nothing."""
    from workbench.report import layout

    place = axes.get_yaxis_transform()
    for y, text in zip(at or range(len(labels)), labels, strict=True):
        axes.text(1.02, y, text, va="center", size="small", transform=place, label=layout.BESIDE)


def height_for(row_count: int, each: float = 0.28) -> float:
    return 1.5 + each * row_count


def _present(measurements: Iterable[Measurement | None]) -> list[Measurement]:
    return [each for each in measurements if each]
