"""Let sentence-transformers load a folder, and note what it made of it."""

import io
import json
from contextlib import redirect_stderr
from pathlib import Path
from typing import Any

import msgspec
import torch
import xxhash
from sentence_transformers import CrossEncoder, SentenceTransformer

from workbench.errors import WorkbenchError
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
_LEAST_LENGTH = 8


def resolve(
    name: str, folder: Path, weights_hash: str, is_reranker: bool, max_length: int | None
) -> Model:
    try:
        with redirect_stderr(io.StringIO()):  # progress bars
            library = (CrossEncoder if is_reranker else SentenceTransformer)(
                str(folder),
                device="cpu",
                local_files_only=True,
                model_kwargs={"dtype": "float32", "attn_implementation": "sdpa"},
            )
        return _describe(name, library, folder, weights_hash, max_length)
    except WorkbenchError:
        raise
    except Exception as error:  # the libraries have no class for a folder that they cannot use
        cause = str(error).replace(str(folder), name)
        raise WorkbenchError(f"sentence-transformers cannot load {name}: {cause}") from error


def _describe(
    name: str, library: Any, folder: Path, weights_hash: str, max_length: int | None
) -> Model:
    config = msgspec.json.decode(library[0].config.to_json_string(use_diff=False), type=Config)
    is_reranker = isinstance(library, CrossEncoder)
    if is_reranker and (labels := len(config.id2label)) != 1:
        raise WorkbenchError(f"{name} is a classifier with {labels} labels. A reranker has one.")
    pooling, dense = ("cls", ()) if is_reranker else _modules(name, library, folder)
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
    identity = msgspec.json.encode([weights_hash, config, pooling, dense])
    return Model(
        folder=folder,
        fingerprint=xxhash.xxh3_128_hexdigest(identity),
        config=config,
        preprocessing=preprocessing,
        is_reranker=is_reranker,
        pooling=pooling,
        pools_prompt=is_reranker or library[1].include_prompt,
        dense=dense,
        truncate_dim=truncate_dim,
        references=list(zip(inputs, rows.tolist(), strict=True)),
    )


def _modules(name: str, library: Any, folder: Path) -> tuple[str, tuple[Dense, ...]]:
    """The pooling, and the layers after it."""
    if len(library) == 1:
        raise WorkbenchError(f"{name} has no Pooling module.")
    modes = library[1].pooling_mode
    pooling = modes if isinstance(modes, str) else " and ".join(modes)
    if pooling not in ("cls", "mean"):
        raise WorkbenchError(f"{name} has the pooling {pooling!r}. Supported: cls, mean.")
    dense = []
    for index, layer in enumerate(library):
        if type(layer).__name__ != "Dense":
            continue
        kind = "a residual" if layer.use_residual else type(layer.activation_function).__name__
        if kind not in ("Tanh", "Identity"):
            raise WorkbenchError(
                f"{name} has a Dense layer with {kind}. Supported: Tanh, Identity."
            )
        subfolder = json.loads((folder / "modules.json").read_bytes())[index]["path"]
        dense.append(Dense(subfolder, layer.out_features, kind == "Tanh"))
    return pooling, tuple(dense)


def _preprocessing(name: str, library: Any, config: Config, length: int | None) -> Preprocessing:
    """`library` is left cutting texts as the result says."""
    # A call leaves its options on the backend, from whichever of the folder's files they came.
    features = library[0].preprocess(["a"])
    backend = library.tokenizer.backend_tokenizer
    used = backend.truncation or {}
    positions = config.max_position_embeddings - config.first_position
    if length is None:
        length = min(used.get("max_length", positions), positions)
    elif not _LEAST_LENGTH <= length <= positions:
        raise WorkbenchError(
            f"{name} takes a length from {_LEAST_LENGTH} to {positions} tokens, not {length}."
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
        first_ids=sample.ids[: own[0]],
        last_ids=sample.ids[own[-1] + 1 :],
        prompts=prompts,
        default_prompt=prompts.get(library.default_prompt_name, ""),
    )
