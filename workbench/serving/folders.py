"""Find a model's files, refuse what cannot be served, and cache what the libraries make of it."""

import logging
import os
import sys
from codecs import BOM_UTF8
from contextlib import nullcontext, suppress
from importlib import metadata
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple, TypeVar

import msgspec
import xxhash

from workbench.cache import cache_folder, write_whole
from workbench.errors import WorkbenchError
from workbench.serving.model import WEIGHTS, Config, Model

Parsed = TypeVar("Parsed")

ARCHITECTURES = ("bert", "xlm-roberta", "roberta")  # the last two differ only in their tokenizers
_LIBRARIES = ("sentence-transformers", "transformers", "tokenizers")
_LOG = logging.getLogger(__name__)


class _Module(msgspec.Struct):
    type: str
    path: str = ""

    @property
    def kind(self) -> str:
        is_stock = self.type.startswith("sentence_transformers.")
        return self.type.rpartition(".")[2] if is_stock else self.type


class _Files(NamedTuple):
    """All that the libraries get to see of a folder, so that no pickle or code of it can run."""

    folder: Path
    settings: dict[Path, bytes]  # each JSON file, by its path inside the folder
    weights: list[Path]

    def copy_to(self, target: Path) -> None:
        for path, content in self.settings.items():
            write_whole(target / path, content)
        for path in self.weights:
            (target / path).parent.mkdir(parents=True, exist_ok=True)
            (target / path).symlink_to(self.folder / path)


def open_model(name: str | os.PathLike[str], max_length: int | None = None) -> Model:
    """A folder, or a name on the Hugging Face Hub. `max_length` replaces the model's own."""
    is_local = Path(name).expanduser().exists()
    folder = Path(name).expanduser().absolute() if is_local else download(name, "*.json")
    if not (folder / "config.json").is_file():
        raise WorkbenchError(f"{name} is not a model's folder: it has no config.json.")
    config, modules = _supported_config(name, folder), _supported_modules(name, folder)
    classifies = any(each.endswith("SequenceClassification") for each in config.architectures or ())
    is_reranker = classifies and len(modules) <= 1

    dense = [Path(each.path) for each in modules if each.kind == "Dense"]
    weights = [each / WEIGHTS for each in (Path(), *dense)]
    if not is_local:
        download(name, *map(Path.as_posix, weights), revision=folder.name)
    for path in (Path("tokenizer.json"), *weights):
        if not (folder / path).is_file():
            why = " Weights in other formats are pickles or programs, and are never loaded."
            raise WorkbenchError(f"{name} has no {path}.{why * (path in weights)}")
    settings = {
        file.relative_to(folder): _content(file)
        for subfolder in sorted({"", *(each.path for each in modules)})
        for file in sorted((folder / subfolder).glob("*.json"))
    }
    return _resolved(str(name), _Files(folder, settings, weights), is_reranker, max_length)


def _resolved(name: str, files: _Files, is_reranker: bool, max_length: int | None) -> Model:
    """From the cache if it can be, since the libraries take seconds to import."""
    digest = xxhash.xxh3_128()
    for path in files.weights:
        with (files.folder / path).open("rb") as stream:
            while block := stream.read(1 << 20):
                digest.update(block)
    weights_hash = digest.hexdigest()
    code = [Path(__file__).with_name(each).read_bytes() for each in ("model.py", "resolve.py")]
    settings = [(os.fsencode(path), content) for path, content in files.settings.items()]
    key = weights_hash, settings, max_length, code, list(map(metadata.version, _LIBRARIES))
    record = cache_folder("serving") / xxhash.xxh3_128_hexdigest(msgspec.msgpack.encode(key))
    with suppress(OSError, msgspec.DecodeError):
        return msgspec.msgpack.decode(
            record.read_bytes(), type=Model, dec_hook=lambda *_: files.folder
        )

    _LOG.info("Loading this model with sentence-transformers, which is done once.")
    from workbench.serving.resolve import resolve

    with TemporaryDirectory(prefix="workbench-") as copy:
        files.copy_to(Path(copy))
        model = resolve(name, Path(copy), weights_hash, is_reranker, max_length)
    with suppress(OSError):  # a cache that cannot be written costs time, and no more
        write_whole(record, msgspec.msgpack.encode(model, enc_hook=lambda _folder: None))
    return msgspec.structs.replace(model, folder=files.folder)


def _supported_config(name: object, folder: Path) -> Config:
    architecture = _read(folder / "config.json", dict[str, Any]).get("model_type")
    if architecture not in ARCHITECTURES:
        known = ", ".join(ARCHITECTURES)
        raise WorkbenchError(f"{name} has the architecture {architecture!r}. Supported: {known}.")
    config = _read(folder / "config.json", Config)
    if config.auto_map:
        classes = ", ".join(map(str, config.auto_map.values()))
        raise WorkbenchError(f"{name} needs code of its own ({classes}), which is never run.")
    needed = {"hidden_act": "gelu", "position_embedding_type": "absolute", "is_decoder": False}
    for key, value in needed.items():
        if (found := getattr(config, key)) != value:
            raise WorkbenchError(f"{name} has {key} {found!r}. Supported: {value!r}.")
    return config


def _supported_modules(name: object, folder: Path) -> list[_Module]:
    if not (folder / "modules.json").is_file():
        return []
    modules = _read(folder / "modules.json", list[_Module])
    kinds = [each.kind for each in modules]
    usual = ["Transformer", "Pooling", *["Dense"] * kinds.count("Dense")]
    if kinds not in (["Transformer"], usual, [*usual, "Normalize"]):
        raise WorkbenchError(
            f"{name} has the modules {', '.join(kinds)}. "
            "Supported: Transformer, Pooling, any Dense, and Normalize, in that order."
        )
    paths = [Path(each.path) for each in modules]
    if paths[0].parts or any(path.is_absolute() or ".." in path.parts for path in paths):
        raise WorkbenchError(f"{name} must keep its transformer at the top, and modules below it.")
    return modules


def _content(file: Path) -> bytes:
    try:
        return file.read_bytes().removeprefix(BOM_UTF8)
    except OSError as error:
        raise WorkbenchError(f"Cannot read {file}: {error.strerror}.") from error


def _read(file: Path, shape: type[Parsed]) -> Parsed:
    try:
        return msgspec.json.decode(_content(file), type=shape)
    except (ValueError, msgspec.DecodeError) as error:
        raise WorkbenchError(f"Cannot read {file}: {error}") from error


def download(name: object, *patterns: str, revision: str | None = None) -> Path:
    """The folder of a model on the hub, with at least the files that match."""
    from huggingface_hub import snapshot_download
    from huggingface_hub.utils.tqdm import disable_progress_bars

    try:
        with nullcontext() if sys.stderr.isatty() else disable_progress_bars():
            folder = snapshot_download(str(name), allow_patterns=list(patterns), revision=revision)
        return Path(folder)
    except Exception as error:  # the HTTP client's errors differ between releases of the library
        cause = str(error).strip().partition("\n")[0]
        raise WorkbenchError(
            f"{name} is not a folder, and cannot be had from the Hugging Face Hub: {cause}"
        ) from error
