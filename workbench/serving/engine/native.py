"""The encoder on our integer kernels (`native/encoder/`). It needs no PyTorch."""

from collections.abc import Mapping
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from workbench.native.build import (
    NATIVE,
    SOURCES,
    Kernel,
    Toolchain,
    compile_or_find,
    import_binary,
)
from workbench.serving.engine.weights import MATRICES, Affine, Weights
from workbench.serving.model import Config, Model
from workbench.serving.ragged import Floats, Ragged

_DECLARATIONS = """
static const int PANEL, ROTATED, ROW_LENGTH, HAS_FAST_INT8, HAS_FAST_INT16;
typedef struct workspace workspace;
workspace *new_workspace(const encoder *, size_t tokens, size_t longest, size_t threads);
void free_workspace(workspace *);
void forward(const encoder *, workspace *, float *, const int32_t *, size_t, float *);
"""


class InputStatistics(NamedTuple):
    """The mean and standard deviation of each input of a matrix, on sample text."""

    mean: Floats
    deviation: Floats


def binary(toolchain: Toolchain = NATIVE) -> Path:
    types = (SOURCES / "encoder/types.h").read_text().replace("#pragma once", "")
    return compile_or_find(
        Kernel("encoder", ("encoder/encoder.c",), types + _DECLARATIONS), toolchain
    )


@cache
def kernels(toolchain: Toolchain = NATIVE) -> ModuleType:
    path = binary(toolchain)
    return import_binary(path, path.stem)


def fits(config: Config) -> bool:
    """Whether the model's sizes are whole numbers of the kernels' vectors."""
    head = config.hidden_size // config.num_attention_heads
    return not (config.hidden_size % 64 or config.intermediate_size % 64 or head % 16)


class NativeEncoder:
    """Matrices are numbered through the layers. Those in `narrowed` get 8 bits, the rest 16."""

    def __init__(
        self,
        model: Model,
        weights: Weights,
        threads: int,
        narrowed: Mapping[int, InputStatistics] = {},
        toolchain: Toolchain = NATIVE,
    ) -> None:
        self._model, self._threads = model, threads
        self._ffi, self._lib = kernels(toolchain).ffi, kernels(toolchain).lib
        self._tables = weights.words, weights.positions, weights.types
        self._kept: dict[object, dict[str, Any]] = {}  # the arrays that C points into
        self._space, self._room = None, (0, 0)

        config = model.config
        self._layers = self._ffi.new("layer[]", config.num_hidden_layers)
        for index, layer in enumerate(weights.layers):
            self._layers[index].attended = self._norm((index, "attended"), layer.attended)
            self._layers[index].finished = self._norm((index, "finished"), layer.finished)
        for number in range(len(weights.layers) * len(MATRICES)):
            self.set_matrix(weights, number, narrowed.get(number))
        sizes = config.hidden_size, config.intermediate_size, config.num_attention_heads
        embedded = self._norm("embedded", weights.embedded)
        fields = [*sizes, len(weights.layers), config.layer_norm_eps, embedded, self._layers]
        self._encoder = self._ffi.new("encoder *", fields)

    def __call__(self, batch: Ragged) -> Floats:
        """One pooled row for each sequence. One call at a time."""
        words, positions, types = self._tables
        hidden = words[batch.ids]
        hidden += positions[self._model.positions(batch)]
        hidden += types[batch.types]
        pooled = np.empty((len(batch), hidden.shape[1]), np.float32)
        view, is_mean = self._ffi.from_buffer, self._model.pooling == "mean"
        self._lib.forward(
            self._encoder,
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

    def set_matrix(self, weights: Weights, number: int, spread: InputStatistics | None) -> None:
        index, place = divmod(number, len(MATRICES))
        matrix = weights.layers[index][place]
        arrays = self._in_8_bits(matrix, spread) if spread else self._in_16_bits(matrix)
        outputs, inputs = matrix.weight.shape
        fields = {"inputs": inputs, "outputs": outputs, "bits": 8 if spread else 16}
        setattr(self._layers[index], MATRICES[place], fields | self._point(number, arrays))

    def _in_16_bits(self, matrix: Affine) -> dict[str, Any]:
        scales = np.linalg.norm(matrix.weight, axis=1) / self._lib.ROW_LENGTH + 1e-30
        steps = np.rint(matrix.weight / scales[:, None]).astype(np.int16)
        starts = np.zeros(len(steps), np.int32)
        return {
            "words": self._panels(steps),
            "starts": starts,
            "scales": scales,
            "bias": matrix.bias,
        }

    def _in_8_bits(self, matrix: Affine, spread: InputStatistics) -> dict[str, Any]:
        weight, size = matrix.weight, self._lib.ROTATED
        # Rounding hurts least when an input and its weights are of one size.
        of_weights, of_inputs = np.sqrt(np.square(weight).mean(0)), spread.deviation
        gain = np.sqrt(_off_zero(of_weights) / _off_zero(of_inputs))
        signs = 1 - 2 * (np.bitwise_count(np.arange(size)[:, None] & np.arange(size)) % 2.0)
        rotated = (weight / gain).reshape(-1, size) @ (signs / size).astype(np.float32)
        rotated = rotated.reshape(weight.shape)
        scales = np.abs(rotated).max(1) / 127 + 1e-30
        steps = np.rint(rotated / scales[:, None]).astype(np.int8)
        return {
            "words": self._panels(steps),
            "starts": -128 * steps.sum(1, dtype=np.int32),
            "scales": scales,
            "bias": matrix.bias + weight @ spread.mean,
            "centre": spread.mean,
            "gain": gain,
        }

    def _panels(self, steps: NDArray[Any]) -> NDArray[np.int32]:
        words = steps.view(np.int32)
        panels = words.reshape(-1, self._lib.PANEL, words.shape[1]).transpose(0, 2, 1)
        spare = np.empty(words.size + 16, np.int32)
        start = -spare.ctypes.data % 64 // 4  # a vector across two cache lines costs two loads
        aligned = spare[start : start + words.size]
        aligned.reshape(panels.shape)[...] = panels
        return aligned

    def _norm(self, key: object, norm: Affine) -> dict[str, Any]:
        return self._point(key, {"gain": norm.weight, "bias": norm.bias})

    def _point(self, key: object, arrays: dict[str, Any]) -> dict[str, Any]:
        kinds = {"float32": "float[]", "int32": "int32_t[]"}
        view = self._ffi.from_buffer
        self._kept[key] = {name: view(kinds[a.dtype.name], a) for name, a in arrays.items()}
        return self._kept[key]

    def _workspace(self, batch: Ragged) -> Any:
        tokens, longest = batch.tokens, int(batch.lengths.max())
        if tokens > self._room[0] or longest > self._room[1]:
            room = max(2 * tokens, self._room[0]), max(longest, self._model.max_length)
            space = self._lib.new_workspace(self._encoder, *room, self._threads)
            if not space:
                raise MemoryError
            self._space, self._room = self._ffi.gc(space, self._lib.free_workspace), room
        return self._space


def _off_zero(sizes: Floats) -> Floats:
    """An input that the sample never stirred may still be stirred by other text."""
    return sizes + np.float32(0.1 * sizes.mean() + 1e-12)
