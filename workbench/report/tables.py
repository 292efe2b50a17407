"""Tables that suit every study."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from operator import attrgetter
from typing import Any

import pandas as pd

from workbench.harness.run import Run
from workbench.report import formatting, ratios, select
from workbench.report.registry import TABLES, NothingToShow

# The columns of the published tables, then those that explain them.
MAIN_METRICS = (
    "p50_us",
    "p99_us",
    "instructions",
    "ipc",
    "l2_accesses",
    "l2_miss_rate",
    "l3_miss_rate",
    "allocations",
)
STALL_METRICS = (
    "cycles",
    "branch_misses",
    "l1_miss_rate",
    "l2_misses",
    "l3_misses",
    "tlb_misses",
    "tlb_walks",
    "tlb_walk_cycles",
)
MEMORY_METRICS = (
    "load_ms",
    "table_bytes",
    "huge_bytes",
    "lines_touched",
    "pages_touched",
    "allocated_bytes",
    "tlb_walks_4k",
    "tlb_walks_2m",
)
_HOTSPOT_COSTS = ("instructions", "l1_misses", "l2_misses", "branch_misses")


@TABLES.add("latency-unseen", "Results", mode="unseen")
@TABLES.add("latency-replay", "Results", mode="replay")
def by_size(
    run: Run,
    mode: str,
    metric: str = "p50_us",
    workload: str | None = None,
    subjects: Iterable[str] | None = None,
    parameter: str = "tokens",
) -> pd.DataFrame:
    """Replay repeats one input, which trains the branch predictor and fills any word cache.
    Unseen text is encoded once, after a warm-up on other text, as in real use.
    """
    columns = select.by_size(run, mode, workload, parameter)
    rows = [
        [
            subject,
            *(
                formatting.cell(run, select.measurement(run, subject, each, metric))
                for each in columns
            ),
        ]
        for subject in select.having(run, subjects, columns, metric)
    ]
    heading = formatting.sentence(formatting.heading(run, metric))
    title = f"{heading} by size: {columns[0].name}, {mode}"
    return formatting.table(title, ["subject", *map(select.size_name, columns)], rows)


@TABLES.add("throughput", "Results")
def by_corpus(
    run: Run, metric: str = "mb_per_s", subjects: Iterable[str] | None = None, **size: int
) -> pd.DataFrame:
    """Megabytes of UTF-8 a second on one core, on text that the subject has never seen."""
    columns = select.by_corpus(run, **size)
    rows = [
        [
            subject,
            *(
                formatting.cell(run, select.measurement(run, subject, each, metric))
                for each in columns
            ),
        ]
        for subject in select.having(run, subjects, columns, metric)
    ]
    heading = formatting.sentence(formatting.heading(run, metric))
    title = f"{heading} by corpus: {select.size_name(columns[0])}, unseen"
    return formatting.table(title, ["subject", *(each.name for each in columns)], rows)


@TABLES.add("best-peer", "Results")
def against_best_peer(run: Run, subject: str | None = None, **size: int) -> pd.DataFrame:
    """The library's public call against whichever peer is fastest on each corpus, both called
    from Python on one core.
    """
    leads = ratios.leads(run, subject, **size)
    rows = [
        [
            lead.column.name,
            formatting.cell(run, lead.ours),
            lead.peer.subject,
            formatting.cell(run, lead.peer),
            formatting.ratio(lead.ratio),
        ]
        for lead in leads
    ]
    rows.append(["geometric mean", "", "", "", formatting.ratio(ratios.overall(leads))])
    name = leads[0].ours.subject
    title = f"{name} against the best peer: {select.size_name(leads[0].column)}, unseen"
    return formatting.table(
        title, ["corpus", "ours (MB/s)", "best peer", "its MB/s", "ratio"], rows
    )


@TABLES.add("memory", "Why", mode="replay", metrics=MEMORY_METRICS, about="Memory")
@TABLES.add("stalls-unseen", "Why", mode="unseen", metrics=STALL_METRICS, about="Stalls")
@TABLES.add("stalls-replay", "Why", mode="replay", metrics=STALL_METRICS, about="Stalls")
@TABLES.add("counters-unseen", "Why", mode="unseen")
@TABLES.add("counters-replay", "Why", mode="replay")
def by_metric(
    run: Run,
    mode: str,
    metrics: Sequence[str] = MAIN_METRICS,
    workload: str | None = None,
    subjects: Iterable[str] | None = None,
    about: str = "Counters",
    **size: int,
) -> pd.DataFrame:
    """Counts are for one call."""
    return in_column(run, select.one(run, mode, workload, **size), metrics, subjects, about)


def in_column(
    run: Run,
    column: select.Column,
    metrics: Sequence[str],
    subjects: Iterable[str] | None = None,
    about: str = "Counters",
) -> pd.DataFrame:
    names = select.having(run, subjects, [column], *metrics)
    shown = [m for m in metrics if any(select.measurement(run, name, column, m) for name in names)]
    rows = [
        [
            name,
            *(
                formatting.cell(run, select.measurement(run, name, column, m), m == "p50_us")
                for m in shown
            ),
        ]
        for name in names
    ]
    headings = ["subject", *(formatting.heading(run, metric) for metric in shown)]
    return formatting.table(f"{about}: {select.column_name(column)}", headings, rows)


@TABLES.add("phases-unseen", "Why", mode="unseen")
@TABLES.add("phases-replay", "Why", mode="replay")
def by_phase(run: Run, mode: str, **options: Any) -> pd.DataFrame:
    """Where the time of one call goes, by sampling."""
    metrics = [f"{phase}_{kind}" for kind in ("us", "share") for phase in run.record.phases]
    return by_metric(run, mode, options.pop("metrics", metrics), about="Phases", **options)


@TABLES.add("hot-lines", "Why", lines=True)
@TABLES.add("hot-functions", "Why")
def hotspots(
    run: Run,
    lines: bool = False,
    mode: str | None = None,
    subjects: Iterable[str] | None = None,
    by: str = "instructions",
    top: int = 4,
    **size: int,
) -> pd.DataFrame:
    """Where the simulated instructions and misses of one call fall. Inlined code counts for the
    function that it was written in. The worst by each count is always shown. A peer without symbols
    shows only its library.
    """
    modes = {each.mode for each in run.record.hotspots}
    column = select.one(run, mode or ("unseen" if "unseen" in modes else "replay"), None, **size)
    wanted = (column.name, column.mode, column.parameters, lines)
    rows = []
    for subject in run.subjects() if subjects is None else subjects:
        spots = [
            spot
            for spot in run.record.hotspots
            if spot.subject == subject
            and (spot.workload, spot.mode, spot.parameters, spot.line is not None) == wanted
        ]
        worst = [max(spots, key=attrgetter(c), default=None) for c in _HOTSPOT_COSTS]
        worst = [
            s for s, c in zip(worst, _HOTSPOT_COSTS, strict=True) if s and getattr(s, c) >= 0.5
        ]
        ranked = sorted(spots, key=attrgetter(by), reverse=True)
        for spot in [*ranked[:top], *(each for each in ranked[top:] if each in worst)]:
            place = [f"{spot.file}:{spot.line}", spot.code] if lines else [spot.function, spot.file]
            costs = (f"{formatting.number(round(getattr(spot, cost)))}*" for cost in _HOTSPOT_COSTS)
            rows.append([subject, *place, *costs])
    if not rows:
        raise NothingToShow(
            "The run has no attribution: it needs the trace probe, or valgrind for peers."
        )
    headings = ["subject", *(["line", "code"] if lines else ["function", "file"])]
    headings += ["instructions", "L1 misses", "L2 misses", "branch misses"]
    title = f"Costliest {'lines' if lines else 'functions'}: {select.column_name(column)}"
    return formatting.table(title, headings, rows)


@TABLES.add("subjects", "Method")
def subjects(run: Run) -> pd.DataFrame:
    """Stages write into a buffer that they reuse. The library and the peers return new objects."""
    rows = [
        [each.name, each.role, each.about, each.details.get("pages", "")]
        for each in run.record.subjects
    ]
    return formatting.table("Subjects", ["subject", "role", "what it is", "pages it got"], rows)


@TABLES.add("workloads", "Method")
def workloads(run: Run) -> pd.DataFrame:
    """Every subject got the same inputs in the same order."""
    rows = [
        [
            select.column_name(each),
            each.details.get("origin", ""),
            *(f"{count:,}" for count in (each.warm_up_inputs, each.inputs, each.input_bytes)),
            each.sha256[:12],
        ]
        for each in run.record.workloads
    ]
    headings = ["workload", "text", "warm-up inputs", "timed inputs", "timed bytes", "SHA-256"]
    return formatting.table("Workloads", headings, rows)


@TABLES.add("machine", "Method")
def machine(run: Run) -> pd.DataFrame:
    """Figures compare only within one machine."""
    record, facts = run.record, run.record.machine
    caches = (f"{name} {cache.size // 1024:,} KB" for name, cache in facts.caches.items())
    flags = (each.details["flags"] for each in record.subjects if "flags" in each.details)
    rows = {
        "CPU": f"{facts.cpu}{' (virtual)' * facts.virtual}, measured at {facts.core_ghz:.2f} GHz",
        "caches": ", ".join(caches),
        "pinned to CPU": ", ".join(map(str, record.cpus)),
        "governor": facts.governor,
        "transparent huge pages": facts.transparent_huge_pages,
        "system": f"{facts.system}, Python {facts.python}",
        "compiler": facts.compiler,
        "flags": next(flags, ""),
        "protocol": f"{record.options['protocol']}, {record.options['rounds']} processes a subject",
        "probes": ", ".join(record.options["probes"]),
        **record.details,
        "run": f"{record.started}, {record.seconds:.0f} s, {record.status}, v{record.version}",
    }
    return formatting.table(
        "Machine and method", ["fact", "value"], [r for r in rows.items() if r[1]]
    )


@TABLES.add("gaps", "Method")
def gaps(run: Run) -> pd.DataFrame:
    """Why some figures are missing."""
    by_reason: dict[str, list[tuple[str, str]]] = defaultdict(list)
    for each in run.record.measurements:
        if each.source == "unavailable":
            by_reason[each.note].append((each.subject, run.metric(each.metric).label))
    if not by_reason:
        raise NothingToShow("Nothing is missing.")
    rows = []
    for reason, missing in by_reason.items():
        names, labels = (list(dict.fromkeys(side)) for side in zip(*missing, strict=True))
        who = "all" if len(names) == len(run.subjects()) > 1 else ", ".join(names)
        what = ", ".join(labels) if len(labels) < 6 else f"{len(labels)} metrics"
        rows.append([who, what, reason])
    return formatting.table("Unavailable figures", ["subjects", "metrics", "reason"], rows)
