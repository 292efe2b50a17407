"""The Unigram study's ladder, and the post's tables and six charts, ours beside theirs."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING

import pandas as pd

from workbench.harness.run import Run
from workbench.report import charts, formatting, ladder, pages, ratios, select, steps
from workbench.report.registry import CHARTS, FINDINGS, TABLES, NothingToShow
from workbench.report.tables import MAIN_METRICS, in_column
from workbench.studies.tokenizing.workloads import MANY_SCRIPTS

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_GROUP, _POST = "unigram", "The post, recreated"
_LIBRARIES = ("tokenizers-0.22", "tokenizers-0.23")
_REFERENCE = (*_LIBRARIES, "hashmap")  # the library, and our rebuilding of its design
_PEERS = (*_LIBRARIES, "sentencepiece", "iree-tokenizer")
_PAGE_SIZES = ("packed", "hugepages")  # the same code, on small pages and on huge ones
_LATENCY = ("p50_us", "p99_us")


def _ladder(run: Run, column: select.Column) -> ladder.Ladder:
    """The post has no `hashmap` of its own: it measured the library whose design that is."""
    select.having(run, run.subjects("stage", "user"), [column], "p50_us")  # else it has no rungs
    found = ladder.on(run, f"{column.mode} p50 (µs)", column, "p50_us")
    library = steps.published(run, "hashmap", column, "p50_us")
    published = {**found.published, **({"hashmap": library} if library else {})}
    return replace(found, published=published, label=column.mode)


@TABLES.add("ladder", "Results", _GROUP, is_ladder=True)
def ladder_table(run: Run, **size: int) -> pd.DataFrame:
    """Each stage adds one idea to the one above it. The post measured replay only, on another CPU
    and other text, and its figure for hashmap is that of Hugging Face 0.22. Speed-ups are over
    the first row.
    """
    modes = dict.fromkeys(each.mode for each in run.record.workloads if each.inputs)
    column = select.one(run, next(iter(modes)), None, **size)
    same = (column.name, column.parameters)
    ladders = [
        _ladder(run, c) for c in run.record.workloads if (c.name, c.parameters) == same and c.inputs
    ]
    title = f"The ladder: {select.size_name(column)}, {column.name}"
    return ladder.table(run, title, ladders, speed_ups=True)


@CHARTS.add("ladder-unseen", "Results", _GROUP, is_ladder=True, mode="unseen")
@CHARTS.add("ladder", "Results", _GROUP, is_ladder=True)
def ladder_chart(run: Run, mode: str = "replay", **size: int) -> "Figure":
    """Stages in order, then peers. The post's figures are from a Xeon Platinum 8488C."""
    column = select.one(run, mode, None, **size)
    return ladder.chart(run, f"The ladder: {select.column_name(column)}", [_ladder(run, column)])


@TABLES.add(
    "post-packed",
    _POST,
    _GROUP,
    title="A packed node",
    subjects=(*_REFERENCE, "baseline", "darts", "packed", "hugepages"),
)
@TABLES.add(
    "post-darts", _POST, _GROUP, title="A double array", subjects=(*_REFERENCE, "baseline", "darts")
)
@TABLES.add(
    "post-baseline", _POST, _GROUP, title="No allocation", subjects=(*_REFERENCE, "baseline")
)
@TABLES.add("post-peers", _POST, _GROUP, title="The peers", subjects=_PEERS)
@TABLES.add(
    "post-first",
    _POST,
    _GROUP,
    title="The first table",
    subjects=_PEERS,
    metrics=("p50_us", "instructions", "ipc"),
    table="post, first table",
)
def beside_the_post(
    run: Run,
    subjects: Sequence[str],
    title: str,
    metrics: Sequence[str] = MAIN_METRICS,
    table: str = "post",
) -> pd.DataFrame:
    """The post linked its peers natively and used Hugging Face 0.22. Ours are called from
    Python.
    """
    column = select.one(run, "replay", None, tokens=514)
    rows = []
    measured = select.having(run, subjects, [column], *metrics)
    for name in subjects:
        if name in measured:
            ours = (
                formatting.cell(run, select.measurement(run, name, column, m), False)
                for m in metrics
            )
            rows.append([name, "here", *ours])
        theirs = [select.published(run, name, column, metric, table) for metric in metrics]
        if any(theirs):
            rows.append([name, "published", *(formatting.cell(run, each) for each in theirs)])
    headings = ["subject", "figures", *(formatting.heading(run, metric) for metric in metrics)]
    return formatting.table(f"{title}: {select.column_name(column)}", headings, rows)


@TABLES.add("post-hugepages", _POST, _GROUP)
def huge_pages(run: Run) -> pd.DataFrame:
    """The gain is the share of packed's p50 that 2 MB pages save."""
    columns = select.by_size(run, "replay")
    pair = [select.having(run, [name], columns, "p50_us")[0] for name in _PAGE_SIZES]
    rows = []
    for column in columns:
        row = [select.size_name(column)]
        for find in (select.measurement, select.published):
            small, huge = (find(run, name, column, "p50_us") for name in pair)
            gain = formatting.ratio(ratios.ratio(small, huge), "gain")
            row += [formatting.cell(run, small), formatting.cell(run, huge), gain]
        rows.append(row)
    headings = ["packed (µs)", "hugepages (µs)", "gain"]
    headings = ["size", *headings, *(f"published {each}" for each in headings)]
    return formatting.table(f"Huge pages by size: {columns[0].name}, replay", headings, rows)


def _many_scripts(run: Run) -> select.Column:
    column = select.one(run, "unseen", MANY_SCRIPTS)
    for name in _PAGE_SIZES:
        select.having(run, [name], [column], "p50_us")
    return column


@FINDINGS.add("huge-pages", "Answer", _GROUP)
def huge_pages_here(run: Run) -> str:
    select.having(run, _PAGE_SIZES[1:], run.record.workloads, "p50_us")
    said = pages.on_this_machine(run)
    with suppress(NothingToShow):
        column = _many_scripts(run)
        small, huge = (select.measurement(run, name, column, "p50_us") for name in _PAGE_SIZES)
        assert small and huge
        gain = formatting.marked_ratio(ratios.ratio(small, huge), small, huge)
        said += f" Where they should matter, on unseen text of many scripts, they gain {gain}."
    return said.strip()


@TABLES.add("many-scripts", "Why", _GROUP)
def many_scripts(run: Run) -> pd.DataFrame:
    """Unseen text whose language changes with every line. Its inputs touch more 4 KB pages than
    the TLB holds, so this is where huge pages should matter.
    """
    metrics = ("p50_us", "pages_touched", "huge_bytes", "tlb_walks", "tlb_walk_cycles", "cycles")
    return in_column(run, _many_scripts(run), metrics, _PAGE_SIZES, "Huge pages")


@TABLES.add("post-instructions", _POST, _GROUP)
def instructions(run: Run) -> pd.DataFrame:
    """A shortfall that is alike for every trie lies in the code that they share: preparing the
    text. The authors' published encoder runs 1.19M instructions on 514 tokens of NTREX's English,
    over a quarter of them in its normalizer, so our preparation is probably the leaner. This run
    cannot show their split, nor how their text differs from ours.
    """
    column, rows = select.one(run, "replay", None, tokens=514), []
    for name in select.having(run, run.subjects("stage"), [column], "instructions"):
        ours = select.measurement(run, name, column, "instructions")
        theirs = select.published(run, name, column, "instructions")
        if ours and theirs:
            fewer = formatting.number(round(select.value(theirs) - select.value(ours)))
            cells = [formatting.cell(run, each, False) for each in (ours, theirs)]
            preparing = formatting.cell(run, select.measurement(run, name, column, "prepare_us"))
            rows.append([name, *cells, fewer + formatting.source_mark(ours.source), preparing])
    headings = ["stage", "here", "published", "shortfall", "preparing (µs)"]
    title = f"Instructions against the post's: {select.column_name(column)}"
    return formatting.table(title, headings, rows)


@TABLES.add("post-allocations", _POST, _GROUP)
def allocations(run: Run) -> pd.DataFrame:
    """Calls to libc's allocator in one encode."""
    columns = select.by_size(run, "replay")
    names = select.having(run, _REFERENCE, columns, "allocations")
    rows = [
        [
            select.size_name(column),
            *(
                formatting.cell(run, select.measurement(run, name, column, "allocations"))
                for name in names
            ),
            formatting.cell(run, steps.published(run, "hashmap", column, "allocations")),
        ]
        for column in columns
    ]
    title = f"The reference's allocations: {columns[0].name}, replay"
    return formatting.table(title, ["size", *names, "published"], rows)


_WITH_BASELINE = (*_REFERENCE, "baseline")
_POST_STAGES = ("baseline", "darts", "packed", "hugepages")
_CHARTS = (
    ("The reference's latency", _LATENCY, _REFERENCE),
    ("The reference's L2 miss rate", ("l2_miss_rate",), _REFERENCE),
    ("The reference's allocated bytes", ("allocated_bytes",), _REFERENCE),
    ("The reference beside baseline", _LATENCY, _WITH_BASELINE),
    ("L2 miss rate beside baseline", ("l2_miss_rate",), _WITH_BASELINE),
    ("The post's engines", _LATENCY, (*_PEERS, *_POST_STAGES)),
)
for _number, (_title, _metrics, _subjects) in enumerate(_CHARTS, 1):
    CHARTS.add(
        f"post-{_number}",
        _POST,
        _GROUP,
        mode="replay",
        metrics=_metrics,
        subjects=_subjects,
        with_published=True,
        title=f"{_number}. {_title}",
    )(charts.by_size)


@CHARTS.add("post-6-ours", _POST, _GROUP)
def beyond_the_post(run: Run, metrics: Sequence[str] = _LATENCY) -> "Figure":
    """The post's last stage, and ours after it. Replay flatters those that have a word cache."""
    earlier = (*_REFERENCE, *_POST_STAGES)
    ours = [name for name in run.subjects("stage", "library", "user") if name not in earlier]
    select.having(run, ours, select.by_size(run, "replay"), *metrics)
    return charts.by_size(run, "replay", metrics, ["hugepages", *ours], title="Beyond the post")
