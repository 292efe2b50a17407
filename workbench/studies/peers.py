"""Other people's tokenizers as subjects, each at a pinned version."""

import json
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from workbench.cache import cache_folder, replacing
from workbench.errors import WorkbenchError
from workbench.harness.installs import Package
from workbench.harness.subject import Launch, Loaded, Subject
from workbench.native.build import Toolchain
from workbench.studies import loaders
from workbench.studies.model import Model
from workbench.studies.oracle import ORACLE

STANDING = ("tokenizers-0.23", "tokenizers-1.0", "sentencepiece")  # in every run, even a quick one

_ONE_THREAD = {"TOKENIZERS_PARALLELISM": "false", "RAYON_NUM_THREADS": "1"}
_SENTENCEPIECE_FILES = (
    "sentencepiece.bpe.model",
    "spiece.model",
    "tokenizer.model",
    "sentencepiece.model",
    "spm.model",
)


def peers(model: Model) -> list[Subject]:
    def plain() -> dict[str, Any]:
        return {"model": model.path}

    def bare() -> dict[str, Any]:
        return {"model": model.path, "template": model.template}

    def own_file() -> dict[str, Any]:
        file = _sentencepiece_file(model)
        return {"model": file, "id_map": _id_map(model, file), "template": model.template}

    return [
        _peer(
            "tokenizers-0.23",
            Package("tokenizers", "0.23.3"),
            "tokenizers.Tokenizer.encode_batch_fast",
            loaders.tokenizers_0,
            plain,
        ),
        _peer(
            "tokenizers-1.0",
            ORACLE,
            "tokenizers.CompiledTokenizer.encode",
            loaders.tokenizers_1,
            plain,
        ),
        _peer(
            "sentencepiece",
            Package("sentencepiece", "0.2.3"),
            "sentencepiece.SentencePieceProcessor.encode_as_numpy",
            loaders.sentencepiece,
            own_file,
        ),
        _peer(
            "iree-tokenizer",
            Package("iree-tokenizer", "0.3.0"),
            "iree.tokenizer.Tokenizer.encode_to_array",
            loaders.iree,
            bare,
        ),
        _peer(
            "splintr-rs",
            Package("splintr-rs", "0.22.0"),
            "splintr.AnyTokenizer.encode_flat",
            loaders.splintr,
            plain,
        ),
        _peer("tokie", Package("tokie", "0.1.4"), "tokie.Tokenizer.encode", loaders.tokie, bare),
    ]


def _peer(
    name: str,
    package: Package,
    call: str,
    loader: Callable[..., Loaded],
    arguments: Callable[[], dict[str, Any]],
) -> Subject:
    """`call` is MODULE.CLASS.METHOD."""

    def launch(_toolchain: Toolchain) -> Launch:
        # Importing is no part of loading, and some peers would import numpy in their first call.
        imports = ("numpy", call.rsplit(".", 2)[0])
        details = {"version": package.version}
        return Launch(loader, arguments(), imports, (package,), _ONE_THREAD, details)

    return Subject(name, "peer", f"{package.name} {package.version}: {call.split('.')[-1]}", launch)


def _sentencepiece_file(model: Model) -> Path:
    """SentencePiece cannot read `tokenizer.json`. Its own file lies beside it, or on the hub."""
    for name in _SENTENCEPIECE_FILES:
        if (model.path.parent / name).is_file():
            return model.path.parent / name
    if not Path(model.name).exists():
        from huggingface_hub import hf_hub_download

        for name in _SENTENCEPIECE_FILES:
            with suppress(Exception):  # absent, refused or unreachable: it is only this peer's loss
                return Path(hf_hub_download(model.name, name))
    raise WorkbenchError(f"{model.name} has no SentencePiece file, such as spiece.model")


def _id_map(model: Model, file: Path) -> Path:
    """For each SentencePiece id, that of the same piece in `tokenizer.json`.

    They differ where a model moved its special tokens: XLM-R's ids are one higher, unknown aside.
    """
    path = cache_folder("peers") / f"ids-{model.sha256[:16]}-{file.stat().st_size}.npy"
    if not path.is_file():
        from sentencepiece import SentencePieceProcessor

        try:
            processor = SentencePieceProcessor(model_file=str(file))
        except (OSError, RuntimeError) as error:
            raise WorkbenchError(f"cannot read {file}: {error}") from error
        unigram = json.loads(model.path.read_bytes())["model"]
        ours = {piece: index for index, (piece, _) in enumerate(unigram["vocab"])}
        unknown = unigram.get("unk_id") or 0
        pieces = processor.id_to_piece(list(range(processor.get_piece_size())))
        path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path) as partial, partial.open("wb") as stream:
            np.save(stream, np.array([ours.get(piece, unknown) for piece in pieces], np.uint32))
    return path
