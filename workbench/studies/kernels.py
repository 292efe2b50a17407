"""Declare a study of plain C functions in a few lines: see docs/studies.md.

A case is a tuple of arguments: numbers, and numpy arrays or bytes for pointers. It is right if the
function returns what the oracle does, and leaves every array as the oracle does.
"""

import os
import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import cffi
import numpy as np

from workbench.errors import WorkbenchError
from workbench.harness.protocol import LEAST_FOR_P50
from workbench.harness.study import Plan, Study, choose, refuse
from workbench.harness.subject import Data, Launch, Loaded, Subject
from workbench.harness.workload import Workload
from workbench.native.build import Kernel, Toolchain, compile_kernel, import_binary
from workbench.studies.builds import build_details, source_details
from workbench.studies.options import StudyOptions

_RIGHT = b"right"


def c_function(
    file: str | os.PathLike[str], declaration: str, name: str = "", flags: Sequence[str] = ()
) -> Subject:
    """One function of a C file, given its prototype. `flags` go to the compiler."""
    path = Path(file).absolute()
    prototype = declaration.rstrip("; \n") + ";"
    named = re.search(r"(\w+)\s*\(([^;]*)\);$", prototype)  # typedefs may come before it
    if not named:
        raise WorkbenchError(f"{declaration!r} is no prototype, such as 'int twice(int x)'.")
    function = named[1]
    try:
        cffi.FFI().cdef(prototype)
    except (cffi.CDefError, cffi.FFIError) as error:
        raise WorkbenchError(f"Cannot read the prototype {declaration!r}: {error}") from error
    # A prototype that the file does not match must stop the build, and not the load.
    strict = ("-Werror=implicit-function-declaration", "-Werror=incompatible-pointer-types")
    kernel = Kernel(function, (path,), prototype)
    try:
        path.read_bytes()
    except OSError as error:
        raise WorkbenchError(f"Cannot read {path}: {error.strerror}.") from error

    def launch(asked: Toolchain) -> Launch:
        toolchain = replace(asked, flags=(*strict, *flags, *asked.flags))
        binary = compile_kernel(kernel, toolchain)
        details = build_details(binary, toolchain) | source_details(path, toolchain)
        arguments = {"binary": binary, "name": function, "parameters": _parameters(named[2])}
        return Launch(_load_c, arguments, details=details)

    return Subject(name or function, "user", f"{function} in {path.name}", launch)


def _parameters(declared: str) -> list[str]:
    """
    >>> _parameters("const int *keys, size_t count, float sums[4], char *")
    ['keys', 'count', 'sums', 'argument 4']
    """
    names = (re.search(r"[\s*](\w+)\s*(\[.*)?$", each.strip()) for each in declared.split(","))
    return [name[1] if name else f"argument {place}" for place, name in enumerate(names, 1)]


def python_function(function: Callable[..., Any], name: str = "") -> Subject:
    """A peer, such as numpy's way to do the same. It is marked if it differs from the oracle."""
    name = name or function.__name__
    launch = Launch(_fitted, {"function": function, "convert": tuple})
    return Subject(name, "peer", "a Python function", lambda _: launch)


def cases(
    name: str,
    arguments: Iterable[tuple[Any, ...]],
    oracle: Callable[..., Any],
    tolerance: float = 0.0,
    **parameters: int | str,
) -> Workload:
    """The first quarter of the cases warms up, and each of the rest is timed once.

    `tolerance` is the relative error allowed. Each parameter becomes a column of the run.
    """

    inputs = _Inputs()

    def solved(given: tuple[Any, ...]) -> _Case:
        if not isinstance(given, tuple):
            raise WorkbenchError(f"Each case of {name} must be a tuple of arguments: (x,) for one.")
        before, after = deepcopy(given), deepcopy(given)
        result = deepcopy(oracle(*after))
        copies = [inputs.shared(*each) for each in zip(given, before, after, strict=True)]
        return _Case(tuple(c[0] for c in copies), (result, *(c[1] for c in copies)), tolerance)

    every = list(map(solved, arguments))
    warm = max(len(every) // 4, 1)
    if len(every) - warm < LEAST_FOR_P50:
        raise WorkbenchError(f"{name} has {len(every)} cases, and needs {LEAST_FOR_P50 + 1}.")
    timed = every[warm:]
    uses = Counter(key for case in every for key in set(map(id, case.arguments)))
    sizes = [_size(case.arguments) for case in timed]
    own = [max(_size(x for x in case.arguments if uses[id(x)] == 1), 64) for case in timed]
    expected = [_RIGHT] * len(timed)
    return Workload(
        name,
        "unseen",
        parameters,
        timed,
        every[:warm],
        sizes if all(sizes) else (),
        expected,
        own_bytes=own,
    )


def study(
    name: str, title: str, subjects: Sequence[Subject], workloads: Sequence[Workload]
) -> Study:
    """Speed-ups are over the first subject."""

    def plan(options: StudyOptions) -> Plan:
        refuse(name, options, "model", "corpus", "tokens", "document_bytes", "modes")
        names = list(map(str, options.subjects))
        choose("subject", names, [each.name for each in subjects])
        return Plan([each for each in subjects if each.name in names or not names], workloads)

    return Study(name, title, plan)


@dataclass(frozen=True, repr=False)
class _Case:
    arguments: tuple[Any, ...]
    outcome: tuple[Any, ...]  # the oracle's result, then the arguments as it left them
    tolerance: float

    def __repr__(self) -> str:
        return repr(self.arguments)

    def is_met_by(self, result: Any) -> bool:
        return all(map(self._same, (result, *self.arguments), self.outcome))

    def _same(self, found: Any, wanted: Any) -> bool:
        if np.shape(found) != np.shape(wanted):
            return False
        if np.asarray(wanted).dtype.kind == "f" and found is not None:
            return bool(np.allclose(found, wanted, self.tolerance, atol=0, equal_nan=True))
        return bool(np.array_equal(found, wanted))


class _Inputs:
    """Cases share an array that they only read, as a table. One that is written is a case's own."""

    def __init__(self) -> None:
        self._seen: dict[tuple[Any, ...], tuple[Any, Any, Any]] = {}

    def shared(self, given: Any, before: Any, after: Any) -> tuple[Any, Any]:
        """What the subject gets, and what it must leave: an earlier case's copies, or these."""
        if not isinstance(given, np.ndarray) or before.tobytes() != after.tobytes():
            return before, after
        place = (given.ctypes.data, given.shape, given.strides, given.dtype)
        if place not in self._seen or self._seen[place][1].tobytes() != before.tobytes():
            self._seen[place] = (
                given,
                before,
                after,
            )  # `given` is held, so its place is not reused
        return self._seen[place][1:]


def _size(arguments: Iterable[Any]) -> int:
    return sum(
        np.asarray(each).nbytes for each in arguments if isinstance(each, np.ndarray | bytes)
    )


def _fitted(
    function: Callable[..., Any], convert: Callable[[tuple[Any, ...]], tuple[Any, ...]], **more: Any
) -> Loaded:
    """Arguments are converted before the clock starts."""

    def call(prepared: tuple[tuple[Any, ...], _Case]) -> tuple[Any, _Case]:
        return function(*prepared[0]), prepared[1]

    def answer(found: tuple[Any, _Case]) -> bytes:
        return _RIGHT if found[1].is_met_by(found[0]) else b"wrong"

    def prepare(some: Sequence[_Case]) -> list[tuple[tuple[Any, ...], _Case]]:
        return [(convert(case.arguments), case) for case in some]

    def adapt(workload: Workload) -> tuple[Loaded, Workload]:
        inputs, warm_up = prepare(workload.inputs), prepare(workload.warm_up)
        return Loaded(call, answer, **more), replace(workload, inputs=inputs, warm_up=warm_up)

    return Loaded(call, adapt=adapt)


def _load_c(binary: Path, name: str, parameters: Sequence[str]) -> Loaded:
    module = import_binary(binary, binary.stem)
    ffi, function = module.ffi, getattr(module.lib, name)
    kinds = ffi.typeof(function).args
    arrays: dict[int, Data] = {}

    def as_c(place: int, argument: Any) -> Any:
        kind = kinds[place]
        if isinstance(argument, np.ndarray | bytes) and kind.kind == "pointer":
            memory = ffi.from_buffer(argument)
            start, size = int(ffi.cast("uintptr_t", memory)), getattr(argument, "itemsize", 1)
            arrays[start] = Data(parameters[place], start, kind.item.cname, len(memory), size)
        if not (isinstance(argument, np.ndarray) and kind.kind == "pointer"):
            return argument  # cffi checks it
        if kind.item.kind == "primitive":
            is_float = kind.item.cname in ("float", "double")
            if (argument.itemsize, argument.dtype.kind == "f") != (ffi.sizeof(kind.item), is_float):
                raise WorkbenchError(f"argument {place + 1} is {argument.dtype}, not {kind.cname}")
        return ffi.cast(kind, ffi.from_buffer(argument))

    def convert(arguments: tuple[Any, ...]) -> tuple[Any, ...]:
        if len(arguments) != len(kinds):
            raise WorkbenchError(f"{name} takes {len(kinds)} arguments, not {len(arguments)}")
        return tuple(as_c(*each) for each in enumerate(arguments))

    return _fitted(function, convert, binary=binary, data=lambda: list(arrays.values()))
