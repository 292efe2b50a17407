"""Both ends of the gRPC calls to a replica on another host."""

from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import contextmanager
from typing import Any, get_args

import grpc
from grpc import StatusCode
from grpc.aio import ServicerContext

from workbench.errors import WorkbenchError
from workbench.serving import protocol
from workbench.serving.gateway.pool import Link
from workbench.serving.protocol import Answer, Description, Part, ReplicaError
from workbench.serving.replica import Replica

_GRACE_S = 5

Context = ServicerContext[Any, Any]


class Service:
    def __init__(self, replica: Replica, api_key: str | None) -> None:
        self._replica, self._api_key = replica, api_key

    async def serve(self, address: str, on_ready: Callable[[int], None]) -> None:
        """Until the replica is stopping. `on_ready` gets the port."""
        calls: dict[str, Any] = {
            "Watch": grpc.unary_stream_rpc_method_handler(self._watch, None, protocol.encode),
            "Run": grpc.unary_unary_rpc_method_handler(
                self._run, protocol.decode_part, protocol.encode
            ),
        }
        handlers = [grpc.method_handlers_generic_handler(protocol.SERVICE, calls)]
        server = grpc.aio.server(handlers=handlers, options=protocol.SERVER_OPTIONS)
        try:
            port = server.add_insecure_port(address)
        except RuntimeError as error:
            raise WorkbenchError(f"Cannot listen on {address}: is it in use?") from error
        await server.start()
        on_ready(port)
        await self._replica.stopping.wait()
        await server.stop(_GRACE_S)

    async def _admit(self, context: Context) -> None:
        header = dict(context.invocation_metadata() or ()).get("authorization")
        if not protocol.is_authorized(str(header), self._api_key):
            await context.abort(StatusCode.UNAUTHENTICATED, "it needs the same API key")

    async def _watch(self, _: bytes, context: Context) -> AsyncIterator[Description]:
        await self._admit(context)
        if not self._replica.stopping.is_set():
            yield self._replica.description
            await self._replica.stopping.wait()

    async def _run(self, part: Part, context: Context) -> Answer:
        await self._admit(context)
        try:
            return await self._replica.answer(part)
        except ReplicaError as error:
            await context.abort(StatusCode[error.status], str(error))


class RemoteLink(Link):
    def __init__(self, address: str, api_key: str | None) -> None:
        super().__init__(address)
        self._metadata = (("authorization", f"Bearer {api_key}"),) * bool(api_key)
        self._channel = channel = grpc.aio.insecure_channel(address, protocol.CHANNEL_OPTIONS)
        route = f"/{protocol.SERVICE}/"
        self._watch: Any = channel.unary_stream(route + "Watch", None, protocol.decode_description)
        self._run = channel.unary_unary(route + "Run", protocol.encode, protocol.decode_answer)

    async def watch(self) -> AsyncIterator[Description]:
        with _as_replica_error():
            async for said in self._watch(b"", metadata=self._metadata, wait_for_ready=True):
                yield said

    async def run(self, part: Part) -> Answer:
        with _as_replica_error():
            answer: Answer = await self._run(part, metadata=self._metadata)
        return answer

    async def close(self) -> None:
        await self._channel.close()


@contextmanager
def _as_replica_error() -> Iterator[None]:
    try:
        yield
    except grpc.aio.AioRpcError as error:
        name = error.code().name
        status: Any = name if name in get_args(protocol.Status) else "UNAVAILABLE"
        raise ReplicaError(status, error.details() or "") from error
