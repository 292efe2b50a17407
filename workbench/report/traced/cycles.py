"""Where the cycles go: seven causes that add up to the predicted time."""

from typing import TYPE_CHECKING, Any

import pandas as pd

from workbench.harness.run import Run
from workbench.harness.traces import CAUSES, Trace
from workbench.report import formatting, plot, ratios, select
from workbench.report.formatting import listed
from workbench.report.registry import CHARTS, TABLES
from workbench.report.traced.choice import Choice, Subjects, count, microseconds, share, traces_of

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# The core's own work is blue, and waiting for data is redder the further it comes from.
COLOURS = {
    "issue": "#4477AA",
    "chains": "#99C4E4",
    "mispredictions": "#AA4499",
    "l2": "#EEDD88",
    "l3": "#EE9944",
    "memory": "#CC3311",
    "walks": "#44AA99",
}
_HEADINGS = {"issue": "issuing", "l2": "L2", "l3": "L3", "walks": "TLB"}
# What a reader compares, since these causes are its price.
_KINDS = {
    "issuing": ("issue",),
    "chains of dependent instructions": ("chains",),
    "mispredictions": ("mispredictions",),
    "waiting for data": ("l2", "l3", "memory", "walks"),
}
_MATTERS = 0.02  # of the time of a call
_NOTICED = 0.1  # a change in a counter, of which a reader will expect something
_FAR_OFF = 0.25  # a prediction that is further from the clock needs a warning


@TABLES.add("cycles", "Why")
def table(run: Run, subjects: Subjects = None, **where: Any) -> pd.DataFrame:
    """Microseconds of one call. Each cycle is charged to what the next instruction to retire was
    waiting for, so the causes add up to the prediction, and a miss that is hidden costs nothing.
    """
    chosen = traces_of(run, subjects, **where)
    rows = []
    for each in chosen.traces:
        parts = [*(each.cycles[cause] for cause in COLOURS), each.total_cycles]
        digits = len(formatting.number(microseconds(each, each.total_cycles)).partition(".")[2])
        times = (f"{microseconds(each, part):,.{digits}f}*" for part in parts)
        rows.append([each.subject, *times, formatting.cell(run, chosen.measured(each))])
    headings = ["subject", *(_HEADINGS.get(c, c) for c in COLOURS), "predicted", "measured"]
    return chosen.table("Where the cycles go, in µs", headings, rows, finding(chosen))


@CHARTS.add("cycles", "Why")
def chart(run: Run, subjects: Subjects = None, shares: bool = False, **where: Any) -> "Figure":
    """Each cycle is charged to what the next instruction to retire was waiting for, so a bar adds
    up to the predicted time. The diamond is the clock's, and the model never saw it.
    """
    chosen = traces_of(run, subjects, **where)
    traces, places = chosen.traces, range(len(chosen.traces))
    data = [
        {"subject": each.subject, "cause": cause, "cycles": n, "us": microseconds(each, n)}
        for each in traces
        for cause, n in each.cycles.items()
    ]
    height = plot.height_for(len(traces), 0.36) - 0.3
    canvas = chosen.canvas("Where the cycles go", data, finding(chosen), height=height)
    axes, totals = canvas.panels[0], [microseconds(each, each.total_cycles) for each in traces]
    scales = totals if shares else [1.0] * len(traces)
    ends = [0.0] * len(traces)
    for cause, colour in COLOURS.items():
        parts = [microseconds(t, t.cycles[cause]) / s for t, s in zip(traces, scales, strict=True)]
        bars = axes.barh(places, parts, 0.66, ends, color=colour, edgecolor="white", linewidth=0.4)
        canvas.keys[CAUSES[cause]] = bars
        ends = [start + part for start, part in zip(ends, parts, strict=True)]

    clocked = {row: found for row in places if (found := chosen.measured(traces[row]))}
    if clocked:
        x = [select.value(found) / scales[row] for row, found in clocked.items()]
        (canvas.keys["measured p50"],) = axes.plot(x, list(clocked), "D", c="black", mec="white")
        canvas.drawn += clocked.values()
        canvas.footnote += " Measured times are counted."
        ends += x
    labels = [f"{formatting.number(total)}* µs" for total in totals]
    for row, found in clocked.items():
        labels[row] += f", measured {formatting.cell(run, found, interval=False)}"
    plot.rows(axes, [each.subject for each in traces])
    plot.beside(axes, labels)
    plot.ticks(axes.xaxis, "%" * shares, log=False)
    axes.set_xlabel("share of the predicted time" if shares else "time for one call (µs)")
    axes.set_xlim(0, 1.04 * max(ends))
    return canvas.finish()


def finding(chosen: Choice) -> str:
    pair = chosen.pair
    said = _alone(chosen, *pair) if len(pair) == 1 else _between(chosen, *pair)
    return " ".join(filter(None, [said, _doubt(chosen)]))


def _kinds(trace: Trace) -> dict[str, float]:
    return {kind: sum(trace.cycles[each] for each in causes) for kind, causes in _KINDS.items()}


def _alone(chosen: Choice, trace: Trace) -> str:
    total, kinds = trace.total_cycles, _kinds(trace)
    largest = sorted((k for k in kinds if kinds[k] > _MATTERS * total), key=lambda k: -kinds[k])
    parts = listed(f"{share(kinds[kind], total)} to {kind}" for kind in largest)
    return (
        f"Of the {count(total)} cycles of a call to {chosen.name(trace)}, the model gives {parts}."
    )


def _between(chosen: Choice, before: Trace, after: Trace) -> str:
    """The balance of what was saved and what was added, each with the count behind it."""
    old, new, total = _kinds(before), _kinds(after), before.total_cycles
    saved = {kind: old[kind] - new[kind] for kind in _KINDS}
    counts = _counts(before, after)

    def item(kind: str) -> str:
        amount = f"{formatting.number(microseconds(before, abs(saved[kind])))}* µs on {kind}"
        return (
            f"{amount} ({counts[kind][1].removesuffix(f' {kind}')})" if kind in counts else amount
        )

    moved = [kind for kind in saved if abs(saved[kind]) > _MATTERS * total]
    moved.sort(key=lambda kind: -abs(saved[kind]))
    gains, losses = ([item(kind) for kind in moved if way * saved[kind] > 0] for way in (1, -1))
    clauses = [
        f"{verb} {listed(items)}" for verb, items in (("saves", gains), ("loses", losses)) if items
    ]
    balance = ", but ".join(clauses) or "spends its cycles in the same way"
    sentences = [f"Against {chosen.name(before)}, {chosen.name(after)} {balance}."]
    for kind, (change, words) in counts.items():
        if kind not in moved and change < -_NOTICED:
            part = share(old[kind], total)
            sentences.append(
                f"Having {words} gains little: {kind} took {part} of the call, and would now take "
                f"{share(new[kind], total)} of it."
            )
    speed = f"That predicts {formatting.quantity(total / after.total_cycles, 'x')}* the speed"
    times = chosen.measured(before), chosen.measured(after)
    if measured := ratios.ratio(*times):
        speed += f", and the clock says {formatting.ratio(measured)}"
    return " ".join([*sentences, f"{speed}."])


def _counts(before: Trace, after: Trace) -> dict[str, tuple[float, str]]:
    """By kind: how much its counter changed, and that in words."""

    def totals(trace: Trace) -> tuple[float, float, float]:
        rows = [
            (it.executions, it.mispredictions, it.counts.l1_misses) for it in trace.instructions
        ]
        instructions, mispredictions, misses = map(sum, zip(*rows, strict=True))
        return instructions, mispredictions, misses

    names = {"issuing": "instructions", "mispredictions": "mispredictions"}
    names["waiting for data"] = "L1 misses"
    found = {}
    for (kind, name), old, new in zip(names.items(), totals(before), totals(after), strict=True):
        if old >= 1 and abs(change := new / old - 1) >= 0.01:
            more = f"{new / old:,.1f} times as many" if change > 1 else f"{change:.0%} more"
            found[kind] = change, f"{more if change > 0 else f'{-change:.0%} fewer'} {name}"
    return found


def _doubt(chosen: Choice) -> str:
    errors = {
        chosen.name(each): microseconds(each, each.total_cycles) / found.value - 1
        for each in chosen.pair
        if (found := chosen.measured(each)) and found.value
    }
    far = [
        f"{abs(error):.0%} {'over' if error > 0 else 'under'} the clock for {name}"
        for name, error in errors.items()
        if abs(error) > _FAR_OFF
    ]
    return f"The model is {listed(far)}, so take its parts as rough." if far else ""
