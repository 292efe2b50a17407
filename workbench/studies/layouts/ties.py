"""Words that a vocabulary can cut in two ways with equal, or nearly equal, scores.

Prose seldom has one, yet only they show a score kept in too few bits, a sum taken in another
order, or a tie that goes the wrong way.
"""

import heapq
import random
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from itertools import islice, pairwise

import numpy as np

_MOST_UNITS = 100
_LONGEST_RUN = 40  # units
_LEADS = 2000
_LEADS_A_RUN = 8
_PIECES_TRIED = 50_000
_MOST_OVERLAPS = 4000
_LONGEST_OVERLAP = 2  # characters


def close_calls(scores: Mapping[str, float]) -> Iterator[str]:
    """Each comes alone and after another piece, since a sum's rounding depends on its start."""
    chance = random.Random(0)
    first = [piece for piece in scores if piece.startswith("▁")] or list(scores)
    leads = chance.sample(first, min(len(first), _LEADS))
    starts = np.array([scores[each] for each in leads])
    for unit in _repeated_units(scores):
        for count, cut in enumerate(_best_cuts(unit, scores), 1):
            yield unit * count
            yield chance.choice(leads) + unit * count
            # After these leads the order of the same pieces changes the last bit of the sum.
            deciding = np.flatnonzero(sum(cut, starts) != sum(reversed(cut), starts)).tolist()
            for index in chance.sample(deciding, min(len(deciding), _LEADS_A_RUN)):
                yield leads[index] + unit * count
    for _, word in heapq.nsmallest(_MOST_OVERLAPS, _overlaps(scores)):
        yield word
        yield chance.choice(leads) + word


def _repeated_units(scores: Mapping[str, float]) -> list[str]:
    """A run is cut into the same pieces in any order, so only rounding and the tie-break choose.

    >>> _repeated_units({"-": -1.0, "---": -2.0, "haha": -3.0, "hat": -4.0})
    ['-', 'ha']
    """
    counts: Counter[str] = Counter()
    for piece in scores:
        period = (piece + piece).find(piece, 1)
        if 0 < period < len(piece):
            counts[piece[:period]] += 1
    return [unit for unit, _ in counts.most_common(_MOST_UNITS)]


def _best_cuts(unit: str, scores: Mapping[str, float]) -> list[list[float]]:
    """For a run of one unit, of two and so on: the scores of its best pieces, if it has any.

    >>> _best_cuts("-", {"-": -1.0, "--": -1.5})[:3]
    [[-1.0], [-1.5], [-1.5, -1.0]]
    """
    best: list[list[float]] = [[]]
    for count in range(1, _LONGEST_RUN + 1):
        lasts = (n for n in range(1, count + 1) if unit * n in scores)
        cuts = (
            [*best[count - n], scores[unit * n]] for n in lasts if n == count or best[count - n]
        )
        best.append(max(cuts, key=sum, default=[]))
    return best[1:]


def _overlaps(scores: Mapping[str, float]) -> Iterator[tuple[float, str]]:
    """Words whose middle can join either neighbour, and the gap between the two scores.

    >>> list(_overlaps({"a": -1.0, "ab": -2.0, "bc": -2.5, "c": -1.0}))
    [(0.5, 'abc')]
    """
    # For each middle: what it costs to join it to a piece on its left, or to one on its right.
    joins: dict[str, list[tuple[float, bool, str]]] = defaultdict(list)
    for piece, score in islice(scores.items(), _PIECES_TRIED):
        for size in range(1, min(_LONGEST_OVERLAP + 1, len(piece))):
            if (left := piece[:-size]) in scores:
                joins[piece[-size:]].append((score - scores[left], False, left))
            if (right := piece[size:]) in scores:
                joins[piece[:size]].append((score - scores[right], True, right))
    for middle, costs in joins.items():
        for one, other in pairwise(sorted(costs)):
            if one[1] != other[1]:
                left, right = (other[2], one[2]) if one[1] else (one[2], other[2])
                # If it is a piece itself, neither cut is likely to win.
                if (word := left + middle + right) not in scores:
                    yield other[0] - one[0], word
