"""The regular expressions of a `tokenizer.json`, which are Oniguruma's, for the `regex` library."""

import re
from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from workbench.tokenizer.schema import ModelError
from workbench.tokenizer.unicode import (
    CODE_POINTS,
    WHITESPACE,
    Codes,
    codes_of,
    has_category,
    text_of,
)

if TYPE_CHECKING:
    import regex

_WORD = r"[\w\xb2\xb3\xb9\xbc-\xbe&&[^\u200c\u200d]]"
_WORD_IN_CLASS = r"[\w&&[^\u200c\u200d]]"
_ANYWHERE = {r"\h": "[0-9a-fA-F]", r"\H": "[^0-9a-fA-F]", r"\e": r"\x1b"}
_IN_CLASS = {**_ANYWHERE, r"\w": _WORD_IN_CLASS, r"\W": f"[^{_WORD_IN_CLASS}]"}
_OUTSIDE_CLASS = {
    **_ANYWHERE,
    r"\w": _WORD,
    r"\W": f"[^{_WORD}]",
    r"\b": f"(?:(?<={_WORD})(?!{_WORD})|(?<!{_WORD})(?={_WORD}))",
    r"\B": f"(?:(?<={_WORD})(?={_WORD})|(?<!{_WORD})(?!{_WORD}))",
    r"\z": r"\Z",
    r"\Z": r"(?=\n?\Z)",
    "^": r"(?:\A|(?<=\n)(?!\Z))",
}
_TOKEN = re.compile(r"\\x\{([0-9a-fA-F]{1,6})\}|\\[pP]\{[^}]*\}|\\.|\[\^?\]?|.", re.DOTALL)
_USES_CATEGORIES = re.compile(r"\\[pPwWdDbB]|\(\?\w*i|\[:")
_RUN = re.compile(r"(\\s|[^\\.^$|?*+()\[\]{}])(?:\+|\{([1-9]\d{0,3}),\})")


def as_run(pattern: str) -> tuple[str, int] | None:
    r"""The characters and shortest length, if the pattern is as simple as ` {2,}` or `\s+`."""
    found = _RUN.fullmatch(pattern)
    if not found:
        return None
    return WHITESPACE if found[1] == r"\s" else found[1], int(found[2] or 1)


@cache
def compile_pattern(pattern: str) -> "regex.Pattern[str]":
    import regex

    parts, depth = [], 0
    for token in _TOKEN.finditer(pattern):
        text = token[0]
        if token[1]:
            text = rf"\U{int(token[1], 16):08x}"
        elif text[0] == "[":
            depth += 1
        elif text == "]" and depth:
            depth -= 1
        elif depth and text in "-|~" and pattern[token.end() : token.end() + 1] == text:
            text = "\\" + text  # doubled, these would be set operators to `regex`
        else:
            text = (_IN_CLASS if depth else _OUTSIDE_CLASS).get(text, text)
        parts.append(text)
    try:
        # Version 1 has nested sets. It also folds "ß" to "ss", which the oracle does not.
        return regex.compile("(?-f)" + "".join(parts), regex.VERSION1 | regex.MULTILINE)
    except (regex.error, ValueError, OverflowError, RecursionError) as error:
        raise ModelError(f"the pattern {pattern!r} is not supported: {error}") from None


def text_for(pattern: str, codes: Codes) -> str:
    """The text to search, in which each character has the category that the oracle gives it."""
    return text_of(_substitutes()[codes] if _USES_CATEGORIES.search(pattern) else codes)


@cache
def _substitutes() -> Codes:
    """`regex` knows a later Unicode than the oracle. So a new character is shown to it as the next
    code point that is still unassigned, and the one whose category has changed as its neighbour."""
    codes = np.arange(CODE_POINTS, dtype=np.uint32)
    unassigned = codes[has_category("Cn") & (codes >> 11 != 0xD800 >> 11)]
    still = codes_of("".join(compile_pattern(r"\p{Cn}+").findall(text_of(unassigned))))
    codes[unassigned] = still[np.searchsorted(still, unassigned)]
    codes[0x295] = 0x296
    return codes


def _timeout_seconds(text: str) -> float:
    """After this long, a pattern is taken to be backtracking without end."""
    return 10 + len(text) / 1e5


def tile(pattern: str, text: str) -> NDArray[np.int64] | None:
    """Zero and the end of each match, if they cover the text. This needs no loop in Python."""
    compiled = compile_pattern(pattern)
    if compiled.groups:
        return None
    matches = compiled.findall(text, timeout=_timeout_seconds(text))
    lengths = np.fromiter(map(len, matches), np.int64, len(matches))
    return np.append(0, lengths.cumsum()) if lengths.sum() == len(text) and lengths.all() else None


def find_spans(pattern: str, text: str) -> Iterator[tuple[int, int]]:
    """Matches as the oracle finds them: an empty one never touches another at its start."""
    search, timeout = compile_pattern(pattern).search, _timeout_seconds(text)
    position, previous_end = 0, -1
    while position <= len(text) and (found := search(text, position, timeout=timeout)):
        start, end = found.span()
        if end != previous_end:
            yield start, end
        position, previous_end = end + (start == end), end
