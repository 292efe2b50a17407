"""Text workloads for the tokenizer studies, with the oracle's ids for every timed input."""

import random
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice

from workbench.corpus import cut
from workbench.corpus.builtin import BUILT_IN
from workbench.corpus.text import USUAL_LIMIT, Corpus, open_corpora
from workbench.errors import WorkbenchError
from workbench.harness.protocol import LEAST_FOR_P50
from workbench.harness.study import choose
from workbench.harness.workload import Mode, Workload
from workbench.studies.options import StudyOptions
from workbench.studies.tokenizing.model import Model
from workbench.studies.tokenizing.oracle import oracle_ids
from workbench.studies.tokenizing.subjects import UsersSubject

DOCUMENT_BYTES = 2048
MODES: tuple[Mode, ...] = ("replay", "unseen")
MANY_SCRIPTS = "many-scripts"

_LARGEST_BYTES = 2**26
_LARGEST_TOKENS = 2**23
_MOST_DOCUMENTS = 20_000
_LONG_WORD = 512
_MIXED_TOKENS = 4098  # one input then touches some 3,000 pages of XLM-R's packed trie
_MOST_MIXED = 24


@dataclass(frozen=True)
class Sizes:
    """What a study measures when the user names no size."""

    tokens: Sequence[int]
    detailed_tokens: Sequence[int]  # those whose unseen text every probe measures
    most_inputs: int  # unseen inputs of one size in tokens
    most_documents: int = _MOST_DOCUMENTS  # from each corpus that the user did not ask for


def text_workloads(
    model: Model, options: StudyOptions, usual: Sizes
) -> tuple[list[Workload], list[str]]:
    """The workloads, and notices about them.

    Sizes that the user names are cut from every corpus, and must fit. Otherwise the usual sizes
    come from the first corpus, as far as they fit, and 2 KB documents from all of them.
    """
    choose("mode", options.modes, MODES)
    _check_sizes(options, least_tokens=model.count("") + 1)
    modes = [mode for mode in MODES if mode in (options.modes or MODES)]
    largest = max([0, *options.document_bytes, *(5 * tokens for tokens in options.tokens)])
    most_documents = _MOST_DOCUMENTS if options.corpus else usual.most_documents
    built_in = list(BUILT_IN)[: 1 if options.tokens and not options.document_bytes else None]
    corpora = open_corpora(options.corpus or built_in, max(USUAL_LIMIT, 12 * largest))
    corpora = [_without_training(each, options) for each in corpora]

    workloads: list[Workload] = []
    if options.tokens or options.document_bytes:
        for corpus in corpora if options.corpus else corpora[:1]:
            for tokens in dict.fromkeys(options.tokens):
                workloads += _some(_in_tokens(corpus, tokens, model, modes, usual.most_inputs))
        document_modes: Sequence[Mode] = modes if options.modes else ["unseen"]
        for size in dict.fromkeys(options.document_bytes):
            for corpus in corpora:
                workloads += _some(_documents(corpus, size, document_modes, _MOST_DOCUMENTS))
    else:
        for tokens in usual.tokens:
            for each in _in_tokens(corpora[0], tokens, model, modes, usual.most_inputs):
                detailed = each.mode == "replay" or tokens in usual.detailed_tokens
                workloads.append(replace(each, detailed=detailed))
        for corpus in corpora if "unseen" in modes else ():
            documents = _documents(corpus, DOCUMENT_BYTES, ["unseen"], most_documents)
            workloads += [replace(each, detailed=corpus is corpora[0]) for each in documents]
        _some(workloads)

    unfit = [each for each in workloads if each.unavailable and each.name not in BUILT_IN]
    notices = [f"The corpus {each.unavailable}." for each in unfit]
    notices += [
        f"Only the first {len(each.text):,} characters of {each.name} were used."
        for each in corpora
        if not each.is_whole and each.name not in BUILT_IN
    ]
    return with_answers(workloads, model), list(dict.fromkeys(notices))


def many_scripts(model: Model, options: StudyOptions) -> list[Workload]:
    """Unseen text that changes language with every line, and so walks all over the vocabulary."""
    (corpus,) = open_corpora(["multilingual"])
    lines = _without_training(corpus, options).text.split("\n")
    random.Random(0).shuffle(lines)
    mixed = replace(corpus, name=MANY_SCRIPTS, text="\n".join(lines))
    made = _in_tokens(mixed, _MIXED_TOKENS, model, ["unseen"], _MOST_MIXED)
    return with_answers([replace(each, detailed=not options.quick) for each in made], model)


def _without_training(corpus: Corpus, options: StudyOptions) -> Corpus:
    """No subject is timed on a line that one of them has learned from."""
    for subject in options.subjects:
        if isinstance(subject, UsersSubject) and subject.training:
            seen = set(subject.training.text.split("\n"))
            lines = (line for line in corpus.text.split("\n") if line not in seen)
            corpus = replace(corpus, text="\n".join(lines))
            if not corpus.text:
                raise WorkbenchError(
                    f"{subject.name} was trained on all of {corpus.name}: time it on other text."
                )
    return corpus


def _some(workloads: Iterable[Workload]) -> list[Workload]:
    """The same workloads, provided that at least one can be measured."""
    workloads = list(workloads)
    if all(each.unavailable for each in workloads):
        raise WorkbenchError(f"The corpus {workloads[0].unavailable}.")
    return workloads


def _check_sizes(options: StudyOptions, least_tokens: int) -> None:
    for option, sizes, least, most in (
        ("--tokens", options.tokens, least_tokens, _LARGEST_TOKENS),
        ("--document-bytes", options.document_bytes, 4, _LARGEST_BYTES),
    ):
        for size in sizes:
            if not least <= size <= most:
                raise WorkbenchError(f"{option} takes sizes from {least} to {most:,}, not {size}.")


def _in_tokens(
    corpus: Corpus, tokens: int, model: Model, modes: Sequence[Mode], most: int
) -> Iterator[Workload]:
    wanted = most if "unseen" in modes else 1
    inputs = list(islice(cut.by_tokens(corpus.text, tokens, model.count), wanted))
    # The large sizes have few inputs, so only a quarter of them go to warming up.
    warm = max(len(inputs) // 4, 1)
    return _each_mode(corpus, {"tokens": tokens}, f"{tokens:,} tokens", inputs, warm, modes)


def _documents(corpus: Corpus, size: int, modes: Sequence[Mode], most: int) -> Iterator[Workload]:
    inputs = list(islice(cut.by_bytes(corpus.text, size), most))
    warm = max(len(inputs) // 2, 1)
    return _each_mode(corpus, {"document_bytes": size}, f"{size:,} bytes", inputs, warm, modes)


def _each_mode(
    corpus: Corpus,
    parameters: dict[str, int],
    size: str,
    inputs: list[str],
    warm: int,
    modes: Sequence[Mode],
) -> Iterator[Workload]:
    details = {"origin": corpus.origin, "corpus_sha256": corpus.sha256}
    for mode in modes:
        blank = Workload(corpus.name, mode, parameters, empty_input="", details=details)
        if mode == "replay" and inputs:
            yield replace(blank, inputs=inputs[:1])
        elif len(inputs) - warm >= LEAST_FOR_P50:
            warm_up = [_outsize(inputs), *inputs[:warm]]
            yield replace(blank, inputs=inputs[warm:], warm_up=warm_up)
        else:
            wanted = f"{LEAST_FOR_P50} unseen inputs of {size} and a warm-up" if inputs else size
            length = f"{len(corpus.text.encode()):,} bytes of distinct lines"
            yield replace(blank, unavailable=f"{corpus.name} ({length}) is too short for {wanted}")


def _outsize(inputs: Sequence[str]) -> str:
    """The first input, made longer than any and given a very long word.

    Reused buffers then have the size that they reach in any real service.
    """
    first, longest = inputs[0], max(len(text.encode()) for text in inputs)
    word = "".join(first.split())[:_LONG_WORD]
    return f"{word} {first * (2 * longest // len(first) + 1)}"


def with_answers(workloads: Sequence[Workload], model: Model) -> list[Workload]:
    ids = iter(oracle_ids(model.path, [text for each in workloads for text in each.inputs]))
    return [
        replace(
            each,
            input_bytes=[len(text.encode()) for text in each.inputs],
            expected=[next(ids).tobytes() for _ in each.inputs],
        )
        for each in workloads
    ]
