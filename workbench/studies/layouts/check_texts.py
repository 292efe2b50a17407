"""The texts that a layout must get right before it is timed, with the oracle's ids."""

import json
import random
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice
from pathlib import Path

from workbench.corpus import builtin
from workbench.harness.workload import Workload
from workbench.studies.layouts.ties import close_calls
from workbench.studies.tokenizing.oracle import oracle_ids
from workbench.tokenizer.models.scores import read_score

_WORDS_A_TEXT = 1000
_NEAR_MISSES = 20_000

_EDGES = (
    "",
    "a",
    "the",
    "tokenization",
    "Hello, world!",
    "naïve café",
    "Привет, мир",
    "今天天气很好。",
    "สวัสดีครับ",
    "नमस्ते दुनिया",
    "مرحبا بالعالم",
    "🙂 🦕🦕x",
    "a\U0010ffff\U000e0100\ue000b",
    "a\0b\x7f",
    "  two  spaces\tand a tab\n",
    "0123456789" * 8,
    "a" * 300,
    "." * 300,
    "語" * 300,
    "unbelievably" * 400,
)


def vocabulary(model: Path) -> list[tuple[str, float]]:
    """Each piece and its score as the oracle reads it, in the order of their ids."""
    file = json.loads(model.read_text(encoding="utf-8-sig"), parse_float=str)
    return [(piece, read_score(str(score))) for piece, score in file["model"]["vocab"]]


@lru_cache(maxsize=2)
def check_workload(model: Path, sha256: str) -> Workload:
    """Short texts come first, so that a crash is met on one. The hash only keys the cache."""
    texts = list(_texts(dict(vocabulary(model))))
    expected = [ids.tobytes() for ids in oracle_ids(model, texts)]
    return Workload("check", "unseen", {}, texts, expected=expected)


def _texts(scores: dict[str, float]) -> Iterator[str]:
    pieces = [piece.replace("▁", " ").strip() for piece in scores]
    yield from _EDGES
    yield from filter(None, islice(builtin.english(), 300))
    # Every piece reaches every node. Pieces cut and joined take the steps that must fail.
    chance = random.Random(0)
    pairs = (chance.choices(pieces, k=2) for _ in range(_NEAR_MISSES))
    words = [*pieces, *(a[: chance.randint(1, 8)] + b[chance.randint(0, 2) :] for a, b in pairs)]
    words += (word.replace("▁", " ") for word in close_calls(scores))
    for start in range(0, len(words), _WORDS_A_TEXT):
        yield " ".join(words[start : start + _WORDS_A_TEXT])
