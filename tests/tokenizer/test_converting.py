"""Models that come without a tokenizer.json, and revisions."""

import base64
import shutil

import pytest
from huggingface_hub import hf_hub_download
from reference import MODELS, path_of, tokenizer_of
from transformers import AutoTokenizer

from workbench import Tokenizer, WorkbenchError
from workbench.tokenizer import converting
from workbench.tokenizer.locate import locate

TEXT = "Hello  world, 1234 naïve 世界"


def tiktoken_file(path, words):
    tokens = [bytes([byte]) for byte in range(256)] + words
    lines = (f"{base64.b64encode(token).decode()} {rank}" for rank, token in enumerate(tokens))
    path.write_text("\n".join(lines))
    return path


def test_a_folder_with_only_sentencepiece(tmp_path):
    for name in ("spiece.model", "config.json"):
        shutil.copy(hf_hub_download("google-t5/t5-small", name), tmp_path)
    expected = AutoTokenizer.from_pretrained(tmp_path).encode(TEXT)
    assert Tokenizer.load(tmp_path).encode(TEXT).tolist() == expected
    assert Tokenizer.load(tmp_path / "spiece.model").encode(TEXT).tolist() == expected
    assert sorted(file.name for file in tmp_path.iterdir()) == ["config.json", "spiece.model"]


def test_a_tiktoken_file(tmp_path):
    tokenizer = Tokenizer.load(tiktoken_file(tmp_path / "toy.tiktoken", [b"he", b"the", b" the"]))
    assert tokenizer.encode("the the!").tolist() == [257, 258, ord("!")]


def test_a_tiktoken_file_of_another_pattern_is_refused(tmp_path):
    with pytest.raises(WorkbenchError, match="does not say how to split"):
        Tokenizer.load(tiktoken_file(tmp_path / "toy.tiktoken", [b"12", b" 12"]))


def test_without_transformers_the_message_says_what_to_install(tmp_path, monkeypatch):
    monkeypatch.setattr(converting, "find_spec", lambda _: None)
    (tmp_path / "tokenizer.model").write_bytes(b"never converted")
    with pytest.raises(WorkbenchError, match="pip install transformers"):
        Tokenizer.load(tmp_path)


def test_a_revision():
    commit = path_of("gpt2").parent.name
    tokenizer = Tokenizer.load(MODELS["gpt2"], revision=commit)
    assert tokenizer.encode(TEXT).tolist() == tokenizer_of("gpt2").encode(TEXT).tolist()
    with pytest.raises(WorkbenchError, match="gpt2"):
        locate(MODELS["gpt2"], "no-such-branch")
    with pytest.raises(WorkbenchError, match="has no revision"):
        locate(path_of("gpt2"), "main")
