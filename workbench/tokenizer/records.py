"""A compiled tokenizer, as plain data: a typed record for each C struct that Python fills.

A record has exactly the fields of its struct, less each `x_size`, which is the length of `x`.
None is a null pointer, or a struct of them. The fields are explained in the C headers.
mypy checks the code against these types, and `structs.py` checks each record against the C.
"""

from typing import Any, Literal, TypedDict

import numpy as np
from numpy.typing import NDArray

U8 = NDArray[np.uint8]
U16 = NDArray[np.uint16]
U32 = NDArray[np.uint32]
Behavior = Literal["Removed", "Isolated", "MergedWithPrevious", "MergedWithNext", "Contiguous"]
StepKind = Literal[
    "CHARSMAP", "SUBSTITUTE", "NORMAL_FORM", "REPLACE", "REPLACE_PATTERN",
    "SURROUND", "STRIP_LEFT", "STRIP_RIGHT", "PREPEND",
]  # fmt: skip
Prefix = Literal["PREFIX_ALWAYS", "PREFIX_FIRST", "PREFIX_NEVER"]


# native/tokenizer/text/


class CharTable(TypedDict):
    pages: U16
    values: U32


class SplitStep(TypedDict):
    nodes: U32
    start: int
    groups: int
    members: U8
    can_remember: bool
    joins: int
    drops: int


class AutomataTables(TypedDict):
    backward: U16
    backward_states: int
    class_rows: U32
    forward: U32
    restarts: U8
    middle_backward: int
    middle_forward: int
    drops: bool


class Splitter(TypedDict):
    classes: CharTable
    class_count: int
    steps: list[SplitStep]
    automata: AutomataTables | None
    steps_in_automata: int
    case_folds: CharTable | None


class NormalizerStep(TypedDict):
    kind: StepKind
    table: CharTable | None
    classes: CharTable | None
    data: U32
    content: U32
    strings: U8 | None
    finder: Splitter | None


class AddedTokens(TypedDict):
    codes: U32
    starts: U32
    ids: U32
    flags: U32
    longest: int
    firsts: U32
    prefixes: U8 | None
    prefix_length: int
    is_word: CharTable | None


class PreTokenizer(TypedDict):
    marking: Literal["KEEP_SPACES", "MARK_SPACES", "MARK_WORDS"]
    prefix: Prefix
    mark: int
    splits: bool
    splitter: Splitter | None


class TextPipeline(PreTokenizer):
    raw_tokens: AddedTokens
    normalized_tokens: AddedTokens
    steps: list[NormalizerStep]
    trim_offsets: bool
    keeps_first_space: bool


class SpecialTemplate(TypedDict):
    ids: U32
    types: U32
    first_at: int
    second_at: int
    first_type: int
    second_type: int


# native/tokenizer/symbols/tables.h


class CharMap(TypedDict):
    map: U32 | None
    expansions: U32 | None
    normalized: CharTable
    margin: int
    has_edge_steps: bool
    code_map: U32 | None
    symbol_rows: U32 | None
    byte_fallback: bool


class WholeWords(TypedDict):
    whole_words: U32 | None
    whole_word_lines: int


class SymbolTables(CharMap, WholeWords):
    space: int
    nodes: U32 | None


# model.h in native/unigram/, native/bpe/ and native/wordpiece/


class Model(TypedDict):
    pipeline: TextPipeline
    single: SpecialTemplate
    pair: SpecialTemplate


class ByteStrings(TypedDict):
    """String i is `text[starts[i]:starts[i + 1]]`."""

    text: U8
    starts: U32


class UnigramOnBytes(Model, ByteStrings):
    scores: NDArray[np.float64]
    sorted: U32
    unknown_id: int
    unknown_score: float
    byte_ids: U32 | None


class UnigramModel(UnigramOnBytes):
    all_scores: NDArray[np.float64]
    lengths: U16
    characters: U32


class PairTable(TypedDict):
    buckets: U32
    slots: NDArray[np.uint64]
    bucket_shift: int
    slot_shift: int


class SplitPattern(TypedDict):
    kind: Literal["SPLIT_NOWHERE", "SPLIT_AT_MARKS", "SPLIT_GPT2", "SPLIT_CL100K"]
    digit_group: int
    digits_first: bool
    has_suffix: bool


class SplitRules(SplitPattern):
    first_common: int
    utf8: U32


class MergeTables(TypedDict):
    pairs: PairTable
    merged: U32 | None


class PairSet(TypedDict):
    words: U32
    shift: int


class JunctionTables(TypedDict):
    joined: PairSet
    leads: U32
    first_cuttable: int
    exceptions: PairSet | None


class TokenWidths(TypedDict):
    characters: U16
    spaces: U16 | None
    cover_all_text: bool


class BpeOnBytes(Model, MergeTables):
    pattern: Splitter | None
    byte_ids: U32
    character_ids: CharTable | None
    unknown_id: int
    fuses_unknowns: bool
    token_trie: U32 | None
    widths: TokenWidths | None


class BpeModel(BpeOnBytes):
    rules: SplitRules
    atoms: U32
    atom_counts: U8
    junctions: JunctionTables
    characters: U8
    last_ascii: int


class WordPieceModel(Model):
    continuation: int
    unknown_id: int
    longest_word: int
    lengths: U16 | None
    prefix_length: int


# native/tokenizer/library/


class DecoderTables(TypedDict):
    text: U8
    starts: U32
    dropped_if_first: U8 | None
    first_text: U8 | None
    first_starts: U32 | None
    kinds: U8
    places: U32
    has_byte_tokens: bool
    stripped_byte: int
    most_stripped: int


# These two stay in Python.


class VocabularyTables(TypedDict):
    tokens: ByteStrings
    by_text: U32  # the ids, sorted by their tokens
    added: dict[str, int]
    pad_id: int | None
    decoder: DecoderTables
    token_steps: list[dict[str, Any]]  # the file's decoders before any Fuse, which the tables hold
    text_steps: list[dict[str, Any]]  # those after it


class Compiled(TypedDict):
    family: Literal["Unigram", "BPE", "WordPiece"]
    model: UnigramModel | BpeModel | WordPieceModel
    prebuilt: SymbolTables
    vocabulary: VocabularyTables
