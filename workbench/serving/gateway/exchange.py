"""One request on its way through the gateway."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from typing import Any, TypeVar

from starlette.requests import ClientDisconnect, Request

Result = TypeVar("Result")

_INLINE_BYTES = 1 << 18
_LARGE = ThreadPoolExecutor(1, "large-bodies")  # one at a time, since each takes much memory


class Exchange:
    def __init__(self, request: Request) -> None:
        self.request, self.body = request, b""
        self.held = ExitStack()  # its shares of the limits, until the reply has gone out
        self.phases: dict[str, float] = {}  # seconds, in order
        self._last = time.perf_counter()

    def end_phase(self, name: str) -> None:
        before, self._last = self._last, time.perf_counter()
        self.phases[name] = self._last - before

    def server_timing(self) -> str:
        return ", ".join(f"{name};dur={each * 1e3:.3f}" for name, each in self.phases.items())

    async def compute(self, function: Callable[..., Result], *arguments: Any) -> Result:
        """For a large body in a thread, so that other requests go on."""
        if len(self.body) <= _INLINE_BYTES:
            return function(*arguments)
        return await asyncio.wrap_future(_LARGE.submit(function, *arguments))

    async def unless_abandoned(self, work: Awaitable[Result]) -> Result:
        """Once the body is read, the only message left to receive is that the client has gone."""
        task, gone = asyncio.ensure_future(work), asyncio.ensure_future(self.request.receive())
        try:
            await asyncio.wait([task, gone], return_when=asyncio.FIRST_COMPLETED)
            if not task.done():
                raise ClientDisconnect
            return task.result()
        finally:
            task.cancel()
            gone.cancel()
