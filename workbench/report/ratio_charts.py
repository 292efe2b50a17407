"""Charts of ratios: speed-up over a baseline by size, and what `compare` found."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

import pandas as pd

from workbench.harness.run import Run
from workbench.harness.study import choose
from workbench.report import captions, formatting, looks, palette, plot, ratios, select
from workbench.report.compare import Change, Comparison
from workbench.report.plot import Canvas, Point
from workbench.report.registry import CHARTS, NothingToShow

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_ROWS = 24  # beyond which a subject's workloads share a row
_VERDICTS = {
    "faster": ("#0072B2", "o"),
    "slower": ("#D55E00", "X"),
    "no clear difference": ("#888888", "s"),
}


@CHARTS.add("speed-up", "Results")
def speed_up(
    run: Run,
    baseline: str | None = None,
    mode: str | None = None,
    subjects: Iterable[str] | None = None,
    workload: str | None = None,
    parameter: str | None = None,
    metric: str = "p50_us",
) -> "Figure":
    """Above the line, a subject is faster than the baseline. Ratios are taken round by round."""
    import seaborn

    mode = mode or select.usual_mode(run)
    parameter, workload = _size(run, mode, workload, parameter)
    columns = select.by_size(run, mode, workload, parameter)
    choose("baseline", [baseline] if baseline else [], looks.whole(run).subjects())
    baseline = select.having(looks.whole(run), [baseline] if baseline else None, columns, metric)[0]
    found, drawn = {}, []
    for name in select.having(run, subjects, columns, metric):
        for column in columns:
            before = select.measurement(looks.whole(run), baseline, column, metric)
            after = select.measurement(run, name, column, metric)
            if (
                name != baseline
                and before
                and after
                and (gain := ratios.speed_up(run, before, after))
            ):
                found[name, column.parameters[parameter]] = gain, formatting.marks(before, after)
                drawn += [before, after]
    if not found:
        raise NothingToShow(f"The run has no subject timed beside {baseline}.")
    data = pd.DataFrame(
        [(*key, gain.value, gain.low, gain.high) for key, (gain, _) in found.items()],
        columns=["subject", "size", "value", "low", "high"],
    )
    groups = plot.groups(run, list(data["subject"].unique()))
    over = looks.label(run, baseline)
    canvas = Canvas(run, f"Speed-up over {over}: {columns[0].name}, {mode}", len(groups))
    for axes, group in zip(canvas.panels, groups, strict=True):
        for name in group:
            own, colour = data[data["subject"] == name], palette.colour(run, name)
            look = {"color": colour, "marker": palette.marker(run, name), "markeredgewidth": 0}
            dashes = "--" if name in run.subjects("peer") else "-"
            seaborn.lineplot(own, x="size", y="value", estimator=None, ls=dashes, ax=axes, **look)
            axes.lines[-1].set_label(name)
            points = [Point(axes, name, float(at), *found[name, at]) for at in own["size"]]
            plot.whiskers(axes, list(own["size"]), [each.estimate for each in points], colour)
            canvas.points += points
        axes.axhline(1, color=palette.PUBLISHED, linewidth=1)
    for axes in canvas.panels:
        plot.sizes(axes, data["size"], parameter)
        axes.xaxis.label.set_visible(True)  # seaborn hides it where panels share an axis
        axes.set_ylabel(f"speed-up over {over}" * plot.is_leftmost(axes))
    canvas.unit = "x"
    plot.ticks(canvas.panels[0].yaxis, "x", log=True)
    canvas.drawn += drawn
    canvas.footnote = canvas.origin()
    canvas.data = data.rename(columns={"size": parameter}).assign(
        baseline=baseline,
        workload=columns[0].name,
        mode=mode,
        metric=metric,
        source=drawn[0].source,
    )
    return canvas.finish(by_panel=len(groups) > 1)


def _size(run: Run, mode: str, workload: str | None, parameter: str | None) -> tuple[str, str]:
    """The first parameter that takes several values on one corpus, and that corpus."""
    values: dict[tuple[str, str], set[int]] = {}
    for column in run.record.workloads:
        if column.mode == mode and column.inputs and workload in (None, column.name):
            for name, size in column.parameters.items():
                if isinstance(size, int) and parameter in (None, name):
                    values.setdefault((name, column.name), set()).add(size)
    for key, sizes in values.items():
        if len(sizes) > 1:
            return key
    raise NothingToShow(f"The run has no {mode} figures at several sizes.")


def comparison(found: Comparison, runs: Mapping[str, Run]) -> "Figure":
    """Each ratio with its interval. Intervals all hold together, so they agree with verdicts."""
    import seaborn

    run = list(runs.values())[-1]
    rows = _rows(run, [each for each in found.changes if each.new.subject in run.subjects()])
    if not rows:
        raise NothingToShow("No cell has a figure on both sides.")
    title, _, method = found.table.attrs["title"].rpartition(", with ")
    first, second = (
        runs
        if len(runs) == 2
        else (
            looks.label(run, side.subject) for side in (found.changes[0].old, found.changes[0].new)
        )
    )
    title = f"{second} against {first}: {title.rpartition(': ')[2]}"
    canvas = Canvas(run, title, height=plot.height_for(len(rows)))
    axes = canvas.panels[0]
    data = pd.DataFrame(
        {
            "subject": each.new.subject,
            "workload": select.column_name(each.column),
            "metric": each.new.metric,
            "first": each.old.value,
            "second": each.new.value,
            **{part: getattr(each.ratio, part) for part in ("value", "low", "high")},
            "verdict": each.outcome,
            "marks": formatting.marks(each.old, each.new),
            "source": each.new.source,
            "row": row + 0.7 * ((place + 0.5) / len(changes) - 0.5),
        }
        for row, changes in enumerate(rows.values())
        for place, each in enumerate(changes)
    ).astype({"low": float, "high": float})
    shown = data[data["value"].between(0, math.inf, "neither")]  # the rest are only written
    verdicts = {name: look for name, look in _VERDICTS.items() if name in set(shown["verdict"])}
    colours = {name: colour for name, (colour, _) in verdicts.items()}
    is_crowded = len(data) > len(rows)
    if verdicts:
        ranged = shown[shown["verdict"].isin(["faster", "slower"])] if is_crowded else shown
        ink = [colours[each] for each in ranged["verdict"]]
        axes.hlines(ranged["row"], ranged["low"], ranged["high"], ink, linewidth=1)
        markers = {name: marker for name, (_, marker) in verdicts.items()}
        look = {"hue": "verdict", "style": "verdict", "palette": colours, "markers": markers}
        seaborn.scatterplot(shown, x="value", y="row", **look, legend=False, zorder=3, ax=axes)
    for name, (colour, marker) in verdicts.items():
        axes.plot([], [], marker, color=colour, label=name)
    axes.axvline(1, color=palette.PUBLISHED, linewidth=1)
    plot.rows(axes, list(rows))
    plot.beside(axes, list(map(_outcome, rows.values())))
    low, high = min([1, *shown["value"]]), max([1, *shown["value"]])
    margin = max((high / low) ** 0.15, 1.15)
    axes.set(xlim=(low / margin, high * margin), xlabel=f"{second} ÷ {first}", ylabel="")
    plot.ticks(axes.xaxis, "x", log=True)
    canvas.drawn += [side for row in rows.values() for e in row for side in (e.old, e.new)]
    canvas.data = data.drop(columns="row")
    sources = " and ".join(dict.fromkeys(each.source for each in canvas.drawn)).capitalize()
    machines = ", then ".join(dict.fromkeys(map(captions.machine, runs.values())))
    notes = [f"{sources} figures, with {method}. Measured on {machines}."]
    if is_crowded:
        notes.append("Each mark is a workload, with its interval if it has a verdict.")
    notes += [each for each in found.notices if not each.startswith(("Some fig", "For some"))]
    canvas.footnote = " ".join([*notes, *(f"No longer measurable: {e}." for e in found.lost)])
    return canvas.finish()


def _rows(run: Run, changes: Sequence[Change]) -> dict[str, list[Change]]:
    has_subjects = len({each.new.subject for each in changes}) > 1
    rows: dict[str, list[Change]] = {}
    for each in sorted(changes, key=lambda each: run.subjects().index(each.new.subject)):
        name, workload = looks.label(run, each.new.subject), select.column_name(each.column)
        if has_subjects and len(changes) > _MOST_ROWS:
            rows.setdefault(name, []).append(each)
        else:
            rows[f"{name}: {workload}" if has_subjects else workload] = [each]
    return rows


def _outcome(changes: Sequence[Change]) -> str:
    marks = formatting.marks(*(side for each in changes for side in (each.old, each.new)))
    if len(changes) == 1:
        return f"{formatting.quantity(changes[0].ratio.value, 'x')} {marks}".strip()
    counts = Counter(each.outcome for each in changes)
    clear = [f"{counts[name]} {name}" for name in ("faster", "slower") if counts[name]]
    return f"{', '.join(clear) or 'none'} of {len(changes)} {marks}".strip()
