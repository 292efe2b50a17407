"""The static cache: how often each token follows each pair of tokens in a corpus."""

import struct
from typing import Literal

import xxhash

from workbench.drafter import compiled, files
from workbench.drafter.files import PathLike
from workbench.drafter.ids import LARGEST_ID, Ids, as_ids
from workbench.errors import WorkbenchError

# `packed_header` of native/lookup/tuned/packed_static.h
_HEADER = struct.Struct("<8sQI4xII")
_MAGIC = b"WBNGRAM\xff"
_CHECKSUM = slice(8, 16)
_VERSION = 1


def is_packed(content: memoryview) -> bool:
    return content[: len(_MAGIC)] == _MAGIC


def _checksum(packed: memoryview) -> bytes:
    return xxhash.xxh3_64_digest(packed[_CHECKSUM.stop :])


def add_checksum(packed: memoryview) -> memoryview:
    packed[_CHECKSUM] = _checksum(packed)
    return packed


def check_packed(content: memoryview, name: object) -> memoryview:
    if len(content) < _HEADER.size or content[_CHECKSUM] != _checksum(content):
        raise WorkbenchError(f"{name} is cut short or damaged: its checksum does not match.")
    if (version := _HEADER.unpack_from(content)[2]) > _VERSION:
        raise WorkbenchError(
            f"{name} has cache format {version}, and this release reads up to {_VERSION}. "
            "Upgrade tokenizer-workbench."
        )
    return content


class StaticCache:
    """It never changes, so any number of drafters and threads can share one.

    >>> StaticCache.build([1, 2, 3, 1, 2, 4]).rows
    3
    """

    def __init__(self, packed: memoryview, name: object = "The cache") -> None:
        """Use `build` or `load`."""
        self.packed, self._instance = packed.toreadonly(), compiled.Instance(compiled.library())
        if not self._instance.open_static(self.packed):
            raise WorkbenchError(f"{name} is damaged: its header does not fit its contents.")
        self.rows: int
        self.followers: int
        *_, self.rows, self.followers = _HEADER.unpack_from(packed)

    def __repr__(self) -> str:
        return f"<StaticCache of {self.rows:,} 2-grams in {len(self.packed):,} bytes>"

    def __reduce__(self) -> tuple[object, ...]:
        return _unpickle, (bytes(self.packed),)

    @classmethod
    def build(cls, ids: Ids) -> "StaticCache":
        """Count a corpus, taken as one sequence. This needs 16 bytes a token for a while."""
        array, binary = as_ids(ids), compiled.library()
        if len(array) > LARGEST_ID:
            raise WorkbenchError(f"A static cache counts at most {LARGEST_ID:,} tokens.")
        tokens = binary.ffi.from_buffer("token[]", array)
        return cls(add_checksum(binary.output_of(binary.lib.count_corpus, tokens, len(array))))

    @classmethod
    def load(cls, path: PathLike) -> "StaticCache":
        """Read either format. As in llama.cpp, only the file's 2-grams are used."""
        content = files.read(path)
        if is_packed(content):
            return cls(check_packed(content, path), path)
        return cls(add_checksum(compiled.library().pack(content, path)))

    def save(self, path: PathLike, format: Literal["llama.cpp", "packed"] = "llama.cpp") -> None:
        """`packed` is smaller and loads much faster, but llama.cpp cannot read it."""
        if format not in ("llama.cpp", "packed"):
            raise WorkbenchError(f"Unknown cache format {format!r}: choose llama.cpp or packed.")
        files.write(path, self.packed if format == "packed" else self.records())

    def records(self) -> memoryview:
        """The contents of its file in llama.cpp's format."""
        binary = self._instance.binary
        return binary.output_of(binary.lib.export_static, self._instance.pointer)


def _unpickle(packed: bytes) -> StaticCache:
    return StaticCache(memoryview(packed))
