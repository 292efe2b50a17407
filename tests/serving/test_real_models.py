"""Published models under default settings, against sentence-transformers."""

import numpy as np
import pytest
from running_servers import cosines, serving
from sentence_transformers import CrossEncoder, SentenceTransformer

from workbench.serving.folders import open_model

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


def test_logits():
    name = "cross-encoder/ms-marco-MiniLM-L6-v2"
    reference = CrossEncoder(name, device="cpu")
    with serving(open_model(name).folder) as server:
        for query, texts in ((SHORT[0], [*TEXTS, *REPEATS, ""]), (TEXTS[-2], TEXTS[-3:])):
            expected = reference.predict([(query, text) for text in texts], batch_size=1)
            np.testing.assert_allclose(server.logits(query, texts), expected, atol=0.01)
            np.testing.assert_allclose(server.logits(query, texts[1:2]), expected[1:2], atol=0.01)
