"""Start local replicas, restart those that die or hang, and stop them."""

import asyncio
import logging
import os
import pickle
import tempfile
from asyncio.subprocess import PIPE, Process
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from itertools import cycle
from urllib.parse import quote

from workbench.errors import WorkbenchError
from workbench.serving import child
from workbench.serving.model import Model
from workbench.serving.processes import python_command
from workbench.serving.replica import OpenBatcher
from workbench.serving.settings import Settings

_LOG = logging.getLogger(__name__)
_LONGEST_PAUSE_S = 30
_SOCKET_PATH_BYTES = 100
MISSED_HEARTBEATS = 15  # counted, not timed, or a gateway that was suspended would blame them
_START_S = 600


class _Local:
    def __init__(self, orders: child.Orders) -> None:
        self.orders = orders
        self._process: Process | None = None

    async def start(self) -> None:
        threads = str(self.orders.settings.threads)
        self._process = process = await asyncio.create_subprocess_exec(
            *python_command(child.__name__, "main"),
            stdin=PIPE,
            stdout=PIPE,
            env=os.environ | {"OMP_NUM_THREADS": threads, "OPENBLAS_NUM_THREADS": "1"},
            start_new_session=True,  # Ctrl-C reaches only the gateway, which finishes its requests
        )
        assert process.stdin and process.stdout
        process.stdin.write(pickle.dumps(self.orders))
        try:
            report = await asyncio.wait_for(process.stdout.readline(), _START_S)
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
                if not await asyncio.wait_for(process.stdout.readline(), child.HEARTBEAT_S):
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
) -> AsyncIterator[list[str]]:
    """Their addresses, once all are ready: sockets in a folder that only this user can enter."""
    is_roomy = len(os.fsencode(tempfile.gettempdir())) + 32 < _SOCKET_PATH_BYTES
    with tempfile.TemporaryDirectory(prefix="workbench-", dir=None if is_roomy else "/tmp") as home:
        address = f"unix:{quote(os.fsencode(home))}"  # gRPC reads it as a URI
        replicas = [
            _Local(child.Orders(model, settings, open_batcher, gpu, f"{address}/{index}"))
            for index, gpu in zip(range(settings.replicas or 0), cycle(gpus or [0]))
        ]
        tasks = [asyncio.create_task(each.start()) for each in replicas]
        try:
            await asyncio.gather(*tasks)
            tasks = [asyncio.create_task(each.keep_alive()) for each in replicas]
            yield [each.orders.address for each in replicas]
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)
            await asyncio.gather(*(each.stop() for each in replicas))
