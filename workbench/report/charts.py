"""Charts that suit every study. None mixes the two modes."""

from collections.abc import Iterable, Sequence
from itertools import cycle
from typing import TYPE_CHECKING

from workbench.harness.run import Run
from workbench.report import formatting, ladder, palette, plot, ratios, select
from workbench.report.plot import Canvas
from workbench.report.registry import CHARTS

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@CHARTS.add("latency-unseen", "Results", mode="unseen")
@CHARTS.add("latency-replay", "Results", mode="replay")
def by_size(
    run: Run,
    mode: str,
    metrics: Sequence[str] = ("p50_us",),
    subjects: Iterable[str] | None = None,
    workload: str | None = None,
    parameter: str = "tokens",
    with_published: bool = False,
    title: str = "",
) -> "Figure":
    """Peers are dashed, and hollow marks are published figures.

    With several metrics of one unit, each gets a panel.
    """
    columns = select.by_size(run, mode, workload, parameter)
    names = select.having(run, subjects, columns, *metrics)
    labels = formatting.sentence(" and ".join(run.metric(metric).label for metric in metrics))
    title = f"{title or f'{labels} by size'}: {columns[0].name}, {mode}"
    canvas = Canvas(run, title, panels=len(metrics), height=max(4.0, 1.2 + 0.23 * len(names)))
    for axes, metric in zip(canvas.panels, metrics, strict=True):
        canvas.lines(axes, names, columns, metric, parameter, with_published)
        if len(metrics) > 1:
            axes.set_title(run.metric(metric).label)
            axes.tick_params(axis="x", labelsize="small")
    first, unit = canvas.panels[0], run.metric(metrics[0]).unit
    log = unit != "%" and all(each.value for each in canvas.drawn)
    canvas.scale(first.yaxis, metrics[0], log)
    if not log:
        first.set_ylim(bottom=0)
    if len(metrics) > 1:
        first.set_ylabel(unit)
    return canvas.finish()


@CHARTS.add("throughput", "Results")
def by_corpus(
    run: Run, metric: str = "mb_per_s", subjects: Iterable[str] | None = None, **size: int
) -> "Figure":
    """Each mark is one subject on text that it has never seen. The scale is logarithmic."""
    columns = select.by_corpus(run, **size)
    names = select.having(run, subjects, columns, metric)
    size_name = select.size_name(columns[0])
    title = f"{formatting.sentence(run.metric(metric).label)} by corpus: {size_name}, unseen"
    return marks(run, title, names, columns, [each.name for each in columns], metric)


def marks(
    run: Run,
    title: str,
    names: Sequence[str],
    columns: Sequence[select.Column],
    labels: Sequence[str],
    metric: str,
) -> "Figure":
    """A labelled row for each column, with a mark for each subject."""
    height = max(plot.height_for(len(columns), 0.55), 1.2 + 0.23 * len(names))
    canvas = Canvas(run, title, height=height)
    axes = canvas.panels[0]
    for place, name in enumerate(names):
        offset = 0.7 * ((place + 0.5) / len(names) - 0.5)  # so that equal figures stay apart
        found = [
            (row, select.measurement(run, name, each, metric)) for row, each in enumerate(columns)
        ]
        y, measurements = zip(*((row + offset, each) for row, each in found if each), strict=True)
        x, colour = list(map(select.value, measurements)), palette.colour(run, name)
        axes.plot(x, y, palette.marker(run, name), color=colour, markersize=6, label=name)
        axes.errorbar(x, y, xerr=plot.errors(measurements), fmt="none", ecolor=colour, elinewidth=1)
        canvas.drawn += measurements
    for row in range(0, len(columns), 2):
        axes.axhspan(row - 0.5, row + 0.5, color="#f3f3f3", zorder=0)
    plot.rows(axes, labels)
    canvas.scale(axes.xaxis, metric)
    return canvas.finish()


@CHARTS.add("best-peer", "Results")
def against_best_peer(run: Run, subject: str | None = None, **size: int) -> "Figure":
    """How many times faster the library's public call is than each corpus's fastest peer."""
    leads = ratios.leads(run, subject, **size)
    name, estimates = (
        leads[0].ours.subject,
        [*(each.ratio for each in leads), ratios.overall(leads)],
    )
    title = f"{name} against the best peer: {select.size_name(leads[0].column)}, unseen"
    canvas = Canvas(run, title, height=plot.height_for(len(estimates)))
    axes, values = canvas.panels[0], [each.value for each in estimates]
    bars = axes.barh(
        range(len(values)),
        values,
        0.7,
        xerr=plot.errors(estimates),
        color=palette.colour(run, name),
    )
    bars[-1].set(hatch="///", edgecolor="white")
    axes.axvline(1, color=palette.PUBLISHED, linewidth=1)
    plot.rows(axes, [*(each.column.name for each in leads), "geometric mean"])
    peers = [*(f" {each.peer.subject}" for each in leads), ""]
    plot.beside(
        axes, [formatting.quantity(v, "x") + peer for v, peer in zip(values, peers, strict=True)]
    )
    axes.set_xlim(0, 1.2 * max(*values, 1))
    axes.set_xlabel("our throughput ÷ the best peer's")
    canvas.drawn += [side for each in leads for side in (each.ours, each.peer)]
    return canvas.finish(legend=False)


@CHARTS.add("allocations", "Why", mode="replay", metric="allocations")
@CHARTS.add("branch-misses", "Why", mode="unseen", metric="branch_misses")
@CHARTS.add("instructions", "Why", mode="unseen", metric="instructions")
def by_subject(
    run: Run,
    mode: str,
    metric: str,
    subjects: Iterable[str] | None = None,
    workload: str | None = None,
    **size: int,
) -> "Figure":
    """Counts are for one call."""
    column = select.one(run, mode, workload, **size)
    names = select.having(run, subjects, [column], metric)
    title = f"{formatting.sentence(run.metric(metric).label)}: {select.column_name(column)}"
    canvas = Canvas(run, title, height=plot.height_for(len(names)))
    canvas.bars(canvas.panels[0], names, ladder.on(run, "", column, metric).ours)
    return canvas.finish(legend=False)


@CHARTS.add("phases-unseen", "Why", mode="unseen")
@CHARTS.add("phases-replay", "Why", mode="replay")
def phases(
    run: Run,
    mode: str,
    subjects: Iterable[str] | None = None,
    workload: str | None = None,
    **size: int,
) -> "Figure":
    """Where each stage spends its time, by sampling. Its p50 is on the right."""
    column = select.one(run, mode, workload, **size)
    names = select.having(run, subjects, [column], *(f"{each}_share" for each in run.record.phases))
    canvas = Canvas(
        run, f"Time by phase: {select.column_name(column)}", 1, plot.height_for(len(names))
    )
    axes, left = canvas.panels[0], [0.0] * len(names)
    colours = dict(zip(run.record.phases[:-1], cycle(palette.PHASES)))
    for phase in run.record.phases:
        measurements = [select.measurement(run, name, column, f"{phase}_share") for name in names]
        shares = [select.value(each) if each else 0.0 for each in measurements]
        if any(shares):
            label = run.metric(f"{phase}_share").label
            axes.barh(
                range(len(names)),
                shares,
                0.7,
                left,
                color=colours.get(phase, palette.OUTSIDE),
                label=label,
            )
            left = [start + share for start, share in zip(left, shares, strict=True)]
            canvas.drawn += filter(None, measurements)
    plot.rows(axes, names)
    times = (select.measurement(run, name, column, "p50_us") for name in names)
    plot.beside(
        axes, [f"{formatting.number(select.value(each))} µs" if each else "" for each in times]
    )
    canvas.scale(axes.xaxis, "outside_share", log=False)
    axes.set(xlim=(0, 1), xlabel="share of the time")
    return canvas.finish()
