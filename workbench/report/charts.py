"""Charts that suit every study. None mixes the two modes."""

from collections.abc import Iterable, Sequence
from itertools import cycle, product
from typing import TYPE_CHECKING

from workbench.harness.run import Run
from workbench.report import formatting, ladder, looks, palette, plot, ratios, select
from workbench.report.plot import Canvas, Point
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

    With several metrics of one unit, each gets a panel. With one, many subjects get several.
    """
    columns = select.by_size(run, mode, workload, parameter)
    names = select.having(run, subjects, columns, *metrics)
    labels = formatting.sentence(" and ".join(run.metric(metric).label for metric in metrics))
    title = f"{title or f'{labels} by size'}: {columns[0].name}, {mode}"
    groups = plot.groups(run, names) if len(metrics) == 1 else [names]
    panels = list(product(groups, metrics))
    canvas = Canvas(run, title, len(panels))
    for axes, (group, metric) in zip(canvas.panels, panels, strict=True):
        canvas.lines(axes, group, columns, metric, parameter, with_published)
        if len(metrics) > 1:
            axes.set_title(run.metric(metric).label, fontsize="medium")
    first, unit = canvas.panels[0], run.metric(metrics[0]).unit
    log = unit != "%" and all(each.value for each in canvas.drawn)
    canvas.scale(first.yaxis, metrics[0], log)
    if not log:
        first.set_ylim(bottom=0)
    label = unit if len(metrics) > 1 else first.get_ylabel()
    for axes in canvas.panels:
        axes.set_ylabel(label if plot.is_leftmost(axes) else "")
    return canvas.finish(by_panel=len(groups) > 1)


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
    labels, columns = zip(
        *(
            (label, column)
            for label, column in zip(labels, columns, strict=True)
            if any(select.measurement(run, name, column, metric) for name in names)
        ),
        strict=True,
    )
    canvas = Canvas(run, title, height=plot.height_for(len(columns), 0.55))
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
        canvas.note(axes, name, ((labels[row], each) for row, each in found if each))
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
    size_name = select.size_name(leads[0].column)
    title = f"{looks.label(run, name)} against the best peer: {size_name}, unseen"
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
    rows = [*(each.column.name for each in leads), "geometric mean"]
    sides = [side for each in leads for side in (each.ours, each.peer)]
    warnings = [*(formatting.marks(a.ours, a.peer) for a in leads), formatting.marks(*sides)]
    peers = [*(looks.label(run, each.peer.subject) for each in leads), ""]
    plot.rows(axes, rows)
    texts = zip((formatting.quantity(value, "x") for value in values), warnings, peers, strict=True)
    plot.beside(axes, [" ".join(filter(None, each)) for each in texts])
    canvas.points += [Point(axes, "", *e) for e in zip(rows, estimates, warnings, strict=True)]
    axes.set_xlim(0, 1.2 * max(*values, 1))
    canvas.unit = "x"
    plot.ticks(axes.xaxis, canvas.unit, log=False)
    axes.set_xlabel("our throughput ÷ the best peer's")
    canvas.drawn += sides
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
    axes, colours = canvas.panels[0], dict(zip(run.record.phases[:-1], cycle(palette.PHASES)))
    shares = {f"{each}_share": colours.get(each, palette.OUTSIDE) for each in run.record.phases}
    canvas.stacks(names, column, shares)
    times = (select.measurement(run, name, column, "p50_us") for name in names)
    plot.beside(
        axes, [f"{formatting.number(select.value(each))} µs" if each else "" for each in times]
    )
    canvas.scale(axes.xaxis, "outside_share", log=False)
    axes.set(xlim=(0, 1), xlabel="share of the time")
    return canvas.finish()
