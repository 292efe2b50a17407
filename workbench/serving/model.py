"""A model as the server knows it. `folders.py` makes one from a folder."""

from pathlib import Path
from typing import Annotated

import msgspec
import numpy as np
from msgspec import Struct

from workbench.serving.ragged import Ints, Ragged
from workbench.tokenizer.options import Truncation

Positive = Annotated[int, msgspec.Meta(gt=0)]
Text = str | tuple[str, str]


class Config(Struct, frozen=True):
    """A BERT's `config.json`. Other models fill in only the tables' sizes and the labels."""

    model_type: str
    vocab_size: Positive = 30522
    hidden_size: Positive = 768
    intermediate_size: Positive = 3072
    num_hidden_layers: Positive = 12
    num_attention_heads: Positive = 12
    max_position_embeddings: Positive = 512
    type_vocab_size: Positive = 2
    layer_norm_eps: float = 1e-12
    pad_token_id: int | None = 1
    id2label: dict[str, str] = {}

    @property
    def first_position(self) -> int:
        return 0 if self.model_type == "bert" else (self.pad_token_id or 0) + 1

    @property
    def head_size(self) -> int:
        return self.hidden_size // self.num_attention_heads


class Dense(Struct, frozen=True):
    """A sentence-transformers layer after the pooling."""

    subfolder: str
    outputs: int
    tanh: bool


class Preprocessing(Struct, frozen=True):
    """How a text becomes ids."""

    tokenizer_json: str  # of the pipeline that `transformers` builds, which may not be the file's
    truncation: Truncation
    has_token_types: bool
    special_ids: frozenset[int]
    named_ids: frozenset[int]  # `all_special_ids`, which may be fewer
    first_ids: list[int]  # the special tokens before any text
    last_ids: list[int]
    prompts: dict[str, str]
    default_prompt: str


class Model(Struct, frozen=True):
    folder: Path
    fingerprint: str  # equal for two folders only if they turn the same ids into the same numbers
    config: Config
    preprocessing: Preprocessing
    is_reranker: bool
    has_own_engine: bool  # else `transformers` runs it
    parameters: int
    pooling: str  # "cls" or "mean", for our own engines
    pools_prompt: bool
    dense: tuple[Dense, ...]
    truncate_dim: int | None
    references: list[tuple[Text, list[float]]]  # hard inputs, and sentence-transformers' answers
    commit: str | None = None  # on the hub

    def __repr__(self) -> str:
        return f"<Model {self.folder}>"

    @property
    def max_length(self) -> int:
        """Special tokens included."""
        return self.preprocessing.truncation.max_length

    @property
    def dimensions(self) -> int:
        return len(self.references[0][1])

    @property
    def prompt_type(self) -> int:
        """The token type that marks a prompt, if the pooling leaves prompts out."""
        return self.config.type_vocab_size

    def positions(self, batch: Ragged) -> Ints:
        """Each token's row in the table of positions."""
        if self.config.model_type == "bert":
            return batch.positions
        # RoBERTa does not count padding tokens, even one that a text spells out.
        pad = self.config.first_position - 1
        counts = np.cumsum(batch.ids != pad, dtype=np.int32)
        before = np.append(np.int32(0), counts)[batch.offsets[:-1]].repeat(batch.lengths)
        return np.where(batch.ids != pad, counts - before + pad, np.int32(pad))
