"""A WordPiece `tokenizer.json`, as the `wordpiece_model` of native/wordpiece/model.h."""

from typing import Annotated

import numpy as np
from msgspec import Meta
from numpy.typing import NDArray

from workbench.tokenizer import schema, symbols, unicode
from workbench.tokenizer.builder import Strings, starts_of
from workbench.tokenizer.models.common import NO_TOKEN, compile_common, read_vocabulary
from workbench.tokenizer.pretokenizers import UNMARKED, compile_splits, parts_of
from workbench.tokenizer.unicode import CODE_POINTS, Record, codes_of

_BLANK, _ISOLATED, _LETTER, _SIGN = range(4)  # as in native/wordpiece/family.h
_NO_LIMIT = 1 << 31
_Count = Annotated[int, Meta(ge=0)]


def compile_wordpiece(file: schema.File) -> Record:
    ids, pieces = read_vocabulary(file)
    prefix = file.model_field("continuing_subword_prefix", str, b'"##"')
    unknown = file.model_field("unk_token", str | None, b'"[UNK]"')
    limit = file.model_field("max_input_chars_per_word", _Count | None, b"100")
    classes, splitting = _splitting(parts_of(file))
    model, vocabulary = compile_common(file, ids, pieces, UNMARKED | splitting)

    texts = Strings.of([piece or "" for piece in pieces])
    characters = np.unique(texts.codes)
    symbols.check_alphabet(characters)
    count = symbols.FIRST_CHARACTER + len(characters)
    symbol_of = np.full(CODE_POINTS, symbols.UNKNOWN, np.uint32)
    symbol_of[characters] = np.arange(symbols.FIRST_CHARACTER, count)
    ordered = np.array([ids[piece] for piece in sorted(ids) if piece], np.uint32)
    spelled = Strings(symbol_of[texts.codes], texts.starts)
    nodes = symbols.build_trie(spelled, ordered, count)
    continuation = symbols.find_node(nodes, symbol_of[codes_of(prefix)])
    if continuation is None:  # no piece continues a word: a node without children
        continuation, nodes = len(nodes) // 3, np.append(nodes, np.zeros(3, np.uint32))

    model |= {
        "continuation": continuation,
        "unknown_id": ids.get(unknown, NO_TOKEN),
        "longest_word": _NO_LIMIT if limit is None else min(limit, _NO_LIMIT),
    }
    entries = symbols.entries_of(symbol_of, classes)
    prebuilt = symbols.compile_map(model["pipeline"], entries, falls_back=False, shorten=_isolate)
    is_word = [bool(piece and not (prefix and piece.startswith(prefix))) for piece in pieces]
    words = np.flatnonzero(np.array(is_word) & (texts.lengths <= model["longest_word"]))
    prebuilt |= {"nodes": nodes, **symbols.list_known(spelled, words.astype(np.uint32))}
    return {"model": model, "prebuilt": prebuilt, "vocabulary": vocabulary}


def _splitting(parts: list[schema.Part]) -> tuple[NDArray[np.uint8], Record]:
    """The class of each character or, if classes cannot tell the words, a finder for them."""
    classes = np.full(CODE_POINTS, _LETTER, np.uint8)
    kinds = [part["type"] for part in parts]
    if kinds == ["BertPreTokenizer"]:
        classes[unicode.table("is_punctuation") > 0] = _ISOLATED
    elif kinds == ["Whitespace"]:
        classes[unicode.table("is_sign") > 0] = _SIGN
    elif kinds != ["WhitespaceSplit"]:
        return classes, {"find_words": compile_splits(parts)} if parts else {}
    classes[codes_of(unicode.WHITESPACE)] = _BLANK
    return classes, {}


def _isolate(images: Strings) -> Strings:
    """An ideograph that gets a space on each side is a word, as a punctuation mark is."""
    entries, lengths = images.codes.copy(), images.lengths
    blank = entries >> symbols.CLASS_SHIFT == _BLANK
    triples = np.flatnonzero(lengths == 3)
    middles = images.starts[triples] + 1
    spaced = blank[middles - 1] & ~blank[middles] & blank[middles + 1]
    middles, lengths[triples[spaced]] = middles[spaced], 1
    entries[middles] = symbols.entries_of(entries[middles] & symbols.SYMBOL_MASK, _ISOLATED)
    return Strings(np.delete(entries, np.append(middles - 1, middles + 1)), starts_of(lengths))
