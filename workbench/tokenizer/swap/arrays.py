"""A padded batch as a backend would give it. It encodes only the rows that we must leave to it."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from workbench.tokenizer.options import Padding, Truncation
from workbench.tokenizer.swap.mirror import texts_of
from workbench.tokenizer.swap.recent_characters import any_recent
from workbench.tokenizer.tokenizer import Input, Padded, Tokenizer

# Checking their fields takes longer than encoding a query.
_truncation, _padding = lru_cache(Truncation), lru_cache(Padding)


def padded_arrays(
    tokenizer: Tokenizer, backend: Any, items: Sequence[Input], add_special_tokens: bool
) -> Padded:
    """With the backend's truncation and padding. Raises TypeError or ValueError for bad input."""
    cut, pad = backend.truncation, backend.padding
    truncation = _truncation(cut["max_length"], cut["strategy"], cut["direction"]) if cut else None
    padding = _padding(**{name: value for name, value in pad.items() if name != "pad_token"})

    recent = [any_recent(texts_of(item)) for item in items]
    our_items = [item for item, left in zip(items, recent, strict=True) if not left]
    ours = tokenizer.encode_batch(our_items, add_special_tokens, truncation, padding=padding)
    if len(our_items) == len(items):
        return ours

    their_items = [item for item, left in zip(items, recent, strict=True) if left]
    rows = backend.encode_batch(their_items, add_special_tokens=add_special_tokens)
    if padding.length is not None and any(len(row) != ours["input_ids"].shape[1] for row in rows):
        raise ValueError("a row is longer than the padded length")
    width = max(len(rows[0]), ours["input_ids"].shape[1])
    merged = {}
    for name, field, filler in (
        ("input_ids", "ids", padding.pad_id),
        ("token_type_ids", "type_ids", padding.pad_type_id),
        ("attention_mask", "attention_mask", 0),
    ):
        merged[name] = np.full((len(items), width), filler, np.int64)
        theirs = np.array([getattr(row, field) for row in rows], np.int64)
        for chosen, part in ((recent, theirs), (np.logical_not(recent), ours[name])):
            start = width - part.shape[1] if padding.direction == "left" else 0
            merged[name][chosen, start : start + part.shape[1]] = part
    return merged
