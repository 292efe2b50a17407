"""Test the claims that a run carries against the figures in it."""

import math
from dataclasses import dataclass
from typing import Literal

from workbench.harness.metrics import is_exact
from workbench.harness.record import Claim, Measurement, Term
from workbench.harness.run import Run
from workbench.harness.statistics import Estimate
from workbench.report import formatting, ratios, select

Outcome = Literal["holds", "differs", "cannot be tested here"]
_LEANING = 0.2  # of half a range's width: how far from 1 its middle lies if it claims an effect


@dataclass(frozen=True)
class Verdict:
    claim: Claim
    outcome: Outcome
    ours: Estimate | None = None
    sources: tuple[str, ...] = ()
    note: str = ""


class _Untestable(Exception):
    pass


def judge(run: Run, claim: Claim) -> Verdict:
    try:
        if claim.numerator is None:
            raise _Untestable(claim.note)
        terms = [term for term in (claim.numerator, claim.denominator) if isinstance(term, Term)]
        measurements = [_find(run, term) for term in terms]
        ours = _estimate(measurements, claim.denominator)
    except _Untestable as reason:
        return Verdict(claim, "cannot be tested here", note=str(reason))
    outcome, doubt = decide(ours, claim.low, claim.high), "the interval is too wide to tell"
    if ours.low is None and any(map(_is_one_sample, measurements)):
        outcome, doubt = "cannot be tested here", "one process gives no interval"
    elif outcome == "holds" and _lacks_the_effect(ours, claim):
        outcome, doubt = "cannot be tested here", "our figure does not rule out no effect"
    notes = [doubt] if outcome == "cannot be tested here" else []
    if outcome == "differs":
        is_higher = claim.high is not None and ours.value > claim.high
        notes.append(f"ours is {'higher' if is_higher else 'lower'}")
    notes += [
        _python_cost(run, each) for each in measurements if each.subject in run.subjects("peer")
    ]
    sources = tuple(each.source for each in measurements)
    return Verdict(claim, outcome, ours, sources, "; ".join(filter(None, [claim.note, *notes])))


def decide(ours: Estimate, low: float | None, high: float | None) -> Outcome:
    """A claim differs if our whole interval misses its range.

    It holds if our figure is in the range and not there by luck: the interval may reach past
    either end by no more than the range is wide, and not at all past a one-sided bound.

    >>> decide(Estimate(5, 4.8, 5.2), 4, 6), decide(Estimate(7, 6.5, 7.5), 4, 6)
    ('holds', 'differs')
    >>> decide(Estimate(5, 1, 25), 4, 6)
    'cannot be tested here'
    """
    least, most = -math.inf if low is None else low, math.inf if high is None else high
    bottom = ours.value if ours.low is None else ours.low
    top = ours.value if ours.high is None else ours.high
    if top < least or bottom > most:
        return "differs"
    slack = most - least if math.isfinite(most - least) else 0
    if least <= ours.value <= most and least - slack <= bottom and top <= most + slack:
        return "holds"
    return "cannot be tested here"


def _is_one_sample(found: Measurement) -> bool:
    """Estimated walk cycles are no sample: they are simulated walks at a fixed price."""
    is_priced = (found.metric, found.source) == ("tlb_walk_cycles", "estimated")
    return found.low is None and not (is_exact(found) or is_priced)


def _lacks_the_effect(ours: Estimate, claim: Claim) -> bool:
    """A ratio's range that leans to one side of 1 claims an effect, so ours must be on that side.

    A range about 1, such as 0.9 to 1.1, claims that there is none.
    """
    if not (isinstance(claim.denominator, Term) and claim.low and claim.high and claim.low > 0):
        return False  # `decide` lets nothing past a one-sided bound
    low, high = math.log(claim.low), math.log(claim.high)
    if abs(low + high) <= _LEANING * (high - low):
        return False
    if low + high > 0:
        return (ours.value if ours.low is None else ours.low) <= 1
    return (ours.value if ours.high is None else ours.high) >= 1


def _find(run: Run, term: Term) -> Measurement:
    if term.subject not in run.subjects():
        raise _Untestable(f"{term.subject} was not in this run")
    wanted = (term.mode, term.parameters)
    column = next(
        (each for each in run.record.workloads if (each.mode, each.parameters) == wanted), None
    )
    if column is None:
        raise _Untestable("this size or mode was not in this run")
    found = run.find(term.subject, column.name, term.mode, term.parameters, term.metric)
    if found is None or found.value is None:
        label = run.metric(term.metric).label
        raise _Untestable(f"{label}: {found.note if found else 'its probe was not in this run'}")
    return found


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


def _python_cost(run: Run, peer: Measurement) -> str:
    """The post linked its peers natively. Ours pay for a call from Python."""
    key = (peer.subject, peer.workload, peer.mode, peer.parameters)
    empty, whole = run.find(*key, "empty_call_us"), run.find(*key, "p50_us")
    if not (whole and whole.value):
        return ""  # a command, which times itself
    if not (empty and empty.value):
        return f"{peer.subject} is called from Python"
    cost = f"{formatting.number(empty.value)} µs, {empty.value / whole.value:.2%} of p50"
    return f"{peer.subject} is called from Python (an empty call: {cost})"
