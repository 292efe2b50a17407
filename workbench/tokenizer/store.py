"""Compiled tables as one block of bytes, and their cache on disk.

    [ checksum: 16 | header size: 8 | header, in MessagePack | arrays, each on a cache line ]

A file's name and its checksum both cover the code that compiled the tables. So releases that share
a cache each have their own files, and one test finds a block that is stale, truncated or corrupt.

A block is read into memory, not mapped: a mapping of a file would get no huge pages, and would
change under us if the file did.
"""

import contextlib
import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import xxhash

from workbench.cache import cache_folder, write_whole
from workbench.errors import WorkbenchError
from workbench.native.build import SOURCES
from workbench.tokenizer.records import Compiled

Allocator = Callable[[int], memoryview]
MAX_FILE_BYTES = 512 << 20
MAX_CACHE_BYTES = 1 << 30
_CACHE_LINE = 64


@dataclass(frozen=True)
class Tables:
    block: memoryview
    record: Compiled  # its arrays lie in the block


@dataclass(frozen=True)
class Source:
    """The text of a `tokenizer.json`."""

    json: bytes
    name: str
    exact_scores: bool = False

    @classmethod
    def read(cls, path: Path) -> "Source":
        try:
            if path.stat().st_size > MAX_FILE_BYTES:
                raise WorkbenchError(f"{path} is over {MAX_FILE_BYTES >> 20} MiB: no tokenizer is.")
            return cls(path.read_bytes(), str(path))
        except OSError as error:
            raise WorkbenchError(f"Cannot read {path}: {error.strerror}.") from error

    def cache_path(self) -> Path:
        digest = xxhash.xxh3_128_hexdigest(self.json, seed=self.exact_scores)
        return cache_folder("tables") / f"{digest}-{_code_hash():016x}.tables"


def load_tables(source: Source, allocate: Allocator) -> Tables:
    """From the cache if it can be trusted, else compiled now. The cache may be read-only."""
    path = source.cache_path()
    with contextlib.suppress(OSError), path.open("rb", buffering=0) as file:
        block = allocate(path.stat().st_size)
        if file.readinto(block) == len(block) and (tables := open_block(block)):
            return tables
    # Imported here: a load from the cache needs none of it.
    from workbench.tokenizer.compiler import compile_tables

    packed = _pack(compile_tables(source.json, source.name, source.exact_scores))
    with contextlib.suppress(OSError):
        write_whole(path, packed)
        _evict(keep=path)
    return copy_block(packed, allocate)


def _evict(keep: Path) -> None:
    """Remove the tables that were read longest ago, until the rest fit in `MAX_CACHE_BYTES`."""
    others = []
    for path in set(keep.parent.glob("*.tables")) - {keep}:
        with contextlib.suppress(FileNotFoundError):  # another process is evicting too
            status = path.stat()
            others.append((max(status.st_atime, status.st_mtime), status.st_size, path))
    total = keep.stat().st_size
    for _, size, path in sorted(others, reverse=True):
        total += size
        if total > MAX_CACHE_BYTES:
            path.unlink(missing_ok=True)


def copy_block(packed: bytes, allocate: Allocator) -> Tables:
    block = allocate(len(packed))
    block[:] = packed
    tables = open_block(block)
    if tables is None:
        raise WorkbenchError("This tokenizer was pickled by another release of the workbench.")
    return tables


def open_block(block: memoryview) -> Tables | None:
    if block[:16] != _checksum(block[16:]):
        return None
    end = 24 + int.from_bytes(block[16:24], "little")

    def array(_code: int, place: memoryview) -> Any:
        dtype, count, offset = msgspec.msgpack.decode(place)
        return np.frombuffer(block, dtype, count, end + -end % _CACHE_LINE + offset)

    return Tables(block, msgspec.msgpack.decode(block[24:end], ext_hook=array))


def _pack(record: Compiled) -> bytes:
    arrays = bytearray()
    offsets: dict[bytes, int] = {}

    def place(array: Any) -> msgspec.msgpack.Ext:
        data = array.tobytes()
        if data not in offsets:  # equal arrays are stored once
            offsets[data] = len(arrays)
            arrays.extend(data + bytes(-len(data) % _CACHE_LINE))
        where = (array.dtype.str, array.size, offsets[data])
        return msgspec.msgpack.Ext(0, msgspec.msgpack.encode(where))

    header = msgspec.msgpack.encode(record, enc_hook=place)
    body = (
        len(header).to_bytes(8, "little")
        + header
        + bytes(-(24 + len(header)) % _CACHE_LINE)
        + arrays
    )
    return _checksum(body) + body


def _checksum(body: bytes | memoryview) -> bytes:
    return xxhash.xxh3_128_digest(body, seed=_code_hash())


@cache
def _code_hash() -> int:
    here, digest = Path(__file__).parent, xxhash.xxh3_64()
    native = [SOURCES / name for name in ("tokenizer/text", "tokenizer/symbols", "unigram", "bpe")]
    for folder in (here, here / "models", here / "patterns", *native):
        for entry in sorted(os.scandir(folder), key=lambda entry: entry.name):
            if entry.name.endswith((".py", ".npz", ".h", ".c")):
                with open(entry, "rb", buffering=0) as file:  # noqa: PTH123
                    digest.update(file.read())
    return digest.intdigest()
