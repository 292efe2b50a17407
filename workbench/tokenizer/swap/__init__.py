"""Put `Tokenizer` to work inside a sentence-transformers model or a `transformers` tokenizer.

The rule is that no result changes. Whatever we cannot be sure to answer as the original would,
the original answers.

    __init__.py            the methods that are wrapped
    calls.py               which calls are ours, and their results
    columns.py             the rows of a batch, each from whoever can encode it
    mirror.py              our copy of a backend, which is a `tokenizers.Tokenizer`
    changes.py             how we learn that a backend has changed
    encodings.py           `word_ids` and its kin, computed when they are asked for
    recent_characters.py   where the backend's Unicode tables are older than ours
"""

import warnings
from collections.abc import Callable
from functools import cache, wraps
from importlib import import_module
from inspect import signature
from typing import Any, TypeVar

from workbench.errors import WorkbenchError
from workbench.tokenizer.swap import calls
from workbench.tokenizer.swap.mirror import Obstacle, mirror_of

Model = TypeVar("Model")

_MARK = "_workbench_accelerated"


def accelerate(model: Model) -> Model:
    """Make a `SentenceTransformer`, a `CrossEncoder` or a `transformers` tokenizer encode and
    decode with `Tokenizer`. Changes `model`, and returns it."""
    host: Any = getattr(model, "tokenizer", model)
    if not (hasattr(host, "backend_tokenizer") and hasattr(host, "_encode_plus")):
        raise WorkbenchError(
            f"{type(model).__name__} has no tokenizer of `transformers` that is backed by the "
            "`tokenizers` library, so there is nothing to replace."
        )
    mirror = mirror_of(host.backend_tokenizer)
    if isinstance(mirror, Obstacle):
        if mirror.is_unsupported:
            raise WorkbenchError(mirror.cause)
        message = f"This tokenizer keeps its own speed, since ids could change: {mirror.cause}."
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
    """Wrap methods on the class, so that a shallow copy is its own `self`, and a subclass that
    overrides one still has its say. Encoding is wrapped where all options have been resolved."""
    base = import_module("transformers").PreTrainedTokenizerFast
    parameters = signature(base._encode_plus).parameters.values()
    defaults = {each.name: each.default for each in parameters if each.default is not each.empty}
    if not defaults.keys() >= calls.UNDERSTOOD - {"text"} | {"split_special_tokens", "stride"}:
        raise WorkbenchError("accelerate needs transformers 5: pip install --upgrade transformers")

    def wrap(name: str, ours: Callable[..., Any], *relied_on: str) -> None:
        """`ours` answers only if no subclass has replaced the methods that it stands in for."""
        original = getattr(base, name)

        @cache
        def is_usual(kind: type) -> bool:
            return all(getattr(kind, each) is getattr(base, each) for each in relied_on)

        @wraps(original)
        def method(self: Any, *positional: Any, **options: Any) -> Any:
            kind: type = type(self)
            is_ours = _MARK in vars(self) and is_usual(kind)
            result = ours(self, *positional, **options) if is_ours else None
            return original(self, *positional, **options) if result is None else result

        setattr(base, name, method)

    def encode(self: Any, text: Any = None, *others: Any, **options: Any) -> Any:
        return None if others else calls.encode(self, {**defaults, **options, "text": text})

    def tokenize(self: Any, text: Any = None, *others: Any, **options: Any) -> Any:
        return None if others or options else calls.tokenize(self, text, defaults)

    def decode(
        self: Any,
        token_ids: Any = None,
        skip_special_tokens: Any = False,
        *others: Any,
        **options: Any,
    ) -> Any:
        options["skip_special_tokens"] = skip_special_tokens
        return None if others else calls.decode(self, token_ids, base._decode, **options)

    def batch_decode(self: Any, sequences: Any = None, *others: Any, **options: Any) -> Any:
        is_batch = type(sequences) is list and sequences and type(sequences[0]) is list
        is_batch = is_batch or getattr(sequences, "ndim", 0) == 2
        return decode(self, sequences, *others, **options) if is_batch else None

    wrap("_encode_plus", encode, "_convert_encoding")
    wrap("tokenize", tokenize, "_convert_encoding", "_encode_plus")
    wrap("decode", decode, "_decode")
    wrap("batch_decode", batch_decode, "_decode", "decode")
