"""`word_ids` and its kin are rare, so `tokenizers` computes them only when they are asked for.
By then the backend may have changed, so a private one is made from what it was at the call."""

import json
import threading
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from importlib import import_module
from typing import Any

from workbench.tokenizer.tokenizer import Input


class Snapshot:
    """A backend as it once was."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.lock = threading.Lock()  # truncation and padding are state of the backend

    @cached_property
    def backend(self) -> Any:
        library = import_module("tokenizers")
        backend = library.Tokenizer.from_str(self.text)
        if isinstance(backend.model, library.models.Unigram):  # `from_str` rounds the scores
            model = json.loads(self.text)["model"]
            pieces = [tuple(entry) for entry in model["vocab"]]
            backend.model = library.models.Unigram(pieces, model["unk_id"], model["byte_fallback"])
        return backend


@dataclass(eq=False, repr=False)
class LazyEncodings(Sequence[Any]):
    """The `tokenizers.Encoding` of each item."""

    snapshot: Snapshot
    items: tuple[Input, ...]
    add_special_tokens: bool
    truncation: dict[str, Any] | None
    padding: dict[str, Any]

    @cached_property
    def _encodings(self) -> list[Any]:
        with self.snapshot.lock:
            backend = self.snapshot.backend
            backend.enable_padding(**self.padding)
            if self.truncation:
                backend.enable_truncation(**self.truncation)
            else:
                backend.no_truncation()
            return list(
                backend.encode_batch(self.items, add_special_tokens=self.add_special_tokens)
            )

    def __len__(self) -> int:
        return len(self.items)

    def __getitem__(self, index: Any) -> Any:
        return self._encodings[index]

    def __add__(self, other: Sequence[Any]) -> list[Any]:
        return [*self, *other]

    def __radd__(self, other: Sequence[Any]) -> list[Any]:
        return [*other, *self]

    def __repr__(self) -> str:
        return repr(self._encodings)

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (self._encodings,)
