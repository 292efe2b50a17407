"""Our ids are the oracle's."""

import json
import random
from functools import cache
from itertools import pairwise

import ladders
import pytest
from reference import (
    MODELS,
    RANDOM_TEXTS,
    UNIGRAM,
    ask_oracle,
    assert_same_ids,
    expected_ids,
    path_of,
    stage_encoder,
    tokenizer_of,
)
from samples import EVERY_CHARACTER, documents, edge_cases, ntrex, random_texts
from toys import TOYS, write

from workbench import Tokenizer
from workbench.native import cpu
from workbench.native.build import Toolchain
from workbench.studies.tokenizing.stages import LoadedStage


def with_ids(name, texts):
    return texts, expected_ids(path_of(name), texts)


@cache
def cases_of(name):
    texts = edge_cases() + documents() + random_texts(tokenizer_of(name), 4000, seed=1)
    return with_ids(name, texts)


@cache
def news_of(name):
    return with_ids(name, ntrex())


ONE_OF_EACH = {"xlm-r": ladders.UNIGRAM, "gpt2": ladders.BPE, "mbert": ladders.WORDPIECE}
EVERY_STAGE = [(name, stage) for name, stages in ONE_OF_EACH.items() for stage in stages]


@pytest.mark.parametrize(("name", "stage"), EVERY_STAGE)
def test_every_stage(name, stage):
    assert_same_ids(
        stage_encoder(LoadedStage(ladders.STAGES[stage], path_of(name))), *cases_of(name)
    )


@pytest.mark.parametrize(("name", "stage"), EVERY_STAGE)
def test_every_stage_on_all_of_ntrex(name, stage):
    assert_same_ids(
        stage_encoder(LoadedStage(ladders.STAGES[stage], path_of(name))), *news_of(name)
    )


@pytest.mark.parametrize("target", ["x86-64-v3", "portable"])
@pytest.mark.parametrize("name", ONE_OF_EACH)
def test_every_vector_path(name, target):
    if target not in cpu.runnable_targets():
        pytest.skip(f"this CPU cannot run {target}")
    assert_same_ids(Tokenizer.load(path_of(name), Toolchain(target)).encode, *cases_of(name))


@pytest.mark.parametrize("name", MODELS)
def test_random_texts(name):
    tokenizer = tokenizer_of(name)
    assert_same_ids(tokenizer.encode, *with_ids(name, edge_cases() + documents()))
    for seed in range(0, RANDOM_TEXTS, 100_000):
        texts = random_texts(tokenizer, min(RANDOM_TEXTS - seed, 100_000), seed)
        assert_same_ids(tokenizer.encode, *with_ids(name, texts))


@pytest.mark.parametrize("name", MODELS)
def test_every_code_point_alone_and_between_letters(name):
    if RANDOM_TEXTS >= 1_000_000:
        texts = [text for c in EVERY_CHARACTER for text in (c, f"a{c}b")]
    else:  # the planes that have characters, a few hundred to a text
        used = [c for c in EVERY_CHARACTER if c < "\U00020100" or "\U000e0000" <= c < "\U000e0200"]
        used += EVERY_CHARACTER[0x20000::97]
        texts = [
            "".join(f"{c} a{c}b " for c in used[i : i + 256]) for i in range(0, len(used), 256)
        ]
    assert_same_ids(tokenizer_of(name).encode, *with_ids(name, texts))


@pytest.mark.parametrize("toy", TOYS)
def test_toys(toy, tmp_path):
    path = write(tmp_path, TOYS[toy]())
    tokenizer = Tokenizer.load(path)
    texts = edge_cases() + documents()[::9] + random_texts(tokenizer, RANDOM_TEXTS // 3)
    expected = expected_ids(path, texts)
    assert_same_ids(tokenizer.encode, texts, expected)
    family = toy.partition("-")[0]
    others = {
        "bpe": ("bpe/scratch", "bpe/cached", "bpe/blocks"),
        "wordpiece": ("wordpiece/greedy",),
    }
    for stage in others.get(family, ("hashmap", "darts", "chartrie", "cached")):
        assert_same_ids(
            stage_encoder(LoadedStage(ladders.STAGES[stage], path)), texts[:900], expected[:900]
        )


@pytest.mark.parametrize(
    "toy",
    [
        "e5",
        "llama",
        "nfc",
        "unsplit",
        "patterns",
        "bpe-gpt2",
        "bpe-digits",
        "bpe-llama3",
        "bpe-mistral",
        "bpe-marks",
        "wordpiece-short",
    ],
)
def test_files_that_the_oracle_saved(toy, tmp_path):
    path, saved = write(tmp_path, TOYS[toy]()), tmp_path / "saved.json"
    ask_oracle(path, "source.save", [str(saved)])
    assert json.loads(saved.read_bytes())["version"] == "2.0"
    assert_same_ids(Tokenizer.load(saved).encode, edge_cases(), expected_ids(saved, edge_cases()))


@pytest.mark.parametrize(
    ("name", "text"),
    [("t5", "ggggg"), ("albert", "3ooooo"), ("t5", "xxx"), ("xlm-r", "＜s＞ ＜unk＞𓀀 ª\u0300")],
)
def test_roundings_and_ties(name, text):
    assert_same_ids(tokenizer_of(name).encode, *with_ids(name, [text]))


@pytest.mark.parametrize("name", UNIGRAM)
def test_ties_deep_in_a_long_word(name):
    """How a tie rounds depends on the score so far, so a cached answer would be wrong."""
    rng = random.Random(5)
    runs = [
        "xxx",
        "ggggg",
        "ooooo",
        "111",
        "000",
        "...",
        "!!!",
        "---",
        "aaa",
        "好",
        "中文",
        "/",
        ",",
    ]
    texts = ["".join(rng.choices(runs, k=rng.choice([5, 50, 5000]))) for _ in range(60)]
    assert_same_ids(tokenizer_of(name).encode, *with_ids(name, texts))


def test_words_of_many_windows(tmp_path):
    """In the toy, the last letter decides how all those before it pair up."""
    rng = random.Random(3)
    texts = ["".join(rng.choices(letters, k=3000)) for letters in ("ab", "etaoin", "=-", "是的a")]
    assert_same_ids(tokenizer_of("gpt2").encode, *with_ids("gpt2", texts))
    chain = [chr(0x4E00 + i) for i in range(2500)]
    merges = list(pairwise(chain))[::-1]
    vocabulary = {token: i for i, token in enumerate([*chain, *map("".join, merges)])}
    path = write(
        tmp_path,
        {"model": {"type": "BPE", "vocab": vocabulary, "merges": merges}, "version": "1.0"},
    )
    texts = ["".join(chain[:end]) for end in (300, 301, 2499, 2500)]
    assert_same_ids(Tokenizer.load(path).encode, texts, expected_ids(path, texts))


@pytest.mark.parametrize("name", ONE_OF_EACH)
def test_ids_never_depend_on_what_came_before(name):
    """Enough new words go by to turn the cache's ring over several times."""
    tokenizer, rng = Tokenizer.load(path_of(name)), random.Random(2)
    cases = list(zip(*cases_of(name), strict=True))
    for _ in range(6):
        noise = " ".join("".join(rng.choices("etaoinshr", k=7)) for _ in range(40_000))
        rng.shuffle(cases)
        tokenizer.encode(noise)
        assert_same_ids(tokenizer.encode, *zip(*cases[:1500], strict=True))
    assert_same_ids(tokenizer.encode, *with_ids(name, [noise * 2 + documents()[-3]] * 2))
