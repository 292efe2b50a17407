"""The miss curves: how many misses a cache or a TLB of each size would have."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from workbench.harness.run import Run
from workbench.harness.traces import Trace
from workbench.report import palette, plot
from workbench.report.formatting import binary_size
from workbench.report.registry import CHARTS, TABLES
from workbench.report.traced.choice import Choice, Subjects, count, traces_of

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_LINES = 8
_LEVELS = {"cache": ("L1d", "L2", "L3"), "TLB": ("TLB1", "TLB2")}
_AXES = {"cache": "size of the cache", "TLB": "memory that the TLB maps, in 4 KB pages"}
_FLOOR = 0.5  # misses in a call: the foot of a logarithmic axis
_FLAT = 1.15  # a curve within this factor of its end has stopped falling
_LARGEST = 2**27  # bytes drawn


@TABLES.add("miss-curve", "Why")
def table(run: Run, subjects: Subjects = None, **where: Any) -> pd.DataFrame:
    """The misses of one call in an 8-way cache of each size, and in a TLB that maps that much."""
    chosen = traces_of(run, subjects, _MOST_LINES, **where)
    rows = []
    for kind, levels in _LEVELS.items():
        curves, sizes = [_curve(each, kind) for each in chosen.traces], chosen.traces[0].sizes
        last = max(*map(_knee, curves), sizes.get(levels[1], 0))
        points = [size for size in curves[0] if sizes.get(levels[0], 0) / 2 <= size <= 2 * last]
        for size in points:
            here = (
                f"{level}, {binary_size(sizes[level])}"
                for level in levels
                if size <= sizes.get(level, 0) < 2 * size
            )
            misses = (count(curve[size]) for curve in curves)
            rows.append([kind * (size == points[0]), binary_size(size), *misses, " ".join(here)])
    headings = ["misses of a", "size", *(each.subject for each in chosen.traces), "this machine"]
    return chosen.table("The miss curves", headings, rows, finding(chosen))


@CHARTS.add("miss-curve", "Why")
def chart(run: Run, subjects: Subjects = None, **where: Any) -> "Figure":
    """The misses of one call at every size, from one pass over the trace. Where a curve goes flat,
    the working set fits, and what is left are first uses, which no cache can save.
    """
    chosen = traces_of(run, subjects, _MOST_LINES, **where)
    data: list[dict[str, Any]] = [
        {"subject": each.subject, "of": kind, "bytes": size, "misses": misses}
        for each in chosen.traces
        for kind in _LEVELS
        for size, misses in _curve(each, kind).items()
    ]
    canvas = chosen.canvas("The miss curves", data, finding(chosen), panels=2, height=3.6)
    for axes, (kind, levels) in zip(canvas.panels, _LEVELS.items(), strict=True):
        for each in chosen.traces:
            curve, name = _curve(each, kind), each.subject
            look: dict[str, Any] = {
                "c": palette.colour(run, name),
                "marker": palette.marker(run, name),
            }
            misses = [max(value, _FLOOR) for value in curve.values()]
            axes.plot(list(curve), misses, linewidth=1.4, markersize=3.5, label=name, **look)
        sizes = chosen.traces[0].sizes
        marked = [level for level in levels if sizes.get(level, _LARGEST + 1) <= _LARGEST]
        for place, level in enumerate(marked):
            axes.axvline(sizes[level], 0, 0.92, color="#999999", linewidth=0.8, linestyle="--")
            is_crowded = place and sizes[level] < 4 * sizes[marked[place - 1]]
            top: dict[str, Any] = {
                "va": "top",
                "ha": "left" if is_crowded else "center",
                "size": "small",
            }
            axes.text(sizes[level], 1, level, transform=axes.get_xaxis_transform(), **top)
        axes.set_xscale("log", base=2)
        ticks = [2**power for power in range(12, 28, 4)]
        axes.set_xticks(ticks, map(binary_size, ticks))
        axes.set(xlim=(2**11.5, 1.5 * _LARGEST), xlabel=_AXES[kind], yscale="log")
        axes.grid(axis="y", alpha=0.25)
        if plot.is_leftmost(axes):
            axes.set_ylabel("misses in one call")
    drawn = [max(each["misses"], _FLOOR) for each in data]
    low, high = min(drawn) / 1.5, max(drawn)
    canvas.panels[0].set_ylim(low, high * max(high / low, 100) ** 0.13)
    plot.ticks(canvas.panels[0].yaxis, "", log=True)
    return canvas.finish()


def finding(chosen: Choice) -> str:
    return " ".join(_needs(chosen.name(each), each) for each in chosen.pair)


def _curve(trace: Trace, kind: str) -> dict[int, float]:
    curve = trace.cache_curve if kind == "cache" else trace.tlb_curve
    return {size: misses for size, misses in curve.items() if size <= _LARGEST}


def _knee(curve: dict[int, float]) -> int:
    """The least size that does nearly as well as the largest."""
    return next(size for size, misses in curve.items() if misses <= _FLAT * min(curve.values()) + 1)


def _at(curve: dict[int, float], size: int) -> float:
    return float(np.interp(np.log(size), np.log(list(curve)), list(curve.values())))


def _needs(subject: str, trace: Trace) -> str:
    curve, sizes = _curve(trace, "cache"), trace.sizes
    knee, reach = _knee(curve), _knee(_curve(trace, "TLB"))
    fits = [level for level in _LEVELS["cache"] if sizes.get(level, 0) >= knee]
    said = (
        f"{subject} needs {binary_size(knee)} of cache, which "
        f"{f'fits {fits[0]}' if fits else 'no level has'}, and a TLB that maps {binary_size(reach)}"
    )
    too_small = [level for level in _LEVELS["cache"] if 0 < sizes.get(level, 0) < knee]
    for level in too_small[-1:]:
        now, then = (count(_at(curve, factor * sizes[level])) for factor in (1, 2))
        said += f"; twice the {level} would take its misses there from {now} to {then}"
    return f"{said}."
