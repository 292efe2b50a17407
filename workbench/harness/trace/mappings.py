"""A process's address space, from /proc."""

import re
from dataclasses import dataclass
from pathlib import Path

_HUGE_PAGE = 2**21
_HEAD = re.compile(r"^([0-9a-f]+)-([0-9a-f]+) \S+ \S+ \S+ \S+ *(.*)\n", re.MULTILINE)
_HUGE_KB = re.compile(r"(?:AnonHugePages|PmdMapped|_Hugetlb): +(\d+)")


@dataclass(frozen=True)
class Mapping:
    start: int
    end: int
    name: str  # a path, or `[heap]` or `[stack]`; empty for anonymous memory
    huge_bytes: int


def mappings_of(pid: int) -> list[Mapping]:
    parts = _HEAD.split(Path(f"/proc/{pid}/smaps").read_text(errors="replace"))[1:]
    return [
        Mapping(int(start, 16), int(end, 16), name, 1024 * sum(map(int, _HUGE_KB.findall(rest))))
        for start, end, name, rest in zip(*[iter(parts)] * 4, strict=True)
    ]


def on_huge_pages(mappings: list[Mapping]) -> list[tuple[int, int]]:
    """Linux says how much of a mapping is on huge pages, and not which part. We take its start."""
    starts = (-(-each.start // _HUGE_PAGE) * _HUGE_PAGE for each in mappings)
    return [
        (start, min(start + each.huge_bytes, each.end))
        for start, each in zip(starts, mappings, strict=True)
        if each.huge_bytes
    ]
