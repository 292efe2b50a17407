"""BPE's shortcuts, on vocabularies whose merges pay no heed to where characters end."""

import random

import pytest
from reference import assert_same_ids, expected_ids
from toys import bytes_step, split, write

from workbench import Tokenizer
from workbench.tokenizer.byte_level import CHARACTERS

LETTERS = "a бв่าก中丁文😀"


def spelled(text):
    return "".join(CHARACTERS[byte] for byte in text.encode())


def random_model(rng, lists_every_split, shuffles, whole_words):
    """Merges join random neighbours in a random text, as training would frequent ones."""
    parts, merges = list(spelled("".join(rng.choices(LETTERS, k=150)))), {}
    for _ in range(rng.choice([15, 40, 90])):
        at = rng.randrange(len(parts) - 1)
        pair = tuple(parts[at : at + 2])
        merges[pair] = None
        for at in reversed(range(len(parts) - 1)):
            if tuple(parts[at : at + 2]) == pair:
                parts[at : at + 2] = ["".join(pair)]
    tokens = dict.fromkeys([*CHARACTERS, *map("".join, merges), *map(spelled, whole_words)])
    if lists_every_split:
        halves = ((token[:i], token[i:]) for token in tokens for i in range(1, len(token)))
        merges = [pair for pair in halves if pair[0] in tokens and pair[1] in tokens]
    model = {
        "type": "BPE",
        "vocab": {token: number for number, token in enumerate(tokens)},
        "merges": rng.sample(list(merges), len(merges)) if shuffles else list(merges),
        "ignore_merges": bool(whole_words),
    }
    steps = [split(" ", "MergedWithNext", kind="String"), {**bytes_step(), "use_regex": False}]
    pre_tokenizer = {"type": "Sequence", "pretokenizers": steps}
    return {"version": "1.0", "model": model, "pre_tokenizer": pre_tokenizer}


@pytest.mark.parametrize("seed", range(8))
def test_random_merges(seed, tmp_path):
    rng = random.Random(seed)
    words = ["".join(rng.choices(LETTERS, k=rng.randint(1, 3))) for _ in range(6 * (seed >= 4))]
    path = write(tmp_path, random_model(rng, seed & 1, seed & 2, words))
    lengths = rng.choices([1, 2, 3, 8, 30, 200], k=1500)
    texts = ["".join(rng.choices([*LETTERS, *words], k=length)) for length in lengths]
    texts += [*words, " ".join(texts), "".join(texts).replace(" ", "")]
    assert_same_ids(Tokenizer.load(path).encode, texts, expected_ids(path, texts))


def test_long_words_that_repeat_and_push_each_other_out(tmp_path):
    rng = random.Random(0)
    path = write(tmp_path, random_model(rng, False, False, []))
    words = ["".join(rng.choices("aбв", k=rng.choice([9, 15, 16, 40, 93]))) for _ in range(6000)]
    texts = [" ".join(rng.choices(words[:known], k=3000)) for known in (20, 300, 6000, 6000, 20)]
    assert_same_ids(Tokenizer.load(path).encode, texts, expected_ids(path, texts))
