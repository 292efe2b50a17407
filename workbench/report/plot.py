"""What charts are drawn with. Sizes and fonts follow `rcParams`, so a style can change them."""

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any
from weakref import WeakKeyDictionary

import pandas as pd

from workbench.harness.record import Measurement
from workbench.harness.run import Run, tidy
from workbench.harness.statistics import Estimate
from workbench.report import formatting, palette, select
from workbench.report.select import Column

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.axis import Axis
    from matplotlib.figure import Figure

_WIDTH = 8.0  # inches
_drawn: "WeakKeyDictionary[Figure, list[Measurement]]" = WeakKeyDictionary()


class Canvas:
    """A figure that remembers which measurements are drawn on it."""

    def __init__(self, run: Run, title: str, panels: int = 1, height: float = 4.4) -> None:
        from matplotlib.figure import Figure  # half a second, which the terminal does not need

        self.run = run
        self.figure = Figure(figsize=(_WIDTH, height), layout="constrained")
        self.figure.suptitle(title, x=0.01, ha="left", fontweight="bold")
        self.panels: list[Axes] = list(
            self.figure.subplots(1, panels, sharex=True, sharey=True, squeeze=False)[0]
        )
        self.drawn: list[Measurement] = _drawn.setdefault(self.figure, [])
        for axes in self.panels:
            axes.spines[["top", "right"]].set_visible(False)
            axes.set_axisbelow(True)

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
        run, sizes = self.run, [float(each.parameters[parameter]) for each in columns]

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
                limits = axes.dataLim.frozen()
                axes.errorbar(x, y, errors(ours), fmt="none", ecolor=look["color"], elinewidth=1)
                axes.dataLim.set(limits)  # one very wide interval must not squeeze every line
            theirs = _present(select.published(run, subject, each, metric) for each in columns)
            if with_published and theirs:
                axes.plot(*points(theirs), ls="none", markersize=9, fillstyle="none", **look)
                any_published = True
        if any_published:
            axes.plot([], [], "o", ms=9, fillstyle="none", c=palette.PUBLISHED, label="published")
        axes.set_xscale("log")
        axes.set_xticks(sizes, [f"{size:,.0f}" for size in sizes])
        axes.set_xticks([], minor=True)
        axes.set_xlabel(parameter.replace("_", " "))
        axes.grid(alpha=0.25)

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
        # One very wide interval must not squeeze every bar.
        widest = max(each.high or select.value(each) for each in measurements)
        axes.set_xlim(0, min(widest, 1.3 * max(values)) * 1.03 or 1)
        self.drawn += measurements

    def scale(self, axis: "Axis", metric: str, log: bool = True) -> None:
        """Label the axis that shows a metric, and format its ticks as tables do."""
        from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

        unit = self.run.metric(metric).unit
        axes: Any = axis.axes
        is_x = axis is axes.xaxis
        if log:
            (axes.set_xscale if is_x else axes.set_yscale)("log")
            low, high = axis.get_view_interval()
            steps = (1,) if high > 300 * low else (1, 2, 5) if high > 4 * low else range(1, 10)
            axis.set_major_locator(LogLocator(subs=steps))
            axis.set_minor_formatter(NullFormatter())
        axis.set_major_formatter(FuncFormatter(lambda value, _: tick(value, unit)))
        axis.set_label_text(formatting.heading(self.run, metric))

    def finish(self, legend: bool = True, legend_at: str = "outside right center") -> "Figure":
        from matplotlib.text import Text

        entries: dict[str, Any] = {}
        for axes in self.panels:
            handles, labels = axes.get_legend_handles_labels()
            entries |= dict(zip(labels, handles, strict=True))
        if legend and entries:
            place: Any = legend_at
            self.figure.legend(
                entries.values(), entries, loc=place, frameon=False, fontsize="small"
            )
        self.figure.supxlabel(
            self._caption(), x=0.01, ha="left", fontsize="x-small", color="#555555"
        )
        for text in self.figure.findobj(Text):
            text.set_parse_math(False)  # a corpus may be named `$x$`
        return self.figure

    def _caption(self) -> str:
        sources = " and ".join(dict.fromkeys(each.source for each in self.drawn)).capitalize()
        spreads = any(each.low != each.high for each in self.drawn)
        facts = self.run.record.machine
        several = any(each.parameters.get("threads", 1) != 1 for each in self.drawn)
        several |= self.run.record.details.get("cores", "1") != "1"
        where = (
            f"Measured on {'one core of ' * (not several)}{facts.cpu} at {facts.core_ghz:.1f} GHz."
        )
        return f"{sources} figures{', with 95% intervals' * spreads}. {where}"


def data_of(figure: "Figure") -> pd.DataFrame:
    """The figures behind a chart, as rows of the tidy table."""
    return tidy(_drawn[figure])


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
    axes.set_yticks(
        range(len(names)), [name if len(name) < 32 else f"…{name[-30:]}" for name in names]
    )
    axes.set_ylim(len(names) - 0.4, -0.6)
    axes.tick_params(axis="y", length=0)
    axes.grid(axis="x", alpha=0.25)


def beside(axes: "Axes", labels: Sequence[str]) -> None:
    """A column of text to the right of the rows, where it can overlap nothing."""
    for row, label in enumerate(labels):
        axes.text(
            1.01, row, label, va="center", fontsize="small", transform=axes.get_yaxis_transform()
        )


def height_for(row_count: int, each: float = 0.28) -> float:
    return 1.5 + each * row_count


def _present(measurements: Iterable[Measurement | None]) -> list[Measurement]:
    return [each for each in measurements if each]
