"""Workloads for what users do with a tokenizer. `calls.py` fits each subject's call to them.

Every task warms up on the first half of each corpus and is timed on the second. Tasks with large
inputs draw on all the corpora in turn, since no text is ever used twice.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import islice
from typing import Any, TypeVar

from workbench.corpus import cut
from workbench.corpus.builtin import BUILT_IN, installed_code
from workbench.corpus.text import USUAL_LIMIT, Corpus, corpus_of, open_corpora
from workbench.harness import cores
from workbench.harness.record import Metric
from workbench.harness.study import PathLike
from workbench.harness.workload import Workload
from workbench.studies.options import StudyOptions
from workbench.studies.tokenizing.calls import MAX_LENGTH, spell_rows
from workbench.studies.tokenizing.model import Model
from workbench.studies.tokenizing.oracle import oracle_answers
from workbench.studies.tokenizing.workloads import DOCUMENT_BYTES

TASKS = (
    *("queries", "documents", "long", "bulk", "batch", "rerank"),
    *("offsets", "decode", "load", "threads"),
)
QUICK_TASKS = tuple(task for task in TASKS if task != "bulk")
METRICS = {"resident_bytes": Metric("memory", "B")}

QUERY_BYTES = 48
LONG_BYTES = 1_000_000
BULK_CHARACTERS = 20_000_000
BULK_DOCUMENT_BYTES = 100_000
BATCH_DOCUMENTS = 64
RERANK_DOCUMENTS = 200
_DOCUMENTS_PER_THREAD = 128
_MOST_QUERIES = 2_000
_QUICK_DOCUMENTS = 80
_MOST_DOCUMENTS = 500  # of one corpus, in the tasks that keep corpora apart
_ALL_CORPORA = 4_100_000  # bytes: enough for the tasks with large inputs

Item = TypeVar("Item")
Halves = tuple[list[Item], list[Item]]  # to warm up on, and to time


def task_workloads(
    model: Model, options: StudyOptions, tasks: Sequence[str]
) -> tuple[list[Workload], list[str]]:
    """The workloads, with the oracle's answers, and notices about them."""
    names = options.corpus or list(BUILT_IN)
    corpora = open_corpora(names)
    if missing := max(_ALL_CORPORA - sum(len(each.text.encode()) for each in corpora), 0):
        corpora = open_corpora(names, USUAL_LIMIT + missing)
    is_brief = options.quick and not options.corpus
    planner = _Planner(names, corpora, _QUICK_DOCUMENTS if is_brief else _MOST_DOCUMENTS)
    workloads = [each for task in TASKS if task in tasks for each in getattr(planner, task)()]
    notices = [f"The corpus {each.unavailable}." for each in workloads if each.unavailable]
    return _with_answers(workloads, model), list(dict.fromkeys(notices))


def thread_counts(most: int) -> list[int]:
    """
    >>> thread_counts(1), thread_counts(6), thread_counts(64)
    ([1], [1, 2, 4, 6], [1, 2, 4, 8])
    """
    return sorted({min(count, most) for count in (1, 2, 4, 8)})


class _Planner:
    def __init__(self, names: Sequence[PathLike], corpora: Sequence[Corpus], most: int) -> None:
        self._names, self._corpora, self._most = names, corpora, most

    def queries(self) -> Iterator[Workload]:
        for corpus in self._corpora:
            halves = _halves(_queries(corpus)[:_MOST_QUERIES])
            yield _workload([corpus], "queries", halves, "two queries")

    def documents(self) -> Iterator[Workload]:
        for corpus in self._corpora:
            documents = list(islice(cut.by_bytes(corpus.text, DOCUMENT_BYTES), self._most))
            yield _workload([corpus], "documents", _halves(documents), "2 documents")

    def offsets(self) -> Iterator[Workload]:
        return (replace(each, parameters={"task": "offsets"}) for each in self.documents())

    def decode(self) -> Iterator[Workload]:
        return (replace(each, parameters={"task": "decode"}) for each in self.documents())

    def long(self) -> Iterator[Workload]:
        warm, timed = (list(cut.by_bytes("".join(half), LONG_BYTES)) for half in self._mixed)
        yield _workload(self._corpora, "long", (warm, timed), "two documents of 1 MB")

    def bulk(self) -> Iterator[Workload]:
        """On each corpus that is large enough or, if none is, on installed code."""
        opened = open_corpora([n for n in self._names if n not in BUILT_IN], BULK_CHARACTERS)
        large = [each for each in opened if not each.is_whole] or [
            corpus_of(installed_code(), "installed-code", "built in", BULK_CHARACTERS)
        ]
        for corpus in large:
            documents = list(cut.by_bytes(corpus.text, BULK_DOCUMENT_BYTES))
            yield _workload([corpus], "bulk", _halves(documents), "2 documents")

    def batch(self) -> Iterator[Workload]:
        yield self._batches("batch", BATCH_DOCUMENTS)

    def rerank(self) -> Iterator[Workload]:
        batches = self._batches("rerank", RERANK_DOCUMENTS)
        queries = [each for corpus in self._corpora for each in _queries(corpus)]
        warm, timed = (
            [[(queries[side - 2 * i], each) for each in batch] for i, batch in enumerate(half)]
            for side, half in enumerate((batches.warm_up, batches.inputs))
        )
        yield replace(batches, warm_up=warm, inputs=timed)

    def load(self) -> Iterator[Workload]:
        """The documents are encoded only to fill the caches, whose memory then counts."""
        halves = (self._mixed[0][: self._most], self._mixed[1][: self._most])
        yield _workload(self._corpora, "load", halves, "2 documents")

    def threads(self) -> Iterator[Workload]:
        counts = thread_counts(len({cores.threads_of(cpu)[0] for cpu in cores.allowed()}))
        size = min(_DOCUMENTS_PER_THREAD * counts[-1], len(self._mixed[1]))
        batches = self._batches("threads", max(size, _DOCUMENTS_PER_THREAD))
        for count in counts:
            for task in ("threads", "processes") if count > 1 else ("threads",):
                parameters: dict[str, int | str] = {"task": task, "threads": count}
                reloads = task == "threads" and count > 1
                yield replace(batches, parameters=parameters, cores=count, reloads=reloads)

    @cached_property
    def _mixed(self) -> Halves[str]:
        """Corpora can share lines too, as code does with its manual."""
        halves: list[Halves[str]] = []
        seen: set[str] = set()
        for corpus in self._corpora:
            lines = [line for line in corpus.text.split("\n") if line not in seen]
            seen.update(lines)
            halves.append(_halves(list(cut.by_bytes("\n".join(lines), DOCUMENT_BYTES))))
        warm, timed = ([each for half in halves for each in half[side]] for side in (0, 1))
        return warm, timed

    def _batches(self, task: str, size: int) -> Workload:
        warm, timed = (
            [half[start : start + size] for start in range(0, len(half) - size + 1, size)]
            for half in self._mixed
        )
        return _workload(self._corpora, task, (warm, timed), f"two batches of {size} documents")


def _halves(items: list[Item]) -> Halves[Item]:
    return items[: len(items) - len(items) // 2], items[len(items) - len(items) // 2 :]


def _queries(corpus: Corpus) -> list[str]:
    """The start of each line, up to the end of a word where the script has them."""

    def start(line: str) -> str:
        head = line.encode()[:QUERY_BYTES].decode(errors="ignore")
        words = head.rpartition(" ")[0]
        return words if head != line and 2 * len(words) > len(head) else head

    return list(dict.fromkeys(start(line.strip()) for line in corpus.text.split("\n")))


def _workload(corpora: Sequence[Corpus], task: str, halves: Halves[Any], needs: str) -> Workload:
    name = corpora[0].name if len(corpora) == 1 else "mixed"
    details = {"origin": corpora[0].origin, "corpus_sha256": corpora[0].sha256}
    if len(corpora) > 1:
        details = {"origin": ", ".join(each.name for each in corpora)}
    blank = Workload(name, "unseen", {"task": task}, detailed=False, details=details)
    warm, timed = halves
    if not (warm and timed):
        length = f"{sum(len(each.text.encode()) for each in corpora):,} bytes of distinct lines"
        return replace(blank, unavailable=f"{name} ({length}) is too short for {needs}")
    return replace(blank, warm_up=warm, inputs=timed, input_bytes=list(map(_bytes, timed)))


def _bytes(texts: str | Sequence[str]) -> int:
    return len(texts.encode()) if isinstance(texts, str) else sum(map(_bytes, texts))


def _with_answers(workloads: Sequence[Workload], model: Model) -> list[Workload]:
    def inputs(*tasks: str, part: str = "inputs") -> list[Any]:
        wanted = (each for each in workloads if each.parameters["task"] in tasks)
        return [item for each in wanted for item in getattr(each, part)]

    single = ("queries", "documents", "long", "bulk", "offsets")
    batched = (text for batch in inputs("batch", "threads") for text in batch)
    to_encode = list(dict.fromkeys([*inputs(*single), *batched]))
    to_decode = [*inputs("decode"), *inputs("decode", part="warm_up")]
    pairs = inputs("rerank")
    answers = oracle_answers(model.path, to_encode, to_decode, pairs, MAX_LENGTH, model.pad_id)
    ids = {text: row.tobytes() for text, row in zip(to_encode, answers.ids, strict=True)}
    bare = dict(zip(to_decode, answers.bare_ids, strict=True))
    decoded = dict(zip(to_decode, answers.decoded, strict=True))
    padded = iter(answers.padded)

    def answered(workload: Workload) -> Workload:
        timed = workload.inputs
        match workload.parameters["task"]:
            case task if task in single:
                return replace(workload, expected=[ids[text] for text in timed])
            case "batch" | "threads":
                expected = [spell_rows(ids[text] for text in batch) for batch in timed]
                return replace(workload, expected=expected)
            case "rerank":
                return replace(workload, expected=[next(padded).tobytes() for _ in timed])
            case "decode":
                warm, rows = ([bare[text] for text in half] for half in (workload.warm_up, timed))
                expected = [decoded[text].encode() for text in timed]
                return replace(workload, warm_up=warm, inputs=rows, expected=expected)
        return workload

    return list(map(answered, workloads))
