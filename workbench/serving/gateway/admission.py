"""Limits on what the gateway holds at once, which keep its memory flat under overload."""

import asyncio
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager

from starlette.requests import Request

from workbench.serving.gateway.refusal import Refusal, too_large
from workbench.serving.settings import Limits

_BODIES_AT_ONCE = 8  # of the largest size
_BODY_S = 60
REPLY_BYTES = 128 << 20


class Quota:
    def __init__(self, limit: int, what: str) -> None:
        self.used, self.limit = 0, limit
        self._full = f"The server is at its limit of {limit:,} {what}. Try again later."

    def require(self, amount: int) -> None:
        if self.used + amount > self.limit:
            raise Refusal("Overloaded", self._full)

    @contextmanager
    def hold(self, amount: int) -> Iterator[None]:
        self.require(amount)
        self.used += amount
        try:
            yield
        finally:
            self.used -= amount


class Admission:
    def __init__(self, limits: Limits) -> None:
        self.requests = Quota(limits.requests, "open requests (--max-requests)")
        self.tokens = Quota(limits.queued_tokens, "queued tokens (--max-queued-tokens)")
        self._bytes = Quota(_BODIES_AT_ONCE * limits.body_bytes, "bytes of open requests")
        self._replies = Quota(REPLY_BYTES, "bytes of replies that clients have yet to read")
        self._limits = limits

    async def read(self, request: Request, held: ExitStack) -> bytes:
        """The body. It counts against the limits until `held` closes."""
        held.enter_context(self.requests.hold(1))
        self._check_size(int(request.headers.get("content-length", 0)))
        body = bytearray()

        def release() -> None:
            self._bytes.used -= len(body)

        held.callback(release)
        try:
            async with asyncio.timeout(_BODY_S):
                async for chunk in request.stream():
                    self._check_size(len(body) + len(chunk))
                    self._bytes.require(len(chunk))
                    self._bytes.used += len(chunk)
                    body += chunk
        except TimeoutError:
            raise Refusal("Validation", f"The body took over {_BODY_S} s to arrive.", 408) from None
        return bytes(body)

    def reply(self, size: int) -> AbstractContextManager[None]:
        """Room for a reply. One that is over the limit by itself must have all of it."""
        return self._replies.hold(min(size, self._replies.limit))

    def _check_size(self, size: int) -> None:
        if size > (most := self._limits.body_bytes):
            raise too_large(f"The body is over the limit of {most:,} bytes (--max-body-bytes).")

    @contextmanager
    def queue(self, tokens: int) -> Iterator[None]:
        if tokens > self.tokens.limit:
            raise too_large(
                f"{tokens:,} tokens are over the limit of {self.tokens.limit:,} "
                "(--max-queued-tokens). Send fewer inputs at a time."
            )
        with self.tokens.hold(tokens):
            yield
