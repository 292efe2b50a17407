"""Start local replicas, restart those that die, and stop them."""

import asyncio
import logging
import os
import sys
import tempfile
from asyncio.subprocess import PIPE, Process
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path

import msgspec

from workbench.errors import WorkbenchError
from workbench.serving import child
from workbench.serving.settings import Settings

_LOG = logging.getLogger(__name__)
_LONGEST_PAUSE_S = 30
_SOCKET_PATH_BYTES = 100


class _Local:
    def __init__(self, orders: child.Orders) -> None:
        self.orders = orders
        self._process: Process | None = None

    async def start(self) -> None:
        threads = str(self.orders.settings.threads)
        package = str(Path(__file__).parents[2])  # a checkout may not be installed
        start = f"import sys; sys.path.append({package!r}); import {child.__name__} as c; c.main()"
        self._process = process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-P", "-c", start),
            stdin=PIPE,
            stdout=PIPE,
            env=os.environ | {"OMP_NUM_THREADS": threads, "OPENBLAS_NUM_THREADS": "1"},
            start_new_session=True,  # Ctrl-C reaches only the gateway, which finishes its requests
        )
        assert process.stdin and process.stdout
        process.stdin.write(msgspec.json.encode(self.orders) + b"\n")
        report = await process.stdout.readline()
        if report != child.READY:
            said = (report + await process.stdout.read()).decode()
            status = await process.wait()
            raise WorkbenchError(said or f"A replica ended with status {status} as it started.")

    async def keep_alive(self) -> None:
        pause = 0.0
        while self._process:
            status = await self._process.wait()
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
async def local_replicas(settings: Settings, gpus: int) -> AsyncIterator[list[str]]:
    """Their addresses, once all are ready: sockets in a folder that only this user can enter."""
    is_roomy = len(os.fsencode(tempfile.gettempdir())) + 32 < _SOCKET_PATH_BYTES
    with tempfile.TemporaryDirectory(prefix="workbench-", dir=None if is_roomy else "/tmp") as home:
        replicas = [
            _Local(child.Orders(settings, f"unix:{home}/{index}", index % max(gpus, 1)))
            for index in range(settings.replicas or 0)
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
