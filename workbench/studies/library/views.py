"""The library beside its peers task by task, and how each scales with threads."""

from collections.abc import Iterator, Sequence
from statistics import geometric_mean
from typing import TYPE_CHECKING

import pandas as pd

from workbench.harness.run import Run
from workbench.report import formatting, palette, ratios, select
from workbench.report.plot import Canvas
from workbench.report.registry import CHARTS, FINDINGS, TABLES, NothingToShow
from workbench.report.select import Column

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_GROUP = "library"
_TASKS = {
    "queries": "short queries",
    "documents": "2 KB documents",
    "long": "a 1 MB document",
    "bulk": "20 MB, warm",
    "batch": "a batch of 64",
    "rerank": "a rerank batch",
    "offsets": "offsets",
    "decode": "decode",
}


def _columns(run: Run, task: str) -> list[Column]:
    return [each for each in run.record.workloads if each.parameters.get("task") == task]


def _cells(run: Run) -> Iterator[tuple[str, Column, str]]:
    """What each cell is called, its column, and the metric that it is judged by."""
    for task, label in _TASKS.items():
        yield from ((label, column, "mb_per_s") for column in _columns(run, task))
    for column in _columns(run, "load"):
        yield "load", column, "load_ms"
        yield "memory", column, "resident_bytes"
    for column in _columns(run, "threads"):
        count = column.parameters["threads"]
        yield f"{count} thread{'s' * (count != 1)}", column, "mb_per_s"


def _leads(run: Run) -> dict[str, list[ratios.Lead]]:
    by_label: dict[str, list[ratios.Lead]] = {}
    for label, column, metric in _cells(run):
        for name in run.subjects("library"):
            if lead := ratios.lead(run, name, column, metric):
                by_label.setdefault(label, []).append(lead)
    if not by_label:
        raise NothingToShow("The run has no task timed for both the library and a peer.")
    return by_label


def _place(label: str, column: Column) -> str:
    return ", ".join(map(str, filter(None, [column.parameters.get("model"), label, column.name])))


@FINDINGS.add("models", "Answer", "models")
@FINDINGS.add("tasks", "Answer", _GROUP)
def in_words(run: Run) -> str:
    every = [(label, lead) for label, leads in _leads(run).items() for lead in leads]
    ahead = sum(lead.ratio.value > 1 for _, lead in every)
    label, least = min(every, key=lambda each: each[1].ratio.value)
    ratio = formatting.marked_ratio(least.ratio, least.ours, least.peer)
    return (
        f"The library is ahead of the best peer in {ahead} of {len(every)} cells. Its worst is "
        f"{ratio}, against {least.peer.subject} ({_place(label, least.column)})."
    )


@TABLES.add("models", "Answer", "models")
def by_model(run: Run) -> pd.DataFrame:
    """Our speed over that of the best peer of each cell, as a geometric mean over the corpora.
    The worst cell is the least ratio in any one task and corpus, load time and memory aside.
    """
    leads, rows = _leads(run), []
    for model in dict.fromkeys(each.parameters["model"] for each in run.record.workloads):
        own = {
            label: [each for each in found if each.column.parameters["model"] == model]
            for label, found in leads.items()
        }
        speeds = [
            (label, each) for label in own for each in own[label] if each.ours.metric == "mb_per_s"
        ]
        worst = [formatting.MISSING] * 2
        if speeds:
            label, least = min(speeds, key=lambda each: each[1].ratio.value)
            worst = [_marked([least]), f"{label}, {least.column.name}: {least.peer.subject}"]
        rows.append([str(model), *map(_marked, own.values()), *worst])
    headings = ["model", *leads, "worst cell", "where"]
    return formatting.table("Each model against the best peer, unseen", headings, rows)


def _marked(leads: list[ratios.Lead]) -> str:
    if not leads:
        return formatting.MISSING
    compared = (each for lead in leads for each in (lead.ours, lead.peer))
    return formatting.marked_ratio(ratios.overall(leads), *compared)


@TABLES.add("tasks", "Results", _GROUP)
def against_best_peer(run: Run) -> pd.DataFrame:
    """Each cell has a best peer of its own, and a ratio over 1 is in our favour. Memory is what
    the process gained by loading and encoding, so it holds tables and caches alike.
    """
    rows = []
    for label, leads in _leads(run).items():
        for each in leads:
            unit = run.metric(each.ours.metric).unit
            ours, theirs = formatting.cell(run, each.ours), formatting.cell(run, each.peer)
            ratio = formatting.ratio(each.ratio)
            rows.append([label, each.column.name, unit, ours, each.peer.subject, theirs, ratio])
        if len(leads) > 1:
            rows.append(
                [label, "geometric mean", *[""] * 4, formatting.ratio(ratios.overall(leads))]
            )
    headings = ["task", "text", "unit", "ours", "best peer", "its figure", "ratio"]
    return formatting.table("The library against the best peer, unseen", headings, rows)


@TABLES.add("tasks-by-subject", "Why", _GROUP)
def by_subject(run: Run) -> pd.DataFrame:
    """MB/s of text, as a geometric mean over the corpora; then load time in ms, and bytes."""
    groups: dict[tuple[str, str], list[Column]] = {}
    for label, column, metric in _cells(run):
        groups.setdefault((label, metric), []).append(column)
    rows = [
        [name, *(_mean(run, name, columns, metric) for (_, metric), columns in groups.items())]
        for name in run.subjects()
    ]
    return formatting.table("Every subject, unseen", ["subject", *(key[0] for key in groups)], rows)


def _mean(run: Run, subject: str, columns: Sequence[Column], metric: str) -> str:
    measurements = [
        select.measurement(run, subject, each, metric) for each in columns if each.inputs
    ]
    values = [each.value for each in measurements if each and each.value and each.value > 0]
    if not values or len(values) < len(measurements):
        return formatting.MISSING
    marks = formatting.marks(*filter(None, measurements))
    return f"{formatting.number(geometric_mean(values))} {marks}".strip()


def _scaling(run: Run) -> tuple[list[Column], list[str]]:
    columns = _columns(run, "threads")
    if len(columns) < 2:
        raise NothingToShow("The run has no figures for several threads.")
    return columns, select.having(run, None, columns[1:], "mb_per_s")


@TABLES.add("threads", "Results", "tokenizing")
def threads(run: Run) -> pd.DataFrame:
    """One batch call on several physical cores, against as many separate processes that each
    encode their share of the same batches on one thread.
    """
    (single, *several), names = _scaling(run)
    rows = []
    for name in names:
        for column, apart in zip(several, _columns(run, "processes"), strict=True):
            one, many, separate = (
                select.measurement(run, name, each, "mb_per_s") for each in (single, column, apart)
            )
            speeds = (formatting.cell(run, each) for each in (one, many, separate))
            gain, share = ratios.ratio(many, one), ratios.ratio(many, separate)
            count = str(column.parameters["threads"])
            rows.append(
                [name, count, *speeds, formatting.ratio(gain), formatting.ratio(share, "%")]
            )
    headings = ["subject", "cores", "1 thread (MB/s)", "threads (MB/s)", "processes (MB/s)"]
    return formatting.table("Threads, unseen", [*headings, "gain", "of the processes' speed"], rows)


@CHARTS.add("threads", "Results", "tokenizing")
def threads_chart(run: Run) -> "Figure":
    """One batch call on several physical cores. The dotted line is linear scaling from the
    library's single thread.
    """
    columns, names = _scaling(run)
    canvas = Canvas(run, f"Scaling with threads: {columns[0].name}, unseen")
    axes = canvas.panels[0]
    canvas.lines(axes, names, columns, "mb_per_s", "threads")
    if first := select.measurement(run, names[0], columns[0], "mb_per_s"):
        counts = sorted({int(each.parameters["threads"]) for each in canvas.drawn})
        linear = [count * select.value(first) for count in counts]
        axes.plot(counts, linear, ":", color=palette.PUBLISHED, linewidth=1, label="linear")
    canvas.scale(axes.yaxis, "mb_per_s")
    return canvas.finish()
