"""Put `Tokenizer` to work inside a sentence-transformers model or a `transformers` tokenizer.

The rule is that no result changes. Whatever we cannot be sure to answer as the original would,
the original answers.

    __init__.py            which calls are ours, and their results
    arrays.py              the rows of a batch, each from whoever can encode it
    mirror.py              our copy of a backend, which is a `tokenizers.Tokenizer`
    changes.py             how we learn that a backend has changed
    encodings.py           `word_ids` and its kin, computed when they are asked for
    recent_characters.py   where the backend's Unicode tables are older than ours
"""

import warnings
from functools import cache, wraps
from importlib import import_module
from typing import Any, TypeVar

from workbench.errors import WorkbenchError
from workbench.tokenizer.swap.arrays import padded_arrays
from workbench.tokenizer.swap.encodings import LazyEncodings
from workbench.tokenizer.swap.mirror import mirror_of, texts_of
from workbench.tokenizer.tokenizer import Input

Model = TypeVar("Model")

_MARK = "_workbench_accelerated"
# What the usual call passes besides options that must be off.
_UNDERSTOOD = {
    *("text", "text_pair", "add_special_tokens", "return_tensors", "verbose"),
    *("padding_strategy", "padding_side", "pad_to_multiple_of", "truncation_strategy"),
    *("max_length", "return_token_type_ids", "return_attention_mask"),
}


def accelerate(model: Model) -> Model:
    """Make a `SentenceTransformer`, a `CrossEncoder` or a `transformers` tokenizer encode with
    `Tokenizer` whenever it is asked for padded tensors. Changes `model`, and returns it."""
    host: Any = getattr(model, "tokenizer", model)
    if not (hasattr(host, "backend_tokenizer") and hasattr(host, "_encode_plus")):
        raise WorkbenchError(
            f"{type(model).__name__} has no tokenizer of `transformers` that is backed by the "
            "`tokenizers` library, so there is nothing to replace."
        )
    mirror = mirror_of(host.backend_tokenizer)
    if mirror.unsupported:
        raise WorkbenchError(mirror.unsupported)
    if mirror.difference:
        message = (
            f"This tokenizer keeps its own speed, since ids could change: {mirror.difference}."
        )
        warnings.warn(message, stacklevel=2)
    setattr(host, _MARK, _Mark())
    return model


class _Mark:
    """All that an accelerated tokenizer carries, so that a copy shares nothing by mistake."""

    def __init__(self) -> None:
        _install()

    def __reduce__(self) -> tuple[Any, ...]:
        return _Mark, ()  # another process has to install the hook too


@cache
def _install() -> None:
    """Wrap `_encode_plus`, where all options have been resolved. It is wrapped on the class, so
    that a shallow copy is its own `self`, and a subclass that overrides it still has its say."""
    base = import_module("transformers").PreTrainedTokenizerFast
    original = base._encode_plus

    @wraps(original)
    def encode_plus(self: Any, *positional: Any, **options: Any) -> Any:
        is_ours = _MARK in vars(self) and type(self)._convert_encoding is base._convert_encoding
        result = _encode(self, options) if is_ours and not positional else None
        return original(self, *positional, **options) if result is None else result

    base._encode_plus = encode_plus


def _encode(host: Any, options: dict[str, Any]) -> Any:
    """The `BatchEncoding`, or None if the original has to answer."""
    items = _items(options) if _wants_padded_tensors(host, options) else None
    if not items:
        return None
    backend = host.backend_tokenizer
    mirror = mirror_of(backend)
    if mirror.tokenizer is None:
        return None

    # The original leaves these on the backend, where later calls and `save_pretrained` see them.
    host.set_truncation_and_padding(
        padding_strategy=options["padding_strategy"],
        truncation_strategy=options["truncation_strategy"],
        max_length=options["max_length"],
        stride=options.get("stride", 0),
        pad_to_multiple_of=options["pad_to_multiple_of"],
        padding_side=options["padding_side"],
    )
    if backend.encode_special_tokens:
        backend.encode_special_tokens = False
    truncation, padding = backend.truncation, backend.padding
    if padding is None:
        return None
    # With no room for text, the backend ignores the limit or fails, as its build has it.
    if truncation and truncation["max_length"] <= backend.num_special_tokens_to_add(True):
        return None
    specials = options["add_special_tokens"]
    try:
        arrays = padded_arrays(mirror.tokenizer, backend, items, specials)
    except (TypeError, ValueError):
        return None  # so that the caller gets the outcome that it knows

    data = {"input_ids": arrays["input_ids"]}
    for name in ("token_type_ids", "attention_mask"):
        wanted = options[f"return_{name}"]
        if name in host.model_input_names if wanted is None else wanted:
            data[name] = arrays[name]
    host._eventual_warn_about_too_long_sequence(
        data["input_ids"][0], options["max_length"], options["verbose"]
    )
    if options["return_tensors"] == "pt":
        tensor = import_module("torch").tensor  # one from `from_numpy` could not be resized
        data = {name: tensor(array) for name, array in data.items()}
    return import_module("transformers").BatchEncoding(
        data,
        LazyEncodings(mirror.snapshot, items, specials, truncation, padding),
        n_sequences=len(texts_of(items[0])),
    )


def _wants_padded_tensors(host: Any, options: dict[str, Any]) -> bool:
    """And nothing more."""
    return (
        options.keys() >= _UNDERSTOOD
        and not any(value for name, value in options.items() if name not in _UNDERSTOOD)
        and not host.split_special_tokens
        and isinstance(options["add_special_tokens"], bool)
        and options["return_tensors"] in ("pt", "np")
        and options["padding_strategy"].value != "do_not_pad"
    )


def _items(options: dict[str, Any]) -> tuple[Input, ...] | None:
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
