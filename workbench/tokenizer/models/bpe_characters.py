"""Characters that are merged in advance: the `merged_character`s of native/bpe/model.h.

While a character is not yet merged, one of its own merges is on offer, so no merge of a later rank
can be chosen. Merging it in advance therefore changes nothing, unless a part at its edge has a
merge with a neighbour that ranks no later than those which the part waits for.
"""

from bisect import bisect_left
from collections import defaultdict
from itertools import pairwise

import numpy as np

from workbench.tokenizer.records import U8, U32

_CHARACTER = np.dtype(
    [
        *(("split_after", "u8"), ("split_before", "u8"), ("ids", "u4", (2, 4))),
        *(("counts", "u1", 2), ("first_byte", "u1"), ("last_byte", "u1"), ("unused", "u1", 12)),
    ]
)


class _Neighbours:
    """For each token, the bytes that it merges with on one side, as bits modulo 64."""

    def __init__(self) -> None:
        self._ranks: dict[int, list[int]] = defaultdict(list)
        self._masks: dict[int, list[int]] = defaultdict(lambda: [0])

    def add(self, token: int, rank: int, byte: int) -> None:
        """In the order of rank."""
        self._ranks[token].append(rank)
        self._masks[token].append(self._masks[token][-1] | 1 << byte % 64)

    def up_to(self, token: int, rank: int) -> int:
        return self._masks[token][bisect_left(self._ranks[token], rank + 1)]


def merge_characters(
    utf8: U32, atoms: U32, atom_counts: U8, merges: U32, token_bytes: list[bytes] | None
) -> U8:
    """The first three have a row for each symbol. `token_bytes` is None unless they are atoms."""
    table = np.zeros(len(utf8), _CHARACTER)
    table["ids"], table["counts"] = atoms[:, None], atom_counts[:, None]
    table["first_byte"] = utf8 & 0xFF
    table["last_byte"] = utf8 >> 8 * np.digitize(utf8, [1 << 8, 1 << 16, 1 << 24])
    if token_bytes is None:
        return table.view(np.uint8)

    is_part = np.array([len(token) <= 4 and not token.isascii() for token in token_bytes])
    ranked: dict[tuple[int, int], tuple[int, int]] = {}
    before, after = _Neighbours(), _Neighbours()
    for rank in np.flatnonzero(is_part[merges[:, :2]].any(axis=1)).tolist():
        left, right, made = merges[rank].tolist()
        if not token_bytes[left] or not token_bytes[right]:
            continue
        if token_bytes[right][0] & 0xC0 == 0x80:
            ranked[left, right] = rank, made
        else:  # it starts a character, so this merge is between two
            before.add(right, rank, token_bytes[left][-1])
            after.add(left, rank, token_bytes[right][0])

    for symbol in np.flatnonzero(atom_counts > 1).tolist():
        parts = atoms[symbol, : atom_counts[symbol]].tolist()
        latest, split_after, split_before = -1, 0, 0
        while True:
            offers = [(*ranked[p], at) for at, p in enumerate(pairwise(parts)) if p in ranked]
            if offers:
                rank, made, at = min(offers)
                latest = max(latest, rank)
            split_after |= before.up_to(parts[0], latest)
            split_before |= after.up_to(parts[-1], latest)
            if not offers:
                break
            parts[at : at + 2] = [made]
        table["split_after"][symbol], table["split_before"][symbol] = split_after, split_before
        table["ids"][symbol, 0, : len(parts)], table["counts"][symbol, 0] = parts, len(parts)
    return table.view(np.uint8)
