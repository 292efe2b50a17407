"""An engine turns ragged batches into one row for each sequence: an embedding, or a logit."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Protocol

from workbench.errors import WorkbenchError
from workbench.serving.engine import native, tuning
from workbench.serving.engine.weights import Head, load_weights
from workbench.serving.model import Model
from workbench.serving.ragged import Floats, Ragged
from workbench.serving.settings import Device, Precision, Settings


class Engine(Protocol):
    precision: str

    def step(self, batch: Ragged) -> Future[Floats]:
        """Start on a batch and return at once. Batches finish in the order of their steps."""


class ThreadEngine:
    """A thread takes the place of a GPU's stream."""

    def __init__(self, encode: Callable[[Ragged], Floats], head: Head, precision: str) -> None:
        self.precision = precision
        self._encode, self._head = encode, head
        self._stream = ThreadPoolExecutor(1, "engine")

    def step(self, batch: Ragged) -> Future[Floats]:
        return self._stream.submit(lambda: self._head(self._encode(batch)))


def open_engine(model: Model, settings: Settings, gpu: int = 0) -> Engine:
    weights, threads = load_weights(model), settings.threads or 1
    if settings.padded:
        from workbench.serving.engine.torch_encoder import TorchEncoder

        padded = TorchEncoder(model, weights, threads, settings.precision, True, settings.device)
        return ThreadEngine(padded, weights.head, settings.precision)
    if settings.device == Device.CUDA:
        from workbench.serving.engine.cuda import Cuda, open_gpu_engine

        return open_gpu_engine(model, weights, settings, Cuda(gpu))

    choice = tuning.Choice(settings.precision)
    if settings.precision == Precision.AUTO:
        choice = tuning.remembered_choice(model, weights, threads)
    elif settings.precision == Precision.INT16 and not native.fits(model.config):
        raise WorkbenchError("int16 needs widths that 64 divides, and a head size that 16 does.")
    encode = choice.encoder(model, weights, threads)
    return ThreadEngine(encode, weights.head, choice.describe(model))
