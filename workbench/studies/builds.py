"""What a run records of a subject that we compile."""

import os
import shlex
from pathlib import Path

from workbench.native.build import SOURCES, Kernel, Toolchain, includes_of


def build_details(binary: Path, toolchain: Toolchain) -> dict[str, str]:
    flags = shlex.join([*toolchain.command(), *toolchain.all_flags()])
    return {"version": binary.stem, "flags": flags}


def source_details(file: Path, toolchain: Toolchain) -> dict[str, str]:
    """`source` is a user's file, and `source:PATH` each file of theirs that it includes."""
    details = {"source": _text(file)}
    for each in includes_of(Kernel(file.stem, (file,), declarations=""), toolchain).files:
        if not (each.is_relative_to(SOURCES) or each.samefile(file)):
            name = os.fsencode(os.path.relpath(each, file.parent)).decode(errors="backslashreplace")
            details[f"source:{name}"] = _text(each)
    return details


def _text(file: Path) -> str:
    return file.read_text(encoding="utf-8-sig", errors="replace")
