"""Put `Tokenizer` to work inside a sentence-transformers model or a `transformers` tokenizer."""

from collections.abc import Callable, Sequence
from functools import cached_property, partial
from importlib import import_module
from typing import Any, TypeVar

from workbench.errors import WorkbenchError
from workbench.tokenizer.options import Padding, Truncation
from workbench.tokenizer.tokenizer import Tokenizer

Model = TypeVar("Model")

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
    host._encode_plus = _FastCall(host)
    return model


class _FastCall:
    """Stands in for one tokenizer's `_encode_plus`, where all options have been resolved."""

    def __init__(self, host: Any) -> None:
        self._host = host
        self._rebuild()

    def __getstate__(self) -> dict[str, Any]:
        return {"_host": self._host, "_built_from": None}  # a copy builds its own on first use

    def _rebuild(self) -> None:
        # The live backend, not the file: `transformers` puts some pipelines together itself.
        backend = self._host.backend_tokenizer
        self._tokenizer = Tokenizer.from_json(backend.to_str(), exact_scores=True)
        self._built_from = self._pipeline()

    def _pipeline(self) -> list[object]:
        """What `add_tokens` and the like can change afterwards."""
        backend = self._host.backend_tokenizer
        parts = (backend.normalizer, backend.pre_tokenizer, backend.post_processor)
        return [*map(str, parts), backend.get_added_tokens_decoder()]

    def __call__(self, *positional: Any, **options: Any) -> Any:
        host = self._host
        original = partial(type(host)._encode_plus, host, *positional, **options)
        items = None if positional else _plain_items(options)
        if not items:
            return original()
        if self._pipeline() != self._built_from:
            self._rebuild()
        strategy, length = options["truncation_strategy"].value, options["max_length"]
        truncates = strategy != "do_not_truncate"
        try:
            arrays = self._tokenizer.encode_batch(
                items,
                options["add_special_tokens"],
                Truncation(length, strategy, host.truncation_side) if truncates else None,
                padding=Padding(
                    length if options["padding_strategy"].value == "max_length" else None,
                    options["pad_to_multiple_of"],
                    options["padding_side"] or host.padding_side,
                    host.pad_token_id,
                    host.pad_token_type_id,
                ),
            )
        except (TypeError, ValueError):
            return original()  # so that the caller gets the outcome that it knows
        for name in ("token_type_ids", "attention_mask"):
            wanted = options[f"return_{name}"]
            if not (name in host.model_input_names if wanted is None else wanted):
                del arrays[name]
        convert = import_module("torch").from_numpy if options["return_tensors"] == "pt" else None
        return import_module("transformers").BatchEncoding(
            {name: convert(array) if convert else array for name, array in arrays.items()},
            _LazyEncodings(original),
            n_sequences=1 if isinstance(items[0], str) else 2,
        )


def _plain_items(options: dict[str, Any]) -> Sequence[Any] | None:
    """The texts or pairs, if this is a call for padded tensors and nothing more."""
    if (
        not options.keys() >= _UNDERSTOOD
        or any(value for name, value in options.items() if name not in _UNDERSTOOD)
        or options["return_tensors"] not in ("pt", "np")
        or options["padding_strategy"].value == "do_not_pad"
    ):
        return None
    text, pair = options["text"], options["text_pair"]
    if isinstance(text, str):
        return [(text, pair) if pair else text]
    if not isinstance(text, list | tuple):
        return None
    if pair is None:
        return text
    matches = isinstance(pair, list | tuple) and len(pair) == len(text)
    return list(zip(text, pair, strict=True)) if matches else None


class _LazyEncodings(Sequence[Any]):
    """For `word_ids` and its kin, which are rare: the original encodes again if they are called."""

    def __init__(self, original: Callable[[], Any]) -> None:
        self._original = original

    @cached_property
    def _encodings(self) -> list[Any]:
        return list(self._original().encodings)

    def __len__(self) -> int:
        return len(self._encodings)

    def __getitem__(self, index: Any) -> Any:
        return self._encodings[index]

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (self._encodings,)
