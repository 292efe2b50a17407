"""The prompt-lookup study's tables and charts."""

import json
from collections.abc import Sequence
from typing import TYPE_CHECKING

import pandas as pd

from workbench.harness.record import Measurement
from workbench.harness.run import Run
from workbench.report import formatting, ladder, palette, plot, ratios, select, tables
from workbench.report.plot import Canvas
from workbench.report.registry import CHARTS, FINDINGS, TABLES, NothingToShow
from workbench.report.select import Column

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_GROUP = "lookup"
_POST = "The post, recreated"
_ONE_FOLLOWER = 0.64  # the post's share of such 2-grams


def _name(column: Column) -> str:
    tokens = int(column.details["static_tokens"])
    return f"static {formatting.number(tokens)} tokens" if tokens else "no static cache"


def _headings(columns: Sequence[Column]) -> list[str]:
    has_chunks = len({each.parameters["chunk"] for each in columns}) > 1
    has_corpora = len({each.name for each in columns}) > 1
    return [
        f"{each.name}, " * has_corpora
        + f"chunks of {each.parameters['chunk']:,}, " * has_chunks
        + _name(each)
        for each in columns
    ]


def _ends(run: Run) -> list[Column]:
    """The first corpus without a static cache, and with its largest."""
    first = run.record.workloads[0]
    wanted = [first.parameters | {"static_percent": percent} for percent in (0, 100)]
    return [select.one(run, "unseen", first.name, **each) for each in wanted]


@TABLES.add("lookup-static-bytes", "Why", _GROUP, metric="table_bytes")
@TABLES.add("lookup-load", "Why", _GROUP, metric="load_ms")
@TABLES.add("lookup-merge", "Why", _GROUP, metric="merge_us")
@TABLES.add("lookup-ladder", "Results", _GROUP)
def ladder_table(run: Run, metric: str = "draft_us") -> pd.DataFrame:
    """Each stage adds one idea to the one above it. Times in µs are for each drafted token, and
    drafting includes updating the context cache.
    """
    is_static = metric in ("table_bytes", "load_ms")
    columns = [c for c in run.record.workloads if c.parameters["static_percent"] or not is_static]
    named = zip(_headings(columns), columns, strict=True)
    ladders = [ladder.on(run, heading, column, metric) for heading, column in named]
    corpora = ", ".join(dict.fromkeys(each.name for each in columns))
    title = formatting.heading(run, metric) + " for each drafted token" * (not is_static)
    return ladder.table(run, f"{title}: {corpora}", ladders)


@TABLES.add("lookup-gains", "Results", _GROUP)
def gains(run: Run, before: str = "precheck", after: str = "fast") -> pd.DataFrame:
    """How many times faster or smaller our last stage is than the post's."""
    columns, metrics = run.record.workloads, ("draft_us", "total_us", "load_ms", "table_bytes")
    for subject in (before, after):
        select.having(run, [subject], columns, "draft_us")

    def gain(column: Column, metric: str) -> str:
        if metric == "load_ms" and not column.parameters["static_percent"]:
            return formatting.MISSING
        old, new = (select.measurement(run, each, column, metric) for each in (before, after))
        return formatting.ratio(ratios.ratio(old, new))

    rows = [
        [heading, *(gain(column, metric) for metric in metrics)]
        for heading, column in zip(_headings(columns), columns, strict=True)
    ]
    headings = ["workload", *(run.metric(metric).label for metric in metrics)]
    return formatting.table(f"{after} against {before}", headings, rows)


@FINDINGS.add("lookup-lead", "Answer", _GROUP)
def lead_in_words(run: Run) -> str:
    column = _ends(run)[1]
    for name in run.subjects("stage")[-1:]:
        if lead := ratios.lead(run, name, column, "draft_us"):
            ratio = formatting.marked_ratio(lead.ratio, lead.ours, lead.peer)
            where = f"{column.name}, {_name(column)}"
            return f"{name} drafts at {ratio} the speed of {lead.peer.subject} ({where})."
    return ""


@TABLES.add("lookup-drafts", "Results", _GROUP)
def drafts(run: Run) -> pd.DataFrame:
    """All of our subjects draft the same tokens. llama.cpp breaks ties in the order of its hash
    maps, and we break them to the lowest id.
    """
    columns = run.record.workloads
    names = select.having(run, None, columns, "drafted")
    peers = [name for name in names if name in run.subjects("peer")]
    ours = [name for name in names if name not in peers][:1]
    rows = []
    for heading, column in zip(_headings(columns), columns, strict=True):
        for name in [*ours, *peers]:
            counts = [
                select.measurement(run, name, column, each) for each in ("drafted", "accepted")
            ]
            share = formatting.cell(run, select.measurement(run, name, column, "acceptance"))
            whole = [
                f"{select.value(each):,.0f}" if each else formatting.MISSING for each in counts
            ]
            rows.append([heading, name if name in peers else "every stage", *whole, share])
    headings = ["workload", "subject", "drafted", "accepted", "acceptance"]
    return formatting.table("Tokens drafted and accepted", headings, rows)


@TABLES.add("lookup-costs", "Why", _GROUP)
def costs(run: Run) -> pd.DataFrame:
    """With the largest static cache. Peak memory is the process's growth over loading and the
    whole replay, so it includes the dynamic cache.
    """
    column = _ends(run)[1]
    metrics = ("draft_us", "merge_us", "load_ms", "table_bytes", "peak_bytes")
    frame = tables.by_metric(run, "unseen", metrics, column.name, None, "", **_size(column))
    frame.attrs["title"] = f"Time and memory: {column.name}, {_name(column)}"
    return frame


def _size(column: Column) -> dict[str, int]:
    return {name: int(value) for name, value in column.parameters.items()}


@TABLES.add("lookup-post", _POST, _GROUP)
def against_post(run: Run) -> pd.DataFrame:
    """The post ran on an Apple M4 Pro, with other text and a static corpus of 541 MB. Compare the
    steps between rows, and not the figures themselves.
    """
    columns, rows = _ends(run), []
    for name in select.having(run, run.subjects("stage"), columns, "draft_us"):
        theirs = [select.published(run, name, each, "draft_us") for each in columns]
        if all(theirs):
            ours = [select.measurement(run, name, each, "draft_us") for each in columns]
            pairs = zip(ours, theirs, strict=True)
            rows.append([name, *(formatting.cell(run, each) for pair in pairs for each in pair)])
    if not rows:
        raise NothingToShow("The run has no published stage at the published chunk size.")
    headings = ["stage", _name(columns[0]), "published", _name(columns[1]), "published, 541 MB"]
    return formatting.table(f"µs for each drafted token: {columns[0].name}", headings, rows)


@CHARTS.add("lookup-ladder", "Results", _GROUP)
def ladder_chart(run: Run, metric: str = "draft_us") -> "Figure":
    """Stages in order, on a logarithmic scale. The post's figures are from an Apple M4 Pro, and
    its static corpus had 541 MB.
    """
    columns = _ends(run)
    ladders = [ladder.on(run, _name(each), each, metric) for each in columns]
    title = f"The ladder of prompt lookup: {columns[0].name}"
    return ladder.chart(run, title, ladders, log=True, per=" for each drafted token")


@CHARTS.add("lookup-followers", "Why", _GROUP)
def followers(run: Run) -> "Figure":
    """The largest static cache's 2-grams by their number of followers: each counted once, and
    each as often as it occurs, which is about how often drafting looks it up.
    """
    column = _ends(run)[1]
    groups = json.loads(column.details["static_followers"])
    if not groups:
        raise NothingToShow("The static cache is empty.")
    names = ["1", *(f"{2**n:,} to {2 ** (n + 1) - 1:,}" for n in range(1, len(groups)))]
    title = f"Followers of a 2-gram: {column.name}, {_name(column)}"
    canvas = Canvas(run, title, 2, plot.height_for(len(groups)))
    for axes, counts, kind in zip(
        canvas.panels, zip(*groups, strict=True), ("2-grams", "occurrences"), strict=True
    ):
        shares = [count / sum(counts) for count in counts]
        axes.barh(range(len(groups)), shares, 0.7, color=palette.COLOURS["orange"][0])
        plot.rows(axes, names)
        plot.beside(axes, [formatting.quantity(share, "%") for share in shares])
        axes.set_xlabel(f"share of {kind}")
        axes.xaxis.set_major_formatter(lambda value, _: plot.tick(value, "%"))
        canvas.drawn += [
            Measurement(kind, column.name, "unseen", {"followers": name}, "share", "counted", share)
            for name, share in zip(names, shares, strict=True)
        ]
    look = {"color": palette.PUBLISHED, "mfc": "white", "label": "published, for 541 MB"}
    canvas.panels[0].plot(_ONE_FOLLOWER, 0, "D", **look)  # type: ignore[arg-type]
    canvas.panels[0].set_ylabel("followers")
    return canvas.finish()


@FINDINGS.add("decoding", "Answer", "decoding")
def decoding_in_words(run: Run) -> str:
    (name,) = select.having(run, None, run.record.workloads, "tokens_per_s")
    gains = []
    for column in (each for each in run.record.workloads if each.parameters["draft"]):
        without = column.parameters | {"draft": 0}
        plain = run.find(name, column.name, column.mode, without, "tokens_per_s")
        drafted = select.measurement(run, name, column, "tokens_per_s")
        if plain and drafted and (gain := ratios.ratio(drafted, plain)):
            figure = formatting.marked_ratio(gain, drafted, plain)
            gains.append(f"{figure} on {column.name} ({column.parameters['tokens']:,} tokens)")
    return f"Drafting multiplies the tokens a second by {formatting.listed(gains)}." * bool(gains)


@TABLES.add("decoding", "Results", "decoding")
def decoding(run: Run) -> pd.DataFrame:
    """Greedy decoding on one core, the prompt included. Its output is compared with that of
    the generate() of transformers.
    """
    columns = run.record.workloads
    names = select.having(run, None, columns, "tokens_per_s")
    metrics = ("tokens_per_s", "tokens_per_pass", "acceptance", "same_output")
    rows = [
        [
            f"{column.name}, {column.parameters['tokens']:,} tokens",
            f"up to {column.parameters['draft']}" if column.parameters["draft"] else "none",
            name,
            *(
                formatting.cell(run, select.measurement(run, name, column, each))
                for each in metrics
            ),
        ]
        for column in columns
        for name in names
        if select.measurement(run, name, column, "tokens_per_s")
    ]
    headings = ["task", "drafts", "subject", *(run.metric(each).label for each in metrics)]
    return formatting.table(f"Speculative decoding: {run.record.details['model']}", headings, rows)


@TABLES.add("drafter-calls", "Results", "drafter")
def calls(run: Run) -> pd.DataFrame:
    """Drafter counts the prompt once, and then a call does not depend on its length.
    The lookup of transformers keeps nothing, and searches the whole context in every call.
    """
    columns = run.record.workloads
    metrics = ("p50_us", "p99_us", "prompt_ms", "drafted_per_call", "accepted_per_call")
    rows = [
        [
            f"{column.name}, {select.size_name(column)}",
            name,
            *(
                formatting.cell(run, select.measurement(run, name, column, each))
                for each in metrics
            ),
        ]
        for column in columns
        for name in select.having(run, None, columns, "p50_us")
    ]
    headings = ["context", "subject", *(formatting.heading(run, each) for each in metrics)]
    return formatting.table("One token fed and one draft, from Python", headings, rows)
