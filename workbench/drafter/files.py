"""Reading and writing cache files."""

import mmap
import os
import stat
import sys
from contextlib import suppress
from pathlib import Path

import numpy as np

from workbench.cache import is_replaceable, writing
from workbench.errors import WorkbenchError

PathLike = str | os.PathLike[str]

_SMALL = 128 << 10  # the heap has this much at hand
_HUGE_PAGE = 2 << 20
_POPULATE_WRITE = 23  # Linux 5.14's advice, which Python has no name for


def read(path: PathLike) -> memoryview:
    """A private copy: were the file mapped, overwriting it would crash the process."""
    try:
        if not stat.S_ISREG(os.stat(path).st_mode):  # noqa: PTH116 (a small load is timed in µs)
            raise WorkbenchError(f"The cache {path} is not a file.")
        with open(path, "rb") as file:  # noqa: PTH123
            if (size := os.fstat(file.fileno()).st_size) < _SMALL:
                return memoryview(file.read())
            content = allocate(size)
            return content[: file.readinto(content)]
    except OSError as error:
        raise WorkbenchError(f"Cannot read the cache {path}: {error.strerror}.") from error


def allocate(size: int) -> memoryview:
    """Faulting small pages in one by one takes far longer than copying into them. So ask for huge
    pages if the file fills half of one, and else for all the small ones at once.
    """
    is_large = size >= _HUGE_PAGE // 2
    memory = mmap.mmap(-1, size + 2 * _HUGE_PAGE if is_large else size + 1, flags=mmap.MAP_PRIVATE)
    start = -np.frombuffer(memory, np.uint8).ctypes.data % _HUGE_PAGE if is_large else 0
    if sys.platform == "linux":
        for advice in (mmap.MADV_HUGEPAGE, _POPULATE_WRITE):
            with suppress(OSError):
                memory.madvise(advice, start, size + -size % _HUGE_PAGE * is_large)
    return memoryview(memory)[start : start + size]


def write(path: PathLike, content: memoryview) -> None:
    """The old file stays until the new one is whole and on the disk."""
    try:
        if not is_replaceable(Path(path)):
            raise WorkbenchError(f"Cannot save the cache as {path}: that is not a file.")
        with writing(Path(path)) as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
    except OSError as error:
        raise WorkbenchError(f"Cannot save the cache as {path}: {error.strerror}.") from error
