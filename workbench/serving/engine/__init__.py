"""An engine turns ragged batches into one row for each sequence: an embedding, or a logit."""

import logging
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from typing import Protocol

from workbench.errors import WorkbenchError
from workbench.serving.engine import accuracy, native
from workbench.serving.engine.weights import Head, Weights, load_weights
from workbench.serving.model import Model
from workbench.serving.ragged import Floats, Ragged
from workbench.serving.settings import Device, Precision, Settings

_LOG = logging.getLogger(__name__)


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
        self._last: Future[Floats] | None = None
        # The caller computes a batch this small if the thread is idle, which saves two wake-ups.
        self.direct_tokens = 0

    def step(self, batch: Ragged) -> Future[Floats]:
        if batch.tokens > self.direct_tokens or (self._last and not self._last.done()):
            self._last = self._stream.submit(lambda: self._head(self._encode(batch)))
            return self._last
        result: Future[Floats] = Future()
        try:
            result.set_result(self._head(self._encode(batch)))
        except Exception as error:
            result.set_exception(error)
        return result


def open_engine(model: Model, settings: Settings, gpu: int = 0) -> Engine:
    if not model.has_own_engine:
        from workbench.serving.engine.library import library_engine

        usual = Precision.FLOAT16 if settings.device == Device.CUDA else Precision.FLOAT32
        by_library = partial(library_engine, model, settings, gpu)
        return checked_engine(model, settings.precision, usual, by_library)
    weights = load_weights(model)
    if settings.device == Device.CUDA:
        from workbench.serving.engine.cuda import Cuda, gpu_engine

        build = partial(gpu_engine, model, weights, settings, Cuda(gpu))
        return checked_engine(model, settings.precision, Precision.FLOAT16, build)
    is_fast = native.fits(model.config) and native.kernels().lib.HAS_FAST_INT16
    usual = Precision.INT16 if is_fast else Precision.FLOAT32
    on_cpu = partial(cpu_engine, model, weights, settings.threads or 1)
    return checked_engine(model, settings.precision, usual, on_cpu)


def checked_engine(
    model: Model, asked: Precision, usual: Precision, build: Callable[[Precision], Engine]
) -> Engine:
    """`usual` has bits to spare. The check is for a model that overflows or magnifies errors."""
    engine = build(usual if asked == Precision.AUTO else asked)
    distance = accuracy.worst_distance(model, engine.step)
    cost = accuracy.describe(model, distance)
    _LOG.info("On hard inputs, %s gives %s.", engine.precision, cost)
    if accuracy.has_headroom(model, distance):
        return engine
    if engine.precision == Precision.FLOAT32:
        raise WorkbenchError(
            f"{model.folder} has a setting that is not supported: "
            f"even float32 differs from sentence-transformers, with {cost}."
        )
    if asked != Precision.AUTO:
        _LOG.warning("Unlike the default, %s promises no accuracy for this model.", asked)
        return engine
    del engine  # and its copy of the weights
    return checked_engine(model, Precision.FLOAT32, usual, build)


def cpu_engine(model: Model, weights: Weights, threads: int, precision: Precision) -> Engine:
    """PyTorch is imported only where it is needed, since that takes seconds."""
    encode: Callable[[Ragged], Floats]
    if precision not in (Precision.INT8, Precision.INT16):
        from workbench.serving.engine.torch_encoder import TorchEncoder

        encode = TorchEncoder(model, weights, threads, precision)
    elif not native.fits(model.config):
        raise WorkbenchError(
            f"{precision} needs widths that 64 divides, and a head size that 16 does."
        )
    elif precision == Precision.INT16:
        encode = native.NativeEncoder(model, weights, threads)
    elif native.kernels().lib.HAS_FAST_INT8:
        from workbench.serving.engine.calibration import calibrate

        encode = native.NativeEncoder(model, weights, threads, calibrate(model, weights, threads))
    else:
        raise WorkbenchError("int8 needs AVX-512 VNNI. On this CPU, int16 is faster.")
    return ThreadEngine(encode, weights.head, precision)
