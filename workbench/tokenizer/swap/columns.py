"""A batch's columns as a backend would give them, with its truncation and padding.

The backend encodes only the rows that we must leave to it. TypeError or ValueError means that it
has to do the whole call.
"""

import struct
from collections.abc import Collection, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import Any

import numpy as np

from workbench.tokenizer.options import Padding, Truncation
from workbench.tokenizer.swap.encodings import Call
from workbench.tokenizer.swap.mirror import Mirror, texts_of
from workbench.tokenizer.swap.recent_characters import any_recent
from workbench.tokenizer.tokenizer import Input, Padded

# Each column's name in `transformers`, and in `tokenizers`.
FIELDS = {
    "input_ids": "ids",
    "token_type_ids": "type_ids",
    "attention_mask": "attention_mask",
    "special_tokens_mask": "special_tokens_mask",
    "offset_mapping": "offsets",
}

_PAIR = struct.Struct("qq")
# Checking their fields takes longer than encoding a query.
_truncation, _padding = lru_cache(Truncation), lru_cache(Padding)


def lone_lists(mirror: Mirror, call: Call, names: Collection[str]) -> dict[str, Any] | None:
    """For one text, without the cost of a batch. None if it needs more than this."""
    (text,), specials, _, padding = call
    if (
        padding
        or "special_tokens_mask" in names
        or not isinstance(text, str)
        or any_recent((text,))
    ):
        return None
    if "offset_mapping" not in names:
        ids = mirror.tokenizer.encode(text, specials, _limit(call))
    elif mirror.may_drop_from((text,)):
        return None
    else:
        ids, spans = mirror.tokenizer.encode_with_offsets(text, specials, _limit(call))
    columns: dict[str, Any] = {"input_ids": ids.tolist()}
    if "token_type_ids" in names:
        if mirror.has_types:
            return None
        columns["token_type_ids"] = [0] * len(ids)
    if "attention_mask" in names:
        columns["attention_mask"] = [1] * len(ids)
    if "offset_mapping" in names:
        columns["offset_mapping"] = as_pairs(spans)
    return columns


def ragged_lists(
    mirror: Mirror, backend: Any, call: Call, names: Collection[str]
) -> dict[str, list[Any]]:
    items, places, theirs = _share_out(mirror, backend, call, names)
    spans, options = "offset_mapping" in names, (call.add_special_tokens, _limit(call))
    batch = mirror.tokenizer.encode_batch(items, *options, char_offsets=spans)
    bounds = list(pairwise(batch.offsets.tolist()))
    columns = {}
    for name in names:
        if name == "attention_mask":
            rows = [[1] * (end - start) for start, end in bounds]
        elif name == "special_tokens_mask":
            before, after = _template_sides(mirror, call)
            rows = [
                [1] * before + [0] * (end - start - before - after) + [1] * after
                for start, end in bounds
            ]
        elif batch.char_offsets is not None and name == "offset_mapping":
            rows = [as_pairs(batch.char_offsets[start:end]) for start, end in bounds]
        else:
            flat = batch.ids if name == "input_ids" else batch.type_ids
            rows = [flat[start:end].tolist() for start, end in bounds]
        for place, encoding in zip(places, theirs, strict=True):
            rows.insert(place, getattr(encoding, FIELDS[name]))
        columns[name] = rows
    return columns


def padded_arrays(mirror: Mirror, backend: Any, call: Call, names: Collection[str]) -> Padded:
    """If the backend does not pad, the rows must be of one length."""
    pad = call.padding or {"pad_id": 0}
    padding = _padding(**{name: value for name, value in pad.items() if name != "pad_token"})
    items, places, theirs = _share_out(mirror, backend, call, names)
    spans = "offset_mapping" in names
    ours = mirror.tokenizer.encode_batch(
        items, call.add_special_tokens, _limit(call), padding=padding, char_offsets=spans
    )
    if "special_tokens_mask" in names:
        before, after = _template_sides(mirror, call)
        mask = ours["attention_mask"]
        count = mask.cumsum(axis=1)  # of real ids so far
        ours["special_tokens_mask"] = 1 - mask * (count > before) * (count <= count[:, -1:] - after)
    if theirs:
        ours = _merged(ours, theirs, places, padding)
    if not (call.padding or ours["attention_mask"].all()) or not ours["input_ids"].size:
        raise ValueError("the rows make no array")
    return {name: ours[name] for name in names}


def as_pairs(spans: Any) -> list[Any]:
    return list(_PAIR.iter_unpack(spans))  # faster than any way of numpy's


def _limit(call: Call) -> Truncation | None:
    cut = call.truncation
    return _truncation(cut["max_length"], cut["strategy"], cut["direction"]) if cut else None


def _template_sides(mirror: Mirror, call: Call) -> tuple[int, int]:
    if not all(isinstance(item, str) for item in call.items):
        raise ValueError("we do not keep where the first text of a pair ends")
    return mirror.template_sides if call.add_special_tokens else (0, 0)


def _share_out(
    mirror: Mirror, backend: Any, call: Call, names: Collection[str]
) -> tuple[Sequence[Input], list[int], list[Any]]:
    """Our items; and the places and encodings of those that are left to the backend."""
    spans = "offset_mapping" in names
    places = [
        place
        for place, texts in enumerate(map(texts_of, call.items))
        if any_recent(texts) or (spans and mirror.may_drop_from(texts))
    ]
    if not places:
        return call.items, [], []
    left = set(places)
    ours = [item for place, item in enumerate(call.items) if place not in left]
    others = [call.items[place] for place in places]
    return ours, places, backend.encode_batch(others, add_special_tokens=call.add_special_tokens)


def _merged(ours: Padded, rows: list[Any], places: list[int], padding: Padding) -> Padded:
    if padding.length is not None and any(len(row) != ours["input_ids"].shape[1] for row in rows):
        raise ValueError("a row is longer than the padded length")
    is_theirs = np.zeros(len(ours["input_ids"]) + len(rows), np.bool_)
    is_theirs[places] = True
    width = max(len(rows[0]), ours["input_ids"].shape[1])
    fillers = {
        "input_ids": padding.pad_id,
        "token_type_ids": padding.pad_type_id,
        "special_tokens_mask": 1,
    }
    merged = {}
    for name, own in ours.items():
        shape = (len(is_theirs), width, *own.shape[2:])
        merged[name] = np.full(shape, fillers.get(name, 0), np.int64)
        theirs = np.array([getattr(row, FIELDS[name]) for row in rows], np.int64)
        for chosen, part in ((is_theirs, theirs), (~is_theirs, own)):
            start = width - part.shape[1] if padding.direction == "left" else 0
            merged[name][chosen, start : start + part.shape[1]] = part
    return merged
