"""Sets of characters, with the oracle's Unicode properties, and the classes that they make."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache, reduce

import numpy as np
from numpy.typing import NDArray

from workbench.tokenizer import unicode
from workbench.tokenizer.unicode import CODE_POINTS

Flags = NDArray[np.bool_]
Integers = NDArray[np.intp]


@dataclass(frozen=True)
class Charset:
    """The code points at which membership changes: `(48, 58)` is the ASCII digits."""

    edges: tuple[int, ...] = ()

    @classmethod
    def between(cls, first: int, last: int) -> "Charset":
        return cls((first, last + 1))

    @classmethod
    def of(cls, characters: Iterable[str]) -> "Charset":
        return union(cls.between(code, code) for code in map(ord, characters))

    @classmethod
    def where(cls, flags: Flags) -> "Charset":
        return cls(tuple(np.flatnonzero(np.diff(flags, prepend=False, append=False)).tolist()))

    def holds(self, codes: NDArray[np.integer]) -> Flags:
        return np.asarray(np.searchsorted(self.edges, codes, side="right") % 2 == 1)

    def _combine(self, other: "Charset", operation: Callable[[Flags, Flags], Flags]) -> "Charset":
        edges = np.array(sorted({*self.edges, *other.edges}), np.intp)
        inside = operation(self.holds(edges), other.holds(edges))
        return Charset(tuple(edges[np.diff(inside, prepend=False)].tolist()))

    def __or__(self, other: "Charset") -> "Charset":
        return self._combine(other, np.logical_or)

    def __and__(self, other: "Charset") -> "Charset":
        return self._combine(other, np.logical_and)

    def __xor__(self, other: "Charset") -> "Charset":
        return self._combine(other, np.logical_xor)

    def __sub__(self, other: "Charset") -> "Charset":
        return self & ~other

    def __invert__(self) -> "Charset":
        return self ^ ANY

    def ignoring_case(self) -> "Charset":
        codes, folded = unicode.table("case_folds")
        others = codes[np.isin(folded, folded[self.holds(codes)]) & ~self.holds(codes)]
        return self | Charset.of(map(chr, others.tolist()))


ANY = Charset((0, CODE_POINTS))


def union(sets: Iterable[Charset]) -> Charset:
    ranges = [pair for s in sets for pair in zip(s.edges[::2], s.edges[1::2], strict=True)]
    edges: list[int] = []
    for start, end in sorted(ranges):
        if edges and start <= edges[-1]:
            edges[-1] = max(edges[-1], end)
        else:
            edges += [start, end]
    return Charset(tuple(edges))


@cache
def from_table(name: str) -> Charset:
    return Charset.where(unicode.table(name) > 0)


_ASCII_CLASSES = {
    **{"alnum": "09AZaz", "alpha": "AZaz", "ascii": "\0\x7f", "blank": "\t\t  "},
    **{"cntrl": "\0\x1f\x7f\x7f", "digit": "09", "graph": "!~", "lower": "az", "print": " ~"},
    **{"punct": "!/:@[`{~", "space": "\t\r  ", "upper": "AZ", "word": "09AZ__az"},
    "xdigit": "09AFaf",
}


def ascii_class(name: str) -> Charset | None:
    """What `[[:name:]]` means."""
    if name not in _ASCII_CLASSES:
        return None
    codes = list(map(ord, _ASCII_CLASSES[name]))
    return union(map(Charset.between, codes[::2], codes[1::2]))


@cache
def with_property(name: str) -> Charset | None:
    r"""What `\p{name}` means."""
    key = re.sub(r"[ _-]", "", name).lower()
    if categories := [c for c in unicode.CATEGORIES if key in (c.lower(), c[0].lower())]:
        return Charset.where(unicode.has_category(*categories))
    match key:
        case "space" | "whitespace":
            return Charset.of(unicode.WHITESPACE)
        case "word":
            return from_table("is_pattern_word")
        case "blank":
            return Charset.of("\t") | _any_of("Zs")
        case "alnum":
            return _any_of("Alphabetic", "Nd")
        case "print":
            return ~_any_of("C")
        case "graph":
            return ~_any_of("C", "space")
    return _look_up(name)


def _any_of(*names: str) -> Charset:
    return reduce(Charset.__or__, (with_property(name) or Charset() for name in names))


def _look_up(name: str) -> Charset | None:
    """Scripts, and the rarer properties and names, are `regex`'s. It knows a later Unicode than the
    oracle. So a new character is shown to it as the next code point that is still unassigned, and
    the one whose category has changed as its neighbour."""
    import regex

    try:
        runs = regex.compile(rf"\p{{{name}}}+")
    except regex.error:
        return None
    spans = (found.span() for found in runs.finditer(_all_characters()))
    return Charset(tuple(edge for span in spans for edge in span))


@cache
def _all_characters() -> str:
    import regex

    def text_of(codes: NDArray[np.uint32]) -> str:
        return codes.tobytes().decode("utf-32-le", "surrogatepass")

    codes = np.arange(CODE_POINTS, dtype=np.uint32)
    unassigned = codes[unicode.has_category("Cn")]
    still = unicode.codes_of("".join(regex.findall(r"\p{Cn}+", text_of(unassigned))))
    codes[unassigned] = still[np.searchsorted(still, unassigned)]
    codes[0x295] = 0x296
    return text_of(codes)


@dataclass(frozen=True)
class Classes:
    """Two characters are of one class if none of some sets tells them apart."""

    of_code: Integers
    members: dict[Charset, Flags]  # for each set, which classes it holds
    count: int

    @classmethod
    def from_sets(cls, sets: Sequence[Charset]) -> "Classes":
        starts = np.array(sorted({0, *(e for s in sets for e in s.edges)} - {CODE_POINTS}))
        numbers = np.zeros(len(starts), np.intp)
        for charset in sets:
            numbers = np.unique(2 * numbers + charset.holds(starts), return_inverse=True)[1]
        examples = starts[np.unique(numbers, return_index=True)[1]]
        of_code = np.repeat(numbers, np.diff(starts, append=CODE_POINTS))
        return cls(of_code, {s: s.holds(examples) for s in sets}, len(examples))
