"""The engine on a GPU. It has been tested only with a CPU standing in for `Cuda`.

One thread launches work and never waits for it. Another waits for each batch's event.
"""

import queue
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from torch.nn.attention import activate_flash_attention_impl, varlen

from workbench.errors import WorkbenchError
from workbench.serving.engine import torch_encoder
from workbench.serving.engine.graphs import (
    COARSE_STEP,
    Bucket,
    Graphs,
    Work,
    bucket_for,
    most_with_filler,
)
from workbench.serving.engine.torch_encoder import Network, Tokens
from workbench.serving.engine.weights import Weights
from workbench.serving.model import Model
from workbench.serving.ragged import Floats, Ragged
from workbench.serving.settings import Attention, Precision, Settings

_IN_FLIGHT = 3  # two batches, and one whose result is being read


class Cuda:
    """Every call that needs a real GPU."""

    def __init__(self, index: int) -> None:
        self.device = f"cuda:{index}"
        self.has_flash = torch.cuda.get_device_capability(index) >= (8, 0)
        self._index = index
        self._stream = torch.cuda.Stream(index)  # type: ignore[no-untyped-call]
        self._pool = torch.cuda.graph_pool_handle()

    def adopt_thread(self) -> None:
        """All work goes on one stream that is not the default, so eager runs warm a capture up."""
        torch.cuda.set_device(self._index)
        torch.cuda.set_stream(self._stream)

    def pinned(self, size: int, dtype: torch.dtype) -> Tensor:
        return torch.empty(size, dtype=dtype, pin_memory=True)

    def mark(self) -> Work:
        """A call that waits for all that has been launched until now."""
        event = torch.cuda.Event(blocking=True)  # type: ignore[no-untyped-call]
        event.record(self._stream)
        return event.synchronize

    def capture(self, work: Work) -> Work:
        graph = torch.cuda.CUDAGraph()
        # "thread_local", because the other thread may be waiting for an event meanwhile.
        with torch.cuda.graph(graph, self._pool, self._stream, "thread_local"):
            work()
        return graph.replay

    def flash(self, q: Tensor, k: Tensor, v: Tensor, offsets: Tensor, longest: int) -> Tensor:
        return varlen.varlen_attn(q, k, v, offsets, offsets, longest, longest)  # type: ignore[return-value]


class _Slot(NamedTuple):
    """Pinned memory for one batch in flight. It is reused only after that batch's event."""

    inputs: Tensor
    outputs: Tensor


class GpuEngine:
    def __init__(
        self,
        model: Model,
        weights: Weights,
        cuda: Cuda,
        *,
        precision: Precision,
        flash: bool,
        graphs: bool,
        most_tokens: int,
    ) -> None:
        self.precision: str = precision
        self._model, self._head, self._cuda, self._flash = model, weights.head, cuda, flash
        self._graphs = Graphs(cuda.capture) if graphs else None
        self._launcher = ThreadPoolExecutor(1, "launcher", cuda.adopt_thread)
        self._waiter = ThreadPoolExecutor(1, "waiter", cuda.adopt_thread)
        self._free: queue.SimpleQueue[_Slot] = queue.SimpleQueue()
        self._launcher.submit(self._allocate, weights, most_tokens).result()

    def _allocate(self, weights: Weights, most_tokens: int) -> None:
        cuda, width = self._cuda, self._model.config.hidden_size
        tokens = most_with_filler(most_tokens)
        self._network = Network(self._model, weights, getattr(torch, self.precision), cuda.device)
        inputs, outputs = 4 * tokens + 1, most_tokens * width
        # Every graph reads and writes the start of these two.
        self._inputs = torch.zeros(inputs, dtype=torch.int32, device=cuda.device)
        self._outputs = torch.zeros(tokens * width, dtype=torch.float32, device=cuda.device)
        for _ in range(_IN_FLIGHT):
            self._free.put(
                _Slot(cuda.pinned(inputs, torch.int32), cuda.pinned(outputs, torch.float32))
            )

    def step(self, batch: Ragged) -> Future[Floats]:
        launched = self._launcher.submit(self._launch, batch)
        return self._waiter.submit(lambda: launched.result()())

    @torch.no_grad()
    def _launch(self, batch: Ragged) -> Callable[[], Floats]:
        bucket = bucket_for(len(batch), batch.tokens) if self._graphs else None
        shape = bucket or Bucket(len(batch), batch.tokens)
        slot, size = self._free.get(), len(batch) * self._model.config.hidden_size
        try:
            packed = self._pack(batch, shape, slot.inputs)
            self._inputs[: len(packed)].copy_(packed, non_blocking=True)
            forward = partial(self._forward, shape)
            if self._graphs:
                self._graphs.run(shape, forward, self._outputs[:size])
            else:
                forward()
            slot.outputs[:size].copy_(self._outputs[:size], non_blocking=True)
            wait = self._cuda.mark()
        except BaseException:
            self._free.put(slot)
            raise

        def result() -> Floats:
            try:
                wait()
                return self._head(slot.outputs[:size].numpy().reshape(len(batch), -1).copy())
            finally:
                self._free.put(slot)

        return result

    def _pack(self, batch: Ragged, shape: Bucket, into: Tensor) -> Tensor:
        """Ids, types and positions, each filled up with zeros, and then the offsets."""
        packed = into[: 3 * shape.tokens + shape.sequences + 1]
        columns, offsets = np.split(packed.numpy(), [3 * shape.tokens])
        columns[:] = 0
        rows = columns.reshape(3, -1)
        rows[:, : batch.tokens] = batch.ids, batch.types, self._model.positions(batch)
        offsets[: len(batch)] = batch.offsets[:-1]
        offsets[len(batch) :] = batch.tokens + np.arange(shape.sequences + 1 - len(batch))
        offsets[-1] = shape.tokens
        return packed

    def _forward(self, shape: Bucket) -> None:
        end = 3 * shape.tokens
        tokens = Tokens(*self._inputs[:end].view(3, -1))
        offsets = self._inputs[end : end + shape.sequences + 1].clone()  # which aligns it
        if self._flash:
            # A graph freezes this number, so it is a bound for any batch, and its filler.
            longest = min(shape.tokens, max(self._model.max_length, COARSE_STEP))
            attention: torch_encoder.Attention = partial(
                self._cuda.flash, offsets=offsets, longest=longest
            )
        else:
            attention = _attention_within(offsets, shape.tokens)
        hidden = self._network(tokens, attention)
        pooled = torch_encoder.pool(hidden, offsets[:-1], offsets[1:], self._model.pooling)
        self._outputs[: pooled.numel()].copy_(pooled.flatten())


def _attention_within(offsets: Tensor, tokens: int) -> torch_encoder.Attention:
    """One long sequence under a mask of blocks: quadratic in the batch, but any GPU runs it."""
    places = torch.arange(tokens, dtype=torch.int32, device=offsets.device)
    owners = torch.bucketize(places, offsets, right=True)
    mask = owners[:, None] == owners

    def attend(*parts: Tensor) -> Tensor:
        query, key, value = (each.transpose(0, 1)[None] for each in parts)
        return functional.scaled_dot_product_attention(query, key, value, mask)[0].transpose(0, 1)

    return attend


def gpu_engine(
    model: Model, weights: Weights, settings: Settings, cuda: Cuda, precision: Precision
) -> GpuEngine:
    attention, head_size = settings.attention, model.config.head_size
    if precision in (Precision.INT8, Precision.INT16):
        raise WorkbenchError(f"{precision} is for CPUs. A GPU takes bfloat16, float16 or float32.")
    fits_flash = head_size % 8 == 0 and head_size <= 256
    can_flash = cuda.has_flash and fits_flash and precision != Precision.FLOAT32
    if attention not in (Attention.AUTO, Attention.SDPA) and not can_flash:
        raise WorkbenchError(
            f"{attention} needs Ampere or newer, a 16-bit precision, and a head "
            f"size up to 256 that 8 divides (this model's is {head_size}). Try --attention auto."
        )
    if attention in (Attention.FA3, Attention.FA4):
        try:
            activate_flash_attention_impl(attention.upper())
        except (ImportError, RuntimeError) as error:
            raise WorkbenchError(f"Cannot use {attention}: {error}") from error
    return GpuEngine(
        model,
        weights,
        cuda,
        precision=precision,
        flash=can_flash and attention != Attention.SDPA,
        graphs=settings.graphs,
        most_tokens=max(settings.batch_tokens or 0, model.max_length),
    )
