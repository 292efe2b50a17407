"""A replica: one engine and its queue. `child.py` and `remote.py` bring it calls."""

import asyncio
import logging
import os
import signal
from collections.abc import Awaitable, Callable

import uvloop

from workbench.serving.batcher import Batcher
from workbench.serving.engine import open_engine
from workbench.serving.model import Model
from workbench.serving.protocol import Answer, Description, Part, ReplicaError
from workbench.serving.ragged import Ragged
from workbench.serving.settings import Settings

_LOG = logging.getLogger(__name__)

OpenBatcher = Callable[[Model, Settings, int], Batcher]  # the number is a GPU's


def open_batcher(model: Model, settings: Settings, gpu: int) -> Batcher:
    budget = settings.batch_tokens or model.max_length
    return Batcher(open_engine(model, settings, gpu), budget, model.parameters)


class Replica:
    def __init__(self, model: Model, settings: Settings, batcher: Batcher) -> None:
        self._model, self._settings, self._batcher = model, settings, batcher
        precision = batcher.engine.precision
        self.description = Description(
            model.fingerprint, model.max_length, batcher.budget, precision, os.getpid()
        )
        self.stopping, self.has_failed = asyncio.Event(), False

    def run(self, serve: Callable[[], Awaitable[None]]) -> None:
        """A signal or a failed engine sets `stopping`. When `serve` returns, the process ends."""

        async def main() -> None:
            for each in (signal.SIGINT, signal.SIGTERM):
                asyncio.get_running_loop().add_signal_handler(each, self.stopping.set)
            await serve()
            # A normal exit would wait for the engine's thread, which may hang.
            os._exit(int(self.has_failed))

        uvloop.run(main())

    async def answer(self, part: Part) -> Answer:
        if part.fingerprint != self.description.fingerprint:
            raise ReplicaError("UNAVAILABLE", "it serves another model")
        try:
            sequences = self._checked(part.ragged())
        except ValueError as error:
            raise ReplicaError("INVALID_ARGUMENT", str(error)) from error
        if self._batcher.queued_tokens >= self._settings.limits.queued_tokens:
            raise ReplicaError("RESOURCE_EXHAUSTED", "its queue is full")
        try:
            return await self._batcher.run(sequences)
        except Exception as error:
            # A failed CUDA call can spoil all later ones, so start afresh.
            _LOG.exception("The engine failed, so this replica stops.")
            self.has_failed = True
            self.stopping.set()
            raise ReplicaError("UNAVAILABLE", "its engine failed") from error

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
