"""The encoder in PyTorch: what a GPU runs, and a CPU in floats."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from workbench.serving.engine.weights import MATRICES, Weights
from workbench.serving.model import Model
from workbench.serving.ragged import Floats, Ints, Ragged

# Queries, keys and values to the heads' outputs. Each is (tokens, heads, head size).
Attention = Callable[[Tensor, Tensor, Tensor], Tensor]


class Tokens(NamedTuple):
    ids: Tensor
    types: Tensor
    positions: Tensor


class Network:
    """The layers. Nothing here waits for the device or branches on data, so a graph can hold it."""

    def __init__(self, model: Model, weights: Weights, dtype: torch.dtype, device: str) -> None:
        def place(arrays: tuple[Floats, ...], kind: torch.dtype) -> list[Tensor]:
            return [torch.from_numpy(each).to(device, kind) for each in arrays]

        self._config, self._dtype = model.config, dtype
        # Only products and attention are in `dtype`. Rounding the sums between layers as well
        # would add error and save little time.
        self._tables = place((weights.words, weights.positions, weights.types), torch.float32)
        self._embedding_norm = place(weights.embedding_norm, torch.float32)
        count = len(MATRICES)
        self._matrices = [place(each, dtype) for layer in weights.layers for each in layer[:count]]
        self._norms = [
            [place(each, torch.float32) for each in layer[count:]] for layer in weights.layers
        ]
        self.watch: Callable[[int, Tensor], None] | None = None  # sees each matrix's input

    def __call__(self, tokens: Tokens, attention: Attention) -> Tensor:
        words, positions, types = self._tables
        hidden = functional.embedding(tokens.ids, words) + functional.embedding(tokens.types, types)
        hidden += functional.embedding(tokens.positions, positions)
        hidden = self._norm(hidden, self._embedding_norm)
        for index, (attention_norm, output_norm) in enumerate(self._norms):
            qkv, attention_output, up, down = range(4 * index, 4 * index + 4)
            projected = self._linear(qkv, hidden)
            heads = projected.view(len(hidden), 3, self._config.num_attention_heads, -1)
            context = attention(*heads.unbind(1)).flatten(1)
            hidden = self._norm(hidden + self._linear(attention_output, context), attention_norm)
            inner = functional.gelu(self._linear(up, hidden))
            hidden = self._norm(hidden + self._linear(down, inner), output_norm)
        return hidden

    def _linear(self, number: int, rows: Tensor) -> Tensor:
        if self.watch:
            self.watch(number, rows)
        return functional.linear(rows.to(self._dtype), *self._matrices[number])

    def _norm(self, rows: Tensor, norm: list[Tensor]) -> Tensor:
        gain, bias = norm
        return functional.layer_norm(rows, rows.shape[1:], gain, bias, self._config.layer_norm_eps)


def attention_by_sequence(lengths: list[int]) -> Attention:
    def attend(*parts: Tensor) -> Tensor:
        split = (each.transpose(0, 1)[None].split(lengths, 2) for each in parts)  # type: ignore[no-untyped-call]
        heads = [
            functional.scaled_dot_product_attention(*each) for each in zip(*split, strict=True)
        ]
        return torch.cat([each[0].transpose(0, 1) for each in heads])

    return attend


def pool(hidden: Tensor, starts: Tensor, ends: Tensor, mode: str) -> Tensor:
    """Sequences with no tokens give rows that mean nothing."""
    if mode == "cls":
        return hidden.index_select(0, starts.clamp(max=len(hidden) - 1))
    places = torch.arange(len(hidden), device=hidden.device)
    is_inside = (places >= starts[:, None]) & (places < ends[:, None])
    return is_inside.to(hidden.dtype) @ hidden / (ends - starts).clamp(min=1)[:, None]


class TorchEncoder:
    """Eager, and it waits for its result."""

    def __init__(
        self, model: Model, weights: Weights, threads: int, precision: str, device: str = "cpu"
    ) -> None:
        self._model, self._threads = model, threads
        self._place = partial(torch.tensor, device=device)
        self.network = Network(model, weights, getattr(torch, precision), device)

    @torch.inference_mode()
    def __call__(self, batch: Ragged) -> Floats:
        """One pooled row for each sequence."""
        if torch.get_num_threads() != self._threads:  # OpenMP keeps a count for each caller
            torch.set_num_threads(self._threads)
        columns = np.stack([batch.ids, batch.types, self._model.positions(batch)])
        columns, starts, attention = self._arrange(columns, batch)
        hidden = self.network(Tokens(*self._place(columns)), attention)
        bounds = self._place(starts), self._place(starts + batch.lengths)
        return pool(hidden, *bounds, self._model.pooling).cpu().numpy()

    def _arrange(self, columns: Ints, batch: Ragged) -> tuple[Ints, Ints, Attention]:
        """The tokens as the network gets them, where each sequence starts, and its attention."""
        return columns, batch.offsets[:-1], attention_by_sequence(batch.lengths.tolist())
