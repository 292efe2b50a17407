"""What the drafting tests share: cache files written in plain Python, and seeded streams."""

import random
import struct
from array import array
from functools import cache

from workbench.drafter import rules
from workbench.drafter.compiled import Binary
from workbench.studies.lookup.replay import replay
from workbench.studies.lookup.stages import StageDrafter, compile_stage


def to_file(counts):
    records = []
    for ngram, row in counts.items():
        pairs = [number for pair in row.items() for number in pair]
        records += [*ngram, *[-1] * (4 - len(ngram)), len(row), *pairs]
    return array("i", records).tobytes()


def from_file(content):
    counts, at = {}, 0
    while at < len(content):
        *ngram, size = struct.unpack_from("5i", content, at)
        pairs = struct.unpack_from(f"{2 * size}i", content, at + 20)
        key = tuple(each for each in ngram if each >= 0)
        assert key not in counts and len(set(pairs[::2])) == size
        counts[key] = dict(zip(pairs[::2], pairs[1::2], strict=True))
        at += 20 + 8 * size
    return counts


def stream(rng, words, length):
    """Skewed draws mixed with copies of earlier stretches, as text is."""
    tokens, weights = [], [1 / rank for rank in range(1, len(words) + 1)]
    while len(tokens) < length:
        start = rng.randrange(len(tokens) + 1)
        copied = tokens[start : start + rng.randint(2, 9)]
        tokens += copied if rng.random() < 0.3 else rng.choices(words, weights, k=3)
    return tokens[:length]


@cache
def binary_of(name):
    return Binary(compile_stage(name))


def open_stage(name, static, dynamic):
    stage = StageDrafter(binary_of(name))
    if static is not None:
        assert stage.open_static(stage.binary.pack(to_file(static)))
    stage.load_dynamic(to_file(dynamic))
    return stage


@cache
def scenario(seed):
    """Caches, chunks and each chunk's drafts by the rules. Few words make many ties."""
    rng = random.Random(seed)
    words = rng.sample(range(rng.choice([400, 70_000, 2**31])), rng.choice([1, 2, 3, 6, 30, 300]))
    if seed % 3 == 0:
        words = [0, *words, 2**31 - 1]
    static = rules.count(stream(rng, words[: rng.randint(1, 400)], rng.choice([0, 40, 2000])), [2])
    static = static if seed % 4 else None
    dynamic = rules.count(stream(rng, words, rng.choice([0, 300])))
    chunks = [stream(rng, words, rng.choice([1, 2, 5, 60, 500])) for _ in range(5)]
    most = rng.choice([1, 3, 8, 20])
    plain = rules.PlainDrafter(static or {}, from_file(to_file(dynamic)))
    logs = [
        [token for draft, _ in replay(plain, chunk, most) for token in (*draft, -1)]
        for chunk in chunks
    ]
    return static, dynamic, chunks, most, logs


def check_streams(name, seeds):
    for seed in seeds:
        static, dynamic, chunks, most, logs = scenario(seed)
        stage = open_stage(name, static, dynamic)
        for chunk, log in zip(chunks, logs, strict=True):
            stage.replay(array("i", chunk).tobytes(), most)
            assert array("i", stage.log()).tolist() == log, f"{name}, seed {seed}"
