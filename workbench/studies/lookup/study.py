"""The prompt-lookup study's declaration."""

import hashlib
from dataclasses import dataclass, replace

from workbench.corpus.builtin import BUILT_IN
from workbench.drafter.compiled import compile_library
from workbench.harness.record import Metric
from workbench.harness.study import Plan, Stage, Study
from workbench.harness.subject import Launch, Subject
from workbench.harness.workload import Workload
from workbench.native.build import Toolchain
from workbench.studies.builds import build_details
from workbench.studies.lookup import llama, loaders
from workbench.studies.lookup.claims import CLAIMS
from workbench.studies.lookup.options import chosen_subjects, sizes
from workbench.studies.lookup.published import CHUNK, CITATION, MAX_DRAFT, POST, PUBLISHED, STEPS
from workbench.studies.lookup.stages import STAGES, compile_stage
from workbench.studies.lookup.texts import LONGEST_TEXT, MODEL, REFERENCE, open_texts
from workbench.studies.lookup.workloads import StaticFiles, replays
from workbench.studies.options import StudyOptions
from workbench.tokenizer.locate import locate

METRICS = {
    "draft_us": Metric("drafting", "µs"),
    "merge_us": Metric("merging", "µs"),
    "total_us": Metric("drafting and merging", "µs"),
    "drafted": Metric("drafted", better="higher"),
    "accepted": Metric("accepted", better="higher"),
    "acceptance": Metric("acceptance", "%", better="higher"),
    "load_ms": Metric("static cache's load", "ms"),
    "table_bytes": Metric("static cache", "B"),
    "peak_bytes": Metric("peak memory", "B"),
}


@dataclass(frozen=True)
class _Size:
    corpora: tuple[str, ...]
    longest_text: int
    replayed_tokens: int
    percents: tuple[int, ...]


_FULL = _Size(("english", "code"), LONGEST_TEXT, 16 * CHUNK, (0, 5, 18, 100))
_QUICK = _Size(("english",), 2_000_000, 7 * CHUNK, (0, 18, 100))


def plan(options: StudyOptions) -> Plan:
    size, model = _QUICK if options.quick else _FULL, options.model or MODEL
    chunks = sizes(options, [CHUNK], minimum=8)
    names = chosen_subjects(options, [*(each.name for each in STAGES), "workbench", llama.NAME])
    texts = open_texts(options.corpus or size.corpora, model, size.longest_text)

    files = StaticFiles()
    workloads: list[Workload] = []
    for text in texts:
        is_long = text.name == REFERENCE and options.quick  # it is never cut short
        for chunk in chunks:
            max_chunks = max(size.replayed_tokens // chunk, 2)
            made = replays(text, chunk, max_chunks, (0, 100) if is_long else size.percents, files)
            workloads += [replace(each, detailed=text is texts[0]) for each in made]

    vocabulary = 1 + max(int(text.ids.max()) for text in texts)
    known = {each.name: _stage(each, files) for each in STAGES} | {
        "workbench": _library(files),
        llama.NAME: llama.subject(files.folder, vocabulary, MAX_DRAFT),
    }
    notices = [
        f"Only the first {size.longest_text:,} characters of {text.name} were used."
        for text in texts
        if not text.is_whole and text.name not in BUILT_IN
    ]
    digest = hashlib.sha256(locate(model).read_bytes()).hexdigest()
    details = {"model": str(model), "model_sha256": digest}
    return _Plan([known[name] for name in names], workloads, details, notices, files=files)


@dataclass(frozen=True, kw_only=True)
class _Plan(Plan):
    files: StaticFiles  # deleted with the plan


def _stage(stage: Stage, files: StaticFiles) -> Subject:
    def launch(toolchain: Toolchain) -> Launch:
        binary = compile_stage(stage, toolchain)
        arguments = {"binary": binary, "folder": files.provide(stage)}
        details = build_details(binary, toolchain)
        return Launch(loaders.stage, arguments, details=details)

    return Subject(stage.name, "stage", stage.about, launch, colour=stage.colour)


def _library(files: StaticFiles) -> Subject:
    def launch(toolchain: Toolchain) -> Launch:
        binary = compile_library(toolchain)
        arguments = {"binary": binary, "folder": files.folder}
        return Launch(loaders.library, arguments, details=build_details(binary, toolchain))

    return Subject("workbench", "library", "workbench.Drafter, in a Python loop", launch)


STUDY = Study(
    "lookup",
    "Faster prompt-lookup drafting",
    plan,
    CITATION,
    PUBLISHED,
    CLAIMS,
    METRICS,
    stages=STAGES,
    views=("lookup",),
    steps=STEPS,
    post=POST,
)
