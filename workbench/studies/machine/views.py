"""The machine study's curves."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from workbench.harness.microarchitecture import identify
from workbench.harness.run import Run
from workbench.harness.statistics import Estimate
from workbench.report import formatting, plot
from workbench.report.formatting import binary_size
from workbench.report.machine import curve_points, prices
from workbench.report.plot import Canvas, Point
from workbench.report.registry import CHARTS, FINDINGS, TABLES

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_GROUP = "machine"
_LOOKS = (("#0072B2", "o"), ("#D55E00", "s"))


def _curves(run: Run, title: str, curves: Sequence[str], x: str, y: str) -> Canvas:
    canvas = Canvas(run, title, height=3.8)
    axes = canvas.panels[0]
    for curve, (colour, marker) in zip(curves, _LOOKS, strict=False):
        sizes, rows, scale = curve_points(run, curve)
        ns = scale * np.array([each.value for each in rows])
        spread = scale * np.array(plot.errors(rows))
        axes.plot(sizes, ns, marker=marker, color=colour, markersize=4, label=curve)
        axes.errorbar(sizes, ns, spread, fmt="none", ecolor=colour, elinewidth=1)
        canvas.drawn += rows
        for size, row, value, (below, above) in zip(sizes, rows, ns, spread.T, strict=True):
            estimate = Estimate(value, value - below, value + above)
            canvas.points.append(Point(axes, curve, size, estimate, formatting.marks(row)))
    drawn = scale * np.array([each.value for each in canvas.drawn])
    axes.set(xlabel=x, ylabel=f"nanoseconds {y}", ylim=(0, 1.2 * drawn.max()))
    if drawn.max() > 25 * drawn.min():
        axes.set(yscale="log", ylim=(drawn.min() / 1.5, drawn.max() * 2))
        axes.yaxis.set_major_formatter(lambda value, _: plot.tick(value))
        axes.tick_params(axis="y", which="minor", labelleft=False)
    axes.grid(alpha=0.25)
    return canvas


def _powers(canvas: Canvas, label_of: Any, limits: dict[str, int] | None = None) -> None:
    axes, canvas.size_name = canvas.panels[0], label_of
    sizes: Any = axes.lines[0].get_xdata()
    axes.set_xscale("log", base=2)
    ticks = sizes[:: 1 + (len(sizes) > 10)]
    axes.set_xticks(ticks, [label_of(size) for size in ticks])
    axes.set_xticks([], minor=True)
    for label, size in (limits or {}).items():
        axes.axvline(size, color="#555555", linewidth=0.8, linestyle=":")
        place = axes.get_xaxis_transform()
        turn = 90 * (len(label) > 3)
        axes.text(
            size, 0.98, label, ha="right", va="top", size="small", rotation=turn, transform=place
        )


def _count(size: float) -> str:
    return f"{size:,.0f}"


@CHARTS.add("cache-latency", "Results", _GROUP)
def cache_latency(run: Run) -> "Figure":
    """Each load gives the address of the next, in random order, so nothing hides its latency."""
    curves = ["load, 4 KB pages"]
    if any(each.metric == "huge_bytes" and each.value for each in run.record.measurements):
        curves.append("load, 2 MB pages")  # else the system gave none
    canvas = _curves(run, "The latency of a load", curves, "memory in use", "a load")
    caches = {name: each.size for name, each in run.record.machine.caches.items() if name != "L1i"}
    _powers(canvas, binary_size, caches)
    return canvas.finish()


@CHARTS.add("tlb-latency", "Results", _GROUP)
def tlb_latency(run: Run) -> "Figure":
    """Both rings have as many cache lines. The gap between them is address translation."""
    curves = ["lines side by side", "a page for each line"]
    canvas = _curves(run, "The price of a page", curves, "cache lines in the ring", "a load")
    core = identify(run.record.machine)
    limits = dict(zip(("first TLB", "second TLB"), core.tlb_entries, strict=True))
    _powers(canvas, _count, limits if core.name else None)
    return canvas.finish()


@CHARTS.add("branch-bias", "Results", _GROUP)
def branch_bias(run: Run) -> "Figure":
    """A branch that goes either way at random is mispredicted as often as it goes the rarer way."""
    title, x = "The price of a surprise", "how often the branch is taken, at random (%)"
    return _curves(run, title, ["branch bias"], x, "a branch").finish(legend=False)


@CHARTS.add("branch-memory", "Results", _GROUP)
def branch_memory(run: Run) -> "Figure":
    """The same random outcomes, repeated. The time rises where the predictor cannot hold them."""
    title, x = "How much the branch predictor remembers", "branches before the pattern repeats"
    canvas = _curves(run, title, ["branch pattern"], x, "a branch")
    _powers(canvas, lambda size: binary_size(size).replace(" ", "").removesuffix("B"))
    return canvas.finish(legend=False)


@CHARTS.add("malloc", "Results", _GROUP)
def malloc(run: Run) -> "Figure":
    """One malloc, a write to its first byte, and one free."""
    curves = ["malloc, one at a time", "malloc, 1,000 at once"]
    canvas = _curves(run, "The price of an allocation", curves, "size of a block", "a block")
    _powers(canvas, binary_size)
    return canvas.finish()


@FINDINGS.add("prices", "Answer", _GROUP)
def in_words(run: Run) -> str:
    ns = {event: f"{formatting.number(each)}~ ns" for event, each in prices(run).items()}
    return (
        f"On this machine a load takes {ns['L1 hit']} from L1, {ns['L2 hit']} from L2, "
        f"{ns['L3 hit']} from L3 and {ns['memory']} from memory. A page walk adds "
        f"{ns['page walk']}, a mispredicted branch {ns['misprediction']}, and an allocation "
        f"{ns['allocation']}."
    )


@TABLES.add("prices", "Results", _GROUP)
def price_list(run: Run) -> pd.DataFrame:
    """Read off the curves. Real code overlaps these with other work, and so pays less."""
    ghz = run.record.machine.core_ghz
    rows = [
        [event, f"{formatting.number(ns)}~", f"{formatting.number(round(ns * ghz))}~"]
        for event, ns in prices(run).items()
    ]
    return formatting.table("What one event costs", ["event", "nanoseconds", "cycles"], rows)
