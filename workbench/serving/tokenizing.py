"""A model's tokenizer, and its output as the engine takes it."""

from collections.abc import Sequence

import numpy as np

from workbench.serving.model import Model, Text
from workbench.serving.ragged import Ragged
from workbench.tokenizer import Tokenizer
from workbench.tokenizer.options import Truncation


def load_tokenizer(model: Model) -> Tokenizer:
    return Tokenizer.from_json(model.preprocessing.tokenizer_json, exact_scores=True)


def tokenize(
    tokenizer: Tokenizer, model: Model, texts: Sequence[Text], truncation: Truncation | None = None
) -> Ragged:
    """With the model's own truncation, unless given another."""
    truncation = truncation or model.preprocessing.truncation
    batch = tokenizer.encode_batch(
        texts, truncation=truncation, threads=1
    )  # replicas need the rest
    types = batch.type_ids if model.preprocessing.has_token_types else np.zeros_like(batch.ids)
    return Ragged(batch.ids.view(np.int32), types.view(np.int32), batch.offsets.astype(np.int32))
