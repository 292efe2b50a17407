"""Start local replicas, restart those that die or hang, and stop them."""

import asyncio
import logging
import os
import pickle
import socket
from asyncio.subprocess import PIPE, Process
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from itertools import count, cycle

from workbench.errors import WorkbenchError
from workbench.serving import child
from workbench.serving.frames import Frames
from workbench.serving.gateway.pool import Link
from workbench.serving.model import Model
from workbench.serving.processes import python_command
from workbench.serving.protocol import Answer, Call, Description, Outcome, Part, ReplicaError
from workbench.serving.replica import OpenBatcher
from workbench.serving.settings import Settings

_LOG = logging.getLogger(__name__)
_LONGEST_PAUSE_S = 30
MISSED_HEARTBEATS = 15  # counted, not timed, or a gateway that was suspended would blame them
_START_S = 600


class _Session:
    """The calls to one process, for as long as it lives."""

    def __init__(self) -> None:
        self.frames, self._numbers = Frames(Outcome, self._received), count(1)
        self.description: asyncio.Future[Description] = asyncio.Future()
        self._waiting: dict[int, asyncio.Future[Outcome]] = {}

    def _received(self, outcome: Outcome) -> None:
        if outcome.description and not self.description.done():
            self.description.set_result(outcome.description)
        elif (waiting := self._waiting.pop(outcome.number, None)) and not waiting.done():
            waiting.set_result(outcome)

    async def run(self, part: Part) -> Answer:
        number = next(self._numbers)
        self._waiting[number] = waiting = asyncio.Future[Outcome]()
        self.frames.send(Call(number, part))
        if self.frames.transport.is_closing():
            self.end()
        try:
            outcome = await waiting
        finally:
            if self._waiting.pop(number, None):
                self.frames.send(Call(number, None))
        if not outcome.answer:
            raise ReplicaError(*outcome.error or ("UNAVAILABLE", "it has ended"))
        return outcome.answer

    def end(self) -> None:
        self.frames.transport.abort()
        for number in list(self._waiting):
            self._received(Outcome(number))


class _Local(Link):
    def __init__(self, index: int, orders: child.Orders) -> None:
        super().__init__(f"local:{index}")
        self._orders, self._started = orders, asyncio.Queue[_Session]()
        self._process: Process | None = None

    async def watch(self) -> AsyncIterator[Description]:
        self._session = session = await self._started.get()
        yield await session.description
        await session.frames.closed.wait()
        session.end()

    async def run(self, part: Part) -> Answer:
        return await self._session.run(part)

    async def close(self) -> None:
        """Nothing to do: `local_replicas` stops the process, once it can no longer be restarted."""

    async def start(self) -> None:
        session, (ours, theirs) = _Session(), socket.socketpair()
        with ours, theirs:
            await self._start_process(theirs.fileno())
            connect = asyncio.get_running_loop().create_unix_connection
            await connect(lambda: session.frames, sock=ours.dup())
        self._started.put_nowait(session)

    async def _start_process(self, descriptor: int) -> None:
        threads = str(self._orders.settings.threads)
        self._process = process = await asyncio.create_subprocess_exec(
            *python_command(child.__name__, "main"),
            stdin=PIPE,
            stdout=PIPE,
            pass_fds=[descriptor],
            env=os.environ | {"OMP_NUM_THREADS": threads, "OPENBLAS_NUM_THREADS": "1"},
            start_new_session=True,  # Ctrl-C reaches only the gateway, which finishes its requests
        )
        assert process.stdin and process.stdout
        process.stdin.write(pickle.dumps((self._orders, descriptor)))
        try:
            async with asyncio.timeout(_START_S):
                report = await process.stdout.readline()
        except TimeoutError:
            await self.stop()
            raise WorkbenchError(f"A replica did not start within {_START_S} s.") from None
        if report != child.HEARTBEAT:
            said = os.fsdecode(report + await process.stdout.read())
            status = await process.wait()
            raise WorkbenchError(said or f"A replica ended with status {status} as it started.")

    async def _until_dead(self, process: Process) -> int:
        assert process.stdout
        missed = 0
        while missed < MISSED_HEARTBEATS:
            try:
                # Not `wait_for`, which can swallow a cancellation before Python 3.12.
                async with asyncio.timeout(child.HEARTBEAT_S):
                    line = await process.stdout.readline()
                if not line:
                    return await process.wait()
                missed = 0
            except TimeoutError:
                missed += 1
        _LOG.warning("Replica %d hangs.", process.pid)
        await self.stop()
        return await process.wait()

    async def keep_alive(self) -> None:
        pause = 0.0
        while self._process:
            status = await self._until_dead(self._process)
            _LOG.warning(
                "Replica %d ended with status %d. Restarting it.", self._process.pid, status
            )
            await asyncio.sleep(pause)
            try:
                await self.start()
                pause = 0
            except (WorkbenchError, OSError) as error:
                _LOG.error("%s", error)
                pause = min(2 * pause + 1, _LONGEST_PAUSE_S)

    async def stop(self) -> None:
        """The gateway has finished its requests by now, and a replica has nothing to save."""
        if self._process:
            with suppress(ProcessLookupError):
                self._process.kill()
            await self._process.wait()


@asynccontextmanager
async def local_replicas(
    model: Model, settings: Settings, open_batcher: OpenBatcher, gpus: list[int]
) -> AsyncIterator[Sequence[Link]]:
    """Once all are ready."""
    replicas = [
        _Local(index, child.Orders(model, settings, open_batcher, gpu))
        for index, gpu in zip(range(settings.replicas or 0), cycle(gpus or [0]))
    ]
    tasks = [asyncio.create_task(each.start()) for each in replicas]
    try:
        await asyncio.gather(*tasks)
        tasks = [asyncio.create_task(each.keep_alive()) for each in replicas]
        yield replicas
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        await asyncio.gather(*(each.stop() for each in replicas))
