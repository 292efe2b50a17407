"""The scorecard: each attempt's cycles by cause, against its lab's target."""

from collections.abc import Sequence

import pandas as pd
from matplotlib.figure import Figure

from workbench.harness.traces import CAUSES
from workbench.report import drawing
from workbench.report.export import Chart
from workbench.report.shown import ShownChart
from workbench.studies.labs.catalog import LABS
from workbench.studies.labs.verdict import Verdict, number


def draw_attempts(attempts: Sequence[Verdict]) -> ShownChart:
    shown: dict[str, Verdict] = {}
    for name in LABS:
        own = [each for each in attempts if each.lab == name]
        if own and own[0].sha256 != own[-1].sha256:
            shown[f"{name}, first"], shown[f"{name}, latest"] = own[0], own[-1]
        elif own:
            shown[name] = own[-1]
    data = pd.DataFrame(
        {"attempt": label, **each.cycles, "target": each.targets["cycles"], "source": "simulated"}
        for label, each in shown.items()
    )
    return ShownChart(Chart(lambda: _draw(shown), data=data))


def _draw(shown: dict[str, Verdict]) -> Figure:
    passed = sum({each.lab: each.passed for each in shown.values()}.values())
    note = "Simulated. Each bar is scaled to its lab's target for cycles, which is the dashed line."
    figure = drawing.sheet(f"{passed} of {len(LABS)} labs passed", 2.2 + 0.3 * len(shown), note)
    axes = figure.subplots()
    ends = pd.Series(0.0, list(shown))
    for (cause, meaning), colour in zip(CAUSES.items(), drawing.PALE, strict=False):
        widths = [each.cycles[cause] / each.targets["cycles"] for each in shown.values()]
        axes.barh(list(shown), widths, 0.65, left=ends.to_numpy(), color=colour, label=meaning)
        ends = ends + widths
    for y, (end, each) in enumerate(zip(ends, shown.values(), strict=True)):
        text = f"  {number(each.counts['cycles'])} per {LABS[each.lab].item}: {each.status}"
        drawing.write(axes, max(end, 1), y, text, ha="left", size="small")
    axes.axvline(1, color=drawing.INK, linestyle="--", linewidth=1)
    axes.set(xlim=(0, 1.5 * max(ends.max(), 1)), xlabel="cycles, as a multiple of the target")
    axes.set_ylim(len(shown) - 0.5, -0.5)
    axes.grid(False)
    axes.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=3, fontsize="x-small", frameon=False)
    return figure
