"""Find the fastest kernels that pass the accuracy check for this model on this CPU, once.

PyTorch is imported only to do that, or if its kernels win.
"""

import hashlib
import logging
import time
from bisect import bisect_left
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np
from filelock import FileLock

from workbench.cache import cache_folder, replacing
from workbench.native import cpu
from workbench.serving.engine import accuracy, native
from workbench.serving.engine.native import NativeEncoder, Spread
from workbench.serving.engine.weights import MATRICES, Weights
from workbench.serving.model import Model
from workbench.serving.ragged import Floats, Ragged
from workbench.serving.settings import Precision

_LOG = logging.getLogger(__name__)
_NATIVE_BFLOAT16 = {"avx512_bf16", "amx_bf16", "bf16"}
_RANKING_TOKENS = _TIMED_TOKENS = 256


@dataclass(frozen=True)
class Choice:
    precision: Precision
    narrowed: dict[int, Spread] = field(default_factory=dict)  # int16's matrices that get 8 bits

    def encoder(self, model: Model, weights: Weights, threads: int) -> Callable[[Ragged], Floats]:
        if self.precision == Precision.INT16:
            return NativeEncoder(model, weights, threads, self.narrowed)
        from workbench.serving.engine.torch_encoder import TorchEncoder

        return TorchEncoder(model, weights, threads, self.precision)

    def describe(self, model: Model) -> str:
        matrices = len(MATRICES) * model.config.num_hidden_layers
        narrow = f"int8 in {len(self.narrowed)} of {matrices} matrices, else "
        return narrow * bool(self.narrowed) + self.precision


def remembered_choice(model: Model, weights: Weights, threads: int) -> Choice:
    code = [file.read_bytes() for file in sorted(Path(__file__).parent.glob("*.py"))]
    identity = repr([model.fingerprint, native.binary().stem, code])
    path = cache_folder("serving") / f"{hashlib.sha256(identity.encode()).hexdigest()[:32]}.npz"
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(path.with_suffix(".lock")):  # replicas start together, and must agree
            with suppress(OSError, ValueError, KeyError, EOFError, BadZipFile):
                return _load(path)
            choice = choose(model, weights, threads)
            _save(choice, path)
            return choice
    except OSError:  # a cache that cannot be written costs time, and no more
        return choose(model, weights, threads)


def choose(model: Model, weights: Weights, threads: int) -> Choice:
    _LOG.info("Choosing kernels for this model and CPU, which is done once.")
    trial = _Trial(model, weights, threads)
    candidates = [Choice(Precision.FLOAT32)]
    if _NATIVE_BFLOAT16 & cpu.features():
        candidates.append(Choice(Precision.BFLOAT16))
    if native.fits(model.config):
        has_bytes = native.kernels().lib.HAS_FAST_BYTES
        candidates.append(Choice(Precision.INT16, trial.narrowest() if has_bytes else {}))
    fastest_first = sorted(candidates, key=trial.seconds)
    return next(
        choice
        for choice in fastest_first
        if choice is candidates[0] or trial.passes(choice.encoder(model, weights, threads))
    )


class _Trial:
    def __init__(self, model: Model, weights: Weights, threads: int) -> None:
        from workbench.serving.engine.torch_encoder import TorchEncoder

        self._model, self._weights, self._threads = model, weights, threads
        self._fitted, self._checked = accuracy.samples(model)
        self._spreads: dict[int, Spread] = {}
        reference = TorchEncoder(model, weights, threads, Precision.FLOAT32)
        self._checked_rows = weights.head(reference(self._checked))
        reference.network.watch = self._note_spread
        self._fitted_rows = weights.head(reference(self._fitted))

    def _note_spread(self, number: int, rows: Any) -> None:
        self._spreads[number] = Spread(rows.mean(0).numpy(), rows.std(0).numpy())

    def passes(self, encode: Callable[[Ragged], Floats]) -> bool:
        found = self._weights.head(encode(self._checked))
        worst = accuracy.distances(found, self._checked_rows).max()
        return bool(worst <= accuracy.MARGIN)

    def seconds(self, choice: Choice) -> float:
        """On one thread, by its own clock, so that other work on the machine does not count."""
        encode = choice.encoder(self._model, self._weights, threads=1)
        batch = Ragged.of(np.array_split(self._fitted.ids[-_TIMED_TOKENS:], 8))
        times = []
        for _ in range(3):
            start = time.thread_time()
            encode(batch)
            times.append(time.thread_time() - start)
        return min(times)

    def narrowest(self) -> dict[int, Spread]:
        """The most matrices that can have 8 bits, taking first those that it harms least."""
        if self.passes(NativeEncoder(self._model, self._weights, self._threads, self._spreads)):
            return self._spreads
        order = sorted(self._spreads, key=self._harms().__getitem__)

        def narrowed(count: int) -> dict[int, Spread]:
            return {number: self._spreads[number] for number in order[:count]}

        def fails(count: int) -> bool:
            encoder = NativeEncoder(self._model, self._weights, self._threads, narrowed(count))
            return not self.passes(encoder)

        return narrowed(bisect_left(range(1, len(order)), True, key=fails))

    def _harms(self) -> list[float]:
        """What 8 bits in each matrix alone add to the squared error, for each weight."""
        weights = self._weights
        batch = self._fitted[: max(self._fitted.fitting(_RANKING_TOKENS), 8)]
        encoder, harms = NativeEncoder(self._model, weights, self._threads), []
        for number, spread in self._spreads.items():
            encoder.set_matrix(weights, number, spread)
            errors = weights.head(encoder(batch)) - self._fitted_rows[: len(batch)]
            size = weights.layers[0][number % len(MATRICES)].weight.size
            harms.append(float(np.square(errors).sum()) / size)
            encoder.set_matrix(weights, number, None)
        return harms


def _save(choice: Choice, path: Path) -> None:
    spreads: dict[str, Any] = {str(key): np.stack(each) for key, each in choice.narrowed.items()}
    with replacing(path) as partial, partial.open("wb") as file:
        np.savez(file, precision=choice.precision.value, **spreads)


def _load(path: Path) -> Choice:
    with path.open("rb") as file, np.load(file, allow_pickle=False) as saved:
        narrowed = {int(key): Spread(*saved[key]) for key in saved if key.isdigit()}
        return Choice(Precision(str(saved["precision"])), narrowed)
