"""The encoder on our integer kernels (`native/transformer/`). It needs no PyTorch."""

from collections.abc import Mapping
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple, TypedDict

import numpy as np
from numpy.typing import NDArray

from workbench.native.build import (
    NATIVE,
    Kernel,
    Toolchain,
    compile_or_find,
    import_binary,
)
from workbench.serving.engine.weights import MATRICES, Affine, Layer, Weights
from workbench.serving.model import Config, Model
from workbench.serving.ragged import Floats, Ints, Ragged
from workbench.tokenizer.structs import Structs, declarations

_DECLARATIONS = """
static const int PANEL, ROTATED, COLUMN_LENGTH, MOST_STEPS;
static const int USES_WINOGRAD, HAS_FAST_INT8, HAS_FAST_INT16;
typedef struct workspace workspace;
workspace *new_workspace(const transformer *, size_t tokens, size_t longest, size_t threads);
void free_workspace(workspace *);
void forward(const transformer *, workspace *, float *, const int32_t *, size_t, float *);
"""


class InputStatistics(NamedTuple):
    """The mean and standard deviation of each input of a matrix, on sample text."""

    mean: Floats
    deviation: Floats


class _Linear(TypedDict):
    inputs: int
    outputs: int
    bits: int
    words: Ints
    initial_sums: Ints
    scales: Floats
    bias: Floats
    centre: Floats | None
    gain: Floats | None


def binary(toolchain: Toolchain = NATIVE) -> Path:
    declared = declarations("transformer/weights.h") + _DECLARATIONS
    return compile_or_find(Kernel("transformer", ("transformer/forward.c",), declared), toolchain)


@cache
def kernels(toolchain: Toolchain = NATIVE) -> ModuleType:
    path = binary(toolchain)
    return import_binary(path, path.stem)


def fits(config: Config) -> bool:
    """Whether the model's sizes are whole numbers of the kernels' vectors."""
    return not (config.hidden_size % 64 or config.intermediate_size % 64 or config.head_size % 16)


class NativeEncoder:
    """Matrices are numbered through the layers. Those with `statistics` get 8 bits, the rest 16."""

    def __init__(
        self,
        model: Model,
        weights: Weights,
        threads: int,
        statistics: Mapping[int, InputStatistics] = {},
        toolchain: Toolchain = NATIVE,
    ) -> None:
        self._model, self._threads = model, threads
        self._ffi, self._lib = kernels(toolchain).ffi, kernels(toolchain).lib
        self._tables = weights.words, weights.positions, weights.types
        self._space, self._capacity = None, (0, 0)
        # All matrices lie in one array, which is then large enough for numpy to ask for huge pages.
        count = sum(each.weight.size for own in weights.layers for each in own[: len(MATRICES)])
        spare = np.empty(count // 2 + 16, np.int32)
        self._unused = spare[-spare.ctypes.data % 64 // 4 :]  # a vector in two lines is two loads

        def layer(index: int, own: Layer) -> dict[str, object]:
            matrices = enumerate(zip(MATRICES, own, strict=False), index * len(MATRICES))
            return {
                **{name: self._linear(each, statistics.get(n)) for n, (name, each) in matrices},
                "attention_norm": _norm(own.attention_norm),
                "output_norm": _norm(own.output_norm),
            }

        config = model.config
        fields = {
            "width": config.hidden_size,
            "inner_width": config.intermediate_size,
            "heads": config.num_attention_heads,
            "depth": config.num_hidden_layers,
            "epsilon": config.layer_norm_eps,
            "embedding_norm": _norm(weights.embedding_norm),
            "layers": [layer(*each) for each in enumerate(weights.layers)],
        }
        self._structs = Structs(self._ffi)  # which refuses a field that is misspelt or missing
        self._transformer = self._structs.new("transformer", fields)

    def __call__(self, batch: Ragged) -> Floats:
        """One pooled row for each sequence. One call at a time."""
        words, positions, types = self._tables
        hidden = words[batch.ids]
        hidden += positions[self._model.positions(batch)]
        hidden += types[batch.types]
        pooled = np.empty((len(batch), hidden.shape[1]), np.float32)
        view, is_mean = self._ffi.from_buffer, self._model.pooling == "mean"
        self._lib.forward(
            self._transformer,
            self._workspace(batch),
            view("float[]", hidden),
            view("int32_t[]", batch.offsets.astype(np.int32)),
            len(batch),
            self._ffi.NULL if is_mean else view("float[]", pooled),
        )
        if is_mean:
            for row, (start, end) in zip(pooled, batch.spans(), strict=True):
                np.add.reduce(hidden[start:end], out=row)
            pooled /= batch.lengths[:, None].astype(np.float32)
        return pooled

    def _linear(self, matrix: Affine, statistics: InputStatistics | None) -> _Linear:
        (weight, bias), centre, gain = matrix, None, None
        steps: NDArray[Any]
        if statistics is None:
            lengths, largest = np.linalg.norm(weight, axis=1), np.abs(weight).max(1)
            scales = np.maximum(lengths / self._lib.COLUMN_LENGTH, largest / self._lib.MOST_STEPS)
            scales += 1e-30
            steps = np.rint(weight / scales[:, None]).astype(np.int16)
            initial_sums = np.zeros(len(steps), np.int32)
            if self._lib.USES_WINOGRAD:  # each column's own term, from neighbouring words
                pairs = steps.reshape(len(steps), -1, 2, 2).astype(np.int32)
                initial_sums -= (pairs[:, :, 0] * pairs[:, :, 1]).sum((1, 2), dtype=np.int32)
        else:
            centre, bias = statistics.mean, bias + weight @ statistics.mean
            # Rounding hurts least when an input and its weights are of one size.
            of_weights = np.sqrt(np.square(weight).mean(0))
            gain = np.sqrt(_off_zero(of_weights) / _off_zero(statistics.deviation))
            rotated = _rotate(weight / gain, self._lib.ROTATED)
            scales = np.abs(rotated).max(1) / 127 + 1e-30
            steps = np.rint(rotated / scales[:, None]).astype(np.int8)
            initial_sums = -128 * steps.sum(1, dtype=np.int32)
        return _Linear(
            inputs=weight.shape[1],
            outputs=weight.shape[0],
            bits=8 * steps.itemsize,
            words=self._panels(steps),
            initial_sums=initial_sums,
            scales=scales,
            bias=bias,
            centre=centre,
            gain=gain,
        )

    def _panels(self, steps: NDArray[Any]) -> NDArray[np.int32]:
        words = steps.view(np.int32)
        panels = words.reshape(-1, self._lib.PANEL, words.shape[1]).transpose(0, 2, 1)
        aligned, self._unused = np.split(self._unused, [words.size])
        aligned.reshape(panels.shape)[...] = panels
        return aligned

    def _workspace(self, batch: Ragged) -> Any:
        tokens, longest = batch.tokens, int(batch.lengths.max())
        if tokens > self._capacity[0] or longest > self._capacity[1]:
            capacity = max(2 * tokens, self._capacity[0]), max(longest, self._model.max_length)
            space = self._lib.new_workspace(self._transformer, *capacity, self._threads)
            if not space:
                raise MemoryError
            self._space, self._capacity = self._ffi.gc(space, self._lib.free_workspace), capacity
        return self._space


def _norm(norm: Affine) -> dict[str, Floats]:
    return {"gain": norm.weight, "bias": norm.bias}


def _rotate(weight: Floats, size: int) -> Floats:
    """What undoes linear.h's `rotate` of each `size` inputs."""
    signs = 1 - 2 * (np.bitwise_count(np.arange(size)[:, None] & np.arange(size)) % 2.0)
    rotated: Floats = weight.reshape(-1, size) @ (signs / size).astype(np.float32)
    return rotated.reshape(weight.shape)


def _off_zero(sizes: Floats) -> Floats:
    """An input that the sample left constant may still vary on other text."""
    return sizes + np.float32(0.1 * sizes.mean() + 1e-12)
