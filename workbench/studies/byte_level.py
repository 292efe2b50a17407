"""A byte-level `tokenizer.json` spells each byte as a printable character."""

from typing import Any

Pair = tuple[bytes, bytes]

_PRINTABLE = [*range(33, 127), *range(161, 173), *range(174, 256)]
_OTHERS = [byte for byte in range(256) if byte not in _PRINTABLE]
BYTES = {chr(b): b for b in _PRINTABLE} | {chr(256 + i): b for i, b in enumerate(_OTHERS)}


def bytes_of(token: str) -> bytes:
    """
    >>> bytes_of("Ġa")
    b' a'
    """
    return bytes(map(BYTES.__getitem__, token))


def merges_of(document: dict[str, Any]) -> list[Pair]:
    """In the order of their ranks."""
    pairs = (
        each.split(" ") if isinstance(each, str) else each for each in document["model"]["merges"]
    )
    return [(bytes_of(left), bytes_of(right)) for left, right in pairs]
