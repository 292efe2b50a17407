"""What notebook 20 draws is what the tokenizer does."""

import random

import pytest
import regex

from workbench import Tokenizer, WorkbenchError
from workbench.studies.bpe.drawings import bitstreams, merges
from workbench.studies.bpe.study import MODEL
from workbench.tokenizer.byte_level import bytes_of

PATTERN = r"'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+"
PARTS = [*"  ''\n\t\u00a0stmdS1½.$é語😀\u0301", "re", "ve", "ll", "the", "aaa"]


def texts(count):
    chance = random.Random(0)
    return ["".join(chance.choices(PARTS, k=chance.randint(1, 12))) for _ in range(count)]


def test_the_streams_split_as_the_pattern_does():
    for text in texts(3000):
        assert bitstreams.pre_tokens(text) == regex.findall(PATTERN, text)


def test_the_last_round_holds_the_tokenizers_tokens():
    tokenizer = Tokenizer.load(MODEL)
    for text in texts(300):
        drawn = [symbol for rounds in merges.merge_rounds(text) for symbol in rounds[-1].symbols]
        ids = tokenizer.encode(text).tolist()
        assert drawn == [bytes_of(tokenizer.id_to_token(each)) for each in ids]


@pytest.mark.parametrize("draw", [merges.draw_merges, bitstreams.draw_streams])
def test_any_short_text_is_drawn_and_a_long_one_refused(draw):
    assert draw("$x$ é\n\0😀 1").png.startswith(b"\x89PNG")
    assert draw("a").png.startswith(b"\x89PNG")
    for text in ("", "a" * 65):
        with pytest.raises(WorkbenchError, match="A drawing holds 1 to"):
            draw(text)
