"""What if: the same trace, through a machine with one thing changed."""

from typing import TYPE_CHECKING, Any

import pandas as pd

from workbench.harness.run import Run
from workbench.harness.traces import Trace
from workbench.report import formatting, palette, plot
from workbench.report.registry import CHARTS, TABLES, NothingToShow
from workbench.report.traced.choice import Choice, Subjects, microseconds, share, traces_of

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_BARS = 4  # in a row
_PREDICTOR = "a perfect predictor"
_MATTERS = 0.02  # of the time of a call


@TABLES.add("what-if", "Why")
def table(run: Run, subjects: Subjects = None, **where: Any) -> pd.DataFrame:
    """The share of the predicted time saved, when the trace is simulated again with one thing
    changed. It is the most that work on that one cause could gain. They do not add up.
    """
    chosen = traces_of(run, subjects, **where)
    changes = _changes(chosen)
    rows = [
        [
            each.subject,
            f"{formatting.number(microseconds(each, each.total_cycles))}*",
            *(f"{-_change(each, name):z.0%}*" for name in changes),
        ]
        for each in chosen.traces
    ]
    return chosen.table(
        "Time saved by what-ifs", ["subject", "as it is (µs)", *changes], rows, finding(chosen)
    )


@CHARTS.add("what-if", "Why")
def chart(run: Run, subjects: Subjects = None, **where: Any) -> "Figure":
    """The trace is simulated again with one thing changed. Each bar is the most that work on that
    one cause could gain, and they do not add up.
    """
    chosen = traces_of(run, subjects, _MOST_BARS, **where)
    changes, traces = _changes(chosen), chosen.traces
    data = [
        {"subject": each.subject, "what_if": name, "cycles": each.what_ifs[name]}
        | {"change": _change(each, name)}
        for each in traces
        for name in changes
    ]
    height = plot.height_for(len(changes), 0.1 + 0.16 * len(traces)) - 0.3
    canvas = chosen.canvas("What if", data, finding(chosen), height=height)
    axes, thickness = canvas.panels[0], 0.8 / len(traces)
    for place, each in enumerate(traces):
        y = [row - 0.4 + (place + 0.5) * thickness for row in range(len(changes))]
        saved = [-_change(each, name) for name in changes]
        colour = palette.colour(run, each.subject)
        canvas.keys[chosen.name(each)] = axes.barh(y, saved, 0.9 * thickness, color=colour)
        times = (formatting.number(microseconds(each, each.what_ifs[name])) for name in changes)
        labels = [f"{part:z.0%}, to {us}* µs" for part, us in zip(saved, times, strict=True)]
        plot.beside(axes, labels, y)
    plot.rows(axes, changes)
    plot.ticks(axes.xaxis, "%", log=False)
    axes.axvline(0, color=palette.PUBLISHED, linewidth=0.8)
    axes.set_xlabel("share of the predicted time saved")
    return canvas.finish()


def finding(chosen: Choice) -> str:
    return " ".join(_best(chosen.name(each), each) for each in chosen.pair)


def _changes(chosen: Choice) -> list[str]:
    if not chosen.traces[0].what_ifs:
        raise NothingToShow("The traces were simulated on one machine only.")
    return list(chosen.traces[0].what_ifs)


def _change(trace: Trace, name: str) -> float:
    return trace.what_ifs[name] / trace.total_cycles - 1


def _best(subject: str, trace: Trace) -> str:
    best, *others = sorted(trace.what_ifs, key=trace.what_ifs.__getitem__)
    gain, worst = -_change(trace, best), others[-1] if others else best
    loss = f'"{worst}" would cost it {_change(trace, worst):.0%}'
    is_loss = _change(trace, worst) > _MATTERS
    if gain < _MATTERS:
        return f"None of these would speed {subject} up{f', and {loss}' * is_loss}."
    said = f'{subject} would gain most from "{best}": {gain:.0%} of its time'
    charged = trace.cycles["mispredictions"]
    if best == _PREDICTOR and gain > 1.5 * charged / trace.total_cycles:
        said += (
            f", though mispredictions are charged {share(charged, trace.total_cycles)}, since "
            "they also keep later work from starting early"
        )
    elif others and (second := -_change(trace, others[0])) >= _MATTERS:
        said += f', against {second:.0%} from "{others[0]}"'
    return f"{said}{f'; {loss}' * is_loss}."
