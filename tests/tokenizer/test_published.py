"""The vocabularies of current language models, with up to 200,000 tokens."""

import random

import numpy as np
import pytest
import tokenizers
from published import NAMES, SPECIAL, published_path
from reference import RANDOM_TEXTS, ask_oracle, assert_same_ids
from samples import documents, edge_cases, random_texts

from workbench import Tokenizer

ASK = """lambda text: (
    ids := tokenizer.encode(text, add_special_tokens=False).ids, tokenizer.decode(ids))"""


@pytest.mark.parametrize("name", NAMES)
def test_ids_text_and_offsets(name):
    path = published_path(name)
    tokenizer, rng = Tokenizer.load(path), random.Random(0)
    assert tokenizer.vocab_size >= 32_000
    # Tokens side by side are what cuts, whole words and merges made in advance can get wrong.
    rows = (rng.choices(range(tokenizer.vocab_size), k=6) for _ in range(RANDOM_TEXTS))
    texts = [*map(tokenizer.decode, rows), *random_texts(tokenizer, RANDOM_TEXTS // 3)]
    texts += [*edge_cases(), *documents(), f"a {SPECIAL} b</s>c"]
    ids, decoded = zip(*ask_oracle(path, ASK, texts), strict=True)

    expected = [np.array(row, np.uint32) for row in ids]
    assert_same_ids(lambda text: tokenizer.encode(text, False), texts, expected)
    assert_same_ids(lambda text: tokenizer.encode_with_offsets(text, False)[0], texts, expected)
    assert tuple(map(tokenizer.decode, ids)) == decoded

    old, prose = tokenizers.Tokenizer.from_file(str(path)), documents()[::5]
    for text, theirs in zip(prose, old.encode_batch(prose), strict=True):
        assert list(map(tuple, tokenizer.encode_with_offsets(text)[1].tolist())) == theirs.offsets
