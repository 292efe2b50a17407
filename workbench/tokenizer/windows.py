"""Cut one encoded row into overlapping windows, each with the row's special tokens."""

import numpy as np

from workbench.tokenizer.batch import Batch


def cut_windows(row: Batch, start: int, end: int, max_length: int, stride: int) -> Batch:
    """`row.ids[start:end]` is shared out among the windows, and the rest is in every one."""
    count, fixed = end - start, len(row.ids) - (end - start)
    room = max_length - fixed
    if count <= room:
        return row
    if room <= stride:
        raise ValueError(
            f"max_length={max_length} leaves {max(room, 0)} ids for each window after the {fixed} "
            f"that all of them repeat, and that must be more than stride={stride}"
        )
    firsts = np.arange(0, count - stride, room - stride)
    # One line of places for each window: before, within and after the text that is shared out.
    places = np.tile(np.r_[: start + room, end : len(row.ids)], (len(firsts), 1))
    places[:, start : start + room] += firsts[:, None]
    missing = firsts[-1] + room - count  # from the last window
    stop = places.size - (len(row.ids) - end)
    kept = np.delete(places.ravel(), slice(stop - missing, stop))
    offsets = np.append(np.arange(len(firsts)) * max_length, len(kept))
    spans = None if row.char_offsets is None else row.char_offsets[kept]
    return Batch(row.ids[kept], offsets, row.type_ids[kept], spans)
