"""The tables of our own BPE stages: an alphabet, its atoms, and where no merge can span."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from workbench.tokenizer import builder, symbols, unicode
from workbench.tokenizer.builder import Strings, pointer
from workbench.tokenizer.models.bpe_splits import Splitting
from workbench.tokenizer.models.common import NO_TOKEN
from workbench.tokenizer.structs import Structs
from workbench.tokenizer.symbols import FIRST_BYTE, FIRST_CHARACTER
from workbench.tokenizer.unicode import CODE_POINTS, Codes, Record, codes_of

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
    model: Record, splitting: Splitting, character_ids: Codes, spellings: list[bytes], merges: Codes
) -> tuple[Record, Record]:
    """The `symbol_tables`, and the model's fields that go with them."""
    pipeline, byte_ids = model["pipeline"], model["byte_ids"]
    utf8, sizes = _utf8_of_all()
    atoms = np.where(np.arange(4) < sizes[:, None], byte_ids[utf8], 0)
    has_token = character_ids != NO_TOKEN
    atoms[has_token, 0] = character_ids[has_token]
    counts = np.where(has_token, 1, sizes * (atoms != NO_TOKEN).all(axis=1))

    characters = _alphabet(np.flatnonzero(has_token), pipeline["mark"], spellings)
    # A cut must not come before what may be dropped or fused. The splitter looks at apostrophes.
    uncommon = (counts[characters] == 0) | (characters == ord("'"))
    characters = np.concatenate([characters[uncommon], characters[~uncommon]])
    symbol_of = np.full(CODE_POINTS, symbols.UNKNOWN, np.uint32)
    symbol_of[characters] = FIRST_CHARACTER + np.arange(len(characters))

    follows = _following_classes(merges, spellings, utf8, sizes, splitting.classes)
    follows[(counts == 0) | ("whole" in model)] = _EVERY_CLASS
    entries = symbols.entries_of(symbol_of, splitting.classes, follows)
    if pipeline["marking"] == "MARK_SPACES":
        entries[ord(" ")] = entries[pipeline["mark"]]
    # Only the plain preparation collapses whitespace into one mark.
    mapped = pipeline if pipeline["marking"] != "MARK_WORDS" else None
    tables = symbols.compile_map(mapped, entries, falls_back=True)
    tables |= _known(model, spellings, symbol_of)

    def by_symbol(of_bytes: NDArray[Any], of_characters: NDArray[Any]) -> Codes:
        unused = np.zeros((FIRST_BYTE, *of_bytes.shape[1:]), np.uint32)
        return np.concatenate([unused, of_bytes, of_characters[characters]]).astype(np.uint32)

    rules = {
        "first_common": FIRST_CHARACTER + int(uncommon.sum()),
        "spellings": by_symbol(np.arange(256), utf8.view("<u4")[:, 0]),
    }
    return tables | {"space": int(entries[pipeline["mark"]])}, {
        "rules": splitting.rules | rules,
        "atoms": by_symbol(np.repeat(byte_ids[:, None], 4, axis=1), atoms).ravel(),
        "atom_counts": by_symbol(byte_ids != NO_TOKEN, counts).astype(np.uint8),
    }


def _known(model: Record, spellings: list[bytes], symbol_of: Codes) -> Record:
    """Not every token is what its own text merges to, so each is tried."""
    texts = [spelling.decode(errors="ignore") for spelling in spellings]
    table, are_whole = builder.utf8_table(texts), np.zeros(len(texts), np.uint8)
    structs = Structs(builder.module().ffi)
    builder.module().lib.find_whole_tokens(
        structs.new("bpe_model", model),
        pointer(table["text"]),
        pointer(table["starts"]),
        len(texts),
        pointer(are_whole),
    )
    tokens = Strings.of(texts)
    spelled = Strings(symbol_of[tokens.codes], tokens.starts)
    return symbols.list_known(spelled, np.flatnonzero(are_whole).astype(np.uint32))


def _utf8_of_all() -> tuple[NDArray[np.uint8], NDArray[np.intp]]:
    """For every code point, four bytes of which the first few are its UTF-8, and how many."""
    codes = np.arange(CODE_POINTS, dtype="<u4")
    text = codes.tobytes().decode("utf-32-le", "surrogatepass").encode(errors="surrogatepass")
    sizes = 1 + np.digitize(codes, [0x80, 0x800, 0x10000])
    utf8 = np.zeros((CODE_POINTS, 4), np.uint8)
    utf8[np.arange(4) < sizes[:, None]] = np.frombuffer(text, np.uint8)
    return utf8, sizes


def _alphabet(with_token: NDArray[np.intp], mark: int, spellings: list[bytes]) -> Codes:
    """The splitter needs whitespace, and the letters of contractions, to be single symbols."""
    needed = np.unique([*range(0x180), *codes_of(unicode.WHITESPACE), mark, *with_token])
    symbols.check_alphabet(needed)
    in_tokens = np.unique(codes_of(b" ".join(spellings).decode(errors="ignore")))
    wanted = np.concatenate([needed, in_tokens, *(np.arange(a, b + 1) for a, b in _USUAL)])
    firsts = np.sort(np.unique(wanted, return_index=True)[1])
    return np.sort(wanted[firsts[: symbols.MAX_CHARACTERS]]).astype(np.uint32)


def _following_classes(
    merges: Codes,
    spellings: list[bytes],
    utf8: NDArray[np.uint8],
    sizes: NDArray[np.intp],
    classes: NDArray[np.uint8],
) -> NDArray[np.uint8]:
    """For every code point, a bit for each class that a merge can join to it.

    A byte-level token may end or start with part of a character, which then stands for every
    character that has this part.
    """
    packed, heads = utf8.view(">u4")[:, 0].astype(np.int64), list(map(_head, spellings))
    # UTF-8 keeps the order of code points, so those with one beginning are a range.
    low = np.searchsorted(packed, [int.from_bytes(head.ljust(4, b"\0")) for head in heads])
    high = np.searchsorted(packed, [int.from_bytes(head.ljust(4, b"\xff")) + 1 for head in heads])
    starts_with = np.zeros(len(spellings), np.uint8)
    for number in range(8):
        so_far = np.append(0, np.cumsum(classes == number))
        starts_with[so_far[high] > so_far[low]] |= 1 << number

    tails = np.array([int.from_bytes(b"\1" + _tail(spelling)) for spelling in spellings])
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


def _head(token: bytes) -> bytes:
    """Its first character, or as much of it as the token has."""
    return token[: 1 + (token >= b"\xc0") + (token >= b"\xe0") + (token >= b"\xf0")]


def _tail(token: bytes) -> bytes:
    """The same for its last."""
    start = len(token) - 1
    while start > 0 and len(token) - start < 4 and token[start] & 0xC0 == 0x80:
        start -= 1
    return token[start:]
