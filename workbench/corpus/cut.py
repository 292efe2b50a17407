"""Cut a text into inputs of one size, which never overlap and never repeat."""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator

_NEARBY = 24  # characters to search round a cut whose count is off


def by_bytes(text: str, size: int) -> Iterator[str]:
    """Inputs of `size` UTF-8 bytes, less any character that the cut would split.

    >>> list(by_bytes("añoñaño", 4))
    ['año', 'ña']
    """

    def pieces() -> Iterator[str]:
        start = 0
        while len(window := text[start : start + size].encode()) >= size:
            piece = window[:size].decode(errors="ignore") or text[start]
            yield piece
            start += len(piece)

    return _distinct(pieces())


def by_tokens(text: str, tokens: int, count: Callable[[str], int]) -> Iterator[str]:
    """Inputs for which `count` gives exactly `tokens`.

    >>> list(by_tokens("a b c d e", 2, lambda text: len(text.split())))
    ['a b', ' c d']
    """

    def pieces() -> Iterator[str]:
        start = 0
        while (end := _first_end(text, start, tokens, count)) is not None:
            # One more character can add two tokens or merge some, so the count can skip.
            ends = sorted(
                range(max(end - _NEARBY, start + 1), end + _NEARBY), key=lambda e: abs(e - end)
            )
            exact = next((e for e in ends if count(text[start:e]) == tokens), None)
            if exact is None:
                start += max((end - start) // 16, 1)
            else:
                yield text[start:exact]
                start = exact

    return _distinct(pieces())


def _first_end(text: str, start: int, tokens: int, count: Callable[[str], int]) -> int | None:
    """About where the text from `start` reaches so many tokens, if it does."""
    low, high = start + 1, start + 4 * tokens
    while count(text[start:high]) < tokens:
        if high >= len(text):
            return None
        low, high = high, high + (high - start)
    return bisect_left(range(high), tokens, low, key=lambda end: count(text[start:end]))


def _distinct(pieces: Iterable[str]) -> Iterator[str]:
    seen: set[str] = set()
    for piece in pieces:
        if piece not in seen:
            seen.add(piece)
            yield piece
