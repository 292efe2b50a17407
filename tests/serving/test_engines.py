"""Each engine against `transformers`, on small models of every supported shape."""

import shutil
import subprocess
import sys

import numpy as np
import pytest
import tiny_models
import torch
import transformers
from running_servers import cosines
from sentence_transformers import SentenceTransformer

from workbench import WorkbenchError
from workbench.native import cpu
from workbench.native.build import Toolchain
from workbench.serving.engine import accuracy, native, open_engine
from workbench.serving.engine.calibration import calibrate
from workbench.serving.engine.native import InputStatistics, NativeEncoder
from workbench.serving.engine.torch_encoder import TorchEncoder
from workbench.serving.engine.weights import load_weights
from workbench.serving.folders import open_model
from workbench.serving.ragged import Ragged
from workbench.serving.settings import Device, Precision, Settings
from workbench.serving.tokenizing import load_tokenizer, tokenize
from workbench.studies.serving.early_servers import padded_engine

TEXTS = ["a", "the thing", "with a <pad> in it", "é 日本 " * 9, "long " * 200, "x" * 15, "y" * 30]
ENGINES = {
    "float32": {"precision": Precision.FLOAT32},
    "padded": {"precision": Precision.FLOAT32, "opened": padded_engine},
    "int16": {"precision": Precision.INT16, "threads": 3},
}


def run(folder, inputs, opened=open_engine, **options):
    model = open_model(folder)
    batch = tokenize(load_tokenizer(model), model, inputs)
    return opened(model, Settings("", device=Device.CPU, **options)).step(batch).result()


def random_batch(lengths, seed=0):
    return Ragged.of([np.random.default_rng(seed + n).integers(4, 60, n) for n in lengths])


def plain_statistics(weights):
    sizes = [each.weight.shape[1] for layer in weights.layers for each in layer[:4]]
    draw = np.random.default_rng(0)
    return {
        n: InputStatistics(*draw.uniform(0.2, 0.8, (2, size)).astype("f"))
        for n, size in enumerate(sizes)
    }


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"kind": "xlm-roberta", "num_attention_heads": 1},
        {"pooling": "cls", "dense": 24, "num_attention_heads": 4},
        {"dtype": torch.bfloat16},
    ],
    ids=str,
)
def test_embeddings_are_those_of_sentence_transformers(tmp_path, options):
    folder = tiny_models.save_embedder(tmp_path, **options)
    expected = SentenceTransformer(str(folder), model_kwargs={"dtype": "float32"}).encode(TEXTS)
    for name, settings in ENGINES.items():
        found = run(folder, TEXTS, **settings)
        np.testing.assert_allclose(found, expected, atol=1e-2 if name == "int16" else 1e-4)


@pytest.mark.parametrize("kind", tiny_models.KINDS)
def test_logits_are_those_of_transformers(tmp_path, kind):
    folder = tiny_models.save_network(tmp_path, kind, ranks=True)
    pairs = [("the query", text) for text in TEXTS]
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    inputs = tokenizer(pairs, padding=True, truncation=True, return_tensors="pt")
    network = transformers.AutoModelForSequenceClassification.from_pretrained(folder)
    for settings in ENGINES.values():
        found = run(folder, pairs, **settings)
        np.testing.assert_allclose(found, network(**inputs).logits.detach(), atol=1e-2)


@pytest.mark.parametrize("bits", [16, 8])
@pytest.mark.parametrize("name", ["embedder", "reranker"])
def test_neither_batch_mates_nor_threads_change_a_bit(request, name, bits):
    model = open_model(request.getfixturevalue(name))
    weights = load_weights(model)
    statistics = plain_statistics(weights) if bits == 8 else {}
    batch = random_batch(np.random.default_rng(1).permutation(96) + 1)
    one, many = (NativeEncoder(model, weights, threads, statistics) for threads in (1, 5))
    alone = np.concatenate([one(batch[row : row + 1]) for row in range(len(batch))])
    np.testing.assert_array_equal(many(batch), alone)
    few = Ragged.join([batch[row : row + 1] for row in np.argsort(batch.lengths)[:9]])  # one block
    np.testing.assert_array_equal(many(few), alone[np.argsort(batch.lengths)[:9]])
    exact = TorchEncoder(model, weights, 1, "float32")(batch)
    assert cosines(alone, exact).min() > (0.98 if bits == 8 else 0.99999)


@pytest.mark.parametrize(("compiler", "target"), [("gcc", "portable"), ("clang", "x86-64-v3")])
def test_other_builds_are_clean_and_agree(embedder, compiler, target):
    if not shutil.which(compiler) or target not in cpu.runnable_targets():
        pytest.skip(f"needs {compiler} and {target}")
    model, batch = open_model(embedder), random_batch([1, 2, 3, 7, 16, 17, 33, 49, 96])
    weights, toolchain = load_weights(model), Toolchain(target, ("-Werror", "-O1"), compiler)
    for statistics, least in (({}, 0.99999), (plain_statistics(weights), 0.998)):
        usual = NativeEncoder(model, weights, 2, statistics)(batch)
        other = NativeEncoder(model, weights, 2, statistics, toolchain)(batch)
        assert cosines(usual, other).min() > least


UNDER_SANITIZERS = """
import sys, numpy as np
from workbench.serving.engine.native import NativeEncoder, InputStatistics
from workbench.serving.engine.weights import load_weights
from workbench.serving.folders import open_model
from workbench.serving.ragged import Ragged
for model in map(open_model, sys.argv[1:]):
    statistics = {n: InputStatistics(np.zeros(64, "f"), np.ones(64, "f")) for n in (0, 2, 5)}
    for lengths in ([96], [95], [1], [1] * 100, range(1, 97, 5)):
        batch = Ragged.of([[5] * n for n in lengths])
        assert np.isfinite(NativeEncoder(model, load_weights(model), 3, statistics)(batch)).all()
"""


def test_under_sanitizers(embedder, reranker, sanitized):
    environment = sanitized | {"WORKBENCH_CFLAGS": sanitized["WORKBENCH_CFLAGS"] + " -O0"}
    command = [sys.executable, "-c", UNDER_SANITIZERS, embedder, reranker]
    result = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr


def test_no_sum_overflows_when_a_row_is_parallel_to_its_weights(embedder):
    model = open_model(embedder)
    weights = load_weights(model)
    weights.embedding_norm.weight[:], weights.embedding_norm.bias[:] = 1e-3, 1
    weights.layers[0].qkv.weight[:] = 0.05  # and so every score and value is the largest
    batch = random_batch([96, 5])
    exact = TorchEncoder(model, weights, 1, "float32")(batch)
    assert cosines(NativeEncoder(model, weights, 1)(batch), exact).min() > 0.9999


def test_no_sum_overflows_when_one_input_and_its_weights_dwarf_the_rest(tmp_path):
    """Winograd's products add an input to a weight, in 16 bits. 448 inputs are several strips."""
    model = open_model(tiny_models.save_network(tmp_path, intermediate_size=448))
    weights = load_weights(model)
    for layer in weights.layers:
        layer.up.bias[400] = 40
        layer.down.weight[:, 402] = np.linspace(-9, 9, 64)
    batch = random_batch([96, 5])
    exact = TorchEncoder(model, weights, 1, "float32")(batch)
    assert cosines(NativeEncoder(model, weights, 2)(batch), exact).min() > 0.99999


def test_odd_sizes_fall_to_pytorch(tmp_path):
    folder = tiny_models.save_network(tmp_path, hidden_size=40)
    assert not native.fits(open_model(folder).config)
    assert cosines(run(folder, TEXTS), run(folder, TEXTS, **ENGINES["float32"])).min() > 0.999
    with pytest.raises(WorkbenchError, match="int16 needs widths"):
        run(folder, TEXTS, precision=Precision.INT16)


def test_the_default_is_never_8_bits_and_gives_way_to_float32(embedder, monkeypatch):
    model, settings = open_model(embedder), Settings("", device=Device.CPU)
    usual = "int16" if native.kernels().lib.HAS_FAST_INT16 else "float32"
    assert open_engine(model, settings).precision == usual
    monkeypatch.setattr(accuracy, "COSINE_DISTANCE", 1e-9)
    assert open_engine(model, settings).precision == "float32"


def test_a_coarse_precision_says_what_it_costs(embedder, caplog, monkeypatch):
    monkeypatch.setattr(accuracy, "COSINE_DISTANCE", 1e-6)
    with caplog.at_level("INFO"):
        run(embedder, TEXTS, precision=Precision.BFLOAT16)
    assert "bfloat16 gives a cosine of 0.9" in caplog.text and "promises no" in caplog.text


def test_calibration_covers_every_matrix(embedder):
    model, batch = open_model(embedder), random_batch([5, 40])
    weights = load_weights(model)
    statistics = calibrate(model, weights, 1)
    narrow, wide = (NativeEncoder(model, weights, 1, each)(batch) for each in (statistics, {}))
    assert list(statistics) == list(range(8)) and 0.99 < cosines(narrow, wide).min() < 0.999999
