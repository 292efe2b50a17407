"""`split_special_tokens`: the oracle's ids, but never a special token that was typed."""

import json
import random

import pytest
from manual import command
from reference import ask_oracle, path_of
from samples import random_texts
from toys import TOYS, write

from workbench import Tokenizer

ORACLE = """lambda t: tokenizer.encode(
    t, add_special_tokens=False, truncation=None, padding=None, encode_special_tokens=True).ids"""
SOME_TOYS = ["raw-tokens", "normalized-tokens", "bpe-llama3", "bpe-llama2", "wordpiece-whitespace"]


@pytest.mark.parametrize("name", ["xlm-r", "gpt2", "mbert", *SOME_TOYS])
def test_no_text_spells_a_special_token(tmp_path, name):
    path = write(tmp_path, TOYS[name]()) if name in TOYS else path_of(name)
    tokenizer, rng = Tokenizer.load(path), random.Random(0)
    added = json.loads(path.read_bytes())["added_tokens"]
    typed = [each["content"] for each in added if each["special"]]
    control = {tokenizer.token_to_id(each) for each in typed if "unk" not in each.lower()}
    full_width = ["".join(chr(ord(c) + 0xFEE0) for c in each) for each in typed]
    parts = (typed + full_width + [" ", "a"]) * 9 + random_texts(tokenizer, 30)
    texts = typed + ["".join(rng.choices(parts, k=rng.randrange(6))) for _ in range(400)]
    batch = tokenizer.encode_batch(texts, False, split_special_tokens=True)
    for text, row, expected in zip(texts, batch, ask_oracle(path, ORACLE, texts), strict=True):
        ids = tokenizer.encode(text, False, split_special_tokens=True).tolist()
        assert not control & set(ids), text
        assert (
            ids
            == row.tolist()
            == tokenizer.encode_with_offsets(text, False, None, True)[0].tolist()
        )
        if not (control & set(expected) or "unk" in text.lower() or "ｕｎｋ" in text):
            assert ids == expected, text
    assert control & set(tokenizer.encode(" ".join(typed), False).tolist())  # as before


def test_a_typed_token_decodes_as_its_text_and_the_template_stays():
    tokenizer = Tokenizer.load(path_of("xlm-r"))
    ids = tokenizer.encode("a </s> b<unk>", split_special_tokens=True)
    assert (ids[0], ids[-1], tokenizer.decode(ids)) == (0, 2, "a </s> b<unk>")


def test_a_word_that_is_a_special_token_is_not_looked_up_whole(tmp_path):
    file = json.loads(path_of("mbert").read_bytes())
    file["pre_tokenizer"] = {"type": "WhitespaceSplit"}
    tokenizer = Tokenizer.load(write(tmp_path, file))
    assert tokenizer.decode(tokenizer.encode("[SEP]", split_special_tokens=True)) == "[SEP]"


def test_the_command(tmp_path):
    (tmp_path / "typed.txt").write_text("<|endoftext|>\n")
    result = command("encode", path_of("gpt2"), tmp_path / "typed.txt", "--split-special-tokens")
    assert result.stdout.split() == ["27", "91", "437", "1659", "5239", "91", "29"]
