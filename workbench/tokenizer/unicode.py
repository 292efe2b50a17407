"""The oracle's Unicode tables (see `tools/unicode_tables.py`), in the forms that C reads."""

from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from workbench.tokenizer.records import CharTable

Codes = NDArray[np.uint32]  # code points

PATH = Path(__file__).with_name("unicode.npz")
CODE_POINTS = 0x110000
WHITESPACE = (
    "\t\n\v\f\r \x85\xa0\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200a"
    "\u2028\u2029\u202f\u205f\u3000"
)

# Classes 1 to 15 of native/tokenizer/text/graphemes.h.
GRAPHEME_PROPERTIES = (
    *("GCB=CR", "GCB=LF", "GCB=Control", "GCB=Extend", "GCB=ZWJ", "GCB=SpacingMark"),
    *("GCB=Prepend", "GCB=RI", "GCB=L", "GCB=V", "GCB=T", "GCB=LV", "GCB=LVT"),
    *("Extended_Pictographic", "InCB=Consonant"),
)
CATEGORIES = (
    *("Cn", "Cc", "Cf", "Co", "Lu", "Ll", "Lt", "Lm", "Lo", "Mn", "Mc", "Me", "Nd", "Nl", "No"),
    *("Pc", "Pd", "Ps", "Pe", "Pi", "Pf", "Po", "Sm", "Sc", "Sk", "So", "Zs", "Zl", "Zp"),
)


def codes_of(text: str) -> Codes:
    return np.frombuffer(text.encode("utf-32-le"), np.uint32)


def text_of(codes: Codes) -> str:
    return codes.tobytes().decode("utf-32-le")


@cache
def table(name: str) -> NDArray[Any]:
    with np.load(PATH) as tables:
        return np.asarray(tables[name])


def has_grapheme_class(*properties: str) -> NDArray[np.bool_]:
    """For every code point, whether it is of one of these classes."""
    numbers = [GRAPHEME_PROPERTIES.index(name) + 1 for name in properties]
    return np.isin(table("graphemes") & 15, numbers)


def has_category(*prefixes: str) -> NDArray[np.bool_]:
    """For every code point, whether its general category starts with one of these."""
    numbers = [i for i, name in enumerate(CATEGORIES) if name.startswith(prefixes)]
    return np.isin(table("categories"), numbers)


def ranges_of(flags: NDArray[np.bool_]) -> list[tuple[int, int]]:
    """The first and last index of each run of set flags.

    >>> ranges_of(np.array([True, True, False, True]))
    [(0, 1), (3, 3)]
    """
    edges = np.flatnonzero(np.diff(flags, prepend=False, append=False))
    return list(zip(edges[::2].tolist(), (edges[1::2] - 1).tolist(), strict=True))


def char_table(values: NDArray[Any]) -> CharTable:
    """A value for each code point, as a `char_table`: equal pages are stored once."""
    distinct: dict[bytes, int] = {}
    rows = values.astype(np.uint32).reshape(-1, 128)
    pages = [distinct.setdefault(row.tobytes(), len(distinct)) for row in rows]
    return {
        "pages": np.array(pages, np.uint16),
        "values": np.frombuffer(b"".join(distinct), np.uint32),
    }


def values_of(packed: CharTable) -> Codes:
    """The reverse of `char_table`."""
    return packed["values"].reshape(-1, 128)[packed["pages"]].ravel()


def substitutions(*names: str) -> tuple[CharTable, Codes]:
    """The `table` and `data` of a step that turns characters into strings. Later names win."""
    data = np.concatenate([np.zeros(1, np.uint32), *map(table, names)])
    places = np.zeros(CODE_POINTS, np.uint32)
    records, at = data.tolist(), 1
    while at < len(records):  # character, length, string
        places[records[at]] = at + 1
        at += 2 + records[at + 1]
    return char_table(places), data
