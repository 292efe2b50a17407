"""A WordPiece `tokenizer.json`, as the `wordpiece_model` of native/wordpiece/model.h."""

from typing import Annotated

import numpy as np
from msgspec import Meta

from workbench.tokenizer import schema, symbols, unicode
from workbench.tokenizer.builder import Strings, starts_of
from workbench.tokenizer.models.common import NO_TOKEN, compile_common, read_vocabulary
from workbench.tokenizer.patterns import compile_splitter
from workbench.tokenizer.pretokenizers import UNMARKED, parts_of, read_splits
from workbench.tokenizer.records import U8, Compiled, Splitter, SymbolTables, WordPieceModel
from workbench.tokenizer.unicode import CODE_POINTS, codes_of

_BLANK, _ISOLATED, _LETTER, _SIGN = range(4)  # as in native/wordpiece/family.h
_NO_LIMIT = 1 << 31
_Count = Annotated[int, Meta(ge=0)]


def compile_wordpiece(file: schema.File) -> Compiled:
    ids, pieces = read_vocabulary(file)
    prefix = file.model_field("continuing_subword_prefix", str, b'"##"')
    unknown = file.model_field("unk_token", str | None, b'"[UNK]"')
    limit = file.model_field("max_input_chars_per_word", _Count | None, b"100")
    classes, splitter = _splitting(parts_of(file))
    common, vocabulary = compile_common(file, ids, pieces, {**UNMARKED, "splitter": splitter})

    texts = Strings.of([piece or "" for piece in pieces])
    characters = np.unique(texts.codes)
    symbols.check_alphabet(characters)
    count = symbols.FIRST_CHARACTER + len(characters)
    symbol_of = np.full(CODE_POINTS, symbols.UNKNOWN, np.uint32)
    if splitter and splitter["automata"]:  # it has to tell the characters of no piece apart too
        symbol_of = count + unicode.values_of(splitter["classes"])
    symbol_of[characters] = np.arange(symbols.FIRST_CHARACTER, count)
    ordered = np.array([ids[piece] for piece in sorted(ids) if piece], np.uint32)
    in_symbols = Strings(symbol_of[texts.codes], texts.starts)
    nodes = symbols.build_trie(in_symbols, ordered, max(count, int(symbol_of.max()) + 1))
    continuation = symbols.find_node(nodes, symbol_of[codes_of(prefix)])
    if continuation is None:  # no piece continues a word: a node without children
        continuation, nodes = len(nodes) // 3, np.append(nodes, np.zeros(3, np.uint32))

    kinds = set(classes[codes_of(unknown or "")].tolist())
    may_be_part = kinds in ({_LETTER}, {_SIGN})
    model: WordPieceModel = {
        **common,
        "continuation": continuation,
        "unknown_id": ids.get(unknown, NO_TOKEN),
        "longest_word": _NO_LIMIT if limit is None else min(limit, _NO_LIMIT),
        "lengths": None if may_be_part or splitter else texts.lengths.astype(np.uint16),
        "prefix_length": len(prefix),
    }
    infos = symbols.char_infos(symbol_of, classes)
    is_word = [bool(piece and not (prefix and piece.startswith(prefix))) for piece in pieces]
    is_ordinary = vocabulary["decoder"]["kinds"][: len(pieces)] == 0  # see untrusted.py
    words = np.flatnonzero(
        np.array(is_word) & is_ordinary & (texts.lengths <= model["longest_word"])
    )
    prebuilt: SymbolTables = {
        **symbols.compile_map(model["pipeline"], infos, byte_fallback=False, shorten=_isolate),
        **symbols.list_whole_words(in_symbols, words.astype(np.uint32)),
        "space": symbols.NO_SYMBOL,
        "nodes": nodes,
    }
    return Compiled(family="WordPiece", model=model, prebuilt=prebuilt, vocabulary=vocabulary)


def _splitting(parts: list[schema.Part]) -> tuple[U8, Splitter | None]:
    """The class of each character or, if classes cannot tell the words, the splits that do."""
    classes = np.full(CODE_POINTS, _LETTER, np.uint8)
    kinds = [part["type"] for part in parts]
    if kinds == ["BertPreTokenizer"]:
        classes[unicode.table("is_punctuation") > 0] = _ISOLATED
    elif kinds == ["Whitespace"]:
        classes[unicode.table("is_sign") > 0] = _SIGN
    elif kinds != ["WhitespaceSplit"]:
        return classes, compile_splitter(read_splits(parts))
    classes[codes_of(unicode.WHITESPACE)] = _BLANK
    return classes, None


def _isolate(outputs: Strings) -> Strings:
    """An ideograph that gets a space on each side is a word, as a punctuation mark is."""
    infos, lengths = outputs.codes.copy(), outputs.lengths
    blank = infos >> symbols.CLASS_SHIFT == _BLANK
    triples = np.flatnonzero(lengths == 3)
    middles = outputs.starts[triples] + 1
    spaced = blank[middles - 1] & ~blank[middles] & blank[middles + 1]
    middles, lengths[triples[spaced]] = middles[spaced], 1
    infos[middles] = symbols.char_infos(infos[middles] & symbols.SYMBOL_MASK, _ISOLATED)
    return Strings(np.delete(infos, np.append(middles - 1, middles + 1)), starts_of(lengths))
