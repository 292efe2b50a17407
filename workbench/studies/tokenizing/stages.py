"""The stages of the tokenizer studies: each is one C file that runs the whole encode."""

import weakref
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial, reduce
from operator import getitem
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from workbench.errors import WorkbenchError
from workbench.harness.study import Stage
from workbench.harness.subject import Data, Loaded
from workbench.native.build import NATIVE, SOURCES, Toolchain, compile_kernel, import_binary
from workbench.studies.tokenizing import encoders
from workbench.tokenizer.families import FAMILIES
from workbench.tokenizer.pages import Pages, address_of, allocate, pages_of
from workbench.tokenizer.store import Source, load_tables
from workbench.tokenizer.structs import Structs

# In the order of native/tokenizer/phases.h.
PHASES = {"prepare": "prepare", "cache": "word cache", "search": "search", "backtrack": "backtrack"}

_FUNCTIONS = """
typedef ... stage;
stage *new_stage(const void *model, const void *prebuilt);
void free_stage(stage *);
const arena *stage_memory(const stage *);
const uint32_t *stage_ids(const stage *);
size_t stage_id_count(const stage *);
"""


@dataclass(frozen=True)
class TokenizerStage(Stage):
    family: str = "Unigram"
    # The arrays of the compiled tables that its search reads. None, if it builds its own in C.
    reads: tuple[str, ...] = ()
    builds_huge: bool = False  # its C puts the tables that it builds on 2 MB pages

    @property
    def path(self) -> Path:
        return SOURCES / self.file


def as_stage(source: TokenizerStage | Path) -> TokenizerStage:
    """A user's C file is a Unigram stage that builds its own tables."""
    if isinstance(source, TokenizerStage):
        return source
    return TokenizerStage(source.stem, source.name, "", str(source.absolute()))


def compile_stage(source: TokenizerStage | Path, toolchain: Toolchain = NATIVE) -> Path:
    if isinstance(source, Path) and encoders.is_encoder(source):
        return encoders.compile_encoder(source.absolute(), toolchain)
    stage = as_stage(source)
    files = (str(stage.path), "tokenizer/python/stage.h")
    return compile_kernel(FAMILIES[stage.family].kernel(stage.name, files, _FUNCTIONS), toolchain)


class LoadedStage:
    """A stage with its tables built. For one thread at a time."""

    encode: Callable[[str], int]
    """Encode, with special tokens, into a reused buffer, and return the number of ids."""

    def __init__(
        self, source: TokenizerStage | Path, model_path: Path, toolchain: Toolchain = NATIVE
    ) -> None:
        self._record = stage = as_stage(source)
        self.binary = compile_stage(stage, toolchain)
        module = import_binary(self.binary, self.binary.stem)
        self._ffi, self._lib = module.ffi, module.lib
        allocator = partial(allocate, huge=stage.huge_pages)
        self._tables = load_tables(Source.read(model_path), allocator)

        wanted, found = stage.family, self._tables.record["family"]
        if found != wanted:
            raise WorkbenchError(f"{model_path} is a {found} model, and this needs {wanted}.")
        structs, family = Structs(self._ffi), FAMILIES[wanted]
        model = structs.new(family.model, self._tables.record["model"])
        prebuilt = structs.new("symbol_tables", self._tables.record["prebuilt"])
        self._stage = self._lib.new_stage(model, prebuilt)
        if not self._stage:
            raise WorkbenchError(f"There is not enough memory to build the tables of {stage.name}.")
        weakref.finalize(structs, self._lib.free_stage, self._stage)
        self.address = int(self._ffi.cast("uintptr_t", self._stage))
        self.encode = import_binary(self.binary, "stage").bind(self.address, structs)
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
        if not self._record.reads:
            return int(self._lib.stage_memory(self._stage).table_bytes)
        tables: Any = self._tables.record
        arrays = (reduce(getitem, name.split("."), tables) for name in self._record.reads)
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


def load_in_worker(source: TokenizerStage | Path, model: Path, toolchain: Toolchain) -> Loaded:
    if isinstance(source, Path) and encoders.is_encoder(source):
        return encoders.load(source, model, compile_stage(source, toolchain))
    loaded = LoadedStage(source, model, toolchain)
    return Loaded(
        loaded.encode,
        answer=lambda _count: loaded.ids().tobytes(),
        figures=lambda _: {
            "table_bytes": loaded.table_bytes,
            "huge_bytes": loaded.pages().huge_bytes,
        },
        facts=lambda: {"pages": loaded.pages().source},
        binary=loaded.binary,
        data=lambda: [Data("stage", loaded.address, "stage")],
    )
