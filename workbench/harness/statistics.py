"""Estimates and intervals from the spread between processes.

Times are compared as ratios, so everything works on logarithms. Noise on a shared machine is a
few very slow processes, so from eight on the highest and lowest fifth are trimmed, and the error
comes from the winsorized variance (Tukey and McLaughlin, 1963; Yuen, 1974).
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from scipy.special import stdtrit

CONFIDENCE = 0.95
_TRIM_FROM = 8

Repeats = Sequence[float | None]  # one value for each round, None where it was lost


@dataclass(frozen=True)
class Estimate:
    value: float
    low: float | None = None
    high: float | None = None


@dataclass(frozen=True)
class _Mean:
    value: float
    variance: float  # of the mean
    freedom: float

    def estimate(self, confidence: float) -> Estimate:
        if not self.freedom:
            return Estimate(self.value)
        margin = float(stdtrit(self.freedom, (1 + confidence) / 2)) * math.sqrt(self.variance)
        return Estimate(self.value, self.value - margin, self.value + margin)

    def exp(self, confidence: float) -> Estimate:
        logs = self.estimate(confidence)
        if logs.low is None or logs.high is None:
            return Estimate(math.exp(logs.value))
        return Estimate(math.exp(logs.value), math.exp(logs.low), math.exp(min(logs.high, 700)))


def summarize(repeats: Repeats, confidence: float = CONFIDENCE) -> Estimate:
    """The typical process's figure.

    >>> round(summarize([100, 101, 99, 100, 102, 98, 100, 500]).value)
    100
    """
    values = [value for value in repeats if value is not None]
    if len(values) == 1:
        return Estimate(values[0])
    if len(set(values)) == 1:
        return Estimate(values[0], values[0], values[0])
    if min(values) > 0:
        return _trimmed_mean([math.log(value) for value in values]).exp(confidence)
    linear = _trimmed_mean(values).estimate(confidence)
    is_count = min(values) == 0 and linear.low is not None
    return Estimate(linear.value, max(linear.low or 0, 0), linear.high) if is_count else linear


def by_round(above: Repeats, below: Repeats) -> list[float | None]:
    """Each round's ratio. Drift that both met in a round cancels."""
    return [a / b if a and b else None for a, b in zip(above, below, strict=False)]


def unpaired_ratio(above: Repeats, below: Repeats, confidence: float = CONFIDENCE) -> Estimate:
    """The ratio of two figures that were not measured in turn."""
    a, b = (_trimmed_mean([math.log(value) for value in side if value]) for side in (above, below))
    variance = a.variance + b.variance
    if not (a.freedom and b.freedom):
        freedom = 0.0
    elif a.freedom == b.freedom or not variance:
        freedom = a.freedom + b.freedom  # with equal counts, Student's test bears unequal spreads
    else:
        freedom = variance**2 / (a.variance**2 / a.freedom + b.variance**2 / b.freedom)
    return _Mean(a.value - b.value, variance, freedom).exp(confidence)


def _trimmed_mean(values: Sequence[float]) -> _Mean:
    cut = len(values) // 5 if len(values) >= _TRIM_FROM else 0
    kept = sorted(values)[cut : len(values) - cut]
    if len(kept) == 1:
        return _Mean(kept[0], 0.0, 0)
    winsorized = [kept[0]] * cut + kept + [kept[-1]] * cut
    middle = fmean(winsorized)
    squares = sum((value - middle) ** 2 for value in winsorized)
    return _Mean(fmean(kept), squares / (len(kept) * (len(kept) - 1)), len(kept) - 1)
