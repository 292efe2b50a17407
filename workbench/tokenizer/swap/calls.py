"""Our answers to the methods of a `transformers` tokenizer. Each gives None to decline."""

import sys
from collections.abc import Callable, Mapping
from functools import partial
from importlib import import_module
from typing import Any

from workbench.tokenizer.swap.columns import as_pairs, lone_lists, padded_arrays, ragged_lists
from workbench.tokenizer.swap.encodings import Call, LazyEncodings
from workbench.tokenizer.swap.mirror import Mirror, mirror_of, still_as, texts_of
from workbench.tokenizer.swap.recent_characters import any_recent
from workbench.tokenizer.tokenizer import Input

# Any other option must be off.
UNDERSTOOD = frozenset(
    (
        *("text", "text_pair", "add_special_tokens", "return_tensors", "verbose"),
        *("padding_strategy", "padding_side", "pad_to_multiple_of", "truncation_strategy"),
        *("max_length", "return_token_type_ids", "return_attention_mask", "return_length"),
        *("return_special_tokens_mask", "return_offsets_mapping"),
    )
)


def encode(host: Any, options: Mapping[str, Any]) -> Any:
    """The `BatchEncoding` of `_encode_plus`."""
    items, tensors = _items(options), options["return_tensors"]
    backend = host.backend_tokenizer
    mirror = mirror_of(backend) if items and _is_understood(host, options) else None
    if not (items and isinstance(mirror, Mirror)):
        return None
    call = _set_up(host, backend, items, options)
    # With no room for text, the backend ignores the limit or fails, as its build has it.
    if call.truncation and call.truncation["max_length"] <= backend.num_special_tokens_to_add(True):
        return None

    names, is_lone = _columns(host, options), not tensors and isinstance(options["text"], str)
    try:
        data = lone_lists(mirror, call, names) if is_lone else None
        if data is None:
            data = _rows(mirror, backend, call, names, tensors)
            data = {name: rows[0] for name, rows in data.items()} if is_lone else data
    except (TypeError, ValueError):
        return None  # so that the caller gets the outcome that it knows
    rows = [data["input_ids"]] if is_lone else data["input_ids"][: 1 if tensors else None]
    longest = max(rows, key=len)
    host._eventual_warn_about_too_long_sequence(longest, options["max_length"], options["verbose"])
    if options["return_length"]:
        data["length"] = [len(row) for row in (rows if is_lone else data["input_ids"])]
    return sys.modules["transformers"].BatchEncoding(
        data,
        LazyEncodings(mirror.snapshot, call, partial(still_as, mirror, backend)),
        tensor_type=tensors if options["return_length"] else None,
        n_sequences=len(texts_of(items[0])),
    )


def _rows(
    mirror: Mirror, backend: Any, call: Call, names: list[str], tensors: Any
) -> dict[str, Any]:
    if not (tensors or call.padding):
        return ragged_lists(mirror, backend, call, names)
    arrays = padded_arrays(mirror, backend, call, names)
    if tensors == "pt":
        tensor = import_module("torch").tensor  # one from `from_numpy` could not be resized
        return {name: tensor(array) for name, array in arrays.items()}
    if tensors:
        return arrays
    return {
        name: list(map(as_pairs, rows)) if rows.ndim > 2 else rows.tolist()
        for name, rows in arrays.items()
    }


def tokenize(host: Any, text: Any, defaults: Mapping[str, Any]) -> list[str] | None:
    """Without a pair, special tokens or any option."""
    backend = host.backend_tokenizer
    mirror = mirror_of(backend) if type(text) is str and not host.split_special_tokens else None
    try:
        if not isinstance(mirror, Mirror) or any_recent([text]):
            return None
        pieces: list[str] = mirror.pieces.take(mirror.tokenizer.encode(text, False)).tolist()
    except ValueError:
        return None
    if not all(pieces):
        return None
    _set_up(host, backend, (text,), defaults)
    host._eventual_warn_about_too_long_sequence(pieces, None, True)
    return pieces


def decode(host: Any, ids: Any, original: Callable[..., str], **options: Any) -> Any:
    """The text of a row, or the texts of several. `original` is `_decode`, which also cleans up."""
    rows = ids.tolist() if hasattr(ids, "tolist") else ids
    mirror = mirror_of(host.backend_tokenizer) if type(rows) is list and rows else None
    if not (isinstance(mirror, Mirror) and mirror.decodes_like(host.backend_tokenizer)):
        return None
    if not isinstance(options["skip_special_tokens"], bool):
        return None
    stand_in = _WithOurDecoder(host, mirror.tokenizer)
    try:
        if type(rows[0]) is int:
            return original(stand_in, rows, **options)
        rows = [row.tolist() if hasattr(row, "tolist") else row for row in rows]
        if all(type(row) is list for row in rows):
            return [original(stand_in, row, **options) for row in rows]
    except (TypeError, ValueError):
        pass
    return None


class _WithOurDecoder:
    def __init__(self, host: Any, tokenizer: Any) -> None:
        self._host, self._tokenizer = host, tokenizer
        self.clean_up_tokenization_spaces = host.clean_up_tokenization_spaces

    def __getattr__(self, name: str) -> Any:
        return getattr(self._host, name)


def _is_understood(host: Any, options: Mapping[str, Any]) -> bool:
    splits = options["split_special_tokens"]
    return (
        not any(map(options.get, options.keys() - UNDERSTOOD))
        and not (splits is None and host.split_special_tokens)
        and isinstance(options["add_special_tokens"], bool)
        and options["return_tensors"] in (None, "pt", "np")
    )


def _items(options: Mapping[str, Any]) -> tuple[Input, ...] | None:
    """The texts or pairs, in tuples: the caller may reuse its lists."""
    text, pair = options["text"], options["text_pair"]
    if isinstance(text, str) and isinstance(pair, str | None):
        return ((text, pair) if pair else text,)
    if not isinstance(text, list | tuple):
        return None
    if pair is None:
        return tuple(tuple(item) if isinstance(item, list) else item for item in text)
    matches = isinstance(pair, list | tuple) and len(pair) == len(text)
    return tuple(zip(text, pair, strict=True)) if matches else None


def _set_up(host: Any, backend: Any, items: tuple[Input, ...], options: Mapping[str, Any]) -> Call:
    """The original leaves these on the backend, for later calls and `save_pretrained` to see."""
    host.set_truncation_and_padding(
        padding_strategy=options["padding_strategy"],
        truncation_strategy=options["truncation_strategy"],
        max_length=options["max_length"],
        stride=options["stride"],
        pad_to_multiple_of=options["pad_to_multiple_of"],
        padding_side=options["padding_side"],
    )
    if backend.encode_special_tokens:
        backend.encode_special_tokens = False
    return Call(items, options["add_special_tokens"], backend.truncation, backend.padding)


def _columns(host: Any, options: Mapping[str, Any]) -> list[str]:
    names = ["input_ids"]
    for name in ("token_type_ids", "attention_mask"):
        wanted = options[f"return_{name}"]
        if name in host.model_input_names if wanted is None else wanted:
            names.append(name)
    names += ["special_tokens_mask"] * bool(options["return_special_tokens_mask"])
    return names + ["offset_mapping"] * bool(options["return_offsets_mapping"])
