"""A replica's queue: first come, first served, in batches filled to a budget of tokens.

There is no timer. Work piles up only while the engine is busy, so a lone request never waits.
"""

import asyncio
import time
from collections import deque
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from workbench.serving.engine import Engine
from workbench.serving.protocol import Answer
from workbench.serving.ragged import Floats, Ragged


@dataclass(eq=False)
class _Job:
    sequences: Ragged
    finished: asyncio.Future[None]
    taken: int = 0  # sequences
    began: float | None = None
    rows: list[Floats] = field(default_factory=list)
    batches: list[tuple[int, int]] = field(default_factory=list)


class Batcher:
    """With `overlap`, the next batch is with the engine before the last is done. With no
    `budget`, each job is one batch.
    """

    def __init__(self, engine: Engine, budget: int | None, overlap: bool = True) -> None:
        self.queued_tokens = 0
        self._engine, self._budget = engine, budget
        self._free_slots = 2 if overlap else 1
        self._queue: deque[_Job] = deque()
        self._last_finish = 0.0

    async def run(self, sequences: Ragged) -> Answer:
        """Cancelling this drops whatever the engine has not been given yet."""
        arrived = time.perf_counter()
        job = _Job(sequences, asyncio.get_running_loop().create_future())
        self._queue.append(job)
        self.queued_tokens += sequences.tokens
        try:
            self._dispatch()
            await job.finished
        finally:
            self.queued_tokens -= sequences.tokens
            if job in self._queue:
                self._queue.remove(job)
        rows = np.concatenate(job.rows, dtype="<f4").tobytes()
        queued = (job.began or arrived) - arrived
        return Answer(rows, queued, time.perf_counter() - arrived, job.batches)

    def _dispatch(self) -> None:
        while self._free_slots and (shares := self._take()):
            batch = Ragged.join([share for _, share in shares])
            shares[0][0].batches.append((len(batch), batch.tokens))
            self._free_slots -= 1
            deliver = partial(self._deliver, shares, time.perf_counter())
            asyncio.wrap_future(self._engine.step(batch)).add_done_callback(deliver)

    def _take(self) -> list[tuple[_Job, Ragged]]:
        shares: list[tuple[_Job, Ragged]] = []
        room = self._budget or 0
        while self._queue:
            job = self._queue[0]
            if job.finished.done():
                self._queue.popleft()
                continue
            count = job.sequences.fitting(room, job.taken)
            if not shares:  # a sequence over the budget goes alone
                count = max(count, 1) if self._budget else len(job.sequences)
            if not count:
                break
            shares.append((job, job.sequences[job.taken : job.taken + count]))
            job.taken += count
            room -= shares[-1][1].tokens
            if job.taken == len(job.sequences):
                self._queue.popleft()
        return shares

    def _deliver(
        self, shares: list[tuple[_Job, Ragged]], launched: float, result: asyncio.Future[Floats]
    ) -> None:
        began, self._last_finish = max(launched, self._last_finish), time.perf_counter()
        self._free_slots += 1
        error, stop = result.exception(), 0
        for job, share in shares:
            start, stop = stop, stop + len(share)
            if job.finished.done():
                continue
            if error:
                job.finished.set_exception(error)
                continue
            job.began = job.began or began
            job.rows.append(result.result()[start:stop])
            if sum(map(len, job.rows)) == len(job.sequences):
                job.finished.set_result(None)
        self._dispatch()
