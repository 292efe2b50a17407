"""`word_ids` and its kin are rare, so `tokenizers` computes them only when they are asked for.
If the backend has changed by then, a private one is made from what it was."""

import json
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from importlib import import_module
from typing import Any, NamedTuple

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


class Call(NamedTuple):
    """What is encoded, and the backend's settings at the time."""

    items: tuple[Input, ...]
    add_special_tokens: bool
    truncation: dict[str, Any] | None
    padding: dict[str, Any] | None


@dataclass(eq=False, repr=False)
class LazyEncodings(Sequence[Any]):
    """The `tokenizers.Encoding` of each item."""

    snapshot: Snapshot
    call: Call
    live_backend: Callable[[], Any]  # None, if it is no longer as the snapshot

    @cached_property
    def _encodings(self) -> list[Any]:
        items, specials, truncation, padding = self.call
        live = self.live_backend()
        if live and (live.truncation, live.padding, live.encode_special_tokens) == (
            truncation,
            padding,
            False,
        ):
            return list(live.encode_batch(items, add_special_tokens=specials))
        with self.snapshot.lock:
            backend = self.snapshot.backend
            backend.enable_padding(**padding) if padding else backend.no_padding()
            backend.enable_truncation(**truncation) if truncation else backend.no_truncation()
            return list(backend.encode_batch(items, add_special_tokens=specials))

    def __len__(self) -> int:
        return len(self.call.items)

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
