"""Fit a figure's text to its width. Text is wrapped and the figure grows: nothing is cut short.

From the top down: the title, the legend, the panels, the finding and the footnote. Lengths are
in pixels.
"""

import math
import textwrap
from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib import rcParams
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.legend import Legend
from matplotlib.text import Text
from matplotlib.ticker import NullFormatter

from workbench.report import themes

# Artists' labels, by which the parts that need room are found.
ROWS, BESIDE, FINDING = "_rows", "_beside", "_finding"
_MARGIN = 0.01  # of the figure's width
_PASSES = 4  # one is usual

Keys = Mapping[str, Any]  # a legend's handles, by label


def fit(figure: Figure, keys: Keys | None = None, own: Mapping[Axes, Keys] | None = None) -> None:
    """`keys` make one legend for the figure, and `own` one above each of these panels.

    The title as it was before wrapping becomes the figure's label.
    """
    style, em = themes.current(), rcParams["font.size"] * figure.dpi / 72
    FigureCanvasAgg(figure)
    figure.set_label(figure.get_suptitle())
    for text in figure.findobj(Text):
        text.set_parse_math(False)  # a corpus may be named `$x$`
        text.set_fontsize(max(float(text.get_fontsize()), style.least))
        if text.get_fontfamily() == rcParams["font.family"]:  # else it has chosen its own
            text.set_fontfamily(themes.fonts_for(text.get_text()))
    for axes in figure.axes:
        for axis in (axes.xaxis, axes.yaxis):  # ticks are made late
            labels = "".join(each.get_text() for each in axis.get_ticklabels())
            axis.set_tick_params(labelfontfamily=themes.fonts_for(labels))
    width = figure.bbox.width * (1 - 2 * _MARGIN)
    body = figure.bbox.height - 3 * em  # it was made with a line for the title and the footnote
    above: list[Text | Legend] = []
    below: list[Text] = []
    for text in figure.texts:
        is_title = text.get_text() == figure.get_label()
        if is_title and not style.titled:
            text.set(visible=False, in_layout=False)
        elif is_title or text.get_label() == FINDING or text.get_text() == figure.get_supxlabel():
            _wrap(text, width)
            text.set(in_layout=False, va="top", ha="left")
            (above.append if is_title else below.append)(text)
    for old in list(figure.legends):
        keys = dict(zip((each.get_text() for each in old.texts), old.legend_handles, strict=True))
        old.remove()
    if keys:
        above.append(_legend(figure, keys, width))
        above[-1].set_in_layout(False)

    down, across = _grid(figure)
    for axes, entries in (own or {}).items():
        legend = _legend(axes, entries, (width - 5 * em) / across - em)
        body += _height(legend) * down / len(own or {})
    rowed = [axes for axes in figure.axes if axes.get_label() == ROWS]
    need = _space_rows(rowed, width, across, gap=0.35 * em) if rowed else 0
    body = max(body, down * (need + 2 * em))

    for _ in range(_PASSES):
        _stack(figure, above, body, below, gap=0.5 * em)
        lack = max((need - axes.bbox.height for axes in rowed), default=0)
        added = max((_wrap_labels(axes, across) for axes in figure.axes), default=0)
        if lack < 1 and not added:
            break
        body += down * (max(lack, 0) + added)
    for axes in figure.axes:
        _thin_ticks(axes, 0.4 * em)
    figure.set_layout_engine(None)  # or saving would lay it out again


def _stack(
    figure: Figure, above: list[Text | Legend], body: float, below: list[Text], gap: float
) -> None:
    head, foot = (sum(_height(each) + gap for each in parts) for parts in (above, below))
    least = figure.bbox.width * themes.current().aspect
    total = max(head + body + foot + gap, least)
    figure.set_figheight(total / figure.dpi)
    for parts, top in ((above, total - gap), (below, foot - gap / 2)):
        for part in parts:
            if isinstance(part, Legend):
                part.set_bbox_to_anchor((_MARGIN, top / total))
            else:
                part.set_position((_MARGIN, top / total))
            top -= _height(part) + gap
    rect = (_MARGIN / 2, foot / total, 1 - 2 * _MARGIN, (total - head - foot - gap) / total)
    ConstrainedLayoutEngine(rect=rect).execute(figure)


def _legend(owner: Figure | Axes, keys: Keys, width: float) -> Legend:
    """With as many columns as fit."""
    figure: Any = owner.figure
    size = max(0.85 * rcParams["font.size"], themes.current().least)
    font = FontProperties(family=themes.fonts_for("".join(keys)), size=size)
    around = 3.2 * font.get_size_in_points() * figure.dpi / 72  # the handle, and the gaps
    labels = [_wrapped(figure, label, font, width - around) for label in keys]
    widths = [_width(figure, label, font) + around for label in labels]

    def needed(rows: int) -> float:
        return sum(max(widths[start : start + rows]) for start in range(0, len(widths), rows))

    rows = next((n for n in range(1, len(labels)) if needed(n) <= width), len(labels))
    place: dict[str, Any] = {"loc": "upper left"}
    if isinstance(owner, Axes):
        place = {"loc": "lower left", "bbox_to_anchor": (0, 1.01)}
    spacing: dict[str, Any] = {
        "handlelength": 1.6,
        "handletextpad": 0.5,
        "labelspacing": 0.3,
        "columnspacing": 1,
    }
    for columns in range(math.ceil(len(labels) / rows), 0, -1):
        legend = owner.legend(
            list(keys.values()),
            labels,
            ncols=columns,
            prop=font,
            frameon=False,
            borderpad=0,
            borderaxespad=0,
            **place | spacing,
        )
        for text in legend.texts:
            text.set_parse_math(False)
        if columns == 1 or legend.get_window_extent().width <= width:
            break
        legend.remove()  # matplotlib shares the entries out in another way
    return legend


def _space_rows(panels: list[Axes], width: float, across: int, gap: float) -> float:
    """Wrap the names on the left and the text on the right, and give the height that they need.

    The panels share their rows. A row of several lines gets more room, and no thicker bar.
    """
    names = panels[0].get_yticklabels()
    for name in names:
        _wrap(name, (0.36 if across == 1 else 0.25) * width)
    heights = np.array([_height(each) + gap for each in names])
    pitch = heights.min()
    for axes in panels:
        besides = [each for each in axes.texts if each.get_label() == BESIDE]
        places = sorted(each.get_position()[1] for each in besides)
        closest = min(np.diff(places), default=1)  # under 1 if a row has several bars
        for text in besides:
            _wrap(text, 0.3 * width / across)
            if closest < 1:
                pitch = max(pitch, (_height(text) + gap / 3) / closest)
            else:
                row = round(text.get_position()[1])
                heights[row] = max(heights[row], _height(text) + gap)
    extra = np.maximum(heights / pitch - 1, 0)
    rows, limits, labels = (
        np.arange(len(names)),
        panels[0].get_ylim(),
        [n.get_text() for n in names],
    )
    if extra.max() > 0.3:
        knots = (rows[:, None] + [-0.5, -0.42, 0.42]).ravel()
        shifts = ((extra.cumsum() - extra)[:, None] + extra[:, None] * [0, 0.5, 0.5]).ravel()
        old = np.array([-1e3, *knots, len(rows) - 0.5, len(rows) + 1e3])
        new = old + np.array([0, *shifts, extra.sum(), extra.sum()])
        stretch = (lambda y: np.interp(y, old, new), lambda y: np.interp(y, new, old))
        panels[0].set_yscale("function", functions=stretch)
    else:
        pitch, extra = max(pitch, heights.max()), 0 * extra
    panels[0].set_yticks(rows, labels, parse_math=False)
    panels[0].set_ylim(limits)
    return float(pitch * (abs(limits[0] - limits[1]) + extra.sum()))


def _wrap_labels(axes: Axes, across: int) -> float:
    """Wrap a panel's title and its axes' labels, and give the room that this takes."""
    box, figure = axes.bbox, axes.figure.bbox
    middle = (box.x0 + box.x1) / 2
    room = 1.9 * min(middle, figure.width - middle) if across == 1 else box.width
    added = 0.0
    for text, length in ((axes.title, room), (axes.xaxis.label, room), (axes.yaxis.label, 0)):
        lines = text.get_text().count("\n")
        _wrap(text, length or box.height)
        added += (text.get_text().count("\n") - lines) * 1.2 * float(text.get_fontsize())
    return added * axes.figure.dpi / 72


def _thin_ticks(axes: Axes, gap: float) -> None:
    """Leave a tick without its label if that would touch the one before."""
    for axis, side in ((axes.xaxis, "intervalx"), (axes.yaxis, "intervaly")):
        if not axes.axison or (axis is axes.yaxis and axes.get_label() == ROWS):
            continue
        low, high = sorted(axis.get_view_interval())
        ticks = zip(axis.get_majorticklocs(), axis.get_majorticklabels(), strict=False)
        shown = [(at, text) for at, text in ticks if low <= at <= high and text.get_text()]
        shown.sort(key=lambda pair: getattr(pair[1].get_window_extent(), side)[0])
        labels, end = [], -math.inf
        for _, text in shown:
            start, stop = getattr(text.get_window_extent(), side)
            is_clear = start >= end + gap * (axis is axes.xaxis)
            labels.append(text.get_text() if is_clear else "")
            end = stop if is_clear else end
        if labels != [text.get_text() for _, text in shown]:
            kept = {at: label for (at, _), label in zip(shown, labels, strict=True)}
            places = [at for at in axis.get_majorticklocs() if low <= at <= high]
            axis.set_ticks(places, [kept.get(at, "") for at in places])
            axis.set_minor_formatter(NullFormatter())


def _wrap(text: Text, width: float) -> None:
    text.set_parse_math(False)
    text.set_text(_wrapped(text.figure, text.get_text(), text.get_fontproperties(), width))


def _wrapped(figure: Any, text: str, font: FontProperties, width: float) -> str:
    wrapped, letters = text, len(text)
    while letters > 1 and (found := _width(figure, wrapped, font)) > width:
        longest = max(map(len, wrapped.splitlines()))
        letters = max(min(letters - 1, int(longest * width / found)), 1)
        wrapped = textwrap.fill(text, letters, break_on_hyphens=False)
    return wrapped


def _width(figure: Any, text: str, font: FontProperties) -> float:
    measure = figure.canvas.get_renderer().get_text_width_height_descent
    return max((float(measure(line, font, False)[0]) for line in text.splitlines()), default=0)


def _height(part: Text | Legend) -> float:
    return float(part.get_window_extent().height)


def _grid(figure: Figure) -> tuple[int, int]:
    grid = figure.axes[0].get_gridspec() if figure.axes else None
    return grid.get_geometry() if grid else (1, 1)
