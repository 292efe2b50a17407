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
_UNWATCHED_S = 0.02  # a query is answered sooner, and need not pay for the watching
_LARGE = ThreadPoolExecutor(1, "large-bodies")  # one at a time, since each takes much memory


class Exchange:
    def __init__(self, request: Request) -> None:
        self.request, self.body = request, b""
        self.held = ExitStack()  # closed once the reply is out: shares of limits, and metrics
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
        task, gone = asyncio.current_task(), list[asyncio.Future[Any]]()
        assert task

        def interrupt(message: asyncio.Future[Any]) -> None:
            if gone and not message.cancelled():
                task.cancel()

        def watch() -> None:
            gone.append(asyncio.ensure_future(self.request.receive()))
            gone[0].add_done_callback(interrupt)

        timer = asyncio.get_running_loop().call_later(_UNWATCHED_S, watch)
        try:
            return await work
        except asyncio.CancelledError:
            if gone and gone[0].done() and not task.uncancel():
                raise ClientDisconnect from None
            raise
        finally:
            timer.cancel()
            if gone:
                gone.pop().cancel()
