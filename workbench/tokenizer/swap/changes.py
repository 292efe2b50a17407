"""Learn in constant time whether a backend has changed.

Its parts can be changed in place, through any reference, and it has no version number. To read
and compare it all takes as long as encoding megabytes. So the methods that can change one are
wrapped, once, to count their calls. They do what they did before.
"""

from collections.abc import Callable
from functools import cache, wraps
from importlib import import_module
from typing import Any

# These are read for each call.
_NOT_COUNTED = ("post_processor", "encode_special_tokens")
_OWN = "_workbench_changes"

_part_changes = 0  # a part does not know its backends, so this counts for all of them


def version_of(backend: Any) -> tuple[int, int]:
    """Differs after a change to the model, added tokens, normalizer, pre-tokenizer or decoder."""
    _install()
    return _part_changes, vars(backend).get(_OWN, 0)


def _count_for_all(_part: object) -> None:
    global _part_changes
    _part_changes += 1


def _count_for_one(backend: object) -> None:
    vars(backend)[_OWN] = vars(backend).get(_OWN, 0) + 1


def _wrap(owner: type, name: str, count: Callable[[object], None]) -> None:
    original = getattr(owner, name)

    @wraps(original)
    def counting(self: object, *arguments: Any, **options: Any) -> Any:
        try:
            return original(self, *arguments, **options)
        finally:
            if not (name == "__setattr__" and arguments[0] in _NOT_COUNTED):
                count(self)

    setattr(owner, name, counting)


@cache
def _install() -> None:
    library = import_module("tokenizers")
    normalizers, pre_tokenizers = library.normalizers, library.pre_tokenizers
    for name in ("__setattr__", "__setstate__", "add_tokens", "add_special_tokens"):
        _wrap(library.Tokenizer, name, _count_for_one)
    for name in ("train", "train_from_iterator"):  # the model may be another backend's too
        _wrap(library.Tokenizer, name, _count_for_all)
    parts = library.models.Model, normalizers.Normalizer, pre_tokenizers.PreTokenizer
    for part in (*parts, library.decoders.Decoder):
        _wrap(part, "__setattr__", _count_for_all)
    for sequence in (normalizers.Sequence, pre_tokenizers.Sequence):
        _wrap(sequence, "__setitem__", _count_for_all)
