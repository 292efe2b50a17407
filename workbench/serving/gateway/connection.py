"""Limits on a connection, for all that happens before a route is called and after it returns."""

import asyncio

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

HEADER_BYTES = 64 << 10
HEADERS_S = 15  # to send them
KEEP_ALIVE_S = 75  # longer than clients keep an idle connection
UNREAD_S = 30  # for which a client may take nothing of its reply
SPARE_CONNECTIONS = 1024  # beyond one for each request that may be open
_PIPELINED = 64
_SLICE_BYTES = 16 << 10


class Connection(HttpToolsProtocol):
    def __init__(self, most_requests: int, **options: object) -> None:
        super().__init__(**options)  # type: ignore[arg-type]
        self._most_connections = most_requests + SPARE_CONNECTIONS
        self._header_bytes = 0
        self._timers: dict[str, asyncio.TimerHandle] = {}

    def _expect(self, event: str, seconds: float) -> None:
        self._arrived(event)
        self._timers[event] = self.loop.call_later(seconds, self.transport.abort)

    def _arrived(self, event: str) -> None:
        if timer := self._timers.pop(event, None):
            timer.cancel()

    def _refuse(self, status: bytes) -> None:
        if self.cycle is None or self.cycle.response_complete:  # not in the midst of a reply
            head = b"HTTP/1.1 %s\r\nconnection: close\r\ncontent-length: %d\r\n\r\n"
            self.transport.write(head % (status, len(status)) + status)
        self.transport.close()

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._expect("headers", HEADERS_S)
        if len(self.connections) > self._most_connections:
            self._refuse(b"429 Too Many Connections")

    def connection_lost(self, exc: Exception | None) -> None:
        super().connection_lost(exc)
        for event in list(self._timers):
            self._arrived(event)

    def data_received(self, data: bytes | memoryview) -> None:
        for start in range(0, len(data), _SLICE_BYTES):
            if self.transport.is_closing():
                return
            piece = data[start : start + _SLICE_BYTES]
            self._header_bytes += len(piece)  # trailers count too: only a body's bytes do not
            super().data_received(piece)
            if self._header_bytes > HEADER_BYTES:
                self._refuse(b"431 Request Header Fields Too Large")
            elif len(self.pipeline) > _PIPELINED:
                self.transport.abort()

    def on_headers_complete(self) -> None:
        self._header_bytes = 0
        self._arrived("headers")
        super().on_headers_complete()

    def on_body(self, body: bytes) -> None:
        self._header_bytes = 0
        super().on_body(body)

    def on_response_complete(self) -> None:
        if not self.pipeline or self.transport.is_closing():
            self._expect("headers", KEEP_ALIVE_S + HEADERS_S)
        super().on_response_complete()

    def pause_writing(self) -> None:
        super().pause_writing()
        self._expect("reading", UNREAD_S)

    def resume_writing(self) -> None:
        super().resume_writing()
        self._arrived("reading")
