"""The server with the post's ideas taken out again, the last one first."""

from collections.abc import Iterator

import numpy as np
from msgspec.structs import replace
from torch import Tensor
from torch.nn import functional

from workbench.serving.batcher import Batcher, Share
from workbench.serving.engine import Engine, ThreadEngine, open_engine
from workbench.serving.engine.torch_encoder import Attention, TorchEncoder
from workbench.serving.engine.weights import load_weights
from workbench.serving.gateway.pool import Pool
from workbench.serving.model import Model
from workbench.serving.ragged import Ints, Ragged
from workbench.serving.server import Server
from workbench.serving.settings import Settings
from workbench.studies.serving.hugging_face import HuggingFaceTokenizer
from workbench.studies.serving.setting import USUAL_BATCH


class SerialBatcher(Batcher):
    IN_FLIGHT = 1


class PartBatcher(SerialBatcher):
    """Each part of a request is a batch, however many tokens it has."""

    def _take(self) -> list[Share]:
        if not self._queue:
            return []
        job = self._queue.popleft()
        return [(job, job.sequences)]


class FixedPartsPool(Pool):
    def _parts(self, sequences: Ragged) -> Iterator[tuple[int, Ragged]]:
        for start in range(0, len(sequences), USUAL_BATCH):
            yield start, sequences[start : start + USUAL_BATCH]


class PaddedEncoder(TorchEncoder):
    """Every sequence is as long as the longest, and a mask hides the filler from attention."""

    def _arrange(self, columns: Ints, batch: Ragged) -> tuple[Ints, Ints, Attention]:
        is_real = np.arange(batch.lengths.max()) < batch.lengths[:, None]
        padded = np.zeros((len(columns), is_real.size), np.int32)
        padded[:, is_real.ravel()] = columns
        mask = self._place(is_real)[:, None, None]

        def attend(*parts: Tensor) -> Tensor:
            query, key, value = (
                p.view(*is_real.shape, *p.shape[1:]).transpose(1, 2) for p in parts
            )
            heads = functional.scaled_dot_product_attention(query, key, value, mask)
            return heads.transpose(1, 2).flatten(0, 1)

        return padded, np.arange(len(batch), dtype=np.int32) * is_real.shape[1], attend


def padded_engine(model: Model, settings: Settings, gpu: int = 0) -> Engine:
    weights, device = load_weights(model), "cpu" if settings.device == "cpu" else f"cuda:{gpu}"
    encoder = PaddedEncoder(model, weights, settings.threads or 1, settings.precision, device)
    return ThreadEngine(encoder, weights.head, settings.precision)


class BudgetServer(Server):
    @staticmethod
    def open_batcher(model: Model, settings: Settings, gpu: int) -> Batcher:
        return SerialBatcher(open_engine(model, settings, gpu), settings.batch_tokens or 0)


class RaggedServer(Server):
    pool_class = FixedPartsPool

    @staticmethod
    def open_batcher(model: Model, settings: Settings, gpu: int) -> Batcher:
        room = replace(settings, batch_tokens=USUAL_BATCH * model.max_length)  # in a GPU's buffers
        return PartBatcher(open_engine(model, room, gpu), settings.batch_tokens or 0)


class TokenizerServer(RaggedServer):
    @staticmethod
    def open_batcher(model: Model, settings: Settings, gpu: int) -> Batcher:
        return PartBatcher(padded_engine(model, settings, gpu), settings.batch_tokens or 0)


class PaddedServer(TokenizerServer):
    load_tokenizer = HuggingFaceTokenizer  # type: ignore[assignment]
