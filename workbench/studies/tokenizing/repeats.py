"""Documents in which a chosen share of the words has been seen before, and nothing else differs.

Real corpora differ in script and word length too, so these are made up: each word is the start of
one English word and the end of another. Repeated words and new ones are made in the same way.
"""

import random
import re
from collections.abc import Iterator
from itertools import islice

from workbench.corpus import builtin
from workbench.harness.workload import Workload
from workbench.studies.tokenizing.model import Model
from workbench.studies.tokenizing.workloads import DOCUMENT_BYTES, with_answers

PERCENTS = (0, 25, 50, 75, 90, 100)
_KNOWN_WORDS = 2_000


def repeat_workloads(model: Model, quick: bool) -> list[Workload]:
    text = "\n".join(builtin.english())
    english = sorted(set(re.findall(r"\b[a-z]{4,}\b", text)))
    count = 20 if quick else 60
    return with_answers([_workload(english, percent, count) for percent in PERCENTS], model)


def _workload(english: list[str], percent: int, count: int) -> Workload:
    chance = random.Random(percent)
    new = _made_up(english, random.Random(0))
    known = list(islice(new, _KNOWN_WORDS))

    def document() -> str:
        text = ""
        while len(text) < DOCUMENT_BYTES:
            text += chance.choice(known) if 100 * chance.random() < percent else next(new)
        return text

    warm_up = ["".join(known), *(document() for _ in range(count))]
    inputs = [document() for _ in range(count)]
    parameters, details = {"percent_repeated": percent}, {"origin": "made up"}
    return Workload("words", "unseen", parameters, inputs, warm_up, detailed=False, details=details)


def _made_up(english: list[str], chance: random.Random) -> Iterator[str]:
    """Words that never repeat, each with its space."""
    seen = set(english)
    while True:
        start, end = chance.choices(english, k=2)
        if (word := start[: len(start) // 2] + end[len(end) // 2 :]) not in seen:
            seen.add(word)
            yield " " + word
