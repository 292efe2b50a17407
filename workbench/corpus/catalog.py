"""Public corpora, pinned in `datasets/catalog.toml` and fetched on first use."""

import hashlib
import os
import tomllib
from functools import cache
from pathlib import Path

import msgspec

from workbench.cache import cache_folder
from workbench.errors import WorkbenchError


class Folder(msgspec.Struct):
    about: str
    credit: str
    licence: str
    address: str


class Entry(msgspec.Struct):
    folder: str
    files: dict[str, str]  # name -> SHA-256


class Catalog(msgspec.Struct):
    groups: dict[str, list[str]]
    folders: dict[str, Folder]
    corpora: dict[str, Entry]


@cache
def catalog() -> Catalog:
    in_wheel = Path(__file__).with_name("catalog.toml")
    file = in_wheel if in_wheel.is_file() else Path(__file__).parents[2] / "datasets/catalog.toml"
    return msgspec.convert(tomllib.loads(file.read_text(encoding="utf-8")), Catalog)


def credit(name: str) -> str:
    folder = catalog().corpora[name].folder
    return f"{folder} ({catalog().folders[folder].credit}; {catalog().folders[folder].licence})"


def fetch(name: str) -> list[Path]:
    """The corpus's files, each checked against its pinned hash."""
    entry = catalog().corpora[name]
    mirror = os.environ.get("WORKBENCH_MIRROR")
    if mirror and "://" not in mirror:
        return [_checked(Path(mirror, entry.folder, f), sha) for f, sha in entry.files.items()]
    public = catalog().folders[entry.folder].address
    address = f"{mirror.rstrip('/')}/{entry.folder}/" if mirror else public
    return [_download(address, entry.folder, file, sha) for file, sha in entry.files.items()]


def _checked(path: Path, sha256: str) -> Path:
    try:
        found = hashlib.sha256(path.read_bytes()).hexdigest()
    except OSError as error:
        raise WorkbenchError(f"Cannot read {path} (WORKBENCH_MIRROR): {error.strerror}.") from error
    if found != sha256:
        raise WorkbenchError(f"{path} is not the catalogued file: its SHA-256 differs.")
    return path


def _download(address: str, folder: str, file: str, sha256: str) -> Path:
    import pooch  # type: ignore[import-untyped]

    pooch.get_logger().setLevel("WARNING")
    try:
        return Path(pooch.retrieve(address + file, sha256, file, cache_folder("corpora") / folder))
    except ValueError as error:
        raise WorkbenchError(f"{address}{file} is not the catalogued file: {error}") from error
    except OSError as error:
        raise WorkbenchError(
            f"Cannot download {address}{file} ({type(error).__name__}). Without a network, "
            f"set WORKBENCH_MIRROR to a folder or address that holds {folder}/{file}."
        ) from error
