"""Our side of the study: the stages, users' C files, and the library's public call."""

from dataclasses import replace
from pathlib import Path

from workbench.errors import WorkbenchError
from workbench.harness.subject import Launch, Subject
from workbench.native.build import NATIVE, Toolchain, compile_kernel
from workbench.studies import loaders
from workbench.studies.builds import build_details
from workbench.studies.model import Model
from workbench.studies.unigram import loader
from workbench.tokenizer.families import FAMILIES
from workbench.tokenizer.stages import STAGES, compile_stage


def stage(source: str | Path, model: Model, name: str = "", own: Toolchain = NATIVE) -> Subject:
    """A stage by name, or a user's C file. `own` adds flags or a compiler to every build of it."""
    code: dict[str, str] = {}
    if isinstance(source, Path):
        try:
            code["source"] = source.read_text(encoding="utf-8-sig", errors="replace")
        except OSError as error:
            raise WorkbenchError(f"Cannot read {source}: {error.strerror}.") from error
        source = source.absolute()

    def launch(asked: Toolchain) -> Launch:
        target = own.target if asked.target == "native" else asked.target
        toolchain = replace(own, target=target, flags=(*own.flags, *asked.flags))
        arguments = {"source": source, "model": model.path, "toolchain": toolchain}
        details = build_details(compile_stage(source, toolchain), toolchain) | code
        return Launch(loader.stage, arguments, details=details)

    if isinstance(source, Path):
        return Subject(name or source.stem, "user", source.name, launch, marks_phases=True)
    return Subject(name or source, "stage", STAGES[source], launch, marks_phases=True)


def library(model: Model) -> Subject:
    def launch(toolchain: Toolchain) -> Launch:
        details = build_details(compile_kernel(FAMILIES["Unigram"].library(), toolchain), toolchain)
        arguments = {"model": model.path, "toolchain": toolchain}
        return Launch(loaders.library, arguments, ("workbench.tokenizer",), details=details)

    return Subject("workbench", "library", "workbench.Tokenizer.encode, on `fast`", launch)
