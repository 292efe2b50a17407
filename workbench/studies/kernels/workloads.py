"""Cases with their answers, for one size or for a sweep over many."""

import inspect
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from copy import deepcopy
from dataclasses import dataclass
from itertools import product
from statistics import median_high
from typing import Any

import numpy as np
from numpy.typing import NDArray

from workbench.errors import WorkbenchError
from workbench.harness.protocol import LEAST_FOR_P50
from workbench.harness.workload import Workload
from workbench.studies.kernels.calling import RIGHT
from workbench.studies.kernels.case import (
    Case,
    Store,
    Table,
    Unchanged,
    as_bytes,
    checksum,
    describe,
    is_array,
)

Arguments = tuple[Any, ...]
Amount = int | Callable[..., int] | None  # a number, or a function of a case's arguments

_MOST_CASES, _LEAST_CASES, _SWEEP_BYTES = 160, 8, 2**25
_MOST_COPIED = 2**28  # bytes
_CHUNK = 2**18


def cases(
    name: str,
    arguments: Iterable[Arguments],
    oracle: Callable[..., Any] | None = None,
    tolerance: float = 0.0,
    *,
    shared: Arguments = (),
    items_per_call: Amount = None,
    bytes_read: Amount = None,
    **parameters: int | str,
) -> Workload:
    """The first quarter of the cases warms up, and each of the rest is timed once.

    `shared` are read-only arguments that come before each case's own. `tolerance` is the relative
    error allowed. Each parameter becomes a column of the run.
    """
    if not isinstance(shared, tuple):
        raise WorkbenchError(f"`shared` of {name} must be a tuple of arguments: (x,) for one.")
    store, inputs = Store(), _Inputs()
    leading, read_only = tuple(map(store.keep, shared)), tuple(map(_read_only, shared))
    solved, items, read = [], [], []
    for given in arguments:
        if not isinstance(given, tuple):
            raise WorkbenchError(f"Each case of {name} must be a tuple of arguments: (x,) for one.")
        items.append(_amount("items_per_call", items_per_call, (*read_only, *given)))
        read.append(_amount("bytes_read", bytes_read, (*read_only, *given)))
        solved.append(inputs.solve(given, oracle, read_only))
    warm = max(len(solved) // 4, 1)
    if len(solved) - warm < LEAST_FOR_P50:
        raise WorkbenchError(f"{name} has {len(solved)} cases, and needs {LEAST_FOR_P50 + 1}.")

    arrays = [{id(x): x for x in own if is_array(x)} for own, _ in solved]
    uses = Counter(key for each in arrays for key in each)
    common = {key: x for each in arrays for key, x in each.items() if uses[key] > 1}
    # Without an oracle nobody knows yet which arrays are written, so each case gets its own.
    tables = {key: store.keep(x) for key, x in common.items()} if oracle else {}
    if not oracle and sum(x.nbytes * uses[key] for key, x in common.items()) > _MOST_COPIED:
        raise WorkbenchError(
            f"The cases of {name} share a large array. If it is only read, give it as `shared`; "
            "or give an oracle, which shows whether it is."
        )

    def as_case(own: Arguments, outcome: Arguments | None) -> Case:
        own = tuple((tables.get(id(x)) or x.copy()) if id(x) in common else x for x in own)
        return Case(own, outcome, tolerance, leading, store, describe(own, leading))

    every = [as_case(*each) for each in solved]
    timed = every[warm:]
    own_bytes = [max(_bytes(x for x in c.arguments if not isinstance(x, Table)), 64) for c in timed]
    count = median_high(items[warm:] if items_per_call else map(_usual_items, timed))
    data_bytes = _bytes([*leading, *timed[0].arguments])
    return Workload(
        name,
        "unseen",
        {key: _parameter(key, value) for key, value in parameters.items()},
        timed,
        every[:warm],
        read[warm:] if bytes_read else (),
        [RIGHT] * len(timed),
        details={"items": str(count), "data_bytes": str(data_bytes)},
        own_bytes=own_bytes,
        items=count,
    )


def sweep(
    case: Callable[..., Any],
    shared: Callable[..., Any] | None = None,
    oracle: Callable[..., Any] | None = None,
    tolerance: float = 0.0,
    *,
    items_per_call: Amount = None,
    bytes_read: Amount = None,
    **parameters: Iterable[int | str] | int | str,
) -> list[Workload]:
    """A workload for each combination of the parameters.

    `case` gives one call's arguments, and `shared` those that all the calls start with. Each gets
    the parameters that it names, and a seeded numpy `Generator` if it names `random`.
    """
    axes = [[x] if isinstance(x, int | str) else list(x) for x in parameters.values()]
    functions = [each for each in (case, shared) if each]
    named = {name for each in functions for name in inspect.signature(each).parameters}
    if unused := sorted(parameters.keys() - named):
        raise WorkbenchError(f"Neither `case` nor `shared` has a parameter named {unused[0]!r}.")
    name = case.__name__ if getattr(case, "__name__", "").isidentifier() else "cases"
    workloads = []
    for values in product(*axes):
        setting: dict[str, Any] = dict(zip(parameters, values, strict=True))
        known = {"random": np.random.default_rng(0), **setting}
        options: dict[str, Any] = {"items_per_call": items_per_call, "bytes_read": bytes_read}
        options["shared"] = _arguments_from(shared, known) if shared else ()
        workloads.append(cases(name, _drawn(case, known), oracle, tolerance, **options, **setting))
    return workloads


def sizes(first: int | str, last: int | str, factor: int = 4) -> list[int]:
    """
    >>> sizes("1 KB", "16K"), sizes(10, 5000, factor=10)
    ([1024, 4096, 16384], [10, 100, 1000, 5000])
    """

    def number(size: int | str) -> int:
        found = re.fullmatch(r"(\d+(?:\.\d+)?) *([KMG]?)I?B?", str(size).strip().upper())
        if not found:
            raise WorkbenchError(f"{size!r} is no size, such as 4096, '32 KB' or '1 MB'.")
        return int(float(found[1]) * 1024 ** " KMG".index(found[2] or " "))

    found, end = [number(first)], number(last)
    if not 0 < found[0] <= end or factor <= 1:
        raise WorkbenchError("Sizes must rise from above 0, by a factor above 1.")
    while found[-1] < end:
        found.append(min(max(int(found[-1] * factor), found[-1] + 1), end))
    return found


def _drawn(case: Callable[..., Any], known: Mapping[str, Any]) -> Iterator[Arguments]:
    """Enough for a p99, or fewer if they are large."""
    yield (first := _arguments_from(case, known))
    count = min(max(_SWEEP_BYTES // max(_bytes(first), 1), _LEAST_CASES), _MOST_CASES)
    for _ in range(count - 1):
        yield _arguments_from(case, known)


def _arguments_from(function: Callable[..., Any], known: Mapping[str, Any]) -> Arguments:
    wanted = inspect.signature(function).parameters
    for name, parameter in wanted.items():
        if name not in known and parameter.default is parameter.empty:
            raise WorkbenchError(f"No value for {name!r}: give some, as in {name}=[1, 10, 100].")
    made = function(**{name: known[name] for name in wanted if name in known})
    return made if isinstance(made, tuple) else (made,)


def _parameter(name: str, value: Any) -> int | str:
    """A run holds whole numbers and text."""
    if isinstance(value, str):
        return value
    if not isinstance(value, int | float | np.number):
        raise WorkbenchError(f"The parameter {name} must be a number or text, not {value!r}.")
    return int(value) if float(value).is_integer() else str(value)


def _amount(option: str, amount: Amount, arguments: Arguments) -> int:
    found = amount(*arguments) if callable(amount) else amount
    if amount is not None and not (isinstance(found, int | np.integer) and found >= 0):
        raise WorkbenchError(
            f"`{option}` must be a count, or a function that gives one: {found!r}."
        )
    return int(found or 0)


def _usual_items(case: Case) -> int:
    """The length of its first array. Beside a table, one that is written may be just for output."""
    has_tables = any(isinstance(each, Table) for each in (*case.shared, *case.arguments))
    for place, each in enumerate(case.arguments, 1):
        is_written = case.outcome is not None and is_array(case.outcome[place])
        if (is_array(each) or isinstance(each, bytes)) and not (has_tables and is_written):
            return len(each) if isinstance(each, bytes) else int(each.size)
    return 0


def _bytes(arguments: Iterable[Any]) -> int:
    return sum(len(x) if isinstance(x, bytes) else getattr(x, "nbytes", 0) for x in arguments)


def _read_only(argument: Any) -> Any:
    if is_array(argument):
        argument = argument.view()
        argument.flags.writeable = False
    return argument


def _same_bytes(one: NDArray[Any], other: NDArray[Any]) -> bool:
    """In parts, so that comparing a table takes no memory."""
    first, second = as_bytes(one), as_bytes(other)
    parts = (slice(at, at + _CHUNK) for at in range(0, len(first), _CHUNK))
    return all(first[part].tobytes() == second[part].tobytes() for part in parts)


@dataclass(frozen=True)
class _Copies:
    given: NDArray[Any]  # held, so that its address is not reused
    for_subjects: NDArray[Any]
    for_oracle: NDArray[Any]
    unchanged: Unchanged


class _Inputs:
    """Cases share an array that they only read, as a table. One that is written is a case's own."""

    def __init__(self) -> None:
        self._seen: dict[Arguments, _Copies] = {}

    def solve(
        self, given: Arguments, oracle: Callable[..., Any] | None, shared: Arguments
    ) -> tuple[Arguments, Arguments | None]:
        """What a subject gets, and the outcome that it must reach."""
        copies = {at: self._copies(at, x) for at, x in enumerate(given) if is_array(x)}
        before = [
            copies[at].for_subjects if at in copies else deepcopy(x) for at, x in enumerate(given)
        ]
        if oracle is None:
            return tuple(before), None
        after = [
            copies[at].for_oracle if at in copies else deepcopy(x) for at, x in enumerate(given)
        ]
        result = deepcopy(oracle(*shared, *after))
        for at, each in copies.items():
            if _same_bytes(each.for_subjects, each.for_oracle):
                after[at] = each.unchanged
            else:
                before[at] = each.for_subjects.copy()
                del self._seen[self._place(at, each.given)]
        return tuple(before), (result, *after)

    def _copies(self, at: int, given: NDArray[Any]) -> _Copies:
        known = self._seen.get(place := self._place(at, given))
        if known is None or not _same_bytes(known.for_subjects, given):  # it may have been refilled
            unchanged = Unchanged(checksum(given))
            known = self._seen[place] = _Copies(given, given.copy(), given.copy(), unchanged)
        return known

    @staticmethod
    def _place(at: int, given: NDArray[Any]) -> Arguments:
        return at, given.ctypes.data, given.shape, given.strides, given.dtype
