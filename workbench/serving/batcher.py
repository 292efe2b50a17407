"""A replica's queue: first come, first served, in batches filled to a budget of tokens.

There is no timer. Work piles up only while the engine is busy, so a lone request never waits.
"""

import asyncio
import time
from collections import deque
from concurrent.futures import Future
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from workbench.serving.engine import Engine
from workbench.serving.protocol import Answer
from workbench.serving.ragged import Floats, Ragged

HUNG_S, HUNG_S_EACH_TOKEN = 30.0, 0.05  # far longer than one slow core takes
HUNG_PARAMETERS = 250e6  # a larger model gets longer in proportion


@dataclass(eq=False)
class _Job:
    sequences: Ragged
    finished: asyncio.Future[None]
    taken: int = 0  # sequences
    began: float | None = None
    rows: list[Floats] = field(default_factory=list)
    batches: list[tuple[int, int]] = field(default_factory=list)


Share = tuple[_Job, Ragged]  # a job's sequences in one batch


class Batcher:
    IN_FLIGHT = 2  # the next batch is with the engine before the last is done

    def __init__(self, engine: Engine, budget: int, parameters: int = 0) -> None:
        self._seconds_each_token = HUNG_S_EACH_TOKEN * max(parameters / HUNG_PARAMETERS, 1)
        self.engine, self.budget, self.queued_tokens = engine, budget, 0
        self._free_slots = self.IN_FLIGHT
        self._queue: deque[_Job] = deque()
        self._last_finish = 0.0
        self._tokens_in_flight = 0

    async def run(self, sequences: Ragged) -> Answer:
        """Cancelling this drops whatever the engine has not been given yet."""
        arrived = time.perf_counter()
        job = _Job(sequences, asyncio.get_running_loop().create_future())
        self._queue.append(job)
        self.queued_tokens += sequences.tokens
        try:
            job.finished.get_loop().call_soon(self._dispatch)  # after all that came with it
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
            step = self.engine.step(batch)
            if step.done():
                deliver(step)
                return
            result = asyncio.wrap_future(step)
            result.add_done_callback(deliver)
            self._cancel_if_hung(result, batch.tokens)

    def _cancel_if_hung(self, result: asyncio.Future[Floats], tokens: int) -> None:
        self._tokens_in_flight += tokens
        seconds = HUNG_S + self._seconds_each_token * self._tokens_in_flight
        timer = asyncio.get_running_loop().call_later(seconds, result.cancel)

        def finished(_: object) -> None:
            self._tokens_in_flight -= tokens
            timer.cancel()

        result.add_done_callback(finished)

    def _take(self) -> list[Share]:
        shares: list[Share] = []
        room = self.budget
        while self._queue:
            job = self._queue[0]
            if job.finished.done():
                self._queue.popleft()
                continue
            count = job.sequences.fitting(room, job.taken)
            if not shares:  # a sequence over the budget goes alone
                count = max(count, 1)
            if not count:
                break
            shares.append((job, job.sequences[job.taken : job.taken + count]))
            job.taken += count
            room -= shares[-1][1].tokens
            if job.taken == len(job.sequences):
                self._queue.popleft()
        return shares

    def _deliver(
        self, shares: list[Share], launched: float, result: asyncio.Future[Floats] | Future[Floats]
    ) -> None:
        began, self._last_finish = max(launched, self._last_finish), time.perf_counter()
        self._free_slots += 1
        error = TimeoutError("The engine hangs.") if result.cancelled() else result.exception()
        stop = 0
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
        if self._queue:  # after the answers have gone out
            asyncio.get_running_loop().call_soon(self._dispatch)
