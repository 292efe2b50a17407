"""Read callgrind's output: totals, and costs by function and by source line."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from workbench.harness.binutils import our_copy

Costs = Counter[str]  # by callgrind's event names: Ir, Dr, D1mr, DLmr, Bcm, ...

_UNKNOWN = "???"


@dataclass(frozen=True)
class Place:
    function: str
    file: str
    line: int


def totals(path: Path) -> Costs:
    """From `totals:`, since `summary:` reads 0 when client requests drive the window."""
    text = path.read_text(errors="replace")
    names, counts = (re.search(f"^{key}: (.*)", text, re.MULTILINE) for key in ("events", "totals"))
    if not (names and counts):
        raise ValueError(f"{path.name} has no totals")
    return _costs(names[1].split(), counts[1].split())


def by_place(path: Path) -> dict[Place, Costs]:
    """Each line's own cost. Needs `--compress-strings=no --compress-pos=no`."""
    found: dict[Place, Costs] = defaultdict(Counter)
    events: list[str] = []
    now = {"ob": _UNKNOWN, "fl": _UNKNOWN, "fn": _UNKNOWN}
    lines = iter(path.read_text(errors="replace").splitlines())
    for line in lines:
        key, _, rest = line.partition("=")
        if line[:1].isdigit():
            number, *counts = line.split()
            place = _place(now["ob"], now["fl"], now["fn"], int(number))
            found[place].update(_costs(events, counts))
        elif key == "calls":
            next(lines)  # what the call cost, which the callee's own lines hold too
        elif key in ("fi", "fe"):  # inlined from another file, and back
            now["fl"] = rest
        elif key in now:
            now[key] = rest
        elif line.startswith("events:"):
            events = line.split()[1:]
    return found


def source_line(file: str, number: int) -> str:
    lines = _source(file)
    return lines[number - 1].strip() if 0 < number <= len(lines) else ""


def _costs(events: list[str], counts: list[str]) -> Costs:
    return Counter(dict(zip(events, map(int, counts), strict=False)))  # trailing zeros are left out


def _place(library: str, file: str, function: str, line: int) -> Place:
    function = re.sub(r"'\d+$", "", function)  # callgrind numbers recursion
    if function.startswith("0x"):
        function = "(no symbol)"
    if file == _UNKNOWN:
        return Place(function, library, 0)
    file = str(our_copy(file))
    return Place(_written_in(file, line) or function, file, line)


@lru_cache(maxsize=2**16)
def _written_in(file: str, number: int) -> str:
    """Callgrind charges inlined code to its caller, and a stage is nearly all inlined.

    The line is right, though, and the function is the last one whose head starts in column 0.
    """
    for line in reversed(_source(file)[:number]):
        if head := re.match(r"(?=\w)[^;=]*?(?<![\w(])(?!__attribute__)(\w+) ?\((?!\()", line):
            return head[1]
    return ""


@lru_cache(maxsize=256)
def _source(file: str) -> list[str]:
    path = Path(file)
    if path.suffix not in (".c", ".h") or not path.is_absolute() or not path.is_file():
        return []
    return path.read_text(errors="replace").split("\n")
