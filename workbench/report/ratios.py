"""Ratios within one run. Subjects took turns, so a ratio is taken round by round."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import geometric_mean

from msgspec.structs import replace

from workbench.harness.record import Measurement
from workbench.harness.run import Run
from workbench.harness.statistics import Estimate, by_round, summarize
from workbench.report import select
from workbench.report.registry import NothingToShow
from workbench.report.select import Column


@dataclass(frozen=True)
class Lead:
    """Our figure in one cell, against that of the peer which was best there."""

    column: Column
    ours: Measurement
    peer: Measurement
    ratio: Estimate


def ratio(numerator: Measurement | None, denominator: Measurement | None) -> Estimate | None:
    if numerator is None or denominator is None or numerator.value is None or not denominator.value:
        return None
    rounds = by_round(numerator.repeats, denominator.repeats)
    if any(rounds):
        return summarize(rounds)
    if (
        numerator.low is None
        or numerator.high is None
        or not (denominator.low and denominator.high)
    ):
        return Estimate(numerator.value / denominator.value)
    return Estimate(
        numerator.value / denominator.value,
        numerator.low / denominator.high,
        numerator.high / denominator.low,
    )


def speed_up(run: Run, before: Measurement | None, after: Measurement | None) -> Estimate | None:
    """Over 1 if `after` is the better, whichever way its metric runs."""
    is_rate = after and run.metric(after.metric).better == "higher"
    return ratio(after, before) if is_rate else ratio(before, after)


def mean(run: Run, subject: str, columns: Sequence[Column], metric: str) -> Measurement | None:
    """The geometric mean over corpora, round by round, if the subject has all of them."""
    every = (select.measurement(run, subject, column, metric) for column in columns)
    found = [each for each in every if each and each.value]
    if len(found) < len(columns):
        return None
    if len(found) == 1:
        return found[0]
    rounds = zip(*(each.repeats or [each.value] for each in found), strict=False)
    means = [geometric_mean(filter(None, each)) if all(each) else None for each in rounds]
    if not any(means):
        return None
    typical = summarize(means)
    return replace(
        found[0],
        workload=f"{len(columns)} corpora",
        value=typical.value,
        low=typical.low,
        high=typical.high,
        repeats=means,
        note="; ".join(each.note for each in found if each.note),
        contended=any(each.contended for each in found),
        differs=any(each.differs for each in found),
    )


def lead(run: Run, subject: str, column: Column, metric: str = "mb_per_s") -> Lead | None:
    higher = run.metric(metric).better == "higher"
    measurements = filter(
        None, (select.measurement(run, p, column, metric) for p in run.subjects("peer"))
    )
    best = (max if higher else min)(measurements, key=select.value, default=None)
    ours = select.measurement(run, subject, column, metric)
    found = speed_up(run, best, ours)
    return Lead(column, ours, best, found) if ours and best and found else None


def leads(run: Run, subject: str | None = None, **parameters: int | str) -> list[Lead]:
    """For each corpus, on unseen text. The default subject is the library's public call."""
    names = [subject] if subject else run.subjects("library")[:1]
    cells = ((name, column) for name in names for column in select.by_corpus(run, **parameters))
    found = list(filter(None, (lead(run, *each) for each in cells)))
    if not found:
        raise NothingToShow("The run has no unseen text timed for both the library and a peer.")
    return found


def overall(found: list[Lead]) -> Estimate:
    """The geometric mean of the leads, with an interval from how it varies between rounds."""
    value = geometric_mean(lead.ratio.value for lead in found)
    rounds = zip(*(by_round(lead.ours.repeats, lead.peer.repeats) for lead in found), strict=False)
    means = [geometric_mean(filter(None, each)) for each in rounds if all(each)]
    around = summarize(means) if means else Estimate(value)
    if around.low is None or around.high is None:
        return Estimate(value)
    return Estimate(value, value * around.low / around.value, value * around.high / around.value)
