"""Token sequences laid end to end, with no padding."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float32]
Ints = NDArray[np.int32]


@dataclass(frozen=True)
class Ragged:
    """Sequence `i` is `ids[offsets[i]:offsets[i + 1]]`.

    >>> batch = Ragged.of([[7, 8, 9], [5], [3, 4]])
    >>> batch.positions.tolist(), batch[1:].ids.tolist(), batch.fitting(4)
    ([0, 1, 2, 0, 0, 1], [5, 3, 4], 2)
    """

    ids: Ints
    types: Ints
    offsets: Ints

    @classmethod
    def of(cls, rows: Sequence[ArrayLike]) -> "Ragged":
        arrays = [np.asarray(row, np.int32) for row in rows]
        ids = np.concatenate(arrays)
        return cls(ids, np.zeros_like(ids), offsets_of(list(map(len, arrays))))

    @classmethod
    def join(cls, batches: Sequence["Ragged"]) -> "Ragged":
        if len(batches) == 1:
            return batches[0]
        return cls(
            np.concatenate([each.ids for each in batches]),
            np.concatenate([each.types for each in batches]),
            offsets_of(np.concatenate([each.lengths for each in batches])),
        )

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, rows: slice) -> "Ragged":
        start, stop, _ = rows.indices(len(self))
        offsets = self.offsets[start : stop + 1]
        if len(offsets) == len(self.offsets):
            return self
        span = slice(offsets[0], offsets[-1])
        return Ragged(self.ids[span], self.types[span], offsets - offsets[0])

    @property
    def tokens(self) -> int:
        return len(self.ids)

    @property
    def lengths(self) -> Ints:
        return self.offsets[1:] - self.offsets[:-1]

    @property
    def positions(self) -> Ints:
        places = np.arange(self.tokens, dtype=np.int32)
        return places if len(self) == 1 else places - self.offsets[:-1].repeat(self.lengths)

    def spans(self) -> list[tuple[int, int]]:
        return list(pairwise(self.offsets.tolist()))

    def fitting(self, tokens: int, start: int = 0) -> int:
        """How many sequences from `start` on fit in so many tokens."""
        if tokens >= self.tokens:
            return len(self) - start
        end = int(self.offsets[start]) + max(tokens, 0)
        return int(self.offsets.searchsorted(end, "right")) - 1 - start

    def parts(self, tokens: int) -> Iterator["Ragged"]:
        """Runs of sequences of at most so many tokens. A longer sequence is a part by itself."""
        start = 0
        while start < len(self):
            stop = start + max(self.fitting(tokens, start), 1)
            yield self[start:stop]
            start = stop


def offsets_of(lengths: ArrayLike) -> Ints:
    sizes = np.asarray(lengths)
    offsets = np.zeros(len(sizes) + 1, np.int32)
    np.cumsum(sizes, out=offsets[1:])
    return offsets
