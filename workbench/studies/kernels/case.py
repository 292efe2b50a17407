"""One call's arguments and what must come of it, and the tables that many calls share."""

import mmap
import shutil
import tempfile
import weakref
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from uuid import uuid4

import numpy as np
from numpy.typing import NDArray

from workbench.errors import WorkbenchError


def is_array(argument: Any) -> bool:
    """Of plain data, as C can take it."""
    return isinstance(argument, np.ndarray) and not argument.dtype.hasobject


def checksum(array: NDArray[Any]) -> int:
    return zlib.crc32(as_bytes(array).data)


def as_bytes(array: NDArray[Any]) -> NDArray[np.uint8]:
    return np.ascontiguousarray(array).reshape(-1).view(np.uint8)


class Store:
    """A temporary folder, which lasts as long as the original of this object."""

    def __init__(self) -> None:
        self.folder = Path(tempfile.mkdtemp(prefix="workbench-tables-"))
        weakref.finalize(self, shutil.rmtree, self.folder, ignore_errors=True)

    def keep(self, argument: Any) -> Any:
        """An array becomes a `Table`, and anything else stays as it is."""
        if not is_array(argument):
            return argument
        file = self.folder / uuid4().hex
        try:
            file.write_bytes(as_bytes(argument).data)
        except OSError as error:
            raise WorkbenchError(
                f"Cannot write a table to {self.folder}: {error.strerror}. "
                "Set TMPDIR to a folder with room."
            ) from error
        return Table(file, argument.dtype, argument.shape, argument.nbytes, checksum(argument))


@dataclass(frozen=True, eq=False)
class Table:
    """An array that is only read. It waits in a file, and each cell loads one copy."""

    file: Path
    dtype: np.dtype[Any]
    shape: tuple[int, ...]
    nbytes: int
    checksum: int

    def load(self) -> NDArray[Any]:
        """On the pages that `malloc` would get. numpy would ask for huge ones, and so gain."""
        memory = mmap.mmap(-1, self.nbytes + mmap.PAGESIZE, mmap.MAP_PRIVATE)
        with self.file.open("rb") as file:
            file.readinto(memory)
        return np.ndarray(self.shape, self.dtype, memory)


@dataclass(frozen=True)
class Unchanged:
    """Stands for an array that must stay as it was, which saves keeping it twice."""

    checksum: int


@dataclass(frozen=True, repr=False)
class Case:
    arguments: tuple[Any, ...]  # a `Table` stands for its array
    outcome: tuple[Any, ...] | None  # the oracle's result, then the arguments as it left them
    tolerance: float
    shared: tuple[Any, ...]  # the arguments that come first, or what a set-up makes of them
    store: Store
    text: str  # numpy takes milliseconds to print an array, and a run prints every case to hash it

    def __repr__(self) -> str:
        return self.text

    def is_met_by(self, result: Any) -> bool:
        assert self.outcome is not None
        return all(map(self._same, (result, *self.arguments), self.outcome))

    def _same(self, found: Any, wanted: Any) -> bool:
        if isinstance(found, Table):
            return True  # tables are checked once, after the last case
        if isinstance(wanted, Unchanged):
            return checksum(found) == wanted.checksum
        if np.shape(found) != np.shape(wanted):
            return False
        if np.asarray(wanted).dtype.kind == "f" and found is not None:
            return bool(np.allclose(found, wanted, self.tolerance, atol=0, equal_nan=True))
        return bool(np.array_equal(found, wanted))


def describe(arguments: tuple[Any, ...], shared: tuple[Any, ...]) -> str:
    """
    >>> describe((np.arange(9, dtype="u1"), 9), ())[:-10]
    '(uint8[9] 0 1 2 3 ..., 9)'
    """

    def short(each: Any) -> str:
        if isinstance(each, Table):
            return f"{each.dtype}{list(each.shape)}"
        if not is_array(each):
            return repr(each)
        first = [*map(str, each.flat[:4]), *["..."] * (each.size > 4)]
        return " ".join([f"{each.dtype}{list(each.shape)}", *first])

    every = (*shared, *arguments)
    sums = [checksum(x) if is_array(x) else getattr(x, "checksum", 0) for x in every]
    return f"({', '.join(map(short, every))}) #{zlib.crc32(repr(sums).encode()):08x}"
