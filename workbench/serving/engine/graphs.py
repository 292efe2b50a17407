"""Whole-model graphs, one for each shape of batch, captured when a shape is seen again."""

import logging
from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor

_LOG = logging.getLogger(__name__)

FINE_STEP, COARSE_STEP, COARSE_FROM = 64, 256, 1024
FEWEST_SEQUENCES = 8
MOST_GRAPHS = 2048
# The first replay has the capture's inputs, so only the second shows one that was baked in.
CHECKED_REPLAYS = 2

Work = Callable[[], None]


class Bucket(NamedTuple):
    sequences: int  # with those that hold the filler
    tokens: int


def bucket_for(sequences: int, tokens: int) -> Bucket:
    """Sequences are rounded up to a power of two. Each of those added has a token of filler,
    so that none is ever empty, and the last has the rest. A batch that fits exactly gets none.

    >>> bucket_for(1, 128), bucket_for(3, 1025)
    (Bucket(sequences=1, tokens=128), Bucket(sequences=8, tokens=1280))
    """
    if sequences.bit_count() == 1 and tokens == _rounded(tokens):
        return Bucket(sequences, tokens)
    places = max(1 << sequences.bit_length(), FEWEST_SEQUENCES)
    return Bucket(places, _rounded(tokens + places - sequences))


def most_with_filler(tokens: int) -> int:
    """A bound on the tokens, and so the sequences, in the bucket of any batch of this size."""
    return _rounded(2 * tokens + FEWEST_SEQUENCES)


def _rounded(tokens: int) -> int:
    step = FINE_STEP if tokens <= COARSE_FROM else COARSE_STEP
    return tokens + -tokens % step


class Graphs:
    def __init__(self, capture: Callable[[Work], Work]) -> None:
        self._capture = capture
        self._seen: set[Bucket] = set()
        self._replays: dict[Bucket, Work] = {}
        self._unchecked: dict[Bucket, int] = {}
        self._refused: list[Work] = []

    def run(self, bucket: Bucket, eager: Work, output: Tensor) -> None:
        """Do what `eager` does, which is to fill `output` from buffers that never move."""
        if bucket not in self._replays:
            is_due = bucket in self._seen
            self._seen.add(bucket)
            if not is_due or len(self._replays) >= MOST_GRAPHS:
                return eager()
            self._replays[bucket] = self._capture(eager)
            self._unchecked[bucket] = CHECKED_REPLAYS
        if not self._unchecked[bucket]:
            return self._replays[bucket]()

        self._unchecked[bucket] -= 1
        output.fill_(torch.nan)  # or a graph that does nothing could pass on an old result
        self._replays[bucket]()
        replayed = output.clone()
        eager()
        if not torch.allclose(replayed, output, rtol=1e-3, atol=1e-3):
            _LOG.warning("The graph for %s differs from eager execution, and is not used.", bucket)
            self._refused.append(self._replays[bucket])  # it may be what keeps the pool alive
            self._replays[bucket], self._unchecked[bucket] = eager, 0
        return None
