"""Messages on a socket to a local replica, each after its length. gRPC would add a millisecond."""

import asyncio
from collections.abc import Callable
from typing import Any, cast

import msgspec

from workbench.serving.protocol import encode

_HEADER = 4  # bytes


class Frames(asyncio.Protocol):
    def __init__(self, kind: Any, on_message: Callable[[Any], None]) -> None:
        self._decode, self._on_message = msgspec.msgpack.Decoder(kind).decode, on_message
        self._buffer = bytearray()
        self.closed = asyncio.Event()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = cast("asyncio.Transport", transport)

    def connection_lost(self, exc: Exception | None) -> None:
        self.closed.set()

    def data_received(self, data: bytes) -> None:
        buffer = self._buffer
        buffer += data
        while len(buffer) >= (end := _HEADER + int.from_bytes(buffer[:_HEADER], "little")):
            message = self._decode(buffer[_HEADER:end])
            del buffer[:end]
            self._on_message(message)

    def send(self, message: object) -> None:
        if not self.transport.is_closing():
            data = encode(message)
            self.transport.write(len(data).to_bytes(_HEADER, "little") + data)
