"""The C that compiles a model. A load from the cache never needs it."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from types import ModuleType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from workbench.native.build import Kernel, Toolchain, compile_or_find, import_binary
from workbench.tokenizer.records import U32, ByteStrings, NormalizerStep
from workbench.tokenizer.schema import ModelError
from workbench.tokenizer.structs import Structs, declarations
from workbench.tokenizer.unicode import Codes, codes_of, text_of

_FUNCTIONS = """
uint32_t *apply_step_to_each(const normalizer_step *, const uint32_t *, const uint32_t *, size_t,
                             bool, uint32_t *);
void *build_symbol_trie(const uint16_t *, const uint32_t *, const uint32_t *, size_t, size_t,
                        const uint32_t *, size_t *);
void find_buckets(const pair_table *, const uint64_t *, size_t, uint32_t *);
bool place_pairs(const pair_table *, const uint64_t *, const uint32_t *, size_t);
bool remerge_tokens(const bpe_model *, const uint8_t *, const uint32_t *, size_t, uint32_t *);
void fill_pair_set(const pair_set *, const uint32_t *, const uint32_t *, size_t);
void fill_whole_words(uint32_t *, size_t, const uint16_t *, const uint32_t *, const uint32_t *,
                      size_t);
void free(void *);
"""


@cache
def module() -> ModuleType:
    files = ("tokenizer/text/tools.h", "tokenizer/symbols/build.h", "bpe/build.h")
    headers = [f"tokenizer/text/{name}.h" for name in ("splitter", "pipeline", "post_processor")]
    headers += ["tokenizer/symbols/tables.h", "bpe/model.h"]
    kernel = Kernel("builder", files, declarations(*headers) + _FUNCTIONS)
    path = compile_or_find(kernel, Toolchain(target="portable", flags=("-O2",)))
    return import_binary(path, path.stem)


def pointer(array: NDArray[Any]) -> Any:
    return module().ffi.from_buffer(f"{array.dtype.name}_t[]", array)


def take_array(allocated: Any, count: int) -> U32:
    """Copy 32-bit words out of memory that C allocated, and free it."""
    words = np.frombuffer(module().ffi.buffer(allocated, 4 * count), np.uint32).copy()
    module().lib.free(allocated)
    return words


def starts_of(lengths: Iterable[int] | NDArray[Any]) -> U32:
    """Zero, then the running totals."""
    counts = lengths if isinstance(lengths, np.ndarray) else np.fromiter(lengths, np.int64)
    return np.concatenate([[0], np.cumsum(counts)]).astype(np.uint32)


def utf8_table(texts: list[str]) -> ByteStrings:
    return byte_table([text.encode() for text in texts])


def byte_table(texts: list[bytes]) -> ByteStrings:
    """Zeros follow the text, for copies that overshoot."""
    return {
        "text": np.frombuffer(b"".join(texts) + bytes(32), np.uint8),
        "starts": starts_of(map(len, texts)),
    }


@dataclass(frozen=True)
class Strings:
    """Many strings in one array: string i is `codes[starts[i]:starts[i + 1]]`."""

    codes: Codes
    starts: U32

    @classmethod
    def of(cls, texts: list[str]) -> "Strings":
        return cls(codes_of("".join(texts)), starts_of(map(len, texts)))

    @property
    def lengths(self) -> NDArray[np.int64]:
        return np.asarray(np.diff(self.starts), np.int64)

    def texts(self) -> list[str]:
        joined, starts = text_of(self.codes), self.starts.tolist()
        return [joined[start:end] for start, end in pairwise(starts)]

    def after(self, step: NormalizerStep, at_edges: bool = False) -> "Strings":
        """What one step of a normalizer makes of each string alone. With `at_edges`, each is a
        whole text, at whose ends Strip and Prepend act."""
        structs, starts = Structs(module().ffi), np.zeros_like(self.starts)
        result = module().lib.apply_step_to_each(
            structs.new("normalizer_step", step),
            pointer(self.codes),
            pointer(self.starts),
            len(starts) - 1,
            at_edges,
            pointer(starts),
        )
        if not result:
            raise ModelError("the normalizer makes text thousands of times longer, or never ends")
        return Strings(take_array(result, int(starts[-1])), starts)

    def count(self, flags: NDArray[np.bool_]) -> NDArray[np.int64]:
        """How many of each string's characters are flagged; `flags` runs beside `codes`."""
        return np.asarray(np.diff(starts_of(flags)[self.starts]), np.int64)

    def first(self, table: NDArray[np.bool_]) -> NDArray[np.bool_]:
        """Whether each string starts with a code point of the table."""
        firsts = np.append(table[self.codes], False)[self.starts[:-1]]
        return np.asarray(firsts & (self.lengths > 0))

    def last(self, table: NDArray[np.bool_]) -> NDArray[np.bool_]:
        return np.asarray(np.append(False, table[self.codes])[self.starts[1:]] & (self.lengths > 0))

    def holds(self, table: NDArray[np.bool_]) -> NDArray[np.bool_]:
        return self.count(table[self.codes]) > 0
