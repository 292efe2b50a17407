"""The tables of the stages that work on symbols: native/tokenizer/symbols/tables.h."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike, NDArray

from workbench.tokenizer import builder, unicode
from workbench.tokenizer.builder import Strings, pointer
from workbench.tokenizer.context import Context, NeedsFullNormalizer, follow_characters
from workbench.tokenizer.records import U32, CharMap, Splitter, TextPipeline, WholeWords
from workbench.tokenizer.schema import ModelError
from workbench.tokenizer.unicode import Codes

NO_SYMBOL, SPACE, MARK, UNKNOWN, FIRST_BYTE = range(5)
FIRST_CHARACTER = FIRST_BYTE + 256
MAX_CHARACTERS = 32_000
SYMBOL_MASK = 0x7FFF
CLASS_SHIFT = 24
_EXPANDS = 0x8000
_MAP_LIMIT = 0x20000
_NOT_ONE_CODE = 1 << 21
_MAX_WHOLE_WORD_LINES = 1 << 17  # 8 MiB


def check_alphabet(characters: Codes) -> None:
    if len(characters) > MAX_CHARACTERS:
        raise ModelError(f"the vocabulary has more than {MAX_CHARACTERS:,} distinct characters")


def char_infos(symbols: ArrayLike, classes: ArrayLike, follows: ArrayLike = 0) -> U32:
    """The 32 bits of char_info.h."""
    fields = [np.asarray(field, np.uint32) for field in (symbols, follows, classes)]
    return np.asarray(fields[0] | fields[1] << 16 | fields[2] << CLASS_SHIFT, np.uint32)


def build_trie(keys: Strings, ordered: U32, labels: int, costs: U32 | None = None) -> U32:
    """The nodes for the keys numbered in `ordered`, where those with equal prefixes are together,
    the shortest first. Labels run from 1 to below `labels`."""
    count = builder.module().ffi.new("size_t *")
    block = builder.module().lib.build_symbol_trie(
        pointer(keys.codes.astype(np.uint16)),
        pointer(keys.starts),
        pointer(ordered),
        len(ordered),
        labels,
        pointer(np.zeros_like(keys.starts) if costs is None else costs),
        count,
    )
    if not block:
        raise ModelError("the vocabulary's trie needs more than 16,777,216 slots")
    return builder.take_array(block, 3 * count[0])


def list_whole_words(tokens: Strings, ids: U32) -> WholeWords:
    """The table of whole_words.h, for those of the `tokens` that `ids` names."""
    lines = min(len(ids) + 1, _MAX_WHOLE_WORD_LINES)
    table = np.zeros(16 * lines, np.uint32)
    codes = pointer(tokens.codes.astype(np.uint16))
    fill = builder.module().lib.fill_whole_words
    fill(pointer(table), lines, codes, pointer(tokens.starts), pointer(ids), len(ids))
    return {"whole_words": table, "whole_word_lines": lines}


def find_node(nodes: U32, labels: U32) -> int | None:
    """The slot of the node that these labels lead to."""
    slot = 0
    for label in labels.tolist():
        slot = int(nodes[3 * slot + 1] >> 8) + label
        if nodes[3 * slot] >> 17 != label:
            return None
    return slot


def compile_map(
    pipeline: TextPipeline | None,
    normalized: U32,
    byte_fallback: bool,
    shorten: Callable[[Strings], Strings] = lambda outputs: outputs,
) -> CharMap:
    """`normalized` has the info of each character that is normalized already. `shorten` may
    replace the infos that a character becomes by fewer that mean the same."""
    tables: CharMap = {
        "map": None,
        "expansions": None,
        "normalized": unicode.char_table(normalized),
        "margin": 0,
        "has_edge_steps": False,
        "byte_fallback": byte_fallback,
        "code_map": None,
        "symbol_rows": None,
    }
    if pipeline is None:
        return tables
    try:
        context = follow_characters(pipeline, _MAP_LIMIT)
    except NeedsFullNormalizer:
        return tables
    outputs = shorten(Strings(normalized[context.outputs.codes], context.outputs.starts))
    infos, lengths = outputs.codes, outputs.lengths
    plain = context.always | (byte_fallback & (outputs.count(infos & SYMBOL_MASK == UNKNOWN) > 0))
    table = np.where(lengths == 1, np.append(infos, 0)[outputs.starts[:-1]], NO_SYMBOL)

    expansions, places = [0], dict[bytes, int]()
    for code in np.flatnonzero((lengths > 1) & ~plain).tolist():
        output = infos[outputs.starts[code] : outputs.starts[code + 1]]
        if output.tobytes() not in places and len(expansions) <= SYMBOL_MASK:
            places[output.tobytes()] = len(expansions)
            expansions += [len(output), *output.tolist()]
        table[code] = _EXPANDS | places.get(output.tobytes(), 0)
    table[plain] = _EXPANDS  # with no place, this is NEEDS_CONTEXT
    return {
        **tables,
        "map": np.append(table | _context_bits(context), _EXPANDS).astype(np.uint32),
        "expansions": np.array(expansions, np.uint32),
        "code_map": _code_map(context) if len(pipeline["normalized_tokens"]["ids"]) else None,
        "symbol_rows": _symbol_rows(pipeline["splitter"], normalized),
        "margin": context.margin,
        "has_edge_steps": context.has_edge_steps,
    }


def _code_map(context: Context) -> U32:
    outputs = context.outputs
    is_one = (outputs.lengths == 1) & ~context.always
    codes = np.where(is_one, np.append(outputs.codes, 0)[outputs.starts[:-1]], _NOT_ONE_CODE)
    return np.append(codes | _context_bits(context), _NOT_ONE_CODE).astype(np.uint32)


def _symbol_rows(splitter: Splitter | None, infos: U32) -> U32 | None:
    """The automata's row for each symbol, and then for each class: see split_infos.h."""
    if not (splitter and splitter["automata"]):
        return None
    rows, classes = splitter["automata"]["class_rows"], np.zeros(SYMBOL_MASK + 1, np.uint32)
    classes[infos & SYMBOL_MASK] = unicode.values_of(splitter["classes"])
    return np.append(rows[classes], rows)


def _context_bits(context: Context) -> NDArray[np.int64]:
    flags = np.vstack([context.anchors, context.left, context.right]).astype(np.int64)
    return np.asarray((flags << np.arange(27, 32)[:, None]).sum(axis=0))
