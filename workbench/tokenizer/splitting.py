"""Split text with the `regex` library, for pre-tokenizers that have no path in C."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from workbench.tokenizer import patterns
from workbench.tokenizer.records import Split
from workbench.tokenizer.unicode import Codes

Spans = NDArray[np.int64]  # one row for each: start, end


def split(steps: list[Split], codes: Codes) -> Spans:
    """The words of a text: each step splits those of the one before."""
    words = np.array([[0, len(codes)]])
    for step in steps:
        text = patterns.text_for(step["pattern"], codes)
        pieces = [_split_one(step, text[start:end]) + start for start, end in words.tolist()]
        words = np.concatenate([words[:0], *pieces])
    return words


def _split_one(step: Split, text: str) -> Spans:
    behavior = step["behavior"]
    if behavior == "Isolated" and (ends := patterns.tile(step["pattern"], text)) is not None:
        return np.column_stack([ends[:-1], ends[1:]])
    words: list[list[int]] = []
    after_separator = None
    for start, end, matches in _matches_and_gaps(step["pattern"], text):
        separates = matches != step["invert"]
        if (
            (behavior == "MergedWithPrevious" and separates and after_separator is False)
            or (behavior == "MergedWithNext" and after_separator and not separates)
            or (behavior == "Contiguous" and separates == after_separator)
        ):
            words[-1][1] = end
        elif not (behavior == "Removed" and separates):
            words.append([start, end])
        after_separator = separates
    return np.array([word for word in words if word[0] < word[1]], np.int64).reshape(-1, 2)


def _matches_and_gaps(pattern: str, text: str) -> Iterator[tuple[int, int, bool]]:
    """The matches and the text between them: start, end, and whether it is a match."""
    position = 0
    for start, end in patterns.find_spans(pattern, text):
        if position < start:
            yield position, start, False
        yield start, end, True
        position = end
    if position < len(text):
        yield position, len(text), False
