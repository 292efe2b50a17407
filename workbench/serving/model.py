"""What a model's folder says, read as sentence-transformers reads it.

Only JSON and safetensors are ever downloaded or opened, so none of a model's code can run.
"""

import os
import sys
from contextlib import nullcontext
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, TypeVar

import msgspec
import numpy as np
import xxhash

from workbench.errors import WorkbenchError
from workbench.serving.ragged import Ints, Ragged

Parsed = TypeVar("Parsed")
Positive = Annotated[int, msgspec.Meta(gt=0)]

WEIGHTS = "model.safetensors"
ARCHITECTURES = ("bert", "xlm-roberta", "roberta")  # the last two differ only in their tokenizers
_OLD_POOLING_NAMES = {"cls_token": "cls", "mean_tokens": "mean"}


class Config(msgspec.Struct, frozen=True):
    """`config.json`, with the defaults of `transformers`."""

    model_type: str
    architectures: list[str] | None = None
    vocab_size: Positive = 30522
    hidden_size: Positive = 768
    intermediate_size: Positive = 3072
    num_hidden_layers: Positive = 12
    num_attention_heads: Positive = 12
    max_position_embeddings: Positive = 512
    type_vocab_size: Positive = 2
    layer_norm_eps: float = 1e-12
    hidden_act: str = "gelu"
    position_embedding_type: str = "absolute"
    is_decoder: bool = False
    pad_token_id: int | None = 1
    id2label: dict[str, str] = msgspec.field(default_factory=lambda: {"0": "no", "1": "yes"})
    auto_map: dict[str, Any] = {}

    @property
    def first_position(self) -> int:
        return 0 if self.model_type == "bert" else (self.pad_token_id or 0) + 1


class _Module(msgspec.Struct):
    type: str
    path: str = ""


class _Limits(msgspec.Struct):
    max_seq_length: Positive | None = None
    model_max_length: float | None = None  # 1e30 stands for no limit
    do_lower_case: bool = False


class _Prompts(msgspec.Struct):
    prompts: dict[str, str | None] = {}
    default_prompt_name: str | None = None


class _Dense(msgspec.Struct):
    out_features: Positive
    activation_function: str = "torch.nn.modules.activation.Tanh"
    use_residual: bool = False


@dataclass(frozen=True)
class Dense:
    """A sentence-transformers layer after the pooling."""

    file: Path
    outputs: int
    tanh: bool


@dataclass(frozen=True)
class Model:
    folder: Path
    config: Config
    max_length: int  # special tokens included
    pooling: str  # "cls" or "mean"
    is_reranker: bool
    dense: tuple[Dense, ...]
    prompts: dict[str, str]
    default_prompt: str
    lower_case: bool

    @property
    def dimensions(self) -> int:
        if self.is_reranker:
            return 1
        return self.dense[-1].outputs if self.dense else self.config.hidden_size

    @cached_property
    def fingerprint(self) -> str:
        """Equal for two folders only if they turn the same ids into the same numbers."""
        digest = xxhash.xxh3_128(msgspec.json.encode([self.config, self.pooling]))
        digest.update(bytes(each.tanh for each in self.dense))
        for file in (self.folder / WEIGHTS, *(each.file for each in self.dense)):
            with file.open("rb") as stream:
                while block := stream.read(1 << 20):
                    digest.update(block)
        return digest.hexdigest()

    def positions(self, batch: Ragged) -> Ints:
        """Each token's row in the table of positions."""
        if self.config.model_type == "bert":
            return batch.positions
        # RoBERTa does not count padding tokens, even one that a text spells out.
        pad = self.config.first_position - 1
        counts = np.cumsum(batch.ids != pad, dtype=np.int32)
        before = np.append(np.int32(0), counts)[batch.offsets[:-1]].repeat(batch.lengths)
        return np.where(batch.ids != pad, counts - before + pad, np.int32(pad))


def open_model(name: str | os.PathLike[str], max_length: int | None = None) -> Model:
    """A folder, or a name on the Hugging Face Hub. `max_length` replaces the model's own."""
    is_local = Path(name).expanduser().exists()
    folder = Path(name).expanduser().absolute() if is_local else download(name, "*.json")
    if not (folder / "config.json").is_file():
        raise WorkbenchError(f"{name} is not a model's folder: it has no config.json.")
    config = _supported_config(name, folder / "config.json")
    is_reranker = _is_reranker(name, config)
    pooling, dense, pools_prompt = ("cls", (), True) if is_reranker else _modules(name, folder)

    files = [folder / "tokenizer.json", folder / WEIGHTS, *(each.file for each in dense)]
    wanted = [file.relative_to(folder).as_posix() for file in files]
    if not is_local:
        download(name, *wanted, revision=folder.name)
    for file, short in zip(files, wanted, strict=True):
        if not file.is_file():
            why = " Weights in other formats are pickles or programs, and are never loaded."
            raise WorkbenchError(f"{name} has no {short}.{why * short.endswith(WEIGHTS)}")

    own = _read(folder / "sentence_bert_config.json", _Limits)
    usable = config.max_position_embeddings - config.first_position
    if max_length is None:
        fallback = _read(folder / "tokenizer_config.json", _Limits).model_max_length
        max_length = int(min(own.max_seq_length or fallback or usable, usable))
    elif not 8 <= max_length <= usable:
        raise WorkbenchError(f"{name} takes a length from 8 to {usable} tokens, not {max_length}.")

    listed = _read(folder / "config_sentence_transformers.json", _Prompts)
    prompts = {key: text or "" for key, text in listed.prompts.items()}
    if any(prompts.values()) and not pools_prompt:
        raise WorkbenchError(f"{name} leaves prompts out of its pooling, which is not supported.")
    default = prompts.get(listed.default_prompt_name or "", "")
    return Model(
        folder, config, max_length, pooling, is_reranker, dense, prompts, default, own.do_lower_case
    )


def _supported_config(name: object, file: Path) -> Config:
    architecture = _read(file, dict[str, Any]).get("model_type")
    if architecture not in ARCHITECTURES:
        known = ", ".join(ARCHITECTURES)
        raise WorkbenchError(f"{name} has the architecture {architecture!r}. Supported: {known}.")
    config = _read(file, Config)
    if config.auto_map:
        classes = ", ".join(map(str, config.auto_map.values()))
        raise WorkbenchError(f"{name} needs code of its own ({classes}), which is never run.")
    needed = {"hidden_act": "gelu", "position_embedding_type": "absolute", "is_decoder": False}
    for key, value in needed.items():
        if (found := getattr(config, key)) != value:
            raise WorkbenchError(f"{name} has {key} {found!r}. Supported: {value!r}.")
    if config.hidden_size % config.num_attention_heads:
        raise WorkbenchError(f"{name}: hidden_size is no multiple of num_attention_heads.")
    return config


def _is_reranker(name: object, config: Config) -> bool:
    classifies = any(each.endswith("SequenceClassification") for each in config.architectures or ())
    if classifies and len(config.id2label) != 1:
        raise WorkbenchError(
            f"{name} is a classifier with {len(config.id2label)} labels. A reranker has one."
        )
    return classifies


def _modules(name: object, folder: Path) -> tuple[str, tuple[Dense, ...], bool]:
    """The pooling, the layers after it, and whether it covers the prompt."""
    if not (folder / "modules.json").is_file():
        return "mean", (), True
    modules = _read(folder / "modules.json", list[_Module])
    kinds = [
        each.type.rpartition(".")[2]
        if each.type.startswith("sentence_transformers.")
        else each.type
        for each in modules
    ]
    layers = kinds.count("Dense")
    usual = ["Transformer", "Pooling", *["Dense"] * layers]
    if kinds not in (usual, [*usual, "Normalize"]):
        raise WorkbenchError(
            f"{name} has the modules {', '.join(kinds)}. "
            "Supported: Transformer, Pooling, any Dense, and Normalize, in that order."
        )
    paths = [Path(each.path) for each in modules]
    if paths[0].parts or any(path.is_absolute() or ".." in path.parts for path in paths):
        raise WorkbenchError(f"{name} must keep its transformer at the top, and modules below it.")
    settings = _read(folder / paths[1] / "config.json", dict[str, Any])
    dense = tuple(_dense(name, folder / path) for path in paths[2 : 2 + layers])
    return _pooling(name, settings), dense, settings.get("include_prompt", True)


def _pooling(name: object, settings: dict[str, Any]) -> str:
    prefix = "pooling_mode_"
    old = [key.removeprefix(prefix) for key in settings if key.startswith(prefix) and settings[key]]
    modes = settings.get("pooling_mode") or [_OLD_POOLING_NAMES.get(key, key) for key in old]
    mode = modes if isinstance(modes, str) else " and ".join(modes) or "mean"
    if not settings or mode not in ("cls", "mean"):
        found = f"the pooling {mode!r}" if settings else "no config.json for its pooling"
        raise WorkbenchError(f"{name} has {found}. Supported: cls, mean.")
    return mode


def _dense(name: object, folder: Path) -> Dense:
    layer = _read(folder / "config.json", _Dense)
    kind = "a residual" if layer.use_residual else layer.activation_function.rpartition(".")[2]
    if kind not in ("Tanh", "Identity"):
        raise WorkbenchError(f"{name} has a Dense layer with {kind}. Supported: Tanh, Identity.")
    return Dense(folder / WEIGHTS, layer.out_features, kind == "Tanh")


def _read(file: Path, shape: type[Parsed]) -> Parsed:
    """An absent file counts as an empty one."""
    try:
        text = file.read_text(encoding="utf-8-sig") if file.exists() else "{}"
        return msgspec.json.decode(text, type=shape)
    except (OSError, ValueError, msgspec.DecodeError) as error:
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
