"""The tables of native/bpe/junctions.h: the neighbours that a merge can join."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike

from workbench.tokenizer import builder
from workbench.tokenizer.builder import pointer
from workbench.tokenizer.models.bpe_merges import Remerged
from workbench.tokenizer.records import U32, JunctionTables, PairSet
from workbench.tokenizer.structs import Structs
from workbench.tokenizer.symbols import FIRST_CHARACTER
from workbench.tokenizer.unicode import Codes

_SYMBOLS = 1 << 15
_MAX_JUNCTIONS = 1 << 21  # real vocabularies have a tenth of this; past it, nothing is cut
_FIRST_CUTTABLE = 0x800  # characters of three bytes start here
_ASCII_GROUP = 5  # the bits below it hold a symbol's own group


def head_of(token: bytes) -> bytes:
    """Its first character, or as much of it as the token has."""
    return token[: 1 + (token >= b"\xc0") + (token >= b"\xe0") + (token >= b"\xf0")]


def tail_of(token: bytes) -> bytes:
    """The same for its last."""
    start = len(token) - 1
    while start > 0 and len(token) - start < 4 and token[start] & 0xC0 == 0x80:
        start -= 1
    return token[start:]


def compile_junctions(
    characters: Codes,
    merges: U32,
    token_bytes: list[bytes],
    remerged: Remerged,
    exceptions: list[int],
) -> JunctionTables:
    """`characters` are those that have a symbol, in order. `exceptions` are the tokens that
    `ignore_merges` gives and the merges do not."""
    leads = np.full(_SYMBOLS, _ASCII_GROUP, np.uint32)
    starting: dict[bytes, list[int]] = defaultdict(list)
    ending: dict[bytes, list[int]] = defaultdict(list)
    for symbol, code in enumerate(characters.tolist(), FIRST_CHARACTER):
        utf8 = chr(code).encode(errors="surrogatepass")
        leads[symbol] = _group(utf8[0])
        for size in range(1, len(utf8) + 1):
            starting[utf8[:size]].append(symbol)
            ending[utf8[-size:]].append(symbol)

    lefts: list[int] = []
    rights: list[int] = []
    for tail, head in set(_junctions(merges, token_bytes, exceptions)):
        if head < b"\xe0":
            continue
        before, after = ending.get(tail, []), starting.get(head, [])
        if after and (len(head) == 1 or min(len(before), len(after)) > 1):
            leads[before] |= np.uint32(1 << _group(head[0]))
        elif len(lefts) <= _MAX_JUNCTIONS:
            lefts += [symbol for symbol in before for _ in after]
            rights += after * len(before)
    # Symbols are in the order of their code points, but for a few that are never cut beside.
    short = np.flatnonzero(characters < _FIRST_CUTTABLE)
    first_cuttable = FIRST_CHARACTER + int(short[-1]) + 1
    ends = remerged.first[exceptions], remerged.last[exceptions]
    return {
        "joined": _pair_set(lefts, rights, bits_each=8),
        "leads": leads,
        "first_cuttable": first_cuttable if len(lefts) <= _MAX_JUNCTIONS else _SYMBOLS,
        "exceptions": _pair_set(*ends, bits_each=64) if exceptions else None,
    }


def _junctions(
    merges: U32, token_bytes: list[bytes], exceptions: list[int]
) -> Iterator[tuple[bytes, bytes]]:
    tails, heads = list(map(tail_of, token_bytes)), list(map(head_of, token_bytes))
    for left, right in merges[:, :2].tolist():
        yield tails[left], heads[right]
    for token in exceptions:
        yield from pairwise(map(str.encode, token_bytes[token].decode()))


def _group(first_byte: int) -> int:
    return _ASCII_GROUP if first_byte < 0x80 else _ASCII_GROUP + 1 + first_byte % 26


def _pair_set(lefts: ArrayLike, rights: ArrayLike, bits_each: int) -> PairSet:
    left, right = (np.array(side, np.uint32) for side in (lefts, rights))
    bits = max((len(left) * bits_each // 32).bit_length(), 1)
    pairs: PairSet = {"words": np.zeros(1 << bits, np.uint32), "shift": 32 - bits}
    structs = Structs(builder.module().ffi)
    struct = structs.new("pair_set", pairs)
    builder.module().lib.fill_pair_set(struct, pointer(left), pointer(right), len(left))
    return pairs
