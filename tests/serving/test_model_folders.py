"""Which folders are read, and how the others are refused."""

import json
import os
import pickle
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
import tiny_models
from running_servers import cosines, serving
from sentence_transformers import SentenceTransformer

from workbench import WorkbenchError
from workbench.serving.engine import open_engine
from workbench.serving.engine.weights import load_weights
from workbench.serving.folders import open_model
from workbench.serving.settings import Device, Settings
from workbench.serving.tokenizing import load_tokenizer, tokenize


@pytest.fixture
def folder(embedder, tmp_path):
    return shutil.copytree(embedder, tmp_path / "model")


def change(file, **values):
    file.write_text(json.dumps(json.loads(file.read_text()) | values))


@pytest.mark.parametrize(
    ("file", "values", "message"),
    [
        ("config.json", {"model_type": "unheard-of"}, "unheard-of"),
        ("config.json", {"auto_map": {"AutoModel": "own.Bert"}}, "code of its own .*own.Bert"),
        ("config.json", {"num_attention_heads": 0}, "cannot load"),
        ("config.json", {"num_hidden_layers": 3}, "no tensor encoder.layer.2"),
        ("config.json", {"vocab_size": 9999}, "cannot load"),
        ("config_sentence_transformers.json", {"model_type": "SparseEncoder"}, "SparseEncoder"),
    ],
)
def test_what_is_not_supported_is_refused_by_name(folder, file, values, message):
    change(folder / file, **values)
    with pytest.raises(WorkbenchError, match=message):
        load_weights(open_model(folder))


@pytest.mark.parametrize(
    ("values", "message"),
    [({"type": "own.Pooling"}, "own.Pooling"), ({"path": "../elsewhere"}, "modules below it")],
)
def test_foreign_modules_are_refused(folder, values, message):
    first, second = json.loads((folder / "modules.json").read_text())
    (folder / "modules.json").write_text(json.dumps([first, second | values]))
    with pytest.raises(WorkbenchError, match=message):
        open_model(folder)


def test_a_pickle_is_never_opened(folder):
    class Trap:
        def __reduce__(self):
            return Path.touch, (folder / "sprung",)

    (folder / "pytorch_model.bin").write_bytes(pickle.dumps(Trap()))
    (folder / "model.safetensors").unlink()
    with pytest.raises(WorkbenchError, match=r"no model\.safetensors.*never loaded"):
        open_model(folder)
    shutil.copy(folder / "pytorch_model.bin", folder / "model.safetensors")
    with pytest.raises(WorkbenchError, match="cannot load"):
        load_weights(open_model(folder))
    assert not (folder / "sprung").exists()


def test_files_as_an_editor_saves_them(embedder, folder):
    for file in (folder / "config.json", folder / "modules.json", folder / "1_Pooling/config.json"):
        file.write_bytes(b"\xef\xbb\xbf" + file.read_bytes().replace(b"\n", b"\r\n"))
    assert open_model(folder).fingerprint == open_model(embedder).fingerprint
    (folder / "config.json").write_text("{")
    with pytest.raises(WorkbenchError, match=r"Cannot read .*config\.json"):
        open_model(folder)


def test_lengths_and_lower_casing(folder):
    assert open_model(folder).max_length == 96
    change(folder / "sentence_bert_config.json", max_seq_length=20, do_lower_case=True)
    model = open_model(folder)
    assert (model.max_length, open_model(folder, 50).max_length) == (20, 50)
    assert list(load_tokenizer(model).encode("THE É")) == list(
        load_tokenizer(model).encode("the é")
    )
    with pytest.raises(WorkbenchError, match="from 8 to 96 tokens"):
        open_model(folder, 97)


TEXTS = ["the end ", " ".join(map(str, range(90))), "a</s>in it"]


@pytest.mark.parametrize(
    ("file", "values"),
    [
        ("tokenizer_config.json", {"truncation_side": "left"}),
        ("tokenizer_config.json", {"tokenizer_class": "XLMRobertaTokenizer"}),
        ("tokenizer_config.json", {"split_special_tokens": True}),
        ("sentence_bert_config.json", {"tokenizer_args": {"model_max_length": 30}}),
        ("sentence_bert_config.json", {"processing_kwargs": {"text": {"max_length": 20}}}),
    ],
    ids=str,
)
def test_ids_are_those_of_the_libraries_whatever_the_folder_says(folder, file, values):
    def ids(at):
        model = open_model(at)
        batch = tokenize(load_tokenizer(model), model, TEXTS)
        return [batch.ids[start:end].tolist() for start, end in batch.spans()]

    before = ids(folder)
    change(folder / file, **values)
    library = SentenceTransformer(str(folder))
    expected = [library.preprocess([text])["input_ids"][0].tolist() for text in TEXTS]
    assert ids(folder) == expected != before


def test_the_server_follows_the_folder_unless_a_request_says_otherwise(embedder, folder):
    change(folder / "tokenizer_config.json", truncation_side="left")
    change(folder / "config_sentence_transformers.json", truncate_dim=16)
    expected = SentenceTransformer(str(folder)).encode(TEXTS)
    open_model(folder)  # here, where the libraries are already imported
    with serving(folder) as server:
        assert cosines(server.embed(TEXTS), expected).min() > 0.99999
        assert len(server.get("/v1/embeddings", {"input": "a"})["data"][0]["embedding"]) == 16
        compared = {"inputs": {"source_sentence": TEXTS[0], "sentences": TEXTS[1:2]}}
        np.testing.assert_allclose(
            server.get("/similarity", compared), cosines(*expected[:2]), 1e-2
        )
        asked = server.embed(TEXTS, truncation_direction="right", dimensions=64)
    assert cosines(asked, SentenceTransformer(str(embedder)).encode(TEXTS)).min() > 0.99999


def test_a_setting_that_would_be_ignored_stops_the_start(folder):
    options = {"text": {"add_special_tokens": False}}
    change(folder / "sentence_bert_config.json", processing_kwargs=options)
    with pytest.raises(WorkbenchError, match="a setting that is not supported"):
        open_engine(open_model(folder), Settings("", device=Device.CPU))


def test_an_index_names_only_safetensors_beside_it(folder):
    (folder / "model.safetensors").unlink()
    for shard, message in [
        ("../a.safetensors", "not safetensors beside it"),
        ("a.bin", "not safetensors beside it"),
        ("a.safetensors", r"has no a\.safetensors"),
    ]:
        (folder / "model.safetensors.index.json").write_text(
            json.dumps({"weight_map": {"a": shard}})
        )
        with pytest.raises(WorkbenchError, match=message):
            open_model(folder)


def test_a_revision_is_asked_of_the_hub_and_then_pinned(folder, monkeypatch):
    asked = []

    def snapshot_download(name, allow_patterns, revision):
        asked.append(revision)
        return folder

    monkeypatch.setattr("huggingface_hub.snapshot_download", snapshot_download)
    assert open_model("some/model", revision="v2").commit == folder.name
    assert asked == ["v2", folder.name]
    with pytest.raises(WorkbenchError, match="is a folder"):
        open_model(folder, revision="v2")


def test_a_first_start_from_a_folder_whose_name_is_not_utf8(embedder, folder):
    change(folder / "sentence_bert_config.json", max_seq_length=31)  # which no cache has
    with serving(folder.rename(folder.with_name(os.fsdecode(b"caf\xe9")))) as server:
        reply = server.get("/v1/embeddings", {"input": "a"})
        assert reply["model"] == server.get("/info")["model_id"] == f"{folder.parent}/caf\ufffd"
        if sys.platform == "linux":
            assert b"libtorch" not in Path(f"/proc/{server.process.pid}/maps").read_bytes()
    expected = SentenceTransformer(str(embedder)).encode("a")
    assert cosines(reply["data"][0]["embedding"], expected) > 0.99999


def test_a_classifier_is_no_reranker(tmp_path):
    with pytest.raises(WorkbenchError, match="2 labels"):
        open_model(tiny_models.save_network(tmp_path, ranks=True, num_labels=2))


def test_what_the_libraries_said_is_cached_and_a_spoiled_record_made_again(folder, monkeypatch):
    monkeypatch.setattr("workbench.serving.folders.cache_folder", lambda _: folder / "cache")
    first = open_model(folder)
    (record,) = (folder / "cache").iterdir()
    record.write_bytes(record.read_bytes()[:100])
    assert open_model(folder) == first
    monkeypatch.delattr("workbench.serving.resolve.resolve")
    assert open_model(folder) == first
