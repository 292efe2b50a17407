"""The replicas as the gateway sees them: which are up, and how many tokens each still owes."""

import asyncio
import logging
import time
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field

import numpy as np

from workbench.errors import WorkbenchError
from workbench.serving.gateway.refusal import Refusal
from workbench.serving.model import Model
from workbench.serving.protocol import Answer, Description, Part, ReplicaError
from workbench.serving.ragged import Floats, Ragged

_LOG = logging.getLogger(__name__)

# A request keeps only so many parts at each replica. That fills the engine, and lets a query
# that comes later get in between.
PARTS_EACH = 3
PATIENCE_S = 60  # for any replica to come back
_CONNECT_S = 10
_ATTEMPTS = 4  # an input that kills replicas must not do so for ever
_LEAST_PART = 32  # tokens; a smaller part is not worth a call of its own
_PAUSE_S = 0.05


class Link(ABC):
    """The gateway's end of the way to one replica. Its calls raise `ReplicaError`."""

    def __init__(self, address: str) -> None:
        self.address = address
        self.description: Description | None = None  # while it is up
        self.problem = ""  # why it will not come up by itself
        self.outstanding = 0

    @abstractmethod
    def watch(self) -> AsyncIterator[Description]:
        """Yields when the replica is up, and ends when it is down."""

    @abstractmethod
    async def run(self, part: Part) -> Answer: ...

    @abstractmethod
    async def close(self) -> None: ...


@dataclass
class Trace:
    """Where one request's time at the replicas went."""

    queued_s: float | None = None  # of the first part to come back
    hop_s: float = 0.0  # of the last
    batches: list[tuple[int, int]] = field(default_factory=list)


class Pool:
    def __init__(self, links: Sequence[Link], model: Model) -> None:
        self.links = links
        self.retries = 0
        self._model = model
        self._changed = asyncio.Condition()
        # As the last replica to come up described itself.
        self.precision, self.batch_tokens = "", model.max_length

    @property
    def up(self) -> list[Link]:
        return [each for each in self.links if each.description]

    async def run(self, sequences: Ragged) -> tuple[Floats, Trace]:
        """One row for each sequence. Cancelling this cancels the calls, and sends no more."""
        rows = np.empty((len(sequences), self._model.dimensions), np.float32)
        parts, trace = list(self._parts(sequences)), Trace()
        waiting = iter(parts)

        async def work() -> None:
            for start, part in waiting:
                answer = await self._ask(part, trace)
                found = np.frombuffer(answer.rows, "<f4")
                rows[start : start + len(part)] = found.reshape(len(part), -1)

        if len(parts) == 1:
            await work()
        else:
            count = min(len(parts), PARTS_EACH * len(self.links))
            workers = [asyncio.create_task(work()) for _ in range(count)]
            try:
                await asyncio.gather(*workers)
            finally:
                for worker in workers:
                    worker.cancel()
        if not np.isfinite(rows).all():
            raise Refusal("Backend", "The model gave a number that is not finite.", 500)
        return rows, trace

    def _parts(self, sequences: Ragged) -> Iterator[tuple[int, Ragged]]:
        share = -(-sequences.tokens // max(len(self.up), 1))
        start = 0
        for part in sequences.parts(min(max(share, _LEAST_PART), self.batch_tokens)):
            yield start, part
            start += len(part)

    async def _ask(self, part: Ragged, trace: Trace) -> Answer:
        message, failed = Part.of(self._model.fingerprint, part), set[Link]()
        for _ in range(_ATTEMPTS + len(self.links)):
            link = min(await self._any_up(), key=lambda each: (each in failed, each.outstanding))
            link.outstanding += part.tokens
            sent = time.perf_counter()
            try:
                answer = await link.run(message)
            except ReplicaError as error:
                status = error.status
                if status == "INVALID_ARGUMENT":
                    raise Refusal("Validation", f"A replica refused: {error}.") from error
            else:
                trace.queued_s = answer.queued_s if trace.queued_s is None else trace.queued_s
                trace.hop_s = time.perf_counter() - sent - answer.total_s
                trace.batches += answer.batches
                return answer
            finally:
                link.outstanding -= part.tokens
            self.retries += 1
            failed.add(link)
            await asyncio.sleep(_PAUSE_S)  # by then its watcher knows whether it is down
        if status == "RESOURCE_EXHAUSTED":
            raise Refusal("Overloaded", "The replicas' queues are full. Try again later.")
        raise Refusal("Unhealthy", "Replicas failed again and again on this request.")

    async def _any_up(self) -> list[Link]:
        if not self.up:
            try:
                async with asyncio.timeout(PATIENCE_S), self._changed:
                    await self._changed.wait_for(lambda: self.up)
            except TimeoutError:
                raise Refusal("Unhealthy", f"No replica has been up for {PATIENCE_S} s.") from None
        return self.up

    async def _watch(self, link: Link) -> None:
        """Keep `link.description` true, for ever."""
        while True:
            problem = ""
            try:
                async for said in link.watch():
                    if problem := self._mismatch(said):
                        break
                    self.precision, self.batch_tokens = said.precision, said.batch_tokens
                    await self._set(link, said, "")
            except ReplicaError as error:
                if error.status in ("UNAUTHENTICATED", "UNIMPLEMENTED"):
                    problem = str(error) or "it is no replica"
            if link.description or problem != link.problem:
                _LOG.warning(
                    "The replica at %s is out of use: %s.", link.address, problem or "down"
                )
            await self._set(link, None, problem)
            await asyncio.sleep(1 if problem else _PAUSE_S)

    def _mismatch(self, said: Description) -> str:
        if said.fingerprint != self._model.fingerprint:
            return "it serves another model"
        if said.max_length < self._model.max_length:
            return f"it takes only {said.max_length} tokens an input"
        return ""

    async def _set(self, link: Link, description: Description | None, problem: str) -> None:
        link.description, link.problem = description, problem
        async with self._changed:
            self._changed.notify_all()

    async def _wait_for_start(self) -> None:
        """A replica that is down may join later, so long as another is up."""
        with suppress(TimeoutError):
            async with asyncio.timeout(_CONNECT_S), self._changed:
                await self._changed.wait_for(
                    lambda: all(each.description or each.problem for each in self.links)
                )
        for link in self.links:
            if link.problem or not self.up:
                cause = link.problem or "it does not answer"
                raise WorkbenchError(f"Cannot use the replica at {link.address}: {cause}.")
            if not link.description:
                _LOG.warning("The replica at %s does not answer yet.", link.address)

    @asynccontextmanager
    async def connected(self) -> AsyncIterator["Pool"]:
        watchers = [asyncio.create_task(self._watch(link)) for link in self.links]
        try:
            await self._wait_for_start()
            yield self
        finally:
            for watcher in watchers:
                watcher.cancel()
            await asyncio.gather(*(link.close() for link in self.links))
