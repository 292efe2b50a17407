"""A timeline of one short input: which misses wait for each other, and which overlap."""

from collections.abc import Sequence
from itertools import accumulate
from typing import TYPE_CHECKING, Any

import pandas as pd
from msgspec.structs import replace

from workbench.harness.run import Run
from workbench.harness.traces import Load, Trace
from workbench.report import plot
from workbench.report.registry import CHARTS, TABLES, NothingToShow
from workbench.report.traced import code, data
from workbench.report.traced.choice import Choice, Subjects, count, traces_of
from workbench.report.traced.cycles import COLOURS

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_COLOURS = {"L1": "#AAAAAA", "L2": "#CCAA22", "L3": COLOURS["l3"], "memory": COLOURS["memory"]}
_MOST_MISSES = 32  # shown for a subject
_BAR = 48  # characters


@TABLES.add("timeline", "Why")
def table(run: Run, subjects: Subjects = None, bars: bool = False, **where: Any) -> pd.DataFrame:
    """The first loads from a subject's main tables that miss L1, in program order. Times are in
    cycles, from when a load's address is known to when its line is there.
    """
    chosen = traces_of(run, subjects, 2, **where)
    misses = [_misses(each) for each in _loads(chosen)]
    last = max((load.end for each in misses for load in each), default=0)
    if not last:
        raise NothingToShow("Every load of the timeline hits L1.")
    rows = []
    for trace, loads in zip(chosen.traces, misses, strict=True):
        for load in loads:
            start = int(load.start / last * _BAR)
            bar = "|" + " " * start + "=" * max(round(load.end / last * _BAR) - start, 1)
            line = code.place(trace.instructions[load.instruction])
            rows.append(
                [
                    trace.subject * (load is loads[0]),
                    load.table,
                    load.level + ", walk" * load.walked,
                    *(count(round(each)) for each in (load.start, load.end)),
                    bar if bars else line,
                ]
            )
    headings = ["subject", "table", "from", "start", "end", "in flight" if bars else "line"]
    return chosen.table(_title(chosen), headings, rows, finding(chosen))


@CHARTS.add("timeline", "Why")
def chart(run: Run, subjects: Subjects = None, **where: Any) -> "Figure":
    """Each miss on a subject's main tables is a bar, from when its address is known to when its
    line is there, and each hit a tick. In a staircase they wait for each other; a stack overlaps.
    """
    from matplotlib.patches import Patch

    chosen = traces_of(run, subjects, 2, **where)
    shown = _loads(chosen)
    rows = [
        {"subject": trace.subject}
        | {name: getattr(load, name) for name in ("table", "offset", "level", "start", "end")}
        for trace, loads in zip(chosen.traces, shown, strict=True)
        for load in loads
    ]
    canvas = chosen.canvas(_title(chosen), rows, finding(chosen), panels=len(shown), height=4.0)
    last = max(load.end for loads in shown for load in loads)
    for axes, trace, loads in zip(canvas.panels, chosen.traces, shown, strict=True):
        misses = _misses(loads)
        # The shortest bars are widened, or they would not show.
        lengths = [max(load.end - load.start, last / 110) for load in misses]
        colours, starts = [_COLOURS[load.level] for load in misses], [load.start for load in misses]
        axes.barh(range(len(misses)), lengths, 0.85, starts, color=colours, linewidth=0, zorder=3)
        after = accumulate(load.level != "L1" for load in loads)
        hits = [(n, load) for n, load in zip(after, loads, strict=True) if load.level == "L1"]
        y, x = [n - 0.5 for n, _ in hits], [load.start for _, load in hits]
        axes.barh(y, last / 250, 0.6, x, color=_COLOURS["L1"], linewidth=0)
        axes.set_title(chosen.name(trace), size="medium")
        axes.set(xlabel="cycles", yticks=[], xlim=(-last / 100, 1.02 * last))
        axes.grid(axis="x", alpha=0.25)
        plot.ticks(axes.xaxis, "", log=False)
        if plot.is_leftmost(axes):
            axes.set_ylabel("misses, in program order")
    bottom = max(axes.dataLim.y1 for axes in canvas.panels)
    canvas.panels[0].set_ylim(max(bottom, 8) + 0.5, -1)
    for level, colour in _COLOURS.items():
        canvas.keys["hits L1" if level == "L1" else f"from {level}"] = Patch(color=colour)
    return canvas.finish()


def finding(chosen: Choice) -> str:
    shown = zip(chosen.traces, _loads(chosen), strict=True)
    return " ".join(_overlap(chosen.name(trace), _misses(loads)) for trace, loads in shown)


def in_flight(loads: Sequence[Load]) -> list[int]:
    """For each load, how many are on their way half-way through it, itself included."""
    middles = ((load.start + load.end) / 2 for load in loads)
    return [sum(load.start <= middle <= load.end for load in loads) for middle in middles]


def _loads(chosen: Choice) -> list[list[Load]]:
    found = list(map(_from_main_tables, chosen.traces))
    if not any(found):
        raise NothingToShow("The timeline has no load from the subjects' tables.")
    return found


def _from_main_tables(trace: Trace) -> list[Load]:
    """Not those of Python's part of the call. Time starts at the first."""
    main = {each.name for each in data.main_tables(trace)}
    ours = [load for load in trace.timeline if trace.instructions[load.instruction].address]
    loads = [load for load in ours if load.table in main] or ours
    # The wrapper around a subject reads Python's memory, which has no name either.
    first = next((at for at, load in enumerate(loads) if data.is_named(load.table)), 0)
    so_far = accumulate(load.level != "L1" for load in loads[first:])
    loads = [load for load, n in zip(loads[first:], so_far, strict=True) if n <= _MOST_MISSES]
    zero = min((load.start for load in loads), default=0)
    return [replace(load, start=load.start - zero, end=load.end - zero) for load in loads]


def _misses(loads: Sequence[Load]) -> list[Load]:
    return [load for load in loads if load.level != "L1"]


def _title(chosen: Choice) -> str:
    text = chosen.traces[0].timeline_input
    return f"A timeline of {text!r}" if text else "A timeline of the start of one call"


def _overlap(subject: str, misses: Sequence[Load]) -> str:
    if len(misses) < 2:
        return f"In {subject}, {'one load misses' if misses else 'no load misses'} L1."
    counts, first = in_flight(misses), "first " * (len(misses) == _MOST_MISSES)
    alone, span = counts.count(1), max(m.end for m in misses) - min(m.start for m in misses)
    if 2 * alone > len(misses):
        how = f"{alone} of the {first}{len(misses)} misses are alone in flight"
    else:
        how = f"{len(misses) - alone} of the {first}{len(misses)} misses overlap"
        how += f", up to {max(counts)} at once"
    latency = count(sum(load.end - load.start for load in misses))
    return f"In {subject}, {how}: their {latency} cycles of latency are spread over {count(span)}."
