"""The stages of the tokenizer studies: each is one C file that runs the whole encode."""

import weakref
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from workbench.errors import WorkbenchError
from workbench.native.build import NATIVE, SOURCES, Toolchain, compile_kernel, import_binary
from workbench.tokenizer.families import FAMILIES
from workbench.tokenizer.pages import Pages, address_of, allocate, pages_of
from workbench.tokenizer.store import Source, load_tables
from workbench.tokenizer.structs import Structs

STAGES = {
    "hashmap": "a hash map per node, and a string per match",
    "baseline": "id and score in the node; no allocation",
    "darts": "a double array",
    "packed": "one cache line per node",
    "hugepages": "the nodes on 2 MB pages",
    "symbols": "one look-up and one trie step per character",
    "cached": "a cache of words",
    "lanes": "a search without branches, in vector lanes",
    "fast": "cuts wherever no piece can span",
}
BPE_STAGES = {
    "bpe/naive": "a regular expression, and a new queue for each word",
    "bpe/scratch": "merges in memory that the caller owns",
    "bpe/linked": "small records, and candidates that are integers",
    "bpe/bitstream": "the pattern as Boolean operations on masks",
    "bpe/cached": "a cache of words",
    "bpe/symbols": "one look-up per character, and a cache probed by the block",
    "bpe/cuts": "cuts wherever no merge can span",
    "bpe/rounds": "new words merge in rounds, with no queue",
    "bpe/fast": "a table of the words that are one token",
}
WORDPIECE_STAGES = {
    "wordpiece/greedy": "one look-up and one trie step per character",
    "wordpiece/cached": "a cache of words",
    "wordpiece/fast": "a table of the words that are one token",
}
_QUALIFIED: dict[str | Path, str] = {
    **dict.fromkeys(BPE_STAGES, "BPE"),
    **dict.fromkeys(WORDPIECE_STAGES, "WordPiece"),
}
_ON_SYMBOLS = (*list(STAGES)[5:], *list(BPE_STAGES)[5:], *WORDPIECE_STAGES)

_FUNCTIONS = """
typedef ... stage;
stage *new_stage(const void *model, const void *prebuilt);
void free_stage(stage *);
const arena *stage_memory(const stage *);
const uint32_t *stage_ids(const stage *);
size_t stage_id_count(const stage *);
"""


def _family_of(stage: str | Path) -> str:
    """Stages of other families than Unigram are named like "bpe/naive"."""
    return _QUALIFIED.get(stage, "Unigram")


def source_of(stage: str | Path) -> Path:
    """The C file of one of our stages, or a user's own."""
    if stage in STAGES or stage in _QUALIFIED:
        return SOURCES / ("unigram" if stage in STAGES else "") / f"{stage}.c"
    if not Path(stage).is_file():
        raise WorkbenchError(f"{stage} is neither a C file nor one of {', '.join(STAGES)}.")
    return Path(stage).absolute()


def compile_stage(stage: str | Path, toolchain: Toolchain = NATIVE) -> Path:
    source, family = source_of(stage), FAMILIES[_family_of(stage)]
    kernel = family.kernel(source.stem, (str(source), "tokenizer/python/stage.h"), _FUNCTIONS)
    return compile_kernel(kernel, toolchain)


class Stage:
    """A stage with its tables built. For one thread at a time."""

    encode: Callable[[str], int]
    """Encode, with special tokens, into a reused buffer, and return the number of ids."""

    def __init__(self, stage: str | Path, model_path: Path, toolchain: Toolchain = NATIVE) -> None:
        self.binary = compile_stage(stage, toolchain)
        module = import_binary(self.binary, self.binary.stem)
        self._ffi, self._lib = module.ffi, module.lib
        self._on_symbols, self._is_last = stage in _ON_SYMBOLS, str(stage).endswith("/fast")
        allocator = partial(allocate, huge=self._on_symbols)
        self._tables = load_tables(Source.read(model_path), allocator)

        wanted, found = _family_of(stage), self._tables.record["family"]
        if found != wanted:
            raise WorkbenchError(f"{model_path} is a {found} model, and {stage} needs {wanted}.")
        structs, family = Structs(self._ffi), FAMILIES[wanted]
        model = structs.new(family.model, self._tables.record["model"])
        prebuilt = structs.new("symbol_tables", self._tables.record["prebuilt"])
        self._stage = self._lib.new_stage(model, prebuilt)
        if not self._stage:
            raise WorkbenchError(f"There is not enough memory to build the tables of {stage}.")
        weakref.finalize(structs, self._lib.free_stage, self._stage)
        address = int(self._ffi.cast("uintptr_t", self._stage))
        self.encode = import_binary(self.binary, "stage").bind(address, structs)
        self._structs = structs

    def ids(self) -> NDArray[np.uint32]:
        """A copy of the last result."""
        size = 4 * self._lib.stage_id_count(self._stage)
        return np.frombuffer(
            self._ffi.buffer(self._lib.stage_ids(self._stage), size), np.uint32
        ).copy()

    @property
    def table_bytes(self) -> int:
        """The size of what the search reads: neither the normalizer nor any word cache."""
        model: Any = self._tables.record["model"]
        prebuilt = self._tables.record["prebuilt"]
        if "pairs" in model:
            arrays = [model["pairs"]["buckets"], model["pairs"]["slots"], model["merged"]]
        elif self._on_symbols:
            arrays = [prebuilt["nodes"], model.get("all_scores")]
        else:
            return int(self._lib.stage_memory(self._stage).table_bytes)
        arrays += [model.get("token_trie"), prebuilt["whole_words"] if self._is_last else None]
        return sum(array.nbytes for array in arrays if array is not None)

    def pages(self) -> Pages:
        start = address_of(self._tables.block)
        ranges = [range(start, start + len(self._tables.block))]
        mapping = self._lib.stage_memory(self._stage).mappings
        while mapping:
            start = int(self._ffi.cast("uintptr_t", mapping.start))
            ranges.append(range(start, start + mapping.size))
            mapping = mapping.next
        return pages_of(ranges)


def load_stage(stage: str | Path, model_path: Path, toolchain: Toolchain = NATIVE) -> Stage:
    return Stage(stage, model_path, toolchain)
