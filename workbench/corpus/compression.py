"""What the last suffix of a file's name says about its compression."""

import bz2
import gzip
import lzma
import zlib
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any, BinaryIO

# Level 1, since higher ones take several times as long as tokenizing does.
_OPENERS: dict[str, Callable[[BinaryIO, Any], Any]] = {
    ".gz": lambda stream, mode: gzip.GzipFile("", mode, 1, stream, mtime=0),
    ".bz2": bz2.BZ2File,
    ".xz": lambda file, mode: lzma.LZMAFile(file, mode, preset={"wb": 1}.get(mode)),  # noqa: SIM115
}
DAMAGE = (EOFError, zlib.error, lzma.LZMAError)  # besides OSError
UNSUPPORTED = {".7z", ".br", ".lz4", ".lzma", ".tar", ".tgz", ".zip", ".zst", ".zstd"}


def is_compressed(path: Path) -> bool:
    return path.suffix.lower() in _OPENERS


def inner_suffix(path: Path) -> str:
    """
    >>> inner_suffix(Path("c4.00001.JSON.gz")), inner_suffix(Path("notes.txt"))
    ('.json', '.txt')
    """
    return Path(path.stem if is_compressed(path) else path).suffix.lower()


def through(stream: BinaryIO, path: Path, mode: str) -> AbstractContextManager[BinaryIO]:
    """The plain bytes of the file `path`, which is open as `stream`. That is left open."""
    opener = _OPENERS.get(path.suffix.lower())
    return opener(stream, mode) if opener else nullcontext(stream)
