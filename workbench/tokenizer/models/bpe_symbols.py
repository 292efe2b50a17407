"""The tables of the BPE stages that work on symbols: an alphabet, its atoms, and safe cuts."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from workbench.tokenizer import symbols, unicode
from workbench.tokenizer.builder import Strings
from workbench.tokenizer.models.bpe_characters import merge_characters
from workbench.tokenizer.models.bpe_junctions import compile_junctions, head_of, tail_of
from workbench.tokenizer.models.bpe_merges import Remerged
from workbench.tokenizer.models.bpe_splits import Splitting
from workbench.tokenizer.models.common import NO_TOKEN
from workbench.tokenizer.records import U32, BpeModel, BpeOnBytes, SymbolTables, WholeWords
from workbench.tokenizer.symbols import FIRST_BYTE, FIRST_CHARACTER
from workbench.tokenizer.unicode import CODE_POINTS, Codes, codes_of

# What fills the alphabet after the vocabulary's own characters. Any other works too, as its bytes.
_USUAL = [
    (0x0000, 0x13FF),  # alphabets
    (0x1780, 0x17FF),  # Khmer
    (0x1E00, 0x27FF),  # more Latin and Greek, punctuation, signs
    (0x3000, 0x30FF),  # kana
    (0xFE00, 0xFFFF),  # wide forms
    (0x1F300, 0x1F9FF),  # emoji
    (0x4E00, 0x9FFF),  # ideographs
]
_EVERY_CLASS = 0xFF


def compile_symbols(
    on_bytes: BpeOnBytes,
    splitting: Splitting,
    character_ids: U32,
    token_bytes: list[bytes],
    merges: U32,
    remerged: Remerged,
) -> tuple[BpeModel, SymbolTables]:
    """The model with its fields for symbols, and the tables that go with them."""
    pipeline, byte_ids = on_bytes["pipeline"], on_bytes["byte_ids"]
    utf8, sizes = _utf8_of_all()
    atoms = np.where(np.arange(4) < sizes[:, None], byte_ids[utf8], 0)
    has_token = character_ids != NO_TOKEN
    atoms[has_token, 0] = character_ids[has_token]
    counts = np.where(has_token, 1, sizes * (atoms != NO_TOKEN).all(axis=1))

    characters = _alphabet(np.flatnonzero(has_token), pipeline["mark"], token_bytes)
    # A cut must not come before what may be dropped or fused. The splitter looks at apostrophes.
    uncommon = (counts[characters] == 0) | (characters == ord("'"))
    characters = np.concatenate([characters[uncommon], characters[~uncommon]])
    symbol_of = np.full(CODE_POINTS, symbols.UNKNOWN, np.uint32)
    symbol_of[characters] = FIRST_CHARACTER + np.arange(len(characters))

    follows = _following_classes(merges, token_bytes, utf8, sizes, splitting.classes)
    follows[(counts == 0) | (on_bytes["token_trie"] is not None)] = _EVERY_CLASS
    infos = symbols.char_infos(symbol_of, splitting.classes, follows)
    if pipeline["marking"] == "MARK_SPACES":
        infos[ord(" ")] = infos[pipeline["mark"]]
    # Only the plain preparation collapses whitespace into one mark.
    mapped = pipeline if pipeline["marking"] != "MARK_WORDS" else None

    def by_symbol(of_bytes: NDArray[Any], of_characters: NDArray[Any]) -> U32:
        unused = np.zeros((FIRST_BYTE, *of_bytes.shape[1:]), np.uint32)
        return np.concatenate([unused, of_bytes, of_characters[characters]]).astype(np.uint32)

    utf8_of = by_symbol(np.arange(256), utf8.view("<u4")[:, 0])
    atoms_of = by_symbol(np.repeat(byte_ids[:, None], 4, axis=1), atoms)
    atom_counts = by_symbol(byte_ids != NO_TOKEN, counts).astype(np.uint8)
    texts = [token.decode(errors="ignore") for token in token_bytes]
    whole, exceptions = _sort_tokens(on_bytes, texts, token_bytes, remerged)
    as_atoms = token_bytes if splitting.byte_level else None
    model: BpeModel = {
        **on_bytes,
        "rules": {
            **splitting.pattern,
            "first_common": FIRST_CHARACTER + int(uncommon.sum()),
            "utf8": utf8_of,
        },
        "atoms": atoms_of.ravel(),
        "atom_counts": atom_counts,
        "junctions": compile_junctions(characters, merges, token_bytes, remerged, exceptions),
        "characters": merge_characters(utf8_of, atoms_of, atom_counts, merges, as_atoms),
        "last_ascii": int(symbol_of[:0x80].max()),
    }
    return model, {
        **symbols.compile_map(mapped, infos, byte_fallback=True),
        **_whole_words(texts, whole, symbol_of),
        "space": int(infos[pipeline["mark"]]),
        "nodes": None,
    }


def _sort_tokens(
    model: BpeOnBytes, texts: list[str], token_bytes: list[bytes], remerged: Remerged
) -> tuple[list[int], list[int]]:
    """The tokens that a segment which spells them always gets, and those that only a whole word
    gets, by `ignore_merges`. A token that holds part of a character is neither."""
    ids = [i for i, token in enumerate(token_bytes) if token and texts[i].encode() == token]
    if model["token_trie"] is None:
        return [i for i in ids if remerged.is_itself[i]], []
    ids = sorted({token_bytes[i]: i for i in ids}.values())  # as in the trie, the last one counts
    return [i for i in ids if remerged.is_itself[i]], [i for i in ids if not remerged.is_itself[i]]


def _whole_words(texts: list[str], ids: list[int], symbol_of: U32) -> WholeWords:
    tokens = Strings.of(texts)
    in_symbols = Strings(symbol_of[tokens.codes], tokens.starts)
    return symbols.list_whole_words(in_symbols, np.array(ids, np.uint32))


def _utf8_of_all() -> tuple[NDArray[np.uint8], NDArray[np.intp]]:
    """For every code point, four bytes of which the first few are its UTF-8, and how many."""
    codes = np.arange(CODE_POINTS, dtype="<u4")
    text = codes.tobytes().decode("utf-32-le", "surrogatepass").encode(errors="surrogatepass")
    sizes = 1 + np.digitize(codes, [0x80, 0x800, 0x10000])
    utf8 = np.zeros((CODE_POINTS, 4), np.uint8)
    utf8[np.arange(4) < sizes[:, None]] = np.frombuffer(text, np.uint8)
    return utf8, sizes


def _alphabet(with_token: NDArray[np.intp], mark: int, token_bytes: list[bytes]) -> Codes:
    """The splitter needs whitespace, and the letters of contractions, to be single symbols."""
    needed = np.unique([*range(0x180), *codes_of(unicode.WHITESPACE), mark, *with_token])
    symbols.check_alphabet(needed)
    in_tokens = np.unique(codes_of(b" ".join(token_bytes).decode(errors="ignore")))
    wanted = np.concatenate([needed, in_tokens, *(np.arange(a, b + 1) for a, b in _USUAL)])
    firsts = np.sort(np.unique(wanted, return_index=True)[1])
    return np.sort(wanted[firsts[: symbols.MAX_CHARACTERS]]).astype(np.uint32)


def _following_classes(
    merges: U32,
    token_bytes: list[bytes],
    utf8: NDArray[np.uint8],
    sizes: NDArray[np.intp],
    classes: NDArray[np.uint8],
) -> NDArray[np.uint8]:
    """For every code point, a bit for each class that a merge can join to it.

    A byte-level token may end or start with part of a character, which then stands for every
    character that has this part.
    """
    packed, heads = utf8.view(">u4")[:, 0].astype(np.int64), list(map(head_of, token_bytes))
    # UTF-8 keeps the order of code points, so those with one beginning are a range.
    low = np.searchsorted(packed, [int.from_bytes(head.ljust(4, b"\0")) for head in heads])
    high = np.searchsorted(packed, [int.from_bytes(head.ljust(4, b"\xff")) + 1 for head in heads])
    starts_with = np.zeros(len(token_bytes), np.uint8)
    for number in range(8):
        so_far = np.append(0, np.cumsum(classes == number))
        starts_with[so_far[high] > so_far[low]] |= 1 << number

    tails = np.array([int.from_bytes(b"\1" + tail_of(token)) for token in token_bytes])
    keys, places = np.unique(tails[merges[:, 0]], return_inverse=True)
    joined = np.zeros(len(keys) + 1, np.uint8)
    np.bitwise_or.at(joined, places, starts_with[merges[:, 1]])
    keys, whole = np.append(keys, 1 << 62), packed >> 8 * (4 - sizes)
    follows = np.zeros(CODE_POINTS, np.uint8)
    for size in range(1, 5):
        key = whole % 256**size + 256**size
        place = np.searchsorted(keys, key)
        follows |= joined[place] * ((keys[place] == key) & (sizes >= size))
    return follows
