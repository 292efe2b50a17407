"""Hugging Face's tokenizer behind the one call of ours that a gateway needs to embed and rank."""

from collections.abc import Sequence

import numpy as np
import tokenizers

from workbench.serving.model import Model, Text
from workbench.serving.ragged import offsets_of
from workbench.tokenizer.batch import Batch
from workbench.tokenizer.options import Truncation


class HuggingFaceTokenizer:
    def __init__(self, model: Model) -> None:
        self._tokenizer = tokenizers.Tokenizer.from_str(model.preprocessing.tokenizer_json)

    def encode_batch(self, texts: Sequence[Text], truncation: Truncation, threads: int) -> Batch:
        """It takes no count of threads, and uses all cores."""
        self._tokenizer.enable_truncation(
            truncation.max_length, strategy=truncation.strategy, direction=truncation.direction
        )
        encoded = self._tokenizer.encode_batch_fast(list(texts))
        ids = np.concatenate([np.array(each.ids, np.uint32) for each in encoded])
        types = np.concatenate([np.array(each.type_ids, np.uint32) for each in encoded])
        return Batch(ids, offsets_of(list(map(len, encoded))).astype(np.int64), types)
