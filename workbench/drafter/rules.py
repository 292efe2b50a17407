"""The rules of prompt lookup in plain Python. Every stage must draft exactly what this does.

They are llama.cpp's, with three things settled that it leaves open: ties go to the lowest id,
scores do not overflow, and an n-gram longer than the history is skipped. Speed is left out.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

Row = dict[int, int]  # follower -> count
Cache = dict[tuple[int, ...], Row]
Threshold = tuple[int, int]  # the minimum total, and the winner's minimum percent of it
Attempt = Callable[[Row, Row, Threshold], int | None]

# By the length of the n-gram, in the order that they are tried.
LAX = {4: (1, 50), 3: (1, 50), 2: (2, 50), 1: (2, 66)}
STRICT = {4: (2, 66), 3: (2, 66), 2: (3, 66), 1: (4, 75)}
STATIC_ALONE = (2, 50)


def count(tokens: Sequence[int], lengths: Iterable[int] = (1, 2, 3, 4)) -> Cache:
    """
    >>> count([7, 8, 7, 9], lengths=[1])
    {(7,): {8: 1, 9: 1}, (8,): {7: 1}}
    """
    cache: Cache = {}
    for n in lengths:
        for at in range(n, len(tokens)):
            add(cache, tuple(tokens[at - n : at]), tokens[at])
    return cache


def add(cache: Cache, ngram: tuple[int, ...], follower: int, times: int = 1) -> None:
    row = cache.setdefault(ngram, {})
    row[follower] = row.get(follower, 0) + times


def passes(times: int, row: Row, threshold: Threshold) -> bool:
    total, (min_total, min_percent) = sum(row.values()), threshold
    return total >= min_total and 100 * times >= min_percent * total


def attempt(row: Row, weights: Row, threshold: Threshold) -> int | None:
    """The follower with the highest score, if its plain count passes. No runner-up is tried."""
    winner = max(row, key=lambda each: (row[each] * (100 * weights.get(each, 0) or 1), -each))
    return winner if passes(row[winner], row, threshold) else None


@dataclass
class PlainDrafter:
    static: Cache = field(default_factory=dict)
    dynamic: Cache = field(default_factory=dict)
    attempt: Attempt = attempt
    context: Cache = field(default_factory=dict)
    history: list[int] = field(default_factory=list)

    def feed(self, tokens: Iterable[int]) -> None:
        for token in tokens:
            for n in range(1, min(len(self.history), 4) + 1):
                add(self.context, tuple(self.history[-n:]), token)
            self.history.append(token)

    def draft(self, most: int) -> list[int]:
        last: tuple[int, ...] = tuple(self.history[-4:])
        drafted: list[int] = []
        while len(last) >= 2 and len(drafted) < most and (token := self._step(last)) is not None:
            drafted.append(token)
            last = (*last[-3:], token)
        return drafted

    def _step(self, last: tuple[int, ...]) -> int | None:
        weights = self.static.get(last[-2:], {})
        for cache, thresholds in ((self.context, LAX), (self.dynamic, STRICT)):
            for n, threshold in thresholds.items():
                row = cache.get(last[-n:]) if n <= len(last) else None
                if row and (token := self.attempt(row, weights, threshold)) is not None:
                    return token
        return self.attempt(weights, {}, STATIC_ALONE) if weights else None

    def finish(self) -> None:
        """End the sequence: merge its counts into the dynamic cache."""
        for ngram, row in self.context.items():
            for follower, times in row.items():
                add(self.dynamic, ngram, follower, times)
        self.context, self.history = {}, []
