"""Find a model's files, refuse what cannot be served, and cache what the libraries make of it."""

import logging
import os
import sys
from contextlib import nullcontext, suppress
from importlib import metadata
from pathlib import Path
from typing import Any

import msgspec
import xxhash

from workbench.cache import cache_folder, write_whole
from workbench.errors import WorkbenchError
from workbench.serving.files import SETTINGS, Files, modules_of, read_json, weight_files
from workbench.serving.model import Model
from workbench.serving.processes import call_elsewhere

_LIBRARIES = ("sentence-transformers", "transformers", "tokenizers")
_LOG = logging.getLogger(__name__)


def open_model(
    place: str | os.PathLike[str], max_length: int | None = None, revision: str | None = None
) -> Model:
    """A folder, or a name on the Hugging Face Hub. `max_length` replaces the model's own."""
    name, folder = printable(place), Path(place).expanduser().absolute()
    is_local = folder.exists()
    if is_local and revision is not None:
        raise WorkbenchError(f"{name} is a folder. Only a model on the hub has revisions.")
    if not is_local:
        folder = download(name, *SETTINGS, revision=revision)
    modules = modules_of(name, folder)
    is_reranker = _is_reranker(name, folder, folder / modules[0].path, len(modules))
    if not is_local:
        weights = [file for each in modules for file in weight_files(folder / each.path)]
        paths = (file.relative_to(folder).as_posix() for file in weights)
        download(name, *paths, revision=folder.name)
    model = _resolved(name, Files.of(name, folder), is_reranker, max_length)
    return msgspec.structs.replace(model, folder=folder, commit=None if is_local else folder.name)


def printable(name: str | os.PathLike[str]) -> str:
    """A file's name need not be UTF-8, as JSON and terminals must be."""
    return os.fsencode(name).decode(errors="replace")


def _is_reranker(name: str, folder: Path, transformer: Path, modules: int) -> bool:
    """What cannot be served is refused here, before its weights are downloaded."""
    if not (transformer / "config.json").is_file():
        raise WorkbenchError(f"{name} is not a model's folder: it has no config.json.")
    config = read_json(transformer / "config.json", dict[str, Any])
    if classes := config.get("auto_map"):
        raise WorkbenchError(f"{name} needs code of its own ({classes}), which is never run.")
    own = folder / "config_sentence_transformers.json"
    kind = read_json(own, dict[str, Any]).get("model_type") if own.is_file() else None
    if kind not in (None, "SentenceTransformer", "CrossEncoder"):
        raise WorkbenchError(f"{name} is a {kind}. Supported: dense embedders, and rerankers.")
    classifies = "SequenceClassification" in str(config.get("architectures"))
    return kind == "CrossEncoder" or (classifies and modules == 1)


def _resolved(name: str, files: Files, is_reranker: bool, max_length: int | None) -> Model:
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
    arguments = name, files, weights_hash, is_reranker, max_length
    is_imported = "sentence_transformers" in sys.modules  # else it would take 500 MB for good
    model: Model = _resolve(*arguments) if is_imported else call_elsewhere(_resolve, *arguments)
    with suppress(OSError):  # a cache that cannot be written costs time, and no more
        write_whole(record, msgspec.msgpack.encode(model, enc_hook=lambda _folder: None))
    return model


def _resolve(*arguments: Any) -> Model:
    from workbench.serving.resolve import resolve

    return resolve(*arguments)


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
        at = f" at {revision!r}" if revision else ""
        raise WorkbenchError(
            f"{name} is not a folder, and cannot be had from the Hugging Face Hub{at}: {cause}"
        ) from error
