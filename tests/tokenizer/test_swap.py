"""`accelerate`, against the real sentence-transformers and transformers."""

import pickle

import numpy as np
import pytest
from reference import MODELS
from samples import documents, edge_cases
from sentence_transformers import CrossEncoder, SentenceTransformer
from transformers import AutoTokenizer

from workbench import Tokenizer, WorkbenchError, accelerate

TEXTS = edge_cases()[::12] + documents()[::60]


@pytest.fixture
def batches(monkeypatch):
    """The sizes of the batches that reach `Tokenizer`."""
    sizes, encode_batch = [], Tokenizer.encode_batch

    def counting(self, texts, *arguments, **options):
        result = encode_batch(self, texts, *arguments, **options)
        sizes.append(len(texts))
        return result

    monkeypatch.setattr(Tokenizer, "encode_batch", counting)
    return sizes


def test_a_sentence_transformer(batches):
    model = SentenceTransformer(MODELS["minilm"], device="cpu")
    before = model.encode(TEXTS[-12:])
    np.testing.assert_array_equal(accelerate(model).encode(TEXTS[-12:]), before)
    assert sum(batches) == 12


def test_a_cross_encoder(batches):
    model = CrossEncoder("cross-encoder/ms-marco-MiniLM-L6-v2", device="cpu")
    pairs = [("What is a list?", text) for text in TEXTS[-8:]]
    before = model.predict(pairs)
    np.testing.assert_array_equal(accelerate(model).predict(pairs), before)
    assert sum(batches) == 8


@pytest.mark.parametrize("name", ["t5", "albert"])
def test_a_transformers_tokenizer(name, batches):
    plain, fast = (AutoTokenizer.from_pretrained(MODELS[name]) for _ in range(2))
    accelerate(fast)
    if name == "albert":
        plain, fast = pickle.loads(pickle.dumps((plain, fast)))
    calls = [
        ([TEXTS], {"padding": True, "truncation": True, "max_length": 40}),
        ([TEXTS, TEXTS[::-1]], {"padding": "max_length", "truncation": True, "max_length": 33}),
        (["one", "two"], {"padding": True, "padding_side": "left", "pad_to_multiple_of": 8}),
        (["a <new> b"], {"padding": True, "add_special_tokens": False}),
    ]
    for texts, options in calls:
        expected, got = (each(*texts, return_tensors="np", **options) for each in (plain, fast))
        assert got.keys() == expected.keys() and got.word_ids(0) == expected.word_ids(0)
        np.testing.assert_equal(dict(got), dict(expected))
        plain.add_tokens(["<new>"]), fast.add_tokens(["<new>"])
    assert len(batches) == len(calls)
    assert fast(TEXTS, return_offsets_mapping=True) == plain(TEXTS, return_offsets_mapping=True)


def test_something_else():
    with pytest.raises(WorkbenchError, match="nothing to replace"):
        accelerate("a model")
