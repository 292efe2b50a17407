"""A user's layout: a C file, and one way to compile it."""

import os
import re
import shlex
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from itertools import product
from math import prod
from pathlib import Path

from workbench.errors import WorkbenchError
from workbench.harness.subject import Subject
from workbench.native.build import NATIVE, SOURCES, Toolchain
from workbench.studies.layouts.preparing import Place, Prepared, prepare
from workbench.studies.layouts.trie import Corpora
from workbench.studies.tokenizing import encoders, peers, subjects
from workbench.studies.tokenizing.model import Model
from workbench.studies.unigram.study import BY_NAME

TEMPLATE = SOURCES / "layouts/template.c"
EXAMPLES = {
    name: SOURCES / f"layouts/{name}.c" for name in ("popcount", "compressed", "piece_hash")
}
# These learn from a corpus first, which takes seconds.
TRAINED_EXAMPLES = {name: SOURCES / f"layouts/{name}.c" for name in ("visits", "hot_first")}
ALL_EXAMPLES = EXAMPLES | TRAINED_EXAMPLES
MOST_VARIANTS = 64

Defines = Mapping[str, Iterable[object]]


@dataclass(frozen=True)
class Layout:
    name: str
    path: Path
    toolchain: Toolchain = NATIVE
    train: Corpora = ()
    timed: Corpora = ()  # the corpora that it will be timed on, if not the usual ones
    place: Place | None = None
    prepared: Prepared | None = field(default=None, repr=False, compare=False)

    def for_model(self, model: Model | str) -> "Layout":
        """Trained and placed, if it asks for that."""
        flags = self.toolchain.flags
        if self.prepared:
            model = Model(model) if isinstance(model, str) else model
            if self.prepared.model_sha256 == model.sha256:
                return self
            flags = tuple(each for each in flags if each != f"-I{self.prepared.folder}")
        made = prepare(self.path, model, self.train, self.timed, self.place)
        if made is None:
            return self
        toolchain = replace(self.toolchain, flags=(*flags, f"-I{made.folder}"))
        return replace(self, toolchain=toolchain, prepared=made)

    def subject(self, model: Model) -> Subject:
        ready = self.for_model(model)
        training, details = (
            (ready.prepared.training, ready.prepared.details) if ready.prepared else (None, {})
        )
        return subjects.stage(self.path, model, self.name, ready.toolchain, training, details)


def is_taken(name: str) -> bool:
    """Under a stage's or a library's name, a layout would be judged and drawn as that subject."""
    return name.lower() in (*BY_NAME, "workbench", *peers.NAMES)


def open_layout(file: str | os.PathLike[str]) -> Layout:
    """A C file, or a worked example by name. A file that exists wins."""
    path = Path(file) if Path(file).exists() else ALL_EXAMPLES.get(str(file), Path(file))
    try:
        source = path.read_bytes()
    except OSError as error:
        examples = ", ".join(ALL_EXAMPLES)
        raise WorkbenchError(
            f"Cannot read {file}: {error.strerror}. Give a C file or one of {examples}."
        ) from error
    if b"\0" in source and not encoders.is_library(path):
        raise WorkbenchError(f"{file} holds NUL bytes, so it is no C source. Save it as UTF-8.")
    # An edited copy of darts.c is measured beside darts, and so needs another name.
    return Layout(path.name if is_taken(path.stem) else path.stem, path.absolute())


def variants(
    layout: Layout,
    defines: Defines | None = None,
    flags: Iterable[str] = (),
    compilers: Iterable[str] = (),
) -> list[Layout]:
    """One layout for each combination. Whatever is given shows in its name.

    >>> [each.name for each in variants(open_layout("popcount"), {"ALIGN": [8, 64]}, ["-O2"])]
    ['popcount ALIGN=8 -O2', 'popcount ALIGN=64 -O2']
    """
    axes = [[f"{name}={value}" for value in values] for name, values in (defines or {}).items()]
    axes = [
        list(dict.fromkeys(each)) for each in (*axes, list(flags) or [""], list(compilers) or [""])
    ]
    if not 0 < (count := prod(map(len, axes))) <= MOST_VARIANTS:
        raise WorkbenchError(f"A sweep takes 1 to {MOST_VARIANTS} variants, not {count:,}.")
    found = []
    for *settings, extra, compiler in product(*axes):
        try:
            all_flags = (*(f"-D{each}" for each in settings), *shlex.split(extra))
        except ValueError as error:
            raise WorkbenchError(f"Cannot read the flags {extra!r}: {error}.") from None
        name = " ".join(filter(None, [layout.name, *settings, extra, compiler]))
        given = (f"-I{layout.prepared.folder}",) if layout.prepared else ()
        toolchain = Toolchain(flags=(*all_flags, *given), compiler=compiler or None)
        found.append(replace(layout, name=name, toolchain=toolchain))
    return found


def parse_defines(options: Iterable[str]) -> dict[str, list[str]]:
    """
    >>> parse_defines(["BITS=4,8", "FAST"])
    {'BITS': ['4', '8'], 'FAST': ['1']}
    """
    defines: dict[str, list[str]] = {}
    for option in options:
        found = re.fullmatch(r"([A-Za-z_]\w*)(?:=([^,]+(?:,[^,]+)*))?", option)
        if not found:
            raise WorkbenchError(f"-D takes NAME=VALUE or NAME=A,B,C, not {option!r}.")
        defines.setdefault(found[1], []).extend((found[2] or "1").split(","))
    return defines
