import random

import pytest
import tokenizers
from reference import path_of, tokenizer_of
from samples import documents


@pytest.mark.parametrize("name", ["xlm-r", "gpt2", "mbert", "roberta"])
def test_windows_are_the_overflowing_rows_of_tokenizers(name):
    ours, theirs = tokenizer_of(name), tokenizers.Tokenizer.from_file(str(path_of(name)))
    rng, english = random.Random(0), next(each for each in documents() if each.isascii())
    for _ in range(150):
        document, special = english[: rng.randrange(600)], rng.random() < 0.8
        texts = ("Who was it?", document) if rng.random() < 0.5 else (document,)
        length, stride = rng.randrange(20, 60), rng.randrange(10)
        strategy = "only_second" if len(texts) == 2 else "longest_first"
        theirs.enable_truncation(length, stride=stride, strategy=strategy)
        first = theirs.encode(*texts, add_special_tokens=special)
        expected = [first, *first.overflowing]
        text = texts if len(texts) == 2 else document
        found = ours.encode_windows(
            text, length, stride, add_special_tokens=special, char_offsets=True
        )
        assert [row.tolist() for row in found] == [each.ids for each in expected]
        ends = [end for each in expected for _, end in each.offsets]
        assert found.char_offsets[:, 1].tolist() == ends
        if name == "mbert":  # for the others, the two releases of `tokenizers` disagree
            assert found.type_ids.tolist() == [n for each in expected for n in each.type_ids]


@pytest.mark.parametrize(("length", "stride"), [(2, 0), (10, 8), (10, 99)])
def test_a_window_must_advance(length, stride):
    with pytest.raises(ValueError, match="must be more than stride"):
        tokenizer_of("xlm-r").encode_windows("word " * 50, length, stride)
