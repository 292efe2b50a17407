"""In the worker: load the tables, run the set-up and convert the arguments, before any clock."""

import ctypes
import pickle
from collections.abc import Callable, Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from workbench.cache import write_whole
from workbench.errors import WorkbenchError
from workbench.harness.cell import Cell
from workbench.harness.subject import Data, Loaded
from workbench.harness.workload import Workload
from workbench.native.build import import_binary
from workbench.studies.kernels.case import Case, Table, Unchanged, checksum, is_array
from workbench.studies.kernels.prototypes import Prototype

RIGHT = b"right"
BOUND = "bound_"  # starts the name of the pointer through which a ready library is called

Arguments = tuple[Any, ...]
Load = Callable[[Any], Any]


@dataclass(frozen=True)
class PythonSetup:
    function: Callable[..., Any]
    key: str  # new in each run

    def state(self, case: Case, load: Load) -> Arguments:
        """Arrays and numbers are built once, and kept for the workload's later processes."""
        kept = case.store.folder / self.key
        if not kept.exists():
            made = self.function(*map(load, case.shared))
            state = tuple(map(case.store.keep, made if isinstance(made, tuple) else (made,)))
            if not all(isinstance(each, Table | int | float | np.number) for each in state):
                return tuple(map(_loaded, state))
            write_whole(kept, pickle.dumps(state))
        return tuple(map(_loaded, pickle.loads(kept.read_bytes())))


@dataclass(frozen=True, repr=False)
class _Call:
    arguments: Arguments  # as the function takes them
    case: Case


def load_python(function: Callable[..., Any], setup: PythonSetup | None) -> Loaded:
    return _fitted(function, tuple, setup.state if setup else None)


def load_compiled(
    binary: Path, prototype: Prototype, setup: Prototype | PythonSetup | None, library: Path | None
) -> Loaded:
    module = import_binary(binary, binary.stem)
    ffi = module.ffi
    named: dict[int, Data] = {}

    def compiled(declared: Prototype) -> tuple[Any, Callable[[Arguments], Arguments]]:
        function = bound(module, declared.name, library)
        kinds = ffi.typeof(function).args

        def convert(arguments: Arguments) -> Arguments:
            if len(arguments) != len(kinds):
                counts = f"{len(kinds)} arguments, not {len(arguments)}"
                raise WorkbenchError(f"{declared.name} takes {counts}")
            return tuple(as_c(*each, kinds[each[0]]) for each in enumerate(arguments))

        def as_c(place: int, argument: Any, kind: Any) -> Any:
            if kind.kind != "pointer":
                return argument  # cffi checks it
            name = declared.parameters[place]
            if isinstance(argument, ffi.CData):  # the state that a set-up in C returned
                start, item = int(ffi.cast("uintptr_t", argument)), ffi.typeof(argument).item
                named.setdefault(start, Data(name, start, item.cname))
            if not isinstance(argument, np.ndarray | bytes):
                return argument
            memory = ffi.from_buffer(argument)
            start, size = int(ffi.cast("uintptr_t", memory)), getattr(argument, "itemsize", 1)
            named[start] = Data(name, start, kind.item.cname, len(memory), size)
            if isinstance(argument, bytes):
                return argument
            if kind.item.kind == "primitive":
                wanted = ffi.sizeof(kind.item), kind.item.cname in ("float", "double")
                if (argument.itemsize, argument.dtype.kind == "f") != wanted:
                    mismatch = f"{argument.dtype}, not {kind.cname}"
                    raise WorkbenchError(f"argument {place + 1} is {mismatch}")
            return ffi.cast(kind, memory)

        return function, convert

    set_up = setup.state if isinstance(setup, PythonSetup) else None
    if isinstance(setup, Prototype):
        build, convert_shared = compiled(setup)

        def set_up(case: Case, load: Load) -> Arguments:
            shared = tuple(map(load, case.shared))
            state = build(*convert_shared(shared))
            if isinstance(state, ffi.CData) and state == ffi.NULL:
                raise WorkbenchError(f"{setup.name} returned NULL")
            return shared if state is None else (state,)

    data = lambda: list(named.values())  # noqa: E731
    return _fitted(*compiled(prototype), set_up, binary=binary, data=data)


def bound(module: Any, name: str, library: Path | None) -> Any:
    """A function of a cffi module, which for a ready library only passes the call on."""
    if library is None:
        return getattr(module.lib, name)
    try:
        address = ctypes.cast(ctypes.CDLL(str(library))[name], ctypes.c_void_p).value
    except AttributeError:
        raise WorkbenchError(
            f'{library.name} exports no {name}: it needs a C name, from extern "C", '
            "#[no_mangle] or export"
        ) from None
    except OSError as error:
        raise WorkbenchError(f"cannot load the library: {error}") from None
    getattr(module.lib, f"aim_{name}")(module.ffi.cast("void *", address))
    return getattr(module.lib, BOUND + name)


def _loaded(argument: Any) -> Any:
    return argument.load() if isinstance(argument, Table) else argument


def _fitted(
    function: Callable[..., Any],
    convert: Callable[[Arguments], Arguments],
    set_up: Callable[[Case, Load], Arguments] | None,
    **more: Any,
) -> Loaded:
    held = []  # C has only the addresses of these

    def call(prepared: _Call) -> tuple[Any, Case]:
        return function(*prepared.arguments), prepared.case

    def adapt(workload: Workload) -> tuple[Loaded, Workload]:
        tables: dict[Table, Any] = {}
        last = workload.inputs[-1]

        def load(argument: Any) -> Any:
            if isinstance(argument, Table) and argument not in tables:
                tables[argument] = argument.load()
            return tables[argument] if isinstance(argument, Table) else argument

        def answer(found: tuple[Any, Case]) -> bytes:
            result, case = found
            to_check = tables.items() if case is last else ()
            is_intact = all(checksum(array) == table.checksum for table, array in to_check)
            return RIGHT if is_intact and case.is_met_by(result) else b"wrong"

        def prepare(some: Sequence[Case]) -> list[_Call]:
            return [_Call(convert((*leading, *map(load, c.arguments))), c) for c in some]

        leading = set_up(last, load) if set_up else tuple(map(load, last.shared))
        held.append((leading, tables))
        inputs, warm_up = prepare(workload.inputs), prepare(workload.warm_up)
        return Loaded(call, answer, **more), replace(workload, inputs=inputs, warm_up=warm_up)

    return Loaded(call, adapt=adapt)


def lacks_outcomes(workload: Workload) -> bool:
    return any(isinstance(each, Case) and each.outcome is None for each in workload.inputs)


def outcomes(cell: Cell) -> list[Arguments]:
    """A cell action: what comes of each case, for a subject that stands in for the oracle."""
    assert cell.subject.call
    cell.warm_up()
    found = []
    for each in cell.workload.inputs:
        own = each.case.arguments
        before = [checksum(x) if is_array(x) else None for x in own]
        result = deepcopy(cell.subject.call(each)[0])
        pairs = zip(own, before, strict=True)
        left = (Unchanged(was) if was is not None and checksum(x) == was else x for x, was in pairs)
        found.append((result, *left))
    return found
