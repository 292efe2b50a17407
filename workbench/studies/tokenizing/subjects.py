"""Our side of the tokenizer studies: stages, users' C files, and the library's public calls."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from workbench.corpus.text import Corpus
from workbench.harness.study import choose
from workbench.harness.subject import Launch, Subject
from workbench.harness.workload import Workload
from workbench.native.build import NATIVE, Toolchain, compile_kernel
from workbench.studies.builds import build_details, library_details, source_details
from workbench.studies.options import StudyOptions
from workbench.studies.tokenizing import calls, encoders, loaders, peers
from workbench.studies.tokenizing.model import Model
from workbench.studies.tokenizing.stages import TokenizerStage, compile_stage, load_in_worker
from workbench.tokenizer.families import FAMILIES


@dataclass(frozen=True)
class UsersSubject(Subject):
    training: Corpus | None = field(default=None, repr=False)  # no line of it is ever timed


def stage(
    source: TokenizerStage | Path,
    model: Model,
    name: str = "",
    own: Toolchain = NATIVE,
    training: Corpus | None = None,
    more_details: Mapping[str, str] | None = None,
) -> Subject:
    """Our stage, or a user's layout or encoder. `own` adds flags or a compiler to its builds."""
    if isinstance(source, Path):
        source = source.absolute()
        if not encoders.is_encoder(source):
            model.require("Unigram", "A C file")
        own = own.for_file(source)

    def launch(asked: Toolchain) -> Launch:
        target = own.target if asked.target == "native" else asked.target
        toolchain = replace(own, target=target, flags=(*own.flags, *asked.flags))
        arguments = {"source": source, "model": model.path, "toolchain": toolchain}
        details = build_details(compile_stage(source, toolchain), toolchain)
        if isinstance(source, Path) and encoders.is_library(source):
            details = library_details(source)
        elif isinstance(source, Path):
            details |= source_details(source, toolchain) | dict(more_details or {})
        return Launch(load_in_worker, arguments, details=details)

    if isinstance(source, Path):
        name, marks_phases = name or source.stem, not encoders.is_encoder(source)
        return UsersSubject(
            name, "user", source.name, launch, marks_phases, _beyond_a_stage, training=training
        )
    ours = Subject(source.name, "stage", source.about, launch, True, _beyond_a_stage, source.colour)
    return replace(ours, huge_pages=source.huge_pages or source.builds_huge)


def _beyond_a_stage(workload: Workload) -> str:
    return "a stage encodes one text at a time" if "task" in workload.parameters else ""


def library(model: Model) -> Subject:
    def launch(toolchain: Toolchain) -> Launch:
        binary = compile_kernel(FAMILIES[model.family].library(), toolchain)
        details = build_details(binary, toolchain)
        arguments = {"library": loaders.library, "toolchain": toolchain, **model.for_loader}
        return Launch(calls.load, arguments, ("workbench.tokenizer",), details=details)

    return Subject("workbench", "library", "workbench.Tokenizer.encode, on `fast`", launch)


def chosen(model: Model, options: StudyOptions, stages: Iterable[Subject] = ()) -> list[Subject]:
    """Those that the user asked for, among the stages, the library and the peers."""
    ours = [*stages, library(model)]
    known = {each.name: each for each in [*ours, *peers.peers(model)]}
    if not options.subjects:
        quick = [*ours, *(known[name] for name in peers.QUICK[model.family])]
        return quick if options.quick else list(known.values())

    named, added = [], []
    for each in options.subjects:
        if isinstance(each, Subject):
            added.append(each)
        elif encoders.is_code(Path(each)):
            file = Path(each)  # a copy of darts.c is not darts, nor is tokie.c the library
            added.append(stage(file, model, file.name if file.stem in known else ""))
        else:
            named.append(str(each))
    choose("subject", named, known)
    return [*(subject for name, subject in known.items() if name in named), *added]
