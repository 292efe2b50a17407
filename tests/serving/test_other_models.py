"""Models that our own engines lack, which `transformers` runs behind the same gateway."""

import numpy as np
import pytest
import tiny_models
from running_servers import cosines, serving
from sentence_transformers import CrossEncoder, SentenceTransformer
from test_engines import TEXTS, run
from test_model_folders import change

from workbench import WorkbenchError
from workbench.serving.engine import open_engine
from workbench.serving.folders import open_model
from workbench.serving.gateway.inputs import Reader
from workbench.serving.gateway.schema import TruncationOptions
from workbench.serving.ragged import Ragged
from workbench.serving.settings import Device, Precision, Settings
from workbench.serving.tokenizing import load_tokenizer


def test_a_qwen_with_last_token_pooling_and_shards(tmp_path):
    folder = tiny_models.save_embedder(
        tmp_path, "lasttoken", prompts={"query": "q: "}, kind="qwen3"
    )
    change(tiny_models.shard(folder) / "tokenizer_config.json", padding_side="left")
    reference = SentenceTransformer(str(folder))
    with serving(open_model(folder).folder) as server:
        found = server.embed(TEXTS, prompt_name="query", normalize=False)
        assert server.get("/info")["model_type"] == {"embedding": {"pooling": "last_token"}}
    np.testing.assert_allclose(found, reference.encode(TEXTS, prompt_name="query"), atol=1e-4)
    with pytest.raises(WorkbenchError, match="has no int16"):
        run(folder, TEXTS, precision=Precision.INT16)


@pytest.mark.parametrize(
    "options",
    [{"kind": "mpnet", "dense": 24}, {"hidden_act": "relu"}, {"pooling": ("cls", "max")}],
    ids=str,
)
def test_embeddings_are_those_of_sentence_transformers(tmp_path, options):
    folder = tiny_models.save_embedder(tmp_path, **options)
    expected = SentenceTransformer(str(folder)).encode(TEXTS)
    assert not open_model(folder).has_own_engine
    np.testing.assert_allclose(run(folder, TEXTS), expected, atol=1e-4)
    assert cosines(run(folder, TEXTS, precision=Precision.FLOAT16), expected).min() > 0.9999
    with pytest.raises(WorkbenchError, match="from 8 to 96 tokens"):
        open_model(folder, 97)


def test_a_reranker(tmp_path):
    folder = tiny_models.save_network(tmp_path, "electra", ranks=True)
    pairs = [("the query", text) for text in TEXTS]
    expected = CrossEncoder(str(folder)).predict(pairs, activation_fn=lambda logits: logits)
    np.testing.assert_allclose(run(folder, pairs)[:, 0], expected, atol=1e-4)


def test_a_sharded_bert_keeps_our_engine(tmp_path):
    folder = tiny_models.shard(tiny_models.save_embedder(tmp_path))
    expected = SentenceTransformer(str(folder)).encode(TEXTS)
    assert cosines(run(folder, TEXTS, precision=Precision.INT16), expected).min() > 0.99999


def test_prompts_that_the_pooling_leaves_out(tmp_path):
    folder = tiny_models.save_embedder(tmp_path, prompts={"query": "q: ", "long": "the a the "})
    change(folder / "1_Pooling/config.json", include_prompt=False)
    model, settings = open_model(folder), Settings("", device=Device.CPU)
    reader, names = Reader(model, load_tokenizer(model), settings), ("query", None, "long")
    batch = Ragged.join([reader.sequences(TEXTS, TruncationOptions(), name) for name in names])
    reference = SentenceTransformer(str(folder))
    expected = np.concatenate([reference.encode(TEXTS, prompt_name=name) for name in names])
    found = open_engine(model, settings).step(batch).result()
    np.testing.assert_allclose(found, expected, atol=1e-4)
