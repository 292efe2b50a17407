"""Any other model, run by sentence-transformers' own modules on our tokens."""

import io
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr
from pathlib import Path
from typing import Any

import numpy as np
import torch
from sentence_transformers import CrossEncoder, SentenceTransformer

from workbench.errors import WorkbenchError
from workbench.serving.engine import Engine, ThreadEngine
from workbench.serving.engine.weights import Head
from workbench.serving.files import Files
from workbench.serving.model import Model
from workbench.serving.ragged import Floats, Ints, Ragged
from workbench.serving.settings import Attention, Device, Precision, Settings

# Tokens of padding that cost as much as another pass through the layers does.
_PADDING_ON_CPU, _PADDING_ON_GPU = 32, 2048


@contextmanager
def loaded(name: str, files: Files, is_reranker: bool) -> Iterator[tuple[Any, Path]]:
    """The library's model in float32, and the copy of the folder that it read."""
    with files.copy() as copy:
        try:
            with redirect_stderr(io.StringIO()):  # progress bars
                library = (CrossEncoder if is_reranker else SentenceTransformer)(
                    str(copy),
                    device="cpu",
                    local_files_only=True,
                    model_kwargs={"dtype": "float32", "use_safetensors": True},
                    config_kwargs={"attn_implementation": None},  # not one that needs a GPU
                )
            yield library.eval(), copy
        except WorkbenchError:
            raise
        except Exception as error:  # the libraries have no class for a folder that they cannot use
            cause = str(error).replace(str(copy), name)
            raise WorkbenchError(f"sentence-transformers cannot load {name}: {cause}") from error


class LibraryEncoder:
    """`transformers` takes only padded batches, so sequences of like lengths go together."""

    def __init__(self, model: Model, threads: int, precision: Precision, device: str) -> None:
        self._model, self._threads, self._precision = model, threads, precision
        self._device = torch.device(device)
        self._most_padding = _PADDING_ON_CPU if device == "cpu" else _PADDING_ON_GPU
        name = str(model.folder)
        with loaded(name, Files.of(name, model.folder), model.is_reranker) as (library, _):
            self._modules = list(library.to(device))
            self._pad_id = library.tokenizer.pad_token_id or 0
        if type(self._modules[-1]).__name__ == "Normalize":  # each request says whether to
            self._modules.pop()

    @torch.inference_mode()
    def __call__(self, batch: Ragged) -> Floats:
        if torch.get_num_threads() != self._threads:  # OpenMP keeps a count for each caller
            torch.set_num_threads(self._threads)
        rows = np.empty((len(batch), self._model.dimensions), np.float32)
        is_prompt = batch.types == self._model.prompt_type
        prompts = np.add.reduceat(is_prompt, batch.offsets[:-1], dtype=np.int32)
        columns = np.stack([batch.ids, np.where(is_prompt, 0, batch.types)])
        for group in self._groups(batch.lengths, prompts):
            places = np.arange(batch.lengths[group[0]])
            is_real = places < batch.lengths[group, None]
            ids, types = columns.take(batch.offsets[group, None] + places, axis=1, mode="clip")
            padded = {"input_ids": np.where(is_real, ids, self._pad_id), "attention_mask": is_real}
            if self._model.preprocessing.has_token_types:
                padded["token_type_ids"] = types * is_real
            rows[group] = self._forward(padded, int(prompts[group[0]]))
        return rows

    def _groups(self, lengths: Ints, prompts: Ints) -> list[list[int]]:
        """Each starts with its longest sequence, and has one length of prompt."""
        groups: list[list[int]] = []
        padding = 0
        for row in np.lexsort((-lengths, prompts)).tolist():
            first = groups[-1][0] if groups else row
            padding += lengths[first] - lengths[row]
            if not groups or padding > self._most_padding or prompts[row] != prompts[first]:
                groups.append([])
                padding = 0
            groups[-1].append(row)
        return groups

    def _forward(self, padded: dict[str, Any], prompt_length: int) -> Floats:
        features: dict[str, Any] = {
            key: torch.tensor(each, dtype=torch.long, device=self._device)
            for key, each in padded.items()
        }
        if prompt_length:
            features["prompt_length"] = prompt_length
        is_narrow = self._precision != Precision.FLOAT32
        dtype = getattr(torch, self._precision) if is_narrow else None
        with torch.autocast(self._device.type, dtype, is_narrow):
            for module in self._modules:
                features = module(features)
        found = features["scores" if self._model.is_reranker else "sentence_embedding"]
        rows: Floats = found.float().cpu().numpy().reshape(len(found), -1)
        return rows


def library_engine(model: Model, settings: Settings, gpu: int, precision: Precision) -> Engine:
    if precision in (Precision.INT8, Precision.INT16) or settings.attention != Attention.AUTO:
        choice = precision if settings.attention == Attention.AUTO else settings.attention
        raise WorkbenchError(
            f"transformers runs this model, and has no {choice}. Leave it at auto."
        )
    device = f"cuda:{gpu}" if settings.device == Device.CUDA else "cpu"
    encoder = LibraryEncoder(model, settings.threads or 1, precision, device)
    return ThreadEngine(encoder, Head([]), precision)
