"""Let sentence-transformers load a folder, and note what it made of it."""

import json
from pathlib import Path
from typing import Any

import msgspec
import torch
import xxhash
from sentence_transformers import CrossEncoder

from workbench.errors import WorkbenchError
from workbench.serving.engine.library import loaded
from workbench.serving.files import Files, modules_of
from workbench.serving.model import Config, Dense, Model, Preprocessing, Text
from workbench.tokenizer.options import Truncation

# Rounding errors add up where tokens repeat, and have nothing to average over where they are few.
_HARD_TEXTS = (
    "?",
    "OK ",
    "  Two\tSpaces,\r\nÜmlauts  and a ﬁ ",
    "The committee met on Tuesday, and put its decision off until the spring.",
    "Привет, 世界! مرحبا नमस्ते สวัสดี 😀",
    "/" * 120,
    "0 " * 60,
    "the " * 30,
    f"/{'*' * 40}\n * main.c\n {'*' * 40}/",
    "It begins here" + " ." * 520 + " and ends there",
)
_LEAST_LENGTH, _USUAL_LENGTH, _MOST_LENGTH = 8, 512, 1 << 17  # if a model sets no limit
_MOST_TYPES = 16
# What our own engines run. The last two architectures differ only in their tokenizers.
_ARCHITECTURES = ("bert", "xlm-roberta", "roberta")
_LAYERS = {"hidden_act": "gelu", "position_embedding_type": "absolute", "is_decoder": False}


def resolve(
    name: str, files: Files, weights_hash: str, is_reranker: bool, max_length: int | None
) -> Model:
    with loaded(name, files, is_reranker) as (library, copy):
        return _describe(name, library, copy, weights_hash, max_length)


def _describe(
    name: str, library: Any, folder: Path, weights_hash: str, max_length: int | None
) -> Model:
    is_reranker = isinstance(library, CrossEncoder)
    if is_reranker and (labels := library.num_labels) != 1:
        raise WorkbenchError(f"{name} is a classifier with {labels} labels. A reranker has one.")
    if "message" in library[0].modality_config:
        raise WorkbenchError(f"{name} puts texts through a chat template, which is not supported.")
    pooler = next((each for each in library if type(each).__name__ == "Pooling"), None)
    if not (pooler or is_reranker):
        raise WorkbenchError(f"{name} has no Pooling module.")
    modes = pooler.pooling_mode if pooler else "cls"
    pooling = modes if isinstance(modes, str) else "+".join(modes)
    pools_prompt = is_reranker or not pooler or pooler.include_prompt
    dense = _own_head(name, library, folder) if pooling in ("cls", "mean") else None
    has_own_engine = dense is not None and pools_prompt and _is_bert(library[0].config)
    config = _config(library[0], has_own_engine)
    preprocessing = _preprocessing(name, library, config, max_length)

    special = sorted(id for id in preprocessing.special_ids if id < config.vocab_size)
    texts = [*_HARD_TEXTS, "a".join(library.tokenizer.convert_ids_to_tokens(special[:8])) + "a"]
    inputs: list[Text] = list(texts)
    truncate_dim = getattr(library, "truncate_dim", None)
    options = {"prompt": "", "batch_size": 1, "show_progress_bar": False}
    if is_reranker:
        inputs = [*((text[:30], text) for text in texts), (texts[3], "")]
        rows = library.predict(inputs, activation_fn=torch.nn.Identity(), **options)[:, None]
    else:
        library.truncate_dim = None  # a request may ask for more
        rows = library.encode(inputs, **options)
    identity = msgspec.json.encode([weights_hash, config, pooling, pools_prompt, dense])
    return Model(
        folder=folder,
        fingerprint=xxhash.xxh3_128_hexdigest(identity),
        config=config,
        preprocessing=preprocessing,
        is_reranker=is_reranker,
        has_own_engine=has_own_engine,
        parameters=sum(each.numel() for each in library.parameters()),
        pooling=pooling,
        pools_prompt=pools_prompt,
        dense=dense or (),
        truncate_dim=truncate_dim,
        references=list(zip(inputs, rows.tolist(), strict=True)),
    )


def _is_bert(config: Any) -> bool:
    is_usual = all(getattr(config, key, value) == value for key, value in _LAYERS.items())
    return config.model_type in _ARCHITECTURES and is_usual


def _own_head(name: str, library: Any, folder: Path) -> tuple[Dense, ...] | None:
    """The layers after the pooling, or None if our own engines lack one of the modules."""
    kinds, listed = [type(each).__name__ for each in library], modules_of(name, folder)
    usual = ["Transformer", "Pooling", *["Dense"] * kinds.count("Dense")]
    known = [usual[:1]] if isinstance(library, CrossEncoder) else [usual, [*usual, "Normalize"]]
    if kinds not in known or Path(listed[0].path).parts:
        return None
    dense = []
    for index, layer in enumerate(library):
        if kinds[index] == "Dense":
            activation = type(layer.activation_function).__name__
            if layer.use_residual or activation not in ("Tanh", "Identity"):
                return None
            dense.append(Dense(listed[index].path, layer.out_features, activation == "Tanh"))
    return tuple(dense)


def _config(transformer: Any, has_own_engine: bool) -> Config:
    config = transformer.config
    if has_own_engine:
        return msgspec.json.decode(config.to_json_string(use_diff=False), type=Config)
    return Config(
        config.model_type,
        vocab_size=len(transformer.model.get_input_embeddings().weight),
        type_vocab_size=getattr(config, "type_vocab_size", _MOST_TYPES) or 1,
        id2label={str(number): label for number, label in config.id2label.items()},
    )


def _positions(transformer: Any) -> int | None:
    """The longest sequence. RoBERTa and MPNet count from the row after the padding's."""
    rows = getattr(transformer.config.get_text_config(), "max_position_embeddings", None) or 0
    for name, table in transformer.model.named_modules():
        if name.endswith("position_embeddings") and getattr(table, "padding_idx", None) is not None:
            rows = min(rows, len(table.weight) - table.padding_idx - 1)
    return rows if rows > 0 else None


def _preprocessing(name: str, library: Any, config: Config, length: int | None) -> Preprocessing:
    """`library` is left cutting texts as the result says."""
    # A call leaves its options on the backend, from whichever of the folder's files they came.
    features = library[0].preprocess(["a"])
    backend = library.tokenizer.backend_tokenizer
    used = backend.truncation or {}
    positions = _positions(library[0])
    most = positions or _MOST_LENGTH
    if length is None:
        length = min(used.get("max_length", positions or _USUAL_LENGTH), most)
    elif not _LEAST_LENGTH <= length <= most:
        raise WorkbenchError(
            f"{name} takes a length from {_LEAST_LENGTH} to {most} tokens, not {length}."
        )
    strategy, side = used.get("strategy", "longest_first"), library.tokenizer.truncation_side
    text_options = library[0].processing_kwargs.setdefault("text", {})
    text_options.update(max_length=length, truncation=strategy)

    backend.no_padding()
    backend.no_truncation()
    pipeline, sample = json.loads(backend.to_str()), backend.encode("a")
    special_ids = frozenset(each["id"] for each in pipeline["added_tokens"] if each["special"])
    if backend.encode_special_tokens:  # `split_special_tokens`: typed in a text, they are text
        pipeline["added_tokens"] = [e for e in pipeline["added_tokens"] if not e["special"]]
    own = [place for place, sequence in enumerate(sample.sequence_ids) if sequence is not None]
    prompts = {key: text or "" for key, text in library.prompts.items()}
    return Preprocessing(
        tokenizer_json=json.dumps(pipeline, ensure_ascii=False),
        truncation=Truncation(length, strategy, side),
        has_token_types="token_type_ids" in features and config.type_vocab_size > 1,
        special_ids=special_ids,
        named_ids=frozenset(library.tokenizer.all_special_ids),
        first_ids=sample.ids[: own[0]],
        last_ids=sample.ids[own[-1] + 1 :],
        prompts=prompts,
        default_prompt=prompts.get(library.default_prompt_name, ""),
    )
