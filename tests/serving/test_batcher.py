"""The replica's queue, in front of an engine that finishes a batch only when told to."""

import asyncio
import random
from concurrent.futures import Future

import numpy as np
import pytest

from workbench.serving.batcher import Batcher
from workbench.serving.ragged import Ragged
from workbench.studies.serving.early_servers import SerialBatcher


class Manual:
    """A sequence's answer is its first id."""

    def __init__(self):
        self.batches, self.pending = [], []

    def step(self, batch):
        self.batches.append(batch)
        self.pending.append((batch, Future()))
        return self.pending[-1][1]

    async def finish(self, error=None):
        batch, result = self.pending.pop(0)
        if error:
            result.set_exception(error)
        else:
            result.set_result(batch.ids[batch.offsets[:-1], None].astype(np.float32))
        await settle()

    def firsts(self):
        return [batch.ids[batch.offsets[:-1]].tolist() for batch in self.batches]


async def settle():
    for _ in range(5):
        await asyncio.sleep(0)


async def submit(batcher, *jobs):
    """Each job maps a sequence's id to its length."""
    batches = (Ragged.of([[id] * length for id, length in job.items()]) for job in jobs)
    tasks = [asyncio.create_task(batcher.run(each)) for each in batches]
    await settle()
    return tasks


def rows(task):
    return np.frombuffer(task.result().rows, "<f4").tolist()


@pytest.mark.parametrize(("kind", "at_once"), [(Batcher, 2), (SerialBatcher, 1)])
def test_batches_fill_to_the_budget_in_order_of_arrival(kind, at_once):
    async def main():
        engine = Manual()
        jobs = {1: 10}, {2: 10}, {3: 4, 4: 4}, {5: 2, 6: 1}, {7: 30}, {8: 1}
        await submit(kind(engine, 10), *jobs)
        assert len(engine.pending) == at_once
        while engine.pending:
            await engine.finish()
        assert engine.firsts() == [[1], [2], [3, 4, 5], [6], [7], [8]]

    asyncio.run(main())


def test_cancelled_and_failed_jobs_leave_the_rest_alone():
    async def main():
        engine = Manual()
        batcher = SerialBatcher(engine, 10)
        failed, gone, kept = await submit(batcher, {1: 9, 2: 9}, {3: 5}, {4: 5})
        gone.cancel()
        await engine.finish(RuntimeError("out of memory"))
        await engine.finish()
        assert isinstance(failed.exception(), RuntimeError) and rows(kept) == [4]
        assert engine.firsts() == [[1], [4]] and batcher.queued_tokens == 0

    asyncio.run(main())


def test_a_batch_that_never_finishes_fails_its_job(monkeypatch):
    monkeypatch.setattr("workbench.serving.batcher.HUNG_S", 0)
    with pytest.raises(TimeoutError, match="hangs"):
        asyncio.run(Batcher(Manual(), 10).run(Ragged.of([[1]])))


@pytest.mark.parametrize("seed", range(20))
def test_every_job_gets_its_own_rows(seed):
    async def main():
        draw, engine, ids, tasks = random.Random(seed), Manual(), iter(range(10_000)), {}
        batcher = Batcher(engine, 32)
        for _ in range(40):
            job = {next(ids): draw.randint(1, 40) for _ in range(draw.randint(1, 6))}
            (task,) = await submit(batcher, job)
            tasks[task] = list(job)
            if draw.random() < 0.2:
                draw.choice(list(tasks)).cancel()
            while engine.pending and draw.random() < 0.7:
                await engine.finish()
        while engine.pending:
            await engine.finish()
        await settle()
        assert all(task.cancelled() or rows(task) == job for task, job in tasks.items())
        assert all(batch.tokens <= 32 or len(batch) == 1 for batch in engine.batches)
        assert batcher.queued_tokens == 0

    asyncio.run(main())
