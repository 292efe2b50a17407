"""A model's tokenizer, and its output as the engine takes it."""

import json
from collections.abc import Sequence

import numpy as np

from workbench.serving.model import Model
from workbench.serving.ragged import Ragged
from workbench.tokenizer import Tokenizer
from workbench.tokenizer.options import Truncation

Text = str | tuple[str, str]


def load_tokenizer(model: Model) -> Tokenizer:
    file = model.folder / "tokenizer.json"
    if not model.lower_case:
        return Tokenizer.load(file)
    described = json.loads(file.read_bytes())
    steps = [{"type": "Lowercase"}, *filter(None, [described.get("normalizer")])]
    normalizer = {"type": "Sequence", "normalizers": steps}
    return Tokenizer.from_json(json.dumps(described | {"normalizer": normalizer}))


def tokenize(tokenizer: Tokenizer, model: Model, texts: Sequence[Text], cut: Truncation) -> Ragged:
    batch = tokenizer.encode_batch(texts, truncation=cut, threads=1)  # the cores are the replicas'
    types = batch.type_ids if model.config.type_vocab_size > 1 else np.zeros_like(batch.ids)
    return Ragged(batch.ids.view(np.int32), types.view(np.int32), batch.offsets.astype(np.int32))
