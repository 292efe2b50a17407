"""The user's cache folder, and writing files so that nobody ever sees half of one."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import platformdirs


def cache_folder(part: str) -> Path:
    """Where `part` is cached. `WORKBENCH_CACHE` moves the whole cache. Creates nothing."""
    root = os.environ.get("WORKBENCH_CACHE") or platformdirs.user_cache_dir("tokenizer-workbench")
    return Path(root).absolute() / part


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a path to write, which takes the name `path` only if the block succeeds."""
    partial = path.with_name(f".{path.name}.{os.urandom(6).hex()}.partial")
    try:
        yield partial
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_whole(path: Path, data: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as partial:
        partial.write_bytes(data)
