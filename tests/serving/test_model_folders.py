"""Which folders are read, and how the others are refused."""

import json
import pickle
import shutil
from pathlib import Path

import pytest

from workbench import WorkbenchError
from workbench.serving.engine.weights import load_weights
from workbench.serving.model import open_model
from workbench.serving.tokenizing import load_tokenizer


@pytest.fixture
def folder(embedder, tmp_path):
    return shutil.copytree(embedder, tmp_path / "model")


def change(file, **values):
    file.write_text(json.dumps(json.loads(file.read_text()) | values))


@pytest.mark.parametrize(
    ("file", "values", "message"),
    [
        ("config.json", {"model_type": "mpnet"}, "architecture 'mpnet'"),
        ("config.json", {"auto_map": {"AutoModel": "own.Bert"}}, r"code of its own \(own.Bert\)"),
        ("config.json", {"position_embedding_type": "alibi"}, "'alibi'"),
        ("config.json", {"hidden_act": "relu"}, "'relu'"),
        ("config.json", {"num_attention_heads": 0}, "num_attention_heads"),
        ("config.json", {"num_hidden_layers": 3}, "no tensor encoder.layer.2"),
        ("config.json", {"vocab_size": 9999}, r"calls for floats of shape \(9999, 64\)"),
        (
            "config.json",
            {"architectures": ["BertForSequenceClassification"], "id2label": {"0": "a", "1": "b"}},
            "2 labels",
        ),
        ("1_Pooling/config.json", {"pooling_mode": "lasttoken"}, "pooling 'lasttoken'"),
        ("1_Pooling/config.json", {"pooling_mode": ["cls", "mean"]}, "'cls and mean'"),
        ("1_Pooling/config.json", {"include_prompt": False}, "leaves prompts out"),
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
    with pytest.raises(WorkbenchError, match="Cannot read"):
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
