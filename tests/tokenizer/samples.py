"""Texts to test on: the edge cases, real text, and seeded random text that aims at the rules."""

import json
import random
import unicodedata
from functools import cache
from pathlib import Path

import pytest

from workbench import WorkbenchError
from workbench.corpus import catalog, cut
from workbench.corpus.text import open_corpora
from workbench.tokenizer.unicode import WHITESPACE

EVERY_CHARACTER = [chr(code) for code in range(0x110000) if not 0xD800 <= code < 0xE000]

# Characters whose treatment depends on their neighbours, and some that stand beside them.
TOUCHY = (
    WHITESPACE
    + "\0\x01\x1c\x7f\xad\u200b\u200c\u200d\ufeff\ufffd\ufe0f\u2581\u2581"
    + "\u0300\u0301\u0308\u0323\u0327\u0334\u0345\u0340\u0344\u064b\u0653\u0654\u20e3\u3099\uff9e"
    + "\u0600\u06dd\u0d4e\U000110bd\u0915\u0937\u093c\u093e\u094d\u0958\u0bbe\u0bc6\u0f73"
    + "\u0e01\u0e33\u0e38\u0e48\u1100\u1161\u11a8\uac00\uac01\u3131\u0627\u0648"
    + "aeAEst'`\"<>/[]_1.ª¨´½™©ﬁİẛΣ…，＜＞ｓかｶ㈱ﷺ"
    + "\U0001f469\U0001f3fd\U0001f1e9\U0001d400\U0002f800"
)

# What the rules of split patterns turn on. The last few are outside any alphabet of symbols.
SPLIT_PARTS = [*"''sStdſaé\u030112½   \n\n\r\t\u3000./\U0001d7ce\U0001d100휴", "re", "LL", "ll"]


@cache
def edge_cases():
    """Model-written inputs, in 49 kinds."""
    lines = (Path(__file__).parents[1] / "data/edge-cases.jsonl").read_text().splitlines()
    return [json.loads(line)["text"] for line in lines]


@cache
def documents():
    corpora = open_corpora(["english", "code", "multilingual"], limit=120_000)
    short = [text for corpus in corpora for text in cut.by_bytes(corpus.text, 2048)]
    return short + [corpus.text[:30_000] for corpus in corpora]


def ntrex():
    """Every line of every language, and each file whole."""
    return _ntrex() or pytest.skip("NTREX cannot be downloaded, and WORKBENCH_MIRROR lacks it")


@cache
def _ntrex():
    names = [name for name in catalog.catalog().corpora if name.startswith("ntrex")]
    try:
        files = [file.read_bytes().decode() for name in names for file in catalog.fetch(name)]
    except WorkbenchError:
        return None
    return [line for text in files for line in text.split("\n")] + files


@cache
def _assigned():
    return [c for c in EVERY_CHARACTER[:0x20000] if unicodedata.category(c) not in ("Cn", "Co")]


def random_texts(tokenizer, count, seed=0):
    """Pieces of the vocabulary, runs that tie, added tokens, touchy and arbitrary characters."""
    rng, size, assigned = random.Random(seed), tokenizer.vocab_size, _assigned()
    special = [tokenizer.id_to_token(i) for i in (0, 1, 2, 3, 4, size - 2, size - 1)]

    def piece():
        return tokenizer.decode([0, rng.randrange(size)]) or "x"

    makers = [
        piece,
        piece,
        lambda: piece().strip(),
        lambda: piece().strip()[:2] * rng.randrange(2, 12),
        lambda: rng.choice("0123456789xgo.-=!哈w") * rng.randrange(2, 40),
        lambda: "".join(rng.choices(TOUCHY, k=rng.randrange(1, 6))),
        lambda: rng.choice(TOUCHY),
        lambda: rng.choice(assigned),
        lambda: rng.choice(EVERY_CHARACTER),
        lambda: rng.choice(special),
        lambda: rng.choice(special)[: rng.randrange(1, 5)],
        lambda: rng.choice(edge_cases())[:40],
        lambda: " ",
        lambda: "".join(rng.choices(SPLIT_PARTS, k=rng.randrange(1, 12))),
    ]
    texts = []
    for _ in range(count):
        chosen = rng.sample(makers, rng.randrange(1, len(makers)))
        # A few span several blocks.
        parts = rng.randrange(3000) if rng.random() < 0.004 else rng.randrange(1, 16)
        texts.append("".join(rng.choice(chosen)() for _ in range(parts)))
    return texts
