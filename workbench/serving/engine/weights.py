"""A model's safetensors, as float32 arrays whose shapes have been checked."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from safetensors import SafetensorError, safe_open

from workbench.errors import WorkbenchError
from workbench.serving.files import weight_files
from workbench.serving.model import Model
from workbench.serving.ragged import Floats

MATRICES = ("qkv", "attention_output", "up", "down")  # of each layer, in the order that they apply


class Affine(NamedTuple):
    """A dense layer's matrix (outputs by inputs) or a LayerNorm's gain, and the bias."""

    weight: Floats
    bias: Floats


class Layer(NamedTuple):
    qkv: Affine  # queries, keys and values, stacked
    attention_output: Affine
    up: Affine
    down: Affine
    attention_norm: Affine
    output_norm: Affine


@dataclass(frozen=True)
class Head:
    """What follows the pooling. It is a few rows, so the host does it for every engine."""

    layers: list[tuple[Affine, bool]]  # each with whether tanh follows

    def __call__(self, rows: Floats) -> Floats:
        for (weight, bias), tanh in self.layers:
            # Not BLAS, whose sums depend on the number of rows, and whose threads spin.
            rows = np.einsum("ri,oi->ro", rows, weight) + bias
            rows = np.tanh(rows) if tanh else rows
        return rows


@dataclass(frozen=True)
class Weights:
    words: Floats
    positions: Floats
    types: Floats
    embedding_norm: Affine
    layers: list[Layer]
    head: Head


_open: Any = safe_open  # its methods have no types


class _File:
    """The tensors of one module, from all of its shards."""

    def __init__(self, folder: Path) -> None:
        self._path = folder
        self._keys: dict[str, tuple[Any, str]] = {}
        for path in weight_files(folder):
            try:
                shard = _open(path, "np")
                keys = shard.keys()
                if any(shard.get_slice(key).get_dtype() == "BF16" for key in keys):
                    shard = _open(path, "pt")  # numpy has no bfloat16
            except (SafetensorError, OSError) as error:
                raise WorkbenchError(f"Cannot read {path}: {error}") from error
            self._keys |= {_plain_name(key): (shard, key) for key in keys}

    def __contains__(self, name: str) -> bool:
        return name in self._keys

    def array(self, name: str, *shape: int) -> Floats:
        if name not in self:
            raise WorkbenchError(f"{self._path} has no tensor {name}.")
        shard, key = self._keys[name]
        stored = shard.get_slice(key)
        kind, found = stored.get_dtype(), tuple(stored.get_shape())
        if found != shape or kind not in ("F64", "F32", "F16", "BF16"):
            raise WorkbenchError(
                f"In {self._path}, {name} is {kind} of shape {found}, "
                f"and config.json calls for floats of shape {shape}."
            )
        tensor = shard.get_tensor(key)
        array = tensor if isinstance(tensor, np.ndarray) else tensor.float().numpy()
        return np.ascontiguousarray(array, np.float32)

    def affine(self, name: str, *shape: int) -> Affine:
        return Affine(self.array(f"{name}.weight", *shape), self.array(f"{name}.bias", shape[0]))


def _plain_name(key: str) -> str:
    """
    >>> _plain_name("bert.embeddings.LayerNorm.gamma")
    'embeddings.LayerNorm.weight'
    """
    name = key.removeprefix("bert.").removeprefix("roberta.")
    return name.replace("Norm.gamma", "Norm.weight").replace("Norm.beta", "Norm.bias")


def load_weights(model: Model) -> Weights:
    file, config = _File(model.folder), model.config
    width, inner = config.hidden_size, config.intermediate_size

    def layer(at: str) -> Layer:
        parts = [file.affine(f"{at}.attention.self.{each}", width, width) for each in _PROJECTED]
        return Layer(
            Affine(*map(np.concatenate, zip(*parts, strict=True))),
            file.affine(f"{at}.attention.output.dense", width, width),
            file.affine(f"{at}.intermediate.dense", inner, width),
            file.affine(f"{at}.output.dense", width, inner),
            file.affine(f"{at}.attention.output.LayerNorm", width),
            file.affine(f"{at}.output.LayerNorm", width),
        )

    return Weights(
        file.array("embeddings.word_embeddings.weight", config.vocab_size, width),
        file.array("embeddings.position_embeddings.weight", config.max_position_embeddings, width),
        file.array("embeddings.token_type_embeddings.weight", config.type_vocab_size, width),
        file.affine("embeddings.LayerNorm", width),
        [layer(f"encoder.layer.{index}") for index in range(config.num_hidden_layers)],
        _head(model, file),
    )


_PROJECTED = ("query", "key", "value")


def _head(model: Model, file: _File) -> Head:
    width = model.config.hidden_size
    if model.is_reranker:
        is_bert = model.config.model_type == "bert"
        pooler = file.affine("pooler.dense" if is_bert else "classifier.dense", width, width)
        scorer = file.affine("classifier" if is_bert else "classifier.out_proj", 1, width)
        return Head([(pooler, True), (scorer, False)])
    layers = []
    for dense in model.dense:
        own, zeros = (
            _File(model.folder / dense.subfolder),
            np.zeros(dense.outputs, np.float32),
        )
        bias = own.array("linear.bias", dense.outputs) if "linear.bias" in own else zeros
        layers.append((Affine(own.array("linear.weight", dense.outputs, width), bias), dense.tanh))
        width = dense.outputs
    return Head(layers)
