"""Subjects from functions: in a C or C++ file, in a ready library, or in Python."""

import re
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any
from uuid import uuid4

from workbench.errors import WorkbenchError
from workbench.harness.study import PathLike, choose
from workbench.harness.subject import Launch, Subject
from workbench.native.build import Kernel, Toolchain, compile_kernel
from workbench.studies.builds import (
    build_details,
    generated,
    library_details,
    python_source,
    read_file,
    source_details,
)
from workbench.studies.kernels import calling, prototypes
from workbench.studies.kernels.calling import BOUND, PythonSetup
from workbench.studies.kernels.prototypes import Prototype

Setup = str | Callable[..., Any] | None

_SETUP = "_setup"
# A prototype that the file does not match must stop the build, and not the load.
_STRICT = ("-Werror=implicit-function-declaration", "-Werror=incompatible-pointer-types")
# Else a function that is named as one in libc, such as `step`, would lose its calls to that one.
_OWN_SYMBOLS = ("-Wl,-Bsymbolic",) if sys.platform == "linux" else ()


def c_function(
    file: PathLike, declaration: str, name: str = "", flags: Sequence[str] = (), setup: Setup = None
) -> Subject:
    """One function of a C or C++ file, given its name or prototype. `flags` go to the compiler.

    `setup` turns a workload's shared arguments into those that the function starts with. It is a
    Python function, or one of the file's: for a bare name, `NAME_setup` if there is one.
    """
    path = Path(file).absolute()
    defined = prototypes.defined_in(_text(path))

    def find(wanted: str) -> Prototype:
        if wanted.isidentifier():
            choose(f"function in {path.name}:", [wanted], defined)
        return prototypes.parse(defined.get(wanted, wanted))

    function = find(declaration)
    if setup is None and declaration + _SETUP in defined:
        setup = function.name + _SETUP
    in_c = find(setup) if isinstance(setup, str) else None
    declared = prototypes.declarations([function, *filter(None, [in_c])])
    kernel = Kernel(function.name, (path,), declared)

    def launch(asked: Toolchain) -> Launch:
        toolchain = for_users(asked, path, flags)
        binary = compile_kernel(kernel, toolchain)
        details = build_details(binary, toolchain) | source_details(path, toolchain)
        return _launch(binary, function, in_c or setup, None, details)

    return Subject(name or function.name, "user", f"{function.name} in {path.name}", launch)


def c_functions(
    file: PathLike, flags: Sequence[str] = (), setup: Mapping[str, Setup] | None = None
) -> list[Subject]:
    """Every function of the file that is neither static nor a set-up. `setup` is by function."""
    setups = dict(setup or {})
    defined = prototypes.defined_in(_text(Path(file)), with_static=False)
    names = [n for n in defined if not n.endswith(_SETUP) and n not in ("main", *setups.values())]
    if not names:
        raise WorkbenchError(f"{Path(file).name} defines no function that is not static.")
    choose("function", setups, names)
    return [c_function(file, name, flags=flags, setup=setups.get(name)) for name in names]


def library_function(
    file: PathLike, prototype: str, name: str = "", setup: Setup = None
) -> Subject:
    """One function of a ready shared library. `setup` is another's prototype, or is Python."""
    path, function = Path(file).absolute(), prototypes.parse(prototype)
    read_file(path)
    in_c = prototypes.parse(setup) if isinstance(setup, str) else None

    def launch(toolchain: Toolchain) -> Launch:
        binary = compile_kernel(forwarding([function, *filter(None, [in_c])]), toolchain)
        return _launch(binary, function, in_c or setup, path, library_details(path))

    return Subject(name or function.name, "user", f"{function.name} in {path.name}", launch)


def python_function(
    function: Callable[..., Any], name: str = "", setup: Callable[..., Any] | None = None
) -> Subject:
    """A peer, such as numpy's way to do the same. It is marked if it differs from the oracle."""

    def launch(_: Toolchain) -> Launch:
        arguments = {"function": function, "setup": setup and PythonSetup(setup, uuid4().hex)}
        details = python_source("source", function) | python_source("source:setup", setup)
        return Launch(calling.load_python, arguments, details=details)

    return Subject(name or function.__name__, "peer", "a Python function", launch)


def for_users(asked: Toolchain, file: Path, flags: Sequence[str] = ()) -> Toolchain:
    toolchain = asked.for_file(file)
    strict = _STRICT if toolchain.language == "c" else ()
    return replace(toolchain, flags=(*strict, *_OWN_SYMBOLS, *flags, *asked.flags))


def forwarding(functions: Sequence[Prototype]) -> Kernel:
    """Calls a library through pointers. That costs what any C subject's call does: libffi, more."""
    opaque = re.compile(r"typedef \.\.\. (\w+);")
    lines = dict.fromkeys(line for each in functions for line in each.typedefs)
    declared = [opaque.sub(r"typedef struct \1 \1;", line) for line in lines]
    code = ["#include <stdbool.h>", *declared]
    for each in functions:
        called, aim = re.compile(rf"\b{each.name}(?= ?\()"), f"void aim_{each.name}(void *address)"
        pointer = BOUND + each.name
        declared += [f"{called.sub(pointer, each.text, 1)};", f"{aim};"]
        code += [f"static {called.sub(f'(*{pointer})', each.text, 1)};"]
        code += [f"static {aim} {{ {pointer} = address; }}"]
    return Kernel("library", (generated("library.c", "\n".join(code)),), "\n".join(declared))


def _launch(
    binary: Path,
    function: Prototype,
    setup: Prototype | Setup,
    library: Path | None,
    details: dict[str, str],
) -> Launch:
    arguments = {"binary": binary, "prototype": function, "setup": setup, "library": library}
    if callable(setup):
        arguments["setup"] = PythonSetup(setup, uuid4().hex)
        details = details | python_source("source:setup", setup)
    return Launch(calling.load_compiled, arguments, details=details)


def _text(file: Path) -> str:
    return read_file(file).decode("utf-8-sig", errors="replace").replace("\r\n", "\n")
