"""Test the claims that a run carries against the figures in it: first direction, then size."""

import math
from dataclasses import dataclass, replace
from typing import Literal

from workbench.harness.metrics import is_exact
from workbench.harness.record import Claim, Measurement, Term
from workbench.harness.run import Run
from workbench.harness.statistics import Estimate
from workbench.report import causes, formatting, ratios, select
from workbench.report.select import Column

Outcome = Literal[
    "reproduced",
    "reproduced, but larger",
    "reproduced, but smaller",
    "not reproduced",
    "undecided",
    "not tested",
]
RESIZED: tuple[Outcome, ...] = ("reproduced, but larger", "reproduced, but smaller")

_LEANING = 0.2  # of half a range's width: how far from 1 its middle lies if it claims an effect
_SAME_ORDER = 2  # a count or a rate further than this from its range is another result
# Figures that need no interval: a count that varies far less than any claim's range, and
# simulated walks at a fixed price.
_STEADY = (("instructions", "counted"), ("tlb_walk_cycles", "estimated"))


@dataclass(frozen=True)
class Verdict:
    claim: Claim
    outcome: Outcome
    ours: Estimate | None = None
    figure: str = formatting.MISSING  # `ours`, with its interval and marks
    cause: str = ""  # of a difference, of a doubt, or of there being no test
    beside: str = ""  # the same figure, for the other subjects that stand for the reference


@dataclass(frozen=True)
class _Evidence:
    ours: Estimate
    measurements: list[Measurement]
    column: Column


class _Untestable(Exception):
    pass


def judge(run: Run, claim: Claim) -> Verdict:
    if claim.numerator is None:
        return Verdict(claim, "not tested", cause=claim.note)
    terms = [term for term in (claim.numerator, claim.denominator) if isinstance(term, Term)]
    reference = next((t.subject for t in terms if len(run.stand_ins(t.subject)) > 1), "")
    found, reasons = {}, []
    for name in run.stand_ins(reference):
        try:
            found[name] = _evidence(run, claim, terms, {reference: name})
        except _Untestable as reason:
            reasons.append((name not in run.subjects(), str(reason)))
    order = run.record.post.references if run.record.post and reference else [reference]
    if not found.keys() & order[order.index(reference) :]:
        return Verdict(claim, "not tested", cause=min(reasons, key=lambda each: each[0])[1])

    def figure(evidence: _Evidence) -> str:
        return formatting.marked_ratio(evidence.ours, *evidence.measurements, unit=claim.unit)

    (judged, evidence), *others = found.items()
    beside = [f"judged on {judged}"] * (judged != reference)
    for name, other in others:
        beside.append(f"{name}: {figure(replace(other, ours=Estimate(other.ours.value)))}")
    outcome, cause = _outcome(run, claim, evidence)
    return Verdict(claim, outcome, evidence.ours, figure(evidence), cause, "; ".join(beside))


def decide(ours: Estimate, low: float | None, high: float | None, direction: int = 0) -> Outcome:
    """Our figure against a claim's range. `direction` is the side of 1 that a ratio is claimed on.

    An effect is reproduced if our whole interval is on that side, and is larger or smaller if the
    interval also misses the range.

    >>> decide(Estimate(5, 4.8, 5.2), 4, 6, 1), decide(Estimate(7, 6.5, 7.5), 4, 6, 1)
    ('reproduced', 'reproduced, but larger')
    >>> decide(Estimate(1, 0.9, 1.1), 4, 6, 1), decide(Estimate(5, 0.9, 25), 4, 6, 1)
    ('not reproduced', 'undecided')

    Any other figure must be in the range, and not there by luck: its interval may reach past
    either end by no more than the range is wide, and not at all past a one-sided bound.
    """
    least, most = -math.inf if low is None else low, math.inf if high is None else high
    bottom = ours.value if ours.low is None else ours.low
    top = ours.value if ours.high is None else ours.high
    misses = (bottom > most) - (top < least)
    if direction:
        if not (bottom > 1 if direction > 0 else top < 1):
            return "not reproduced" if misses else "undecided"
        return _resized(misses * direction) if misses else "reproduced"
    if misses:
        is_near = least / _SAME_ORDER <= ours.value <= most * _SAME_ORDER
        return _resized(misses) if is_near and math.isfinite(most - least) else "not reproduced"
    slack = most - least if math.isfinite(most - least) else 0
    is_inside = least <= ours.value <= most and least - slack <= bottom and top <= most + slack
    return "reproduced" if is_inside else "undecided"


def _resized(way: int) -> Outcome:
    return "reproduced, but larger" if way > 0 else "reproduced, but smaller"


def _outcome(run: Run, claim: Claim, evidence: _Evidence) -> tuple[Outcome, str]:
    ours, measurements, column = evidence.ours, evidence.measurements, evidence.column
    direction = _direction(claim)
    outcome = decide(ours, claim.low, claim.high, direction)
    if outcome in RESIZED and _compares(claim) and not direction:
        outcome = "not reproduced"  # the claim was that there is no effect
    is_higher = claim.high is not None and ours.value > claim.high
    is_lower = claim.low is not None and ours.value < claim.low
    if is_lower and (fits := causes.by_construction(run, measurements[0], column)):
        return "undecided", fits
    if ours.low is None and any(map(_is_one_sample, measurements)):
        is_modelled = all(each.source == "simulated" for each in measurements)
        return "undecided", f"{'a model' if is_modelled else 'one process'} gives no interval"
    if outcome == "reproduced":
        return outcome, "the interval is too wide to compare sizes" * (is_higher or is_lower)
    if outcome == "undecided":
        return outcome, "the interval is too wide to tell"
    return outcome, causes.of(run, measurements, column, is_higher)


def _is_one_sample(found: Measurement) -> bool:
    is_steady = is_exact(found) or (found.metric, found.source) in _STEADY
    return found.low is None and not is_steady


def _compares(claim: Claim) -> bool:
    """Whether it is a ratio of like things, so that 1 means no effect."""
    above, below = claim.numerator, claim.denominator
    return above is not None and isinstance(below, Term) and above.metric == below.metric


def _direction(claim: Claim) -> int:
    """A range that leans to one side of 1 claims an effect. One about 1 claims there is none."""
    if not _compares(claim):
        return 0
    if not (claim.low and claim.high):
        return ((claim.low or 0) >= 1) - ((claim.high or math.inf) <= 1)
    low, high = math.log(claim.low), math.log(claim.high)
    return 0 if abs(low + high) <= _LEANING * (high - low) else 1 if low + high > 0 else -1


def _evidence(run: Run, claim: Claim, terms: list[Term], renamed: dict[str, str]) -> _Evidence:
    found = [_find(run, renamed.get(term.subject, term.subject), term) for term in terms]
    measurements = [measurement for measurement, _ in found]
    return _Evidence(_estimate(measurements, claim.denominator), measurements, found[0][1])


def _find(run: Run, subject: str, term: Term) -> tuple[Measurement, Column]:
    if subject not in run.subjects():
        raise _Untestable(f"{subject} was not in this run")
    wanted = (term.mode, term.parameters)
    same = [each for each in run.record.workloads if (each.mode, each.parameters) == wanted]
    if not same:
        raise _Untestable("this size or mode was not in this run")
    found = run.find(subject, same[0].name, term.mode, term.parameters, term.metric)
    if found is None or found.value is None:
        label = run.metric(term.metric).label
        raise _Untestable(f"{label}: {found.note if found else 'it was not measured in this run'}")
    return found, same[0]


def _estimate(measurements: list[Measurement], denominator: Term | float | None) -> Estimate:
    first = measurements[0]
    if isinstance(denominator, Term):
        found = ratios.ratio(first, measurements[1])
        if found is None:
            raise _Untestable(f"the figure for {denominator.subject} is zero")
        return found
    scale = denominator or 1
    low, high = (None if end is None else end / scale for end in (first.low, first.high))
    return Estimate(select.value(first) / scale, low, high)
