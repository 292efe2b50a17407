"""Write batches of ids as text, JSON Lines or numpy files. A file appears whole or not at all."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from workbench.cache import is_replaceable, writing
from workbench.corpus import compression
from workbench.errors import WorkbenchError
from workbench.native.build import NATIVE, Kernel, Toolchain, compile_or_find, import_binary
from workbench.tokenizer.batch import Batch

Write = Callable[[Batch], object]

FORMAT_KERNEL = Kernel(
    "format",
    ("tokenizer/library/format.h",),
    """size_t format_rows(const uint32_t *, const int64_t *, size_t, const char *, char,
                          const char *, char *);""",
)
_PUNCTUATION = {"text": (b"", b" ", b"\n"), "jsonl": (b'{"ids":[', b",", b"]}\n")}


def offsets_path(ids_path: Path) -> Path:
    """`d.npy` has `d.offsets.npy`, and `d.train` has `d.train.offsets.npy`."""
    return ids_path.with_name(ids_path.name.removesuffix(".npy") + ".offsets.npy")


def check_array_name(path: Path) -> None:
    if compression.is_compressed(path) or not is_replaceable(path):
        raise WorkbenchError(f"{path}: npy needs a plain file, not a stream or a compressed one.")
    stem = path.name.removesuffix(".npy")
    twin = path.with_name(f"{stem}.npy" if stem == path.name else stem or path.name)
    if twin != path and twin.is_file() and offsets_path(path).exists():
        with twin.open("rb") as stream:
            if stream.read(6) == np.lib.format.MAGIC_PREFIX:
                raise WorkbenchError(f"{path} would take {offsets_path(path)} from {twin}.")


@contextmanager
def _lines_file(path: Path | None) -> Iterator[BinaryIO]:
    if path is None:
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
    else:
        with writing(path) as file, compression.through(file, path, "wb") as stream:
            yield stream


@contextmanager
def lines_writer(path: Path | None, style: str, toolchain: Toolchain = NATIVE) -> Iterator[Write]:
    binary = compile_or_find(FORMAT_KERNEL, toolchain)
    module = import_binary(binary, binary.stem)
    view, punctuation = module.ffi.from_buffer, _PUNCTUATION[style]

    def write(batch: Batch) -> None:
        out = np.empty(9 * len(batch.ids) + 16 * len(batch), np.uint8)
        ids, offsets = view("uint32_t[]", batch.ids), view("int64_t[]", batch.offsets)
        size = module.lib.format_rows(ids, offsets, len(batch), *punctuation, view(out))
        stream.write(out.data[:size])

    with _lines_file(path) as stream:
        yield write


@contextmanager
def _growing_array(stream: BinaryIO, dtype: str) -> Iterator[Callable[[NDArray[Any]], object]]:
    """The header is written again at the end: numpy leaves room in it for the length to grow."""

    def write_header(length: int) -> None:
        header = {"descr": dtype, "fortran_order": False, "shape": (length,)}
        np.lib.format.write_array_header_1_0(stream, header)

    write_header(0)
    start = stream.tell()
    yield lambda array: stream.write(array.data)
    length = (stream.tell() - start) // np.dtype(dtype).itemsize
    stream.seek(0)
    write_header(length)
    stream.flush()  # a full disk must show before either file gets its name


@contextmanager
def arrays_writer(path: Path) -> Iterator[Write]:
    with (
        writing(path) as ids_file,
        writing(offsets_path(path)) as offsets_file,
        _growing_array(ids_file, "<u4") as write_ids,
        _growing_array(offsets_file, "<i8") as write_offsets,
    ):
        total = 0

        def write(batch: Batch) -> None:
            nonlocal total
            write_ids(batch.ids)
            write_offsets(batch.offsets[1:] + total)
            total += len(batch.ids)

        write_offsets(np.zeros(1, np.int64))
        yield write
