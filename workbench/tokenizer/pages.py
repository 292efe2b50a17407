"""Memory for tables, on pages of a chosen size, and what the kernel really gave."""

import mmap
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np

_HUGE_PAGE = 2 << 20
_MAPPING = re.compile(r"^([0-9a-f]+)-([0-9a-f]+) .*\n((?:[A-Z].*\n)+)", re.MULTILINE)
_HUGE_KB = re.compile(r"^(AnonHugePages|Private_Hugetlb|Shared_Hugetlb): +(\d+) kB", re.MULTILINE)


@dataclass(frozen=True)
class Pages:
    source: Literal["pool", "transparent", "small"]
    huge_bytes: int


def allocate(size: int, huge: bool = True) -> memoryview:
    """Transparent huge pages only: a forked child that writes to the pool can die of it."""
    memory = mmap.mmap(-1, size + 2 * _HUGE_PAGE, flags=mmap.MAP_PRIVATE)
    start = -address_of(memoryview(memory)) % _HUGE_PAGE
    if Path("/sys/kernel/mm/transparent_hugepage").exists():
        memory.madvise(mmap.MADV_HUGEPAGE if huge else mmap.MADV_NOHUGEPAGE)
    return memoryview(memory)[start : start + size]


def address_of(block: memoryview) -> int:
    return np.frombuffer(block, np.uint8).ctypes.data


def pages_of(ranges: list[range]) -> Pages:
    """What smaps says of these addresses. Asking for huge pages can fail without a word."""
    smaps = Path("/proc/self/smaps")
    pool = transparent = 0
    for start, end, fields in _MAPPING.findall(smaps.read_text() if smaps.exists() else ""):
        ours = sum(max(0, min(r.stop, int(end, 16)) - max(r.start, int(start, 16))) for r in ranges)
        for name, kilobytes in _HUGE_KB.findall(fields):
            # The kernel merges neighbouring mappings, so count no more than is ours.
            size = min(int(kilobytes) << 10, ours + -ours % _HUGE_PAGE)
            transparent += size * (name == "AnonHugePages")
            pool += size * (name != "AnonHugePages")
    return Pages("pool" if pool else "transparent" if transparent else "small", pool + transparent)
