"""The tables that our own stages share: native/tokenizer/symbols/tables.h, trie.h and entries.h."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike, NDArray

from workbench.tokenizer import builder, unicode
from workbench.tokenizer.builder import Strings, pointer
from workbench.tokenizer.context import Context, Unpredictable, follow_characters
from workbench.tokenizer.schema import ModelError
from workbench.tokenizer.unicode import Codes, Record

NO_SYMBOL, SPACE, MARK, UNKNOWN, FIRST_BYTE = range(5)
FIRST_CHARACTER = FIRST_BYTE + 256
MAX_CHARACTERS = 32_000
SYMBOL_MASK = 0x7FFF
CLASS_SHIFT = 24
_EXPANDS = 0x8000
_MAP_LIMIT = 0x20000
_MOST_KNOWN_LINES = 1 << 17  # 8 MiB


def check_alphabet(characters: Codes) -> None:
    if len(characters) > MAX_CHARACTERS:
        raise ModelError(f"the vocabulary has more than {MAX_CHARACTERS:,} distinct characters")


def entries_of(symbols: ArrayLike, classes: ArrayLike, follows: ArrayLike = 0) -> Codes:
    fields = [np.asarray(field, np.uint32) for field in (symbols, follows, classes)]
    return np.asarray(fields[0] | fields[1] << 16 | fields[2] << CLASS_SHIFT, np.uint32)


def build_trie(keys: Strings, ordered: Codes, labels: int, costs: Codes | None = None) -> Codes:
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
    return builder.take_words(block, 3 * count[0])


def list_known(tokens: Strings, ids: Codes) -> Record:
    """The table of native/tokenizer/symbols/known.h, for those of the `tokens` that `ids` names."""
    lines = min(2 * len(ids) + 1, _MOST_KNOWN_LINES)
    table = np.zeros(16 * lines, np.uint32)
    codes = pointer(tokens.codes.astype(np.uint16))
    fill = builder.module().lib.fill_known
    fill(pointer(table), lines, codes, pointer(tokens.starts), pointer(ids), len(ids))
    return {"known": table, "known_lines": lines}


def find_node(nodes: Codes, labels: Codes) -> int | None:
    """The slot of the node that these labels lead to."""
    slot = 0
    for label in labels.tolist():
        slot = int(nodes[3 * slot + 1] >> 8) + label
        if nodes[3 * slot] >> 17 != label:
            return None
    return slot


def compile_map(
    pipeline: Record | None,
    normalized: Codes,
    falls_back: bool,
    shorten: Callable[[Strings], Strings] = lambda images: images,
) -> Record:
    """`normalized` has the entry of each character that is normalized already. `shorten` may
    replace the entries that a character becomes by fewer that mean the same."""
    tables = {"normalized": unicode.char_table(normalized), "falls_back": falls_back}
    if pipeline is None:
        return tables
    try:
        context = follow_characters(pipeline, _MAP_LIMIT)
    except Unpredictable:
        return tables
    images = shorten(Strings(normalized[context.images.codes], context.images.starts))
    entries, lengths = images.codes, images.lengths
    plain = context.always | (falls_back & (images.count(entries & SYMBOL_MASK == UNKNOWN) > 0))
    table = np.where(lengths == 1, np.append(entries, 0)[images.starts[:-1]], NO_SYMBOL)

    expansions, places = [0], dict[bytes, int]()
    for code in np.flatnonzero((lengths > 1) & ~plain).tolist():
        image = entries[images.starts[code] : images.starts[code + 1]]
        if image.tobytes() not in places and len(expansions) <= SYMBOL_MASK:
            places[image.tobytes()] = len(expansions)
            expansions += [len(image), *image.tolist()]
        table[code] = _EXPANDS | places.get(image.tobytes(), 0)
    table[plain] = _EXPANDS  # with no place, this is NEEDS_CONTEXT
    edge_steps = {"STRIP_LEFT", "STRIP_RIGHT", "PREPEND"}
    return tables | {
        "map": np.append(table | _context_bits(context), _EXPANDS).astype(np.uint32),
        "expansions": np.array(expansions, np.uint32),
        "margin": context.margin,
        "has_edge_steps": any(step["kind"] in edge_steps for step in pipeline["steps"]),
    }


def _context_bits(context: Context) -> NDArray[np.int64]:
    flags = np.vstack([context.anchors, context.left, context.right]).astype(np.int64)
    return np.asarray((flags << np.arange(27, 32)[:, None]).sum(axis=0))
