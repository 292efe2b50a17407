"""A BPE model's merges: the table of native/bpe/pairs.h, and what they make of each token."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from workbench.tokenizer import builder
from workbench.tokenizer.builder import byte_table, pointer
from workbench.tokenizer.records import U32, BpeOnBytes, MergeTables, PairTable
from workbench.tokenizer.schema import ModelError
from workbench.tokenizer.structs import Structs

_ID_BITS, _RANK_BITS = 21, 22  # as in native/bpe/pairs.h
_NOT_NEEDED = dict.fromkeys(("rules", "atoms", "atom_counts", "junctions", "characters"))


@dataclass(frozen=True)
class Remerged:
    """What the merges make of each token's own text. NO_TOKEN stands for nothing."""

    first: U32
    last: U32
    right: U32  # if that is a single token, the right side of the merge that made it
    is_itself: NDArray[np.bool_]


def remerge(model: BpeOnBytes, token_bytes: list[bytes]) -> Remerged:
    table, found = byte_table(token_bytes), np.zeros((len(token_bytes), 4), np.uint32)
    structs = Structs(builder.module().ffi)
    struct = structs.new("bpe_model", {**_NOT_NEEDED, "last_ascii": 0, **model})
    text, starts = pointer(table["text"]), pointer(table["starts"])
    if not builder.module().lib.remerge_tokens(struct, text, starts, len(found), pointer(found)):
        raise MemoryError
    first, last, right, count = found.T
    return Remerged(first, last, right, (count == 1) & (first == np.arange(len(found))))


def usable_merges(
    merges: U32, remerged: Remerged, token_bytes: list[bytes], unknown: bytes | None
) -> U32:
    """Many files list every way to split a token in two, but only one can ever be used: the merges
    inside a token go in the same order wherever it stands. That needs a token's text to tell its
    atoms, which the names of bytes and of the unknown token do not."""
    names = [b"<0x", *([] if unknown is None else [unknown])]
    has_name = np.zeros(len(token_bytes), np.bool_)
    for name in names:
        has_name |= np.array([name in token for token in token_bytes])
    made = merges[:, 2]
    is_last = remerged.is_itself[made] & (remerged.right[made] == merges[:, 1])
    return np.asarray(merges[is_last | has_name[made]])


def merge_tables(merges: U32) -> MergeTables:
    """Only the order of ranks matters, so where it is that of the ids, a rank is made an id."""
    made = merges[:, 2]
    are_in_order = bool((made[1:] > made[:-1]).all())
    return {
        "pairs": _pair_table(merges, made if are_in_order else np.arange(len(merges))),
        "merged": None if are_in_order else made.copy(),
    }


def _pair_table(merges: U32, ranks: NDArray[np.integer]) -> PairTable:
    keys = merges[:, 0].astype(np.uint64) << _ID_BITS | merges[:, 1]
    keys, from_end = np.unique(keys[::-1], return_index=True)  # of duplicates, the last rank counts
    entries = keys << _RANK_BITS | ranks[::-1][from_end].astype(np.uint64)
    least = max(int(len(entries) / 0.9).bit_length(), 4)
    for bits in range(least, least + 3):
        if table := _place_pairs(entries, bits):
            return table
    raise ModelError("the merges are made to collide in the hash table")


def _place_pairs(entries: NDArray[np.uint64], bits: int) -> PairTable | None:
    table: PairTable = {
        "buckets": np.zeros(1 << bits - 2, np.uint32),
        "slots": np.full(1 << bits, 2**64 - 1, np.uint64),
        "bucket_shift": 32 - (bits - 2),
        "slot_shift": 32 - bits,
    }
    lib, structs = builder.module().lib, Structs(builder.module().ffi)
    struct, buckets = structs.new("pair_table", table), np.zeros(len(entries), np.uint32)
    lib.find_buckets(struct, pointer(entries), len(entries), pointer(buckets))
    order = np.lexsort(np.vstack([buckets, -np.bincount(buckets)[buckets]]))
    placed = lib.place_pairs(struct, pointer(entries[order]), pointer(buckets[order]), len(order))
    return table if placed else None
