"""Every call on random text and on damaged files. `test_safety.py` prepares the cases, and then
runs this file under sanitizers. `WORKBENCH_FUZZ_ROUNDS` says how many files get each damage."""

import base64
import json
import os
import pickle
import random
import sys
from pathlib import Path

from samples import edge_cases, random_texts
from toys import TOYS, charsmap, unigram, write

from workbench import Padding, Tokenizer, Truncation, WorkbenchError
from workbench.corpus.hostile import HOSTILE_RUNS
from workbench.studies.tokenizing.stages import LoadedStage

ROUNDS = int(os.environ.get("WORKBENCH_FUZZ_ROUNDS", "2"))
SOUND = {
    "e5": ("hashmap", "baseline", "darts", "hugepages", "cached"),
    "llama": (),
    "bpe-llama3": ("bpe/naive", "bpe/cached"),
    "bpe-mistral": (),
    "bpe-dropping": (),
    "bpe-clip": (),
    "wordpiece-short": (),
}
ODD_VALUES = [0, 1, -1, 2**24 - 1, 2**31, 1e308, "", " ", "\0", "▁▁", "x" * 999, None, True, [], {}]


def exercise(tokenizer, texts, rng):
    for text in texts:
        ids = tokenizer.encode(text)
        assert tokenizer.encode_with_offsets(text)[0].tolist() == ids.tolist(), ascii(text)
        tokenizer.decode(ids)
    tokenizer.decode([rng.randrange(tokenizer.vocab_size + 9) for _ in range(999)], False)
    for side in ("left", "right"):
        truncation = Truncation(rng.randrange(5, 40), direction=side)
        pairs = list(zip(texts, reversed(texts), strict=True))
        tokenizer.encode_batch(pairs, True, truncation, padding=Padding(pad_id=0), threads=3)


def damaged_charsmap(rng):
    step = charsmap()
    blob = bytearray(base64.b64decode(step["precompiled_charsmap"]))
    trie_end = 4 + int.from_bytes(blob[:4], "little")
    for _ in range(rng.choice([3, 100, 3000])):  # the root's children come first
        blob[rng.randrange(4, rng.choice([2000, trie_end]))] = rng.randrange(256)
    end = rng.choice([len(blob), trie_end, trie_end + rng.randrange(9)])
    return unigram(
        normalizer=step | {"precompiled_charsmap": base64.b64encode(blob[:end]).decode()}
    )


def damaged_field(rng):
    file = node = json.loads(json.dumps(TOYS[rng.choice(list(SOUND))]()))
    while True:
        key = rng.choice(list(node) if isinstance(node, dict) else range(len(node)))
        if not (node[key] and isinstance(node[key], dict | list)):
            node[key] = rng.choice(ODD_VALUES)
            return file
        node = node[key]


def prepare(folder):
    """What needs no sanitizer, and would be slow under one."""
    rng, cases = random.Random(0), []
    runs = [unit * (5000 // len(unit)) for unit in HOSTILE_RUNS.values()]
    import ladders  # on the path under pytest only

    for toy, stages in SOUND.items():
        (folder / toy).mkdir()
        path = write(folder / toy, TOYS[toy]())
        texts = edge_cases() + runs + random_texts(Tokenizer.load(path), 100 * ROUNDS)
        cases.append((path, [ladders.STAGES[name] for name in stages], texts))
    damaged = [json.dumps(damage(rng)) for damage in (damaged_charsmap, damaged_field) * ROUNDS]
    damaged.append(json.dumps(TOYS["bpe-llama3"](), indent=0))  # sound, but with no tables yet
    (folder / "cases").write_bytes(pickle.dumps((cases, damaged)))


def main(folder):
    rng, accepted = random.Random(0), 0
    cases, damaged = pickle.loads((folder / "cases").read_bytes())
    for path, stages, texts in cases:
        tokenizer = Tokenizer.load(path)
        exercise(tokenizer, texts, rng)
        for stage in (LoadedStage(stage, path) for stage in stages):
            assert list(map(stage.encode, texts)) == [len(tokenizer.encode(t)) for t in texts]
    for file in damaged:
        try:
            tokenizer = Tokenizer.from_json(file)
            accepted += 1
            exercise(tokenizer, texts, rng)
        except WorkbenchError:
            pass
        except ValueError as error:
            assert "no unknown token" in str(error)
    assert accepted > 1


if __name__ == "__main__":
    main(Path(sys.argv[1]))
