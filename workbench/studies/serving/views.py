"""The embedding-serving study's tables and charts."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

import pandas as pd

from workbench.harness.record import Measurement
from workbench.harness.run import Run
from workbench.report import formatting, ladder, looks, palette, plot, ratios, select
from workbench.report.plot import Canvas
from workbench.report.registry import CHARTS, FINDINGS, TABLES, NothingToShow
from workbench.report.select import Column

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_GROUP = "serving"
_POST = "The post, recreated"
_RATE = "inputs_per_s"
_PERCENTILES = ("p50_ms", "p90_ms", "p99_ms", "max_ms")
_PHASES = {
    "parse_ms": "#77AADD",
    "tokenize_ms": "#EE8866",
    "rpc_ms": "#EEDD88",
    "queue_ms": "#FFAABB",
    "engine_ms": "#44BB99",
    "reply_ms": "#99DDFF",
    "http_ms": "#BBBBBB",
}


def _columns(run: Run, *tasks: str) -> list[Column]:
    found = [each for each in run.record.workloads if each.parameters["task"] in tasks]
    if not any(each.inputs for each in found):
        raise NothingToShow(f"The run has no {' or '.join(tasks)} task.")
    return [each for each in found if each.inputs]


def _first_corpus(columns: Sequence[Column]) -> list[Column]:
    return [each for each in columns if each.name == columns[0].name]


def _name(run: Run, column: Column) -> str:
    sizes = column.parameters
    name = str(sizes.get("model") or sizes["task"])
    if "length" in sizes:
        name = f"{sizes['inputs']} × {sizes['length']} tokens"
    if sizes["task"] == "concurrency":
        name += f", {sizes['clients']} at once"
    has_corpora = len({each.name for each in run.record.workloads}) > 1
    return f"{column.name}, " * has_corpora + name


def _metric(column: Column) -> str:
    return _RATE if column.parameters["task"] in ("mixed", "throughput") else "p50_ms"


def _measurements(run: Run, names: Iterable[str], column: Column, metric: str) -> list[Measurement]:
    return list(filter(None, (select.measurement(run, name, column, metric) for name in names)))


@TABLES.add("serving-ladder", "Results", _GROUP)
def ladder_table(run: Run) -> pd.DataFrame:
    """Each stage adds one idea to the one above it. `mixed` is four clients sending passages of 8
    to 256 tokens in bulk, and `query` is one client sending one short text at a time.
    """
    cells = [
        ladder.on(
            run,
            f"{_name(run, each)}: {formatting.heading(run, _metric(each))}",
            each,
            _metric(each),
        )
        for each in _columns(run, "mixed", "query")
    ]
    return ladder.table(run, "Mixed-length text and single queries", cells)


@FINDINGS.add("serving-leads", "Answer", _GROUP)
def leads_in_words(run: Run) -> str:
    said = []
    for column in _first_corpus(_columns(run, "mixed", "query")):
        if lead := ratios.lead(run, "workbench", column, _metric(column)):
            ratio = formatting.marked_ratio(lead.ratio, lead.ours, lead.peer)
            said.append(f"{ratio} on {_name(run, column)} (against {lead.peer.subject})")
    return f"Over the best peer, the server's speed is {formatting.listed(said)}." * bool(said)


@TABLES.add("serving-leads", "Results", _GROUP)
def leads(run: Run, subject: str = "workbench") -> pd.DataFrame:
    """How many times faster `workbench serve` is than the best peer server in each workload, and
    than the best library called in process, which pays for no HTTP. Below 1, the peer wins.
    """
    inside = {each.name for each in run.record.subjects if each.details.get("transport") == "none"}
    peers, rows = run.subjects("peer"), []
    groups = [each for each in peers if each not in inside], [p for p in peers if p in inside]
    tasks = ("mixed", "query", "latency", "scoring", "throughput", "concurrency")
    for column in _columns(run, *tasks):
        metric = _metric(column)
        ours, cells = select.measurement(run, subject, column, metric), []
        for group in groups:
            measurements = _measurements(run, group, column, metric)
            best = (max if metric == _RATE else min)(measurements, key=select.value, default=None)
            lead = ratios.speed_up(run, best, ours)
            cells += [best.subject if best else formatting.MISSING, formatting.ratio(lead)]
        if ours and set(cells) != {formatting.MISSING}:
            name = dict.fromkeys([str(column.parameters["task"]), _name(run, column)])
            rows.append([": ".join(name), run.metric(metric).label, *cells])
    if not rows:
        raise NothingToShow(f"The run has no workload with both {subject} and a peer.")
    headings = ["workload", "metric", "best server", "our lead", "best library", "lead over it"]
    return formatting.table(f"{subject} against the best peers", headings, rows)


@TABLES.add("serving-concurrency", _POST, _GROUP, task="concurrency")
@TABLES.add("serving-scoring", _POST, _GROUP, task="scoring")
@TABLES.add("serving-latency", _POST, _GROUP, task="latency")
def percentiles(run: Run, task: str) -> pd.DataFrame:
    """Each client sends a request when it has the reply to its last. p90 needs 10 requests in a
    process, and p99 needs 100.
    """
    rows = [
        [
            _name(run, column),
            name,
            *(
                formatting.cell(run, select.measurement(run, name, column, each))
                for each in _PERCENTILES
            ),
        ]
        for column in _columns(run, task)
        for name in select.having(run, None, [column], "max_ms")
    ]
    headings = ["request", "subject", *(formatting.heading(run, each) for each in _PERCENTILES)]
    return formatting.table(f"The post's benchmark of {task}", headings, rows)


@TABLES.add("serving-throughput", _POST, _GROUP)
def throughput(run: Run) -> pd.DataFrame:
    """Four clients. Inputs of one length need no padding, so ragged batches have none to save."""
    cells = [ladder.on(run, _name(run, each), each, _RATE) for each in _columns(run, "throughput")]
    return ladder.table(run, "The post's benchmark of throughput (inputs/s)", cells)


@TABLES.add("serving-accuracy", "Why", _GROUP)
def accuracy(run: Run) -> pd.DataFrame:
    """The worst of 13 inputs, against float32. 100% is a cosine of 0.999, or a logit 0.05 off."""
    cells = [
        ladder.on(run, _name(run, each), each, "distance") for each in _columns(run, "accuracy")
    ]
    return ladder.table(run, "Share of the allowed error", cells)


@TABLES.add("serving-tokenizer", "Why", _GROUP)
def tokenizer_share(run: Run) -> pd.DataFrame:
    """Only `padded` has Hugging Face's tokenizer. The faster the engine, the more it would cost."""
    rows = [
        [
            _name(run, column),
            name,
            *(
                formatting.cell(run, select.measurement(run, name, column, each))
                for each in ("tokenize_ms", "p50_ms", "tokenize_share")
            ),
        ]
        for column in _columns(run, "scoring")
        for name in select.having(run, None, [column], "tokenize_ms")
    ]
    headings = ["request", "subject", "tokenizing (ms)", "whole request (ms)", "share"]
    return formatting.table("The tokenizer's share of a rerank", headings, rows)


@CHARTS.add("serving-query", "Results", _GROUP, task="query")
@CHARTS.add("serving-ladder", "Results", _GROUP, task="mixed")
def ladder_chart(run: Run, task: str) -> "Figure":
    """Stages in order, then the peers. Server and clients share the same cores."""
    column = _columns(run, task)[0]
    about = "Mixed-length text in bulk" if task == "mixed" else "One short query at a time"
    found = ladder.on(run, "", column, _metric(column))
    return ladder.chart(run, f"{about}: {column.name}", [found])


@CHARTS.add("serving-concurrency", _POST, _GROUP)
def concurrency_chart(run: Run, subjects: Iterable[str] | None = None) -> "Figure":
    """Once the cores are busy, each further client only lengthens the queue."""
    columns = _first_corpus(_columns(run, "concurrency"))
    length = columns[0].parameters["length"]
    columns = [each for each in columns if each.parameters["length"] == length]
    canvas = Canvas(run, f"Latency by clients at once: one text of {length} tokens")
    names = select.having(run, subjects, columns, "p50_ms")
    canvas.lines(canvas.panels[0], names, columns, "p50_ms", "clients")
    canvas.scale(canvas.panels[0].yaxis, "p50_ms")
    return canvas.finish()


@CHARTS.add("serving-timeline", "Why", _GROUP)
def timeline(run: Run, task: str = "query", subjects: Iterable[str] | None = None) -> "Figure":
    """The median of each phase, from the server's own `Server-Timing` header. The hop and HTTP
    stand for both directions.
    """
    column = _columns(run, task)[0]
    names = select.having(run, subjects, [column], "engine_ms")
    title = f"Timeline of one request: {_name(run, column)}"
    canvas = Canvas(run, title, 1, max(plot.height_for(len(names)), 2.8))
    axes, left = canvas.panels[0], canvas.stacks(names, column, _PHASES)
    plot.beside(axes, [f"{formatting.number(each)} ms" for each in left])
    axes.set(xlim=(0, 1.02 * max(left)), xlabel="ms")
    return canvas.finish()


@CHARTS.add("serving-batch", "Why", _GROUP)
def batch_chart(run: Run, subjects: Iterable[str] | None = None) -> "Figure":
    """The engine's time for one batch of short inputs. Where a line runs parallel to the grey
    one, cost follows tokens, and a larger batch gains nothing.
    """
    columns = _first_corpus(_columns(run, "batch"))
    canvas = Canvas(run, "Latency against tokens in a batch")
    axes, length = canvas.panels[0], int(columns[0].parameters["length"])
    names = select.having(run, subjects, columns, "engine_ms")
    canvas.lines(axes, names, columns, "engine_ms", "inputs")
    counts = sorted({int(each.parameters["inputs"]) for each in canvas.drawn})
    least = min(select.value(each) / int(each.parameters["inputs"]) for each in canvas.drawn)
    even = [0.7 * least * count for count in counts]
    axes.plot(counts, even, ":", color="#888888", label="in proportion")
    canvas.size_name = lambda count: f"{count * length:,.0f}"
    axes.set_xticks(counts, list(map(canvas.size_name, counts)))
    axes.set_xlabel(f"tokens in the batch, in inputs of {length}")
    canvas.scale(axes.yaxis, "engine_ms")
    return canvas.finish()


@CHARTS.add("serving-tokenizer", "Why", _GROUP)
def tokenizer_chart(run: Run) -> "Figure":
    """Each tokenizer's time, as a share of the same rerank with the slowest and the fastest engine.
    Hatched bars are estimated, by putting one stage's tokenizer before another's engine.
    """
    column = _columns(run, "scoring")[0]
    names = select.having(run, None, [column], "tokenize_ms")
    if "padded" not in names or len(names) < 2:
        raise NothingToShow("The run needs `padded`, and a stage with our tokenizer.")
    pair = [names[0], names[-1]]
    tokenizing, whole = (
        _measurements(run, pair, column, each) for each in ("tokenize_ms", "p50_ms")
    )
    title = f"The tokenizer's share of a rerank: {_name(run, column)}"
    canvas = Canvas(run, title, 1, plot.height_for(4) + 0.3)
    axes, labels, texts = canvas.panels[0], list[str](), list[str]()
    for engine, total, own in zip(pair, whole, tokenizing, strict=True):
        for who, cost in zip(("Hugging Face's", "ours"), tokenizing, strict=True):
            share = cost.value and cost.value / (
                select.value(total) - select.value(own) + cost.value
            )
            look = {
                "color": palette.colour(run, cost.subject),
                "hatch": "" if cost is own else "//",
            }
            axes.barh(len(labels), share or 0, 0.7, edgecolor="white", **look)  # type: ignore[arg-type]
            labels.append(f"{looks.label(run, engine)}, with {who}")
            texts.append(formatting.quantity(share or 0, "%") + " (estimated)" * (cost is not own))
    canvas.drawn += [*tokenizing, *whole]
    plot.rows(axes, labels)
    plot.beside(axes, texts)
    canvas.scale(axes.xaxis, "tokenize_share", log=False)
    return canvas.finish()
