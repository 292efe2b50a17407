"""A batch of encoded texts with no padding."""

import itertools
from collections.abc import Iterator, Sequence
from typing import overload

import numpy as np
from numpy.typing import NDArray

Ids = NDArray[np.uint32]


class Batch(Sequence[Ids]):
    """All ids in one flat array. `batch[i]` is a view of `ids[offsets[i]:offsets[i + 1]]`."""

    def __init__(
        self,
        ids: Ids,
        offsets: NDArray[np.int64],
        type_ids: Ids | None = None,
        char_offsets: NDArray[np.int64] | None = None,
    ) -> None:
        self.ids = ids
        self.offsets = offsets
        self.char_offsets = char_offsets
        """On request: for each id, the start and end of its characters in its text."""
        self._type_ids = type_ids

    @property
    def type_ids(self) -> Ids:
        if self._type_ids is None:
            self._type_ids = np.zeros(len(self.ids), np.uint32)
        return self._type_ids

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @overload
    def __getitem__(self, index: int) -> Ids: ...
    @overload
    def __getitem__(self, index: slice) -> list[Ids]: ...
    def __getitem__(self, index: int | slice) -> Ids | list[Ids]:
        rows = range(len(self))[index]
        if isinstance(rows, range):
            return [self[row] for row in rows]
        return self.ids[self.offsets[rows] : self.offsets[rows + 1]]

    def __iter__(self) -> Iterator[Ids]:
        return (self.ids[start:end] for start, end in itertools.pairwise(self.offsets.tolist()))

    def __repr__(self) -> str:
        return f"<Batch of {len(self):,} texts, {len(self.ids):,} ids>"
