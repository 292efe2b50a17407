"""Pairs, truncation, padding, offsets, decoding and look-up, each against its oracle."""

import random

import numpy as np
import pytest
import tokenizers
from reference import MODELS, RANDOM_TEXTS, ask_oracle, path_of, tokenizer_of
from samples import documents, edge_cases, random_texts
from toys import TOYS, write

from workbench import Padding, Tokenizer, Truncation
from workbench.tokenizer.swap.recent_characters import is_recent

# Those that differ from the real models in how they are cut, traced or decoded.
SOME_TOYS = [
    *("strip-then-mark", "nfc", "nfkc", "llama", "other-mark", "patterns", "raw-tokens"),
    *("normalized-tokens", "bpe-gpt2", "bpe-llama3", "bpe-qwen2", "bpe-dropping", "bpe-llama2"),
    *("bpe-modernbert", "bpe-cl100k"),
    *("bpe-marks", "wordpiece-whitespace", "wordpiece-pattern", "wordpiece-gaps"),
]
THOROUGH = RANDOM_TEXTS >= 1_000_000


@pytest.fixture(scope="module", params=[*MODELS, *(TOYS if THOROUGH else SOME_TOYS)])
def model(request, tmp_path_factory):
    if request.param in MODELS:
        return tokenizer_of(request.param), path_of(request.param)
    path = write(tmp_path_factory.mktemp("toy"), TOYS[request.param]())
    return Tokenizer.load(path), path


def test_truncation(model):
    tokenizer, path = model
    rng = random.Random(0)
    texts = random_texts(tokenizer, 300) + documents()[::12]
    texts += ["".join(rng.sample(texts[:300], 40)) for _ in range(150)]
    cases = [
        (
            rng.choice(texts) if rng.random() < 0.5 else (rng.choice(texts), rng.choice(texts)),
            rng.random() < 0.7,
            rng.choice([rng.randrange(12), rng.randrange(100), 512]),
            rng.choice(["longest_first", "longest_first", "only_first", "only_second"]),
            rng.choice(["left", "right"]),
        )
        for _ in range(1200 if THOROUGH else 500)
    ]
    function = """lambda c: (lambda e: (e.ids, e.type_ids))(tokenizer.encode(
        c[0], add_special_tokens=c[1], padding=None,
        truncation=Truncation(c[2], strategy=c[3], direction=c[4])))"""
    for case, expected in zip(cases, ask_oracle(path, function, cases), strict=True):
        text, special, truncation = case[0], case[1], Truncation(*case[2:])
        if expected is ValueError:
            with pytest.raises(ValueError, match=r"too short|needs a pair"):
                tokenizer.encode(text, special, truncation)
            continue
        assert tokenizer.encode(text, special, truncation).tolist() == expected[0], case
        assert tokenizer.encode_batch([text], special, truncation).type_ids.tolist() == expected[1]


def test_decoding(model):
    tokenizer, path = model
    rng, size = random.Random(0), tokenizer.vocab_size
    rows = [tokenizer.encode(text).tolist() for text in edge_cases()]
    for low, high in ((0, 8), (0, size), (max(size - 300, 0), size + 5)):
        rows += [[rng.randrange(low, high) for _ in range(rng.randrange(6))] for _ in range(300)]
    rows.append(list(range(size)))
    for skip in (True, False):
        function = f"lambda ids: tokenizer.decode(ids, skip_special_tokens={skip})"
        for row, text in zip(rows, ask_oracle(path, function, rows), strict=True):
            assert tokenizer.decode(row, skip) == text, row
            assert tokenizer.decode(np.array(row, np.uint32), skip) == text


def test_offsets(model):
    """The oracle for these is 0.23, so texts on which its ids differ from 1.0's are left out.
    So are recent characters, whose marks it orders otherwise even where the ids are the same,
    and bytes that the model drops, after which 0.23's offsets are wrong."""
    tokenizer, path = model
    old = tokenizers.Tokenizer.from_file(str(path))
    old.no_truncation(), old.no_padding()
    texts = edge_cases() + documents()[::20] + random_texts(tokenizer, 600)
    recent = is_recent()
    texts = ["".join(c for c in text if not recent[ord(c)]) for text in texts]
    if '"type":"ByteLevel"' in old.to_str() and not old.model.unk_token:
        kept = {c for c in set("".join(texts)) if c in tokenizer.decode(tokenizer.encode(c))}
        texts = ["".join(c for c in text if c in kept) for text in texts]
    compared, wrong = 0, []
    for text in [*texts, *zip(texts[:50], texts[100:], strict=False)]:
        ids, offsets = tokenizer.encode_with_offsets(text)
        assert ids.tolist() == tokenizer.encode(text).tolist()
        expected = old.encode(*text) if isinstance(text, tuple) else old.encode(text)
        if expected.ids == ids.tolist():
            compared += 1
            if (spans := list(map(tuple, offsets.tolist()))) != expected.offsets:
                wrong.append((len(spans), ascii(text), spans, expected.offsets))
    assert not wrong, (len(wrong), min(wrong))
    assert compared > 0.8 * len(texts)


@pytest.mark.parametrize("direction", ["right", "left"])
def test_truncated_offsets_are_part_of_the_whole(model, direction):
    tokenizer = model[0]
    texts = documents()[::40] + ["".join(random_texts(tokenizer, 200)[i::8]) for i in range(8)]
    for text in [*texts, "\x01" + texts[0]]:
        ids, offsets = tokenizer.encode_with_offsets(text, False)
        for length in (1, 9, 40):
            kept = slice(length) if direction == "right" else slice(-length, None)
            cut = tokenizer.encode_with_offsets(
                text, False, Truncation(length, direction=direction)
            )
            assert cut[0].tolist() == ids[kept].tolist(), ascii(text)
            assert cut[1].tolist() == offsets[kept].tolist(), ascii(text)


@pytest.mark.parametrize("name", ["xlm-r", "gpt2", "mbert"])
def test_offsets_read_no_more_than_truncation_keeps(name):
    tokenizer, words = tokenizer_of(name), "some words " * 2000
    assert len(tokenizer.encode_with_offsets(words + "\ud800", truncation=8)[1]) == 8
    tail = Truncation(8, direction="left")
    assert tokenizer.encode_with_offsets(f"a \ud800 {words}", truncation=tail)[1].max() > 20_000


@pytest.mark.parametrize("name", ["xlm-r", "albert"])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"direction": "left", "pad_id": 7, "pad_type_id": 3},
        {"length": 70, "pad_to_multiple_of": 8},
        {"pad_to_multiple_of": 50, "pad_id": 0},
    ],
)
def test_padding(name, options):
    tokenizer = tokenizer_of(name)
    items = [*edge_cases()[::7], *zip(edge_cases()[::9], edge_cases()[::5], strict=False)]
    theirs = {"pad_id": tokenizer.token_to_id("<pad>"), **options}
    function = f"""lambda items: [(e.ids, e.attention_mask, e.type_ids) for e in
        tokenizer.encode_batch(items, truncation=Truncation(64), padding=Padding(**{theirs}))]"""
    expected = np.array(ask_oracle(path_of(name), function, [items])[0]).swapaxes(0, 1)
    inputs = tokenizer.encode_batch(items, truncation=64, padding=Padding(**options))
    assert list(inputs) == ["input_ids", "attention_mask", "token_type_ids"]
    assert all(array.dtype == np.int64 for array in inputs.values())
    np.testing.assert_array_equal(list(inputs.values()), expected)


def test_padded_offsets_follow_truncation():
    tokenizer = tokenizer_of("xlm-r")
    inputs = tokenizer.encode_batch(
        ["one two three", "four"],
        truncation=Truncation(4, direction="left"),
        padding=Padding(direction="left"),
        char_offsets=True,
    )
    assert inputs["offset_mapping"].tolist() == [
        [[0, 0], [4, 7], [8, 13], [0, 0]],
        [[0, 0], [0, 0], [0, 4], [0, 0]],
    ]


def test_offsets_step_over_a_dropped_byte():
    offsets = tokenizer_of("smollm2").encode_with_offsets("a\x06 word")[1]
    assert offsets.tolist() == [[0, 1], [2, 7]]


def test_a_batch_is_a_sequence_of_rows():
    tokenizer = tokenizer_of("xlm-r")
    batch = tokenizer.encode_batch(iter(["Hello", "", ["a", "b"]]))
    assert [row.tolist() for row in batch] == [[0, 35378, 2], [0, 2], [0, 10, 2, 2, 876, 2]]
    assert batch.offsets.tolist() == [0, 3, 5, 11] and batch.ids.dtype == np.uint32
    assert batch[-2].tolist() == [0, 2] and len(batch[1:]) == 2 and len(batch) == 3
    assert len(tokenizer.encode_batch([])) == 0
    assert tokenizer.encode_batch([], padding=True)["input_ids"].shape == (0, 0)


def test_the_file_s_own_truncation_is_not_applied():
    assert len(tokenizer_of("minilm").encode("word " * 500)) > 500


def test_ids_are_the_caller_s_own():
    first = tokenizer_of("xlm-r").encode("Hello")
    tokenizer_of("xlm-r").encode("something else")
    assert first.tolist() == [0, 35378, 2] and first.flags.owndata and first.flags.writeable


@pytest.mark.parametrize("name", MODELS)
def test_look_up(name):
    tokenizer, old = tokenizer_of(name), tokenizers.Tokenizer.from_file(str(path_of(name)))
    assert tokenizer.vocab_size == old.get_vocab_size()
    for number in [*range(0, tokenizer.vocab_size, 53), tokenizer.vocab_size - 1]:
        assert tokenizer.id_to_token(number) == old.id_to_token(number)
        assert tokenizer.token_to_id(old.id_to_token(number)) == number
    assert tokenizer.token_to_id("no such token") is tokenizer.token_to_id("") is None
    assert tokenizer.id_to_token(tokenizer.vocab_size) is tokenizer.id_to_token(-1) is None


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda t: t.encode(b"bytes"), TypeError, "must be a str, not bytes"),
        (lambda t: t.encode(None), TypeError, "not NoneType"),
        (lambda t: t.encode(("a", "b", "c")), TypeError, "not tuple"),
        (lambda t: t.encode("a \ud800 b"), ValueError, "lone surrogate"),
        (lambda t: t.encode("😀" + "a " * 9000 + "\udfff"), ValueError, "lone surrogate"),
        (lambda t: t.encode_with_offsets("\ud800"), ValueError, "lone surrogate"),
        (lambda t: t.encode_batch(["a", "\ud800"]), ValueError, "item 1 .* lone surrogate"),
        (lambda t: t.encode_batch(["a", ("b", 1.5)]), TypeError, "item 1 .* not float"),
        (lambda t: t.encode_batch("text"), TypeError, "list of texts"),
        (lambda t: t.encode_batch(["a"], threads=0), ValueError, "threads must be"),
        (
            lambda t: t.encode_batch(["a b c"], padding=Padding(2, pad_id=0)),
            ValueError,
            "truncate as well",
        ),
        (lambda t: t.encode_batch(["a"], padding="longest"), TypeError, "True or a Padding"),
        (lambda t: t.encode("a", truncation=True), TypeError, "max_length must be an integer"),
        (lambda t: t.encode("a", truncation=-1), ValueError, "max_length must be from 0"),
        (lambda t: Truncation(5, "shortest"), ValueError, "strategy must be one of"),
        (lambda t: t.decode([1, -100]), ValueError, "negative"),
        (lambda t: t.decode([[1, 2]]), TypeError, "one row of integers"),
        (lambda t: t.decode([1.5]), TypeError, "one row of integers"),
    ],
)
@pytest.mark.parametrize(
    ("name", "hello"), [("xlm-r", [0, 35378, 2]), ("gpt2", [15496]), ("bert", [101, 7592, 102])]
)
def test_bad_input(name, hello, call, error, message):
    tokenizer = tokenizer_of(name)
    with pytest.raises(error, match=message):
        call(tokenizer)
    assert tokenizer.encode("Hello").tolist() == hello
