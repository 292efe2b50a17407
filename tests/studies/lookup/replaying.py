"""Stages by name, and seeded replays to hold them against the rules."""

import random
from array import array
from functools import cache

from drafting import from_file, stream, to_file

from workbench.drafter import rules
from workbench.drafter.compiled import Binary
from workbench.studies.lookup.replay import replay
from workbench.studies.lookup.stages import STAGES, StageDrafter, compile_stage

BY_NAME = {stage.name: stage for stage in STAGES}


@cache
def binary_of(name):
    return Binary(compile_stage(BY_NAME[name]))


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
