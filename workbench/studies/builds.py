"""What a run records of a subject that we compile."""

import hashlib
import inspect
import os
import shlex
from collections.abc import Callable
from pathlib import Path

from workbench.cache import cache_folder, write_whole
from workbench.errors import WorkbenchError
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


def library_details(file: Path) -> dict[str, str]:
    """A ready library has no source to keep, so its hash says which one was measured."""
    digest = hashlib.sha256(read_file(file)).hexdigest()
    return {"version": digest[:16], "library": str(file), "library_sha256": digest}


def read_file(file: Path) -> bytes:
    try:
        return file.read_bytes()
    except OSError as error:
        raise WorkbenchError(f"Cannot read {file}: {error.strerror}.") from error


def generated(name: str, text: str) -> Path:
    """A source file that we write, in a folder named by its hash."""
    contents = text.encode(errors="surrogateescape")
    path = cache_folder("sources") / hashlib.sha256(contents).hexdigest()[:16] / name
    if not path.is_file():
        write_whole(path, contents)
    return path


def python_source(key: str, function: Callable[..., object] | None) -> dict[str, str]:
    """Nothing for a function that has none, as one that is built in."""
    try:
        return {key: inspect.getsource(function)} if function else {}
    except (OSError, TypeError):
        return {}
