"""The model in the formats of the peers that cannot read `tokenizer.json`.

Each function returns the arguments of its peer's loader.
"""

import base64
import json
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from workbench.cache import cache_folder, replacing, write_whole
from workbench.errors import WorkbenchError
from workbench.studies.tokenizing.model import Model
from workbench.tokenizer.byte_level import CHARACTERS, bytes_of

_SENTENCEPIECE_FILES = (
    "sentencepiece.bpe.model",
    "spiece.model",
    "tokenizer.model",
    "sentencepiece.model",
    "spm.model",
)
# tiktoken's own spelling of GPT-2's pattern, which its engine runs faster than the original.
_GPT2_PATTERN = r"'(?:[sdmt]|ll|ve|re)| ?\p{L}++| ?\p{N}++| ?[^\s\p{L}\p{N}]++|\s++$|\s+(?!\S)|\s"


def for_sentencepiece(model: Model) -> dict[str, Any]:
    """Ids differ where a model moved its special tokens: XLM-R's are one higher, unknown aside."""
    file = _sentencepiece_file(model)

    def ids() -> list[int]:
        from sentencepiece import SentencePieceProcessor

        try:
            processor = SentencePieceProcessor(model_file=str(file))
        except (OSError, RuntimeError) as error:
            raise WorkbenchError(f"cannot read {file}: {error}") from error
        unigram = json.loads(model.path.read_bytes())["model"]
        ours = {piece: index for index, (piece, _) in enumerate(unigram["vocab"])}
        pieces = processor.id_to_piece(list(range(processor.get_piece_size())))
        return [ours.get(piece, unigram.get("unk_id") or 0) for piece in pieces]

    return {"model": file, "id_map": _id_map(model, str(file.stat().st_size), ids)}


def for_tiktoken(model: Model) -> dict[str, Any]:
    """Its ids are its ranks: the bytes, then the result of each merge in turn."""
    document = json.loads(model.path.read_bytes())
    splitter = document.get("pre_tokenizer") or {}
    steps = splitter.get("pretokenizers", [splitter])
    if not any(step.get("type") == "ByteLevel" for step in steps):
        raise WorkbenchError("it reads only byte-level vocabularies")
    patterns = [step["pattern"].get("Regex") for step in steps if step["type"] == "Split"]

    merged = (left + right for left, right in merges_of(document))
    tokens = list(dict.fromkeys([*map(bytes_of, sorted(CHARACTERS)), *merged]))
    file = cache_folder("peers") / f"{model.sha256[:16]}.tiktoken"
    if not file.is_file():
        lines = (b"%s %d\n" % (base64.b64encode(each), rank) for rank, each in enumerate(tokens))
        write_whole(file, b"".join(lines))
    ours = {bytes_of(token): id for token, id in document["model"]["vocab"].items()}
    ids = [ours.get(token, 0) for token in tokens]
    id_map = None if ids == list(range(len(ids))) else _id_map(model, "ranks", lambda: ids)
    return {"model": file, "id_map": id_map, "pattern": next(filter(None, patterns), _GPT2_PATTERN)}


def merges_of(document: dict[str, Any]) -> list[tuple[bytes, bytes]]:
    """Those of a byte-level `tokenizer.json`, in the order of their ranks."""
    merges = document["model"]["merges"]
    pairs = (each.split(" ") if isinstance(each, str) else each for each in merges)
    return [(bytes_of(left), bytes_of(right)) for left, right in pairs]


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


def _id_map(model: Model, name: str, ids: Callable[[], Sequence[int]]) -> Path:
    """For each of a peer's ids, that of the same token in `tokenizer.json`."""
    path = cache_folder("peers") / f"ids-{model.sha256[:16]}-{name}.npy"
    if not path.is_file():
        path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path) as partial, partial.open("wb") as stream:
            np.save(stream, np.array(ids(), np.uint32))
    return path
