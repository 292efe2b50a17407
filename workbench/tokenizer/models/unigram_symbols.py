"""The tables of the Unigram stages that work on symbols."""

import unicodedata

import numpy as np
from numpy.typing import NDArray

from workbench.tokenizer import unicode
from workbench.tokenizer.builder import Strings, starts_of
from workbench.tokenizer.records import U32, SymbolTables, UnigramModel, UnigramOnBytes
from workbench.tokenizer.symbols import (
    FIRST_BYTE,
    FIRST_CHARACTER,
    MARK,
    NO_SYMBOL,
    SPACE,
    UNKNOWN,
    build_trie,
    char_infos,
    check_alphabet,
    compile_map,
)
from workbench.tokenizer.unicode import CODE_POINTS, Codes

_STARTS_WORD = 0x8000
_HIGHEST_COST = (1 << 17) - 2

# The classes of symbols. Any grouping is exact; a good one leaves many pairs in no piece.
_MARKS, _SPACELESS, _UPPER, _LETTERS, _DIGITS, _OPENING, _AFTER_SIGNS, _AFTER_LETTERS = range(8)
_SPACELESS_SCRIPTS = [
    (0x0E00, 0x0EFF),  # Thai, Lao
    (0x1000, 0x109F),  # Myanmar
    (0x1780, 0x17FF),  # Khmer
    (0x3040, 0x30FF),  # kana
    (0x3400, 0x9FFF),  # ideographs
]


def compile_symbols(model: UnigramOnBytes, pieces: Strings) -> tuple[UnigramModel, SymbolTables]:
    """The model with its fields for symbols, and the tables that go with them."""
    pipeline, size = model["pipeline"], len(model["scores"])
    characters = _number_characters(model, pieces)
    symbol_of = np.full(CODE_POINTS, UNKNOWN, np.uint32)
    symbol_of[characters[FIRST_CHARACTER:]] = np.arange(FIRST_CHARACTER, len(characters))
    symbol_of[pipeline["mark"]] = MARK
    in_symbols = Strings(symbol_of[pieces.codes], pieces.starts)

    info_of = _infos_of_symbols(characters, in_symbols, model["sorted"])
    normalized = info_of[symbol_of]
    if pipeline["marking"] == "MARK_SPACES":
        normalized[ord(" ")] = info_of[MARK]
    elif pipeline["marking"] == "MARK_WORDS":
        normalized[unicode.codes_of(unicode.WHITESPACE)] = info_of[SPACE]

    # Placeholders follow the pieces, one for each symbol (see unknowns.h).
    scores = np.append(model["scores"], np.full(len(characters), model["unknown_score"]))
    scores[size + FIRST_BYTE + 0x80 : size + FIRST_BYTE + 0xC0] = 0  # a character counts once
    keys = [in_symbols.codes[:0], np.arange(len(characters), dtype=np.uint32)]
    if model["unknown_id"] < size:
        scores[size + NO_SYMBOL] = scores[model["unknown_id"]]
        keys[0] = in_symbols.codes[slice(*in_symbols.starts[model["unknown_id"] :][:2])]
    lengths = np.concatenate(
        [in_symbols.lengths, [len(keys[0])], np.ones(len(characters) - 1, int)]
    )
    every = Strings(np.concatenate([in_symbols.codes, keys[0], keys[1][1:]]), starts_of(lengths))
    starts_word = every.first(np.arange(len(characters)) == MARK) & pipeline["splits"]
    tables: SymbolTables = {
        **compile_map(pipeline, normalized, byte_fallback=model["byte_ids"] is not None),
        "space": int(info_of[SPACE]),
        "nodes": _trie(model, every, scores, len(characters)),
        "whole_words": None,
        "whole_word_lines": 0,
    }
    flagged = (lengths + _STARTS_WORD * starts_word).astype(np.uint16)
    return {**model, "all_scores": scores, "lengths": flagged, "characters": characters}, tables


def _is_spaceless(codes: Codes) -> NDArray[np.bool_]:
    within = [(low <= codes) & (codes <= high) for low, high in _SPACELESS_SCRIPTS]
    return np.asarray(np.any(within, axis=0))


def _number_characters(model: UnigramOnBytes, pieces: Strings) -> Codes:
    """The character of each symbol. Alphabets stay together and ideographs go by frequency, so
    that a node's children, and a language's nodes, are close."""
    weights = np.repeat(np.exp(model["scores"] - model["scores"].max()), pieces.lengths)
    frequency = np.bincount(pieces.codes, weights, minlength=CODE_POINTS)
    found = np.setdiff1d(pieces.codes, [model["pipeline"]["mark"]]).astype(np.uint32)
    check_alphabet(found)
    ideograph = (found >= 0x3400) & (found <= 0x9FFF)
    hangul = (found >= 0xAC00) & (found <= 0xD7A3)
    order = np.lexsort([np.where(ideograph | hangul, -frequency[found], 0), ideograph + 2 * hangul])
    reserved = np.zeros(FIRST_CHARACTER, np.uint32)
    reserved[MARK] = model["pipeline"]["mark"]
    return np.concatenate([reserved, found[order]])


def _infos_of_symbols(characters: Codes, pieces: Strings, matchable: U32) -> U32:
    """Symbol, class, and the classes that follow it in some piece."""
    counts = np.zeros(len(pieces.lengths), bool)
    counts[matchable] = True
    inner = np.repeat(counts, pieces.lengths)
    inner[pieces.starts[:-1][pieces.lengths > 0]] = False
    seconds = pieces.codes[inner]
    firsts = pieces.codes[np.flatnonzero(inner) - 1]

    categories = [unicodedata.category(chr(code)) for code in characters]
    kinds = {"Lu": _UPPER, "Nd": _DIGITS}
    classes = np.array([kinds.get(c, _LETTERS if c[0] in "LM" else _OPENING) for c in categories])
    classes[_is_spaceless(characters) & (classes == _LETTERS)] = _SPACELESS
    classes[[SPACE, MARK]] = _MARKS
    classes[UNKNOWN:FIRST_CHARACTER] = _SPACELESS  # nothing to gain from caching these either
    signs, after_letter = classes[seconds] == _OPENING, classes[firsts] < _DIGITS
    classes[seconds[signs & (firsts != MARK)]] = _AFTER_SIGNS
    classes[seconds[signs & (firsts != MARK) & after_letter]] = _AFTER_LETTERS

    seen = np.zeros((len(characters), 8), bool)
    seen[firsts, classes[seconds]] = True
    seen[SPACE] = seen[MARK]
    follows = np.packbits(seen, axis=1, bitorder="little")[:, 0]
    return char_infos(np.arange(len(characters)), classes, follows)


def _trie(model: UnigramOnBytes, keys: Strings, scores: NDArray[np.float64], symbols: int) -> U32:
    size, ids = len(model["scores"]), model["sorted"].astype(np.int64)
    ids[ids == model["unknown_id"]] = size + NO_SYMBOL
    first_symbols = keys.codes[keys.starts[ids]]
    unknown = np.setdiff1d(np.arange(MARK, symbols), first_symbols[keys.lengths[ids] == 1])
    # The builder needs keys with equal prefixes together, the shortest first.
    order = np.argsort(np.concatenate([unknown, first_symbols]), kind="stable")
    ordered = np.concatenate([size + unknown, ids])[order].astype(np.uint32)

    # Paying the same for each symbol changes no comparison, and makes every cost positive.
    costs = max(scores.max(), 0) * np.maximum(keys.lengths, 1) - scores
    costs = np.rint(costs * (_HIGHEST_COST / costs.max())).astype(np.uint32)
    return build_trie(keys, ordered, symbols, costs)
