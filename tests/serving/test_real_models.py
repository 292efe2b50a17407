"""Published models under default settings, against sentence-transformers."""

import numpy as np
import pytest
from running_servers import cosines, serving
from sentence_transformers import CrossEncoder, SentenceTransformer

from workbench.serving.engine import open_engine
from workbench.serving.folders import open_model
from workbench.serving.settings import Device, Settings
from workbench.serving.tokenizing import load_tokenizer, tokenize

# None of this is among the inputs of the accuracy check.
SHORT = [
    "How do glaciers form?",
    "Glaciers form where snow piles up over many years and is pressed into ice.",
    "Der Zug nach Hamburg fällt heute wegen eines Sturms aus.",
    "明日の天気は晴れのち曇りでしょう。",
    "  Ünïcödé,\ttabs and\nlines  ",
    "it is",
    "z",
    "[SEP] </s> <pad>",
]
TEXTS = [*SHORT, " ".join(SHORT * 12), ". " * 400]
REPEATS = [
    "/" * 200,
    "#" * 79 + "\n# setup\n" + "#" * 79,
    "的" * 90,
    "yes " * 60,
    "a trailing space ",
]


@pytest.mark.parametrize("name", ["all-MiniLM-L6-v2", "paraphrase-multilingual-MiniLM-L12-v2"])
def test_embeddings(name):
    name = f"sentence-transformers/{name}"
    texts = TEXTS + REPEATS
    with serving(open_model(name).folder) as server:
        together = server.embed(texts)
        alone = np.concatenate([server.embed(text) for text in texts])
    expected = SentenceTransformer(name, device="cpu").encode(texts, batch_size=2)
    assert min(cosines(together, expected).min(), cosines(alone, expected).min()) >= 0.99999


@pytest.mark.parametrize(
    "name", ["sentence-transformers/all-mpnet-base-v2", "answerdotai/ModernBERT-base"]
)
def test_other_architectures(name):
    """In process and with short inputs, since these models are six times the size."""
    model, texts = open_model(name, max_length=24), SHORT + REPEATS
    engine = open_engine(model, Settings("", device=Device.CPU))
    found = engine.step(tokenize(load_tokenizer(model), model, texts)).result()
    reference = SentenceTransformer(str(model.folder), device="cpu")
    reference.max_seq_length = 24
    assert cosines(found, reference.encode(texts)).min() >= 0.99999


def test_logits():
    name = "cross-encoder/ms-marco-MiniLM-L6-v2"
    reference = CrossEncoder(name, device="cpu")
    with serving(open_model(name).folder) as server:
        for query, texts in ((SHORT[0], [*TEXTS, *REPEATS, ""]), (TEXTS[-2], TEXTS[-3:])):
            expected = reference.predict([(query, text) for text in texts], batch_size=1)
            np.testing.assert_allclose(server.logits(query, texts), expected, atol=0.01)
            np.testing.assert_allclose(server.logits(query, texts[1:2]), expected[1:2], atol=0.01)
