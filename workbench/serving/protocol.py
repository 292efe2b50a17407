"""What a gateway and a replica say to each other, in MessagePack.

Between hosts there are two gRPC calls:
Watch: nothing -> a `Description`, on a stream that stays open for as long as the replica lives.
Run:   `Part` -> `Answer`. Arrays are little-endian int32 and float32.

A local replica has a socket instead, on which it gets each `Call` and sends each `Outcome`.
"""

import hmac
from typing import Any, Literal

import msgspec
import numpy as np
from msgspec import Struct

from workbench.serving.ragged import Ragged

SERVICE = "workbench.Replica"
MESSAGE_BYTES = 64 << 20
_PING_MS = 5_000

# A peer that stops answering pings is dead, even if its host never closed the connection.
_OPTIONS: list[tuple[str, Any]] = [
    ("grpc.max_receive_message_length", MESSAGE_BYTES),
    ("grpc.keepalive_time_ms", _PING_MS),
    ("grpc.keepalive_timeout_ms", 2 * _PING_MS),
    ("grpc.http2.ping_timeout_ms", 2 * _PING_MS),
    ("grpc.http2.max_pings_without_data", 0),
]
SERVER_OPTIONS = [
    *_OPTIONS,
    ("grpc.http2.min_ping_interval_without_data_ms", _PING_MS // 2),
    ("grpc.so_reuseport", 0),  # else two replicas could share a port, and not know
]
CHANNEL_OPTIONS = [
    *_OPTIONS,
    ("grpc.enable_http_proxy", 0),
    ("grpc.enable_retries", 0),  # the gateway retries, on another replica
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 250),
]


class Description(Struct, frozen=True):
    fingerprint: str
    max_length: int
    batch_tokens: int
    precision: str
    pid: int


class Part(Struct, frozen=True):
    fingerprint: str
    ids: bytes
    types: bytes
    offsets: bytes

    @classmethod
    def of(cls, fingerprint: str, batch: Ragged) -> "Part":
        arrays = batch.ids, batch.types, batch.offsets
        return cls(fingerprint, *(each.astype("<i4").tobytes() for each in arrays))

    def ragged(self) -> Ragged:
        return Ragged(
            *(np.frombuffer(each, "<i4") for each in (self.ids, self.types, self.offsets))
        )


class Answer(Struct, frozen=True):
    rows: bytes
    queued_s: float  # until the engine began on it
    total_s: float
    batches: list[tuple[int, int]]  # sequences and tokens of each batch that it was first in


Status = Literal[  # as gRPC names them
    "INVALID_ARGUMENT", "RESOURCE_EXHAUSTED", "UNAVAILABLE", "UNAUTHENTICATED", "UNIMPLEMENTED"
]


class ReplicaError(Exception):
    def __init__(self, status: Status, cause: str) -> None:
        super().__init__(cause)
        self.status = status


class Call(Struct, array_like=True):
    number: int
    part: Part | None  # None cancels it


class Outcome(Struct, array_like=True):
    """The first has only the description."""

    number: int
    answer: Answer | None = None
    error: tuple[Status, str] | None = None
    description: Description | None = None


encode = msgspec.msgpack.Encoder().encode
decode_description = msgspec.msgpack.Decoder(Description).decode
decode_part = msgspec.msgpack.Decoder(Part).decode
decode_answer = msgspec.msgpack.Decoder(Answer).decode


def is_authorized(header: str | None, key: str | None) -> bool:
    """
    >>> is_authorized("bearer k", "k"), is_authorized("k", "k"), is_authorized(None, None)
    (True, False, True)
    """
    if key is None:
        return True
    scheme, _, token = (header or "").partition(" ")
    return scheme.lower() == "bearer" and hmac.compare_digest(token.strip().encode(), key.encode())
