"""Token ids as users hold them, checked and as the int32 array that C reads."""

from collections.abc import Iterable, Iterator
from typing import Any, SupportsIndex

import numpy as np
from numpy.typing import NDArray

from workbench.errors import WorkbenchError

Ids = SupportsIndex | Iterable[SupportsIndex]

LARGEST_ID = 2**31 - 1


def as_ids(ids: Any) -> NDArray[np.int32]:
    """One id, a sequence, an array or a tensor. A batch of one row is that row.

    >>> as_ids([[5, 7]])
    array([5, 7], dtype=int32)
    """
    wanted = "Token ids must be whole numbers in one sequence"
    if isinstance(ids, str | bytes | bytearray):
        raise WorkbenchError(f"{wanted}, not {type(ids).__name__}: tokenize the text first.")
    if hasattr(ids, "cpu"):
        ids = ids.cpu()
    try:
        array = np.asarray(list(ids) if isinstance(ids, Iterator) else ids)
    except (TypeError, ValueError) as error:
        raise WorkbenchError(f"{wanted}: {error}") from error
    if array.ndim > 2 or (array.ndim == 2 and len(array) != 1):
        raise WorkbenchError(f"{wanted}, not an array of shape {array.shape}.")
    array = array.ravel()
    if array.size and array.dtype.kind not in "iu":
        others = (each for each in array.tolist() if type(each) is not int)
        if (first := next(others, wanted)) is not wanted:
            raise WorkbenchError(f"{wanted}, not {type(first).__name__} ({first!r:.40}).")
    if array.size and (array.min() < 0 or array.max() > LARGEST_ID):
        at = int(np.argmax((array < 0) | (array > LARGEST_ID)))
        raise WorkbenchError(
            f"Token id {array[at]} (at position {at:,}) is out of range: "
            f"ids run from 0 to {LARGEST_ID:,}."
        )
    return np.require(
        array.view(np.int32) if array.dtype == np.uint32 else array, np.int32, ["C", "A"]
    )
