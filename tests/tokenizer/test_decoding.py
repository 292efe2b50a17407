"""Every kind of decoder, whole and one id at a time."""

import random

import numpy as np
import pytest
import tokenizers
from reference import tokenizer_of
from toys import TOYS, metaspace, write

from workbench import Tokenizer
from workbench.tokenizer.byte_level import CHARACTERS

FALLBACK, FUSE = {"type": "ByteFallback"}, {"type": "Fuse"}
WORDPIECE = {"type": "WordPiece", "prefix": "##", "cleanup": True}


def replace(old, new, kind="String"):
    return {"type": "Replace", "pattern": {kind: old}, "content": new}


def strip(start, stop):
    return {"type": "Strip", "content": " ", "start": start, "stop": stop}


SPACES = replace("▁", " ")
DECODERS = {
    "llama": [SPACES, FALLBACK, FUSE, strip(1, 0)],
    "empty tokens": [replace("▁", ""), FALLBACK, FUSE, strip(2, 0)],
    "gemma": [SPACES, FALLBACK, FUSE],
    "metaspace first": [metaspace(), FALLBACK],
    "metaspace last": [FALLBACK, metaspace()],
    "on the whole text": [FALLBACK, FUSE, SPACES, strip(2, 0)],
    "across tokens": [SPACES, FALLBACK, FUSE, replace("e t", "!"), replace(" +", " ", "Regex")],
    "bytes only when first": [WORDPIECE, FALLBACK],
    "twice": [FALLBACK, SPACES, FALLBACK],
}
BYTES = ["é", "▁", " ", "😀", "中", "\U0010ffff", "\u0800", "\ud7ff"]
BAD_BYTES = [
    b"\xc0\x80",
    b"\xed\xa0\x80",
    b"\xf4\x90\x80\x80",
    b"\xe0\x9f\x80",
    b"\xe4\xb8",
    b"\x80",
]


def streamed(tokenizer, ids, skip=True):
    stream = tokenizer.decode_stream(skip)
    return [*map(stream.step, ids), stream.finish()]


def with_decoder(tmp_path, steps):
    path = write(tmp_path, TOYS["llama"]() | {"decoder": {"type": "Sequence", "decoders": steps}})
    return Tokenizer.load(path), path


def as_byte_tokens(tokenizer, data):
    return [tokenizer.token_to_id(f"<0x{byte:02X}>") for byte in data]


@pytest.mark.parametrize("name", DECODERS)
def test_a_decoder_with_byte_tokens(tmp_path, name):
    ours, path = with_decoder(tmp_path, DECODERS[name])
    theirs, rng = tokenizers.Tokenizer.from_file(str(path)), random.Random(0)
    parts = [as_byte_tokens(ours, each) for each in [*map(str.encode, BYTES * 3), *BAD_BYTES]]
    parts += [[rng.randrange(ours.vocab_size + 9)] for _ in range(30)]
    parts += [[0], [ours.token_to_id("▁")], ours.encode("the time", False).tolist()] * 4
    for _ in range(1500):
        ids = [each for part in rng.choices(parts, k=rng.randrange(7)) for each in part]
        skip = rng.random() < 0.5
        expected = theirs.decode(ids, skip)
        assert ours.decode(ids, skip) == "".join(streamed(ours, ids, skip)) == expected, ids


def test_any_bytes_become_the_str_that_python_makes_of_them():
    """Equal strings have the same width too, since a wider one compares as different."""
    tokenizer, rng = tokenizer_of("gpt2"), random.Random(0)
    ids = np.array([tokenizer.token_to_id(each) for each in CHARACTERS])
    edges = "\0a\x7f\x80\xff\u0100\u07ff\u0800\ud7ff\ue000\uffff\U00010000\U000fffff\U0010ffff"
    for _ in range(20_000):
        parts = [each.encode() for each in rng.choices(edges[: rng.randrange(2, 15)], k=40)]
        parts = parts[: rng.choice([1, 3, rng.randrange(40)])]
        if rng.random() < 0.6:
            bad = rng.choice([*BAD_BYTES, b"\xf0\x8f\x80\x80", b"\xf0\x90\x80", rng.randbytes(1)])
            parts.insert(rng.randrange(len(parts) + 1), bad)
        data = b"".join(parts)
        assert tokenizer.decode(ids[list(data)]) == data.decode(errors="replace"), data


def test_every_kind_of_row_gives_the_same_text():
    tokenizer = tokenizer_of("gpt2")
    ids = [0, *tokenizer.encode("Grüße, 世界").tolist(), 2**31 - 1]
    arrays = [np.array(ids, kind) for kind in ("u4", "i4", "i8", "u8", ">i8")]
    for row in [ids, tuple(ids), list(arrays[2]), arrays[2].repeat(2)[::2], *arrays]:
        assert tokenizer.decode(row) == "!Grüße, 世界"
    for row in ([1, -1], np.array([1, -1], "i4"), np.array([1, -1]), np.array([1, 2**32])):
        with pytest.raises(ValueError, match="negative or over 32 bits"):
            tokenizer.decode(row)


def test_a_stream_strips_both_ends_as_decode_does(tmp_path):
    ours, _ = with_decoder(tmp_path, [SPACES, FUSE, strip(2, 2)])
    rng, ids = random.Random(0), [ours.token_to_id(each) for each in ("▁", "▁", "e")]
    for row in (rng.choices(ids, k=rng.randrange(9)) for _ in range(500)):
        assert "".join(streamed(ours, row)) == ours.decode(row)


@pytest.mark.parametrize("name", ["xlm-r", "gpt2", "mbert"])
def test_the_pieces_of_a_stream_add_up(name):
    tokenizer, rng = tokenizer_of(name), random.Random(0)
    for _ in range(500):
        limit = rng.choice([300, tokenizer.vocab_size + 99])
        ids, skip = [rng.randrange(limit) for _ in range(rng.randrange(9))], rng.random() < 0.5
        assert "".join(streamed(tokenizer, ids, skip)) == tokenizer.decode(ids, skip)


def test_a_stream_gives_text_as_soon_as_it_is_whole(tmp_path):
    gpt2 = tokenizer_of("gpt2")
    assert streamed(gpt2, gpt2.encode("Hi 😀 you")) == ["Hi", " ", "😀", " you", ""]
    llama, _ = with_decoder(tmp_path, DECODERS["llama"])
    space, letter = map(llama.token_to_id, "▁e")
    ids = [space, letter, *as_byte_tokens(llama, "é".encode()), space, letter]
    assert streamed(llama, ids) == ["", "e", "", "", "é ", "e", ""]


def test_a_finished_stream_starts_a_new_text():
    tokenizer = tokenizer_of("xlm-r")
    stream, (word,) = tokenizer.decode_stream(), tokenizer.encode("Hello", False)
    assert [stream.step(word), stream.step(word), stream.finish(), stream.step(word)] == [
        "Hello",
        " Hello",
        "",
        "Hello",
    ]
    with pytest.raises(ValueError, match="negative"):
        stream.step(-100)
