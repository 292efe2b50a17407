"""The user's cache folder, and writing files so that nobody ever sees half of one."""

import errno
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

import platformdirs


def cache_folder(part: str) -> Path:
    """Where `part` is cached. `WORKBENCH_CACHE` moves the whole cache. Creates nothing."""
    root = os.environ.get("WORKBENCH_CACHE") or platformdirs.user_cache_dir("tokenizer-workbench")
    return Path(root).absolute() / part


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a path to write, which takes the name `path` only if the block succeeds."""
    partial = path.with_name(f".{path.name[:50]}.{os.urandom(6).hex()}.partial")
    try:
        yield partial
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


@contextmanager
def writing(path: Path) -> Iterator[BinaryIO]:
    """Like `open(path, "wb")`, but an old file stays as it is until the new one is whole."""
    try:
        old = path.stat()
    except FileNotFoundError:
        old = None
    descriptor = _descriptor_named(path)
    if descriptor is not None:  # opened anew, it would forget that the shell said `>>`
        with open(descriptor, "wb", closefd=False) as stream:
            yield stream
    elif old and not stat.S_ISREG(old.st_mode):  # a pipe or a device cannot be replaced
        with path.open("wb") as stream:
            yield stream
    elif old and not os.access(path, os.W_OK):
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), str(path))
    else:
        with replacing(path.resolve()) as partial, _create_like(old, partial) as stream:
            yield stream


def is_replaceable(path: Path) -> bool:
    """False for a device, a pipe, a folder, and a name for an open descriptor."""
    return (path.is_file() or not path.exists()) and _descriptor_named(path) is None


def write_whole(path: Path, data: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with writing(path) as stream:
        stream.write(data)


def _descriptor_named(path: Path) -> int | None:
    """1 for /dev/stdout, 3 for /dev/fd/3, and likewise for links to them."""
    while not (path.name.isdecimal() and path.parent.resolve() == Path("/dev/fd").resolve()):
        if not path.is_symlink():
            return None
        path = path.parent / path.readlink()
    return int(path.name)


def _create_like(old: os.stat_result | None, path: Path) -> BinaryIO:
    """A new file with the owner and mode of the old one, and never open to more readers."""
    descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600 if old else 0o666)
    if old:
        with suppress(OSError):  # only root gives a file away, and some disks have no owners
            os.fchown(descriptor, old.st_uid if os.geteuid() == 0 else -1, old.st_gid)
        mode = stat.S_IMODE(old.st_mode)
        if os.fstat(descriptor).st_gid != old.st_gid:
            mode &= ~stat.S_IRWXG
        with suppress(OSError):
            os.fchmod(descriptor, mode)
    return os.fdopen(descriptor, "wb")
