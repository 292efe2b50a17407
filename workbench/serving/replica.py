"""A replica: one engine and its queue, behind gRPC."""

import asyncio
import logging
import os
import signal
from collections.abc import AsyncIterator, Callable
from typing import Any

import grpc
import uvloop
from grpc import StatusCode
from grpc.aio import ServicerContext

from workbench.errors import WorkbenchError
from workbench.serving import protocol
from workbench.serving.batcher import Batcher
from workbench.serving.engine import open_engine
from workbench.serving.model import Model
from workbench.serving.protocol import Answer, Description, Part
from workbench.serving.ragged import Ragged
from workbench.serving.settings import Settings

_LOG = logging.getLogger(__name__)
_GRACE_S = 5

Context = ServicerContext[Any, Any]
OpenBatcher = Callable[[Model, Settings, int], Batcher]  # the number is a GPU's


def open_batcher(model: Model, settings: Settings, gpu: int) -> Batcher:
    budget = settings.batch_tokens or model.max_length
    return Batcher(open_engine(model, settings, gpu), budget, model.parameters)


class Replica:
    def __init__(self, model: Model, settings: Settings, batcher: Batcher) -> None:
        self._model, self._settings, self._batcher = model, settings, batcher
        precision = batcher.engine.precision
        self._description = Description(
            model.fingerprint, model.max_length, batcher.budget, precision, os.getpid()
        )
        self.stopping, self.has_failed = asyncio.Event(), False

    async def serve(self, address: str, on_ready: Callable[[int], None]) -> None:
        """Until `stopping` is set. `on_ready` gets the port."""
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
        await self.stopping.wait()
        await server.stop(_GRACE_S)

    async def _admit(self, context: Context) -> None:
        header = dict(context.invocation_metadata() or ()).get("authorization")
        if not protocol.is_authorized(str(header), self._settings.api_key):
            await context.abort(StatusCode.UNAUTHENTICATED, "it needs the same API key")

    async def _watch(self, _: bytes, context: Context) -> AsyncIterator[Description]:
        await self._admit(context)
        if not self.stopping.is_set():
            yield self._description
            await self.stopping.wait()

    async def _run(self, part: Part, context: Context) -> Answer:
        await self._admit(context)
        if part.fingerprint != self._description.fingerprint:
            await context.abort(StatusCode.UNAVAILABLE, "it serves another model")
        try:
            sequences = self._checked(part.ragged())
        except ValueError as error:
            await context.abort(StatusCode.INVALID_ARGUMENT, str(error))
        if self._batcher.queued_tokens >= self._settings.limits.queued_tokens:
            await context.abort(StatusCode.RESOURCE_EXHAUSTED, "its queue is full")
        try:
            return await self._batcher.run(sequences)
        except Exception:
            # A failed CUDA call can spoil all later ones, so start afresh.
            _LOG.exception("The engine failed, so this replica stops.")
            self.has_failed = True
            self.stopping.set()
            await context.abort(StatusCode.UNAVAILABLE, "its engine failed")

    def _checked(self, batch: Ragged) -> Ragged:
        """The kernels trust these arrays, and the sender may be anyone."""
        config, offsets = self._model.config, batch.offsets
        if len(offsets) < 2 or offsets[0] or not offsets[-1] == batch.tokens == len(batch.types):
            raise ValueError("the offsets do not cover the ids")
        lengths = batch.lengths
        if offsets.min() < 0 or lengths.min() < 1 or lengths.max() > self._model.max_length:
            raise ValueError(f"a sequence must have 1 to {self._model.max_length} tokens")
        types = config.type_vocab_size + (not self._model.pools_prompt)
        for values, limit in (batch.ids, config.vocab_size), (batch.types, types):
            if values.min() < 0 or values.max() >= limit:
                raise ValueError(f"an id is outside the model's table of {limit:,}")
        return batch


def run_replica(
    model: Model,
    settings: Settings,
    batcher: Batcher,
    address: str,
    on_ready: Callable[[int], None],
) -> None:
    """Serve until SIGINT or SIGTERM, or until the engine fails. That ends the process."""

    async def main() -> None:
        replica = Replica(model, settings, batcher)
        for each in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(each, replica.stopping.set)
        await replica.serve(address, on_ready)
        # A normal exit would wait for the engine's thread, which may hang.
        os._exit(int(replica.has_failed))

    uvloop.run(main())
