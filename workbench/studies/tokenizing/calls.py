"""A tokenizer's calls inside its worker, fitted to the task that a workload names.

Only the call is timed. Turning its result into the oracle's spelling happens when answers are
checked, so no peer pays for a conversion that it does not need.
"""

import mmap
import os
import sys
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from workbench.harness.processes import in_processes
from workbench.harness.subject import Loaded
from workbench.harness.workload import Workload

MAX_LENGTH = 512  # of a row in a rerank batch

Template = tuple[Sequence[int], Sequence[int]]  # the special ids before and after a text
Pairs = Sequence[tuple[str, str]]
Row = Sequence[int] | NDArray[Any]


class PairTemplate(NamedTuple):
    before: Sequence[int]
    between: Sequence[int]
    after: Sequence[int]
    second_type: int
    pad_id: int


def _same(result: Any) -> Any:
    return result


@dataclass(frozen=True)
class Calls:
    """The fastest call that a library has for each job."""

    encode: Callable[[str], Any]
    encode_batch: Callable[[Sequence[str]], Any]
    decode: Callable[[Any], str | None]
    ids: Callable[[Any], Row] = _same  # those in a result of `encode`
    rows: Callable[[Any], Iterable[Row]] = _same  # those in a result of `encode_batch`
    bare: bool = True  # whether they lack the special tokens
    decodes_arrays: bool = False  # else it takes a list
    rerank: Callable[[Pairs, int], Sequence[NDArray[Any]]] | None = None  # takes the padding id
    with_offsets: Callable[[str], Any] | None = None
    ids_beside_offsets: Callable[[Any], Row] = _same  # those in a result of `with_offsets`


def load(
    library: Callable[..., Calls],
    model: Path,
    template: Template,
    pair_template: PairTemplate,
    id_map: Path | None = None,
    **arguments: Any,
) -> Loaded:
    """`id_map` holds the model's id for each of the library's, where they differ."""
    threads = len(os.sched_getaffinity(0)) if sys.platform == "linux" else 1
    os.environ["RAYON_NUM_THREADS"] = str(threads)
    before = _resident_bytes()
    calls = library(model, threads, **arguments)
    return _Tasks(calls, template, pair_template, id_map, _resident_bytes() - before).single()


def spell_rows(rows: Iterable[bytes]) -> bytes:
    return b"".join(len(row).to_bytes(8, "little") + row for row in rows)


class _Tasks:
    def __init__(
        self, calls: Calls, template: Template, pair: PairTemplate, id_map: Path | None, taken: int
    ) -> None:
        self._calls, self._template, self._pair, self._taken = calls, template, pair, taken
        self._id_map = id_map and cache(partial(np.load, id_map))  # no part of the load time

    def single(self) -> Loaded:
        calls = self._calls
        return Loaded(calls.encode, lambda found: self._spell(calls.ids(found)), adapt=self._adapt)

    def _adapt(self, workload: Workload) -> tuple[Loaded, Workload]:
        calls = self._calls
        match workload.parameters.get("task"):
            case "batch" | "threads":
                return Loaded(calls.encode_batch, self._spell_batch), workload
            case "processes":
                return Loaded(None, figures=self._in_processes), workload
            case "rerank":
                rerank, pad_id = calls.rerank or self._assemble, self._pair.pad_id
                return Loaded(lambda pairs: rerank(pairs, pad_id), self._spell_padded), workload
            case "offsets":  # libraries count them in different ways, so only ids are checked
                ids = calls.ids_beside_offsets
                return Loaded(calls.with_offsets, lambda found: self._spell(ids(found))), workload
            case "decode":
                inputs, warm_up = map(self._as_decoded, (workload.inputs, workload.warm_up))
                fitted = replace(workload, inputs=inputs, warm_up=warm_up)
                return Loaded(calls.decode, lambda text: (text or "").encode()), fitted
            case "load":
                start = _resident_bytes() - self._taken
                grown = lambda _: {"resident_bytes": _resident_bytes() - start}  # noqa: E731
                return Loaded(calls.encode, figures=grown if start else None), workload
        return self.single(), workload

    def _ours(self, ids: Row) -> NDArray[np.uint32]:
        row = np.asarray(ids, np.uint32)
        return self._id_map()[row] if self._id_map else row

    def _spell(self, ids: Row) -> bytes:
        before, after = self._template if self._calls.bare else ((), ())
        return b"".join(
            np.asarray(x, np.uint32).tobytes() for x in (before, self._ours(ids), after)
        )

    def _spell_batch(self, result: Any) -> bytes:
        return spell_rows(map(self._spell, self._calls.rows(result)))

    def _spell_padded(self, arrays: Sequence[NDArray[Any]]) -> bytes:
        return np.array(arrays, np.int64).tobytes()

    def _as_decoded(self, rows: Sequence[NDArray[np.uint32]]) -> Sequence[Row]:
        if self._id_map:
            ours = self._id_map()
            theirs = np.zeros(max(ours.max(), *(row.max(initial=0) for row in rows)) + 1, np.uint32)
            theirs[ours[::-1]] = np.arange(len(ours))[::-1]
            rows = [theirs[row] for row in rows]
        return rows if self._calls.decodes_arrays else [row.tolist() for row in rows]

    def _assemble(self, pairs: Pairs, pad_id: int) -> Sequence[NDArray[Any]]:
        """A rerank batch as a careful user would build it from a library without pairs.

        The query is encoded once, and is short enough never to be truncated.
        """
        calls, (before, between, after, second_type, _) = self._calls, self._pair
        rows = list(calls.rows(calls.encode_batch([pairs[0][0], *(pair[1] for pair in pairs)])))
        if not calls.bare:
            rows = [row[len(self._template[0]) : len(row) - len(self._template[1])] for row in rows]
        head = [*before, *self._ours(rows[0]).tolist(), *between]
        room = MAX_LENGTH - len(head) - len(after)
        documents = [self._ours(row[:room]) for row in rows[1:]]
        ends = np.array([len(head) + len(row) for row in documents])
        ids = np.full((len(pairs), ends.max() + len(after)), pad_id, np.int64)
        ids[:, : len(head)] = head
        for padded, row in zip(ids, documents, strict=True):
            padded[len(head) : len(head) + len(row)] = row
        for place, special in enumerate(after):
            ids[np.arange(len(pairs)), ends + place] = special
        mask = (np.arange(ids.shape[1]) < (ends + len(after))[:, None]).astype(np.int64)
        types = np.zeros(ids.shape, np.int64)
        if second_type:
            types[:, len(head) :] = second_type * mask[:, len(head) :]
        return ids, mask, types

    def _in_processes(self, workload: Workload) -> dict[str, float]:
        """Each process takes the share of every batch that a thread would."""
        count = workload.cores

        def shares(batches: Sequence[Sequence[str]]) -> list[list[Sequence[str]]]:
            return [[batch[first::count] for batch in batches] for first in range(count)]

        warm_up, inputs = shares(workload.warm_up), shares(workload.inputs)
        seconds = in_processes(self._calls.encode_batch, warm_up, inputs)
        sizes = [sum(len(text.encode()) for batch in own for text in batch) for own in inputs]
        return {"mb_per_s": sum(size / s for size, s in zip(sizes, seconds, strict=True)) / 1e6}


def _resident_bytes() -> int:
    """Those that no file backs. Only Linux says."""
    if sys.platform != "linux":
        return 0
    _, resident, shared, *_ = map(int, Path("/proc/self/statm").read_text().split())
    return (resident - shared) * mmap.PAGESIZE
