"""What leads a run that has no ladder to climb: its own subjects, and their counters."""

import pandas as pd

from workbench.harness.record import Measurement
from workbench.harness.run import Run
from workbench.report import counters, formatting, ratios, select, steps, tables
from workbench.report.formatting import listed
from workbench.report.registry import TABLES, NothingToShow
from workbench.report.select import Column

_MOST_NAMED = 3


def sentences(run: Run) -> list[str]:
    """About the fastest of the user's subjects, or else the fastest of all."""
    column = _column(run)
    times = _times(run, column) if column else []
    if not column or not times:
        return []
    own = [each for each in times if each.subject in run.subjects("user")]
    best = min(own or times, key=select.value)
    is_one_of = len(own or times) > 1
    among = f" is the fastest of {'your ' * bool(own)}{len(own or times)} subjects, and" * is_one_of
    where = select.column_name(column)
    time = formatting.with_unit(run, best)
    found = [f"{best.subject}{among} takes {time} a call ({where})."]

    others = [each for each in times if each is not best]
    nearest = sorted(others, key=lambda each: abs(select.value(each) - select.value(best)))
    others = [each for each in others if each in nearest[:_MOST_NAMED]]
    if others:
        speeds = (f"{_speed(each, best)} the speed of {each.subject}" for each in others)
        found[0] += f" That is {listed(speeds)}."
        found += filter(None, [_why(run, nearest[0], best, column), _elsewhere(run, best, column)])
    return found


@TABLES.add("overview", "Answer")
def overview(run: Run) -> pd.DataFrame:
    """Counts are for one call."""
    column = _column(run)
    if not run.record.steps or steps.of_the_post(run) or steps.ours(run):
        raise NothingToShow("The run is led by its study's own table.")
    if not column or not (measured := counters.measured(run, column)):
        raise NothingToShow("The run has no counters.")
    own = run.subjects("user")
    names = [*own, *(name for name in run.subjects() if name not in own)]
    return tables.in_column(run, column, ["p50_us", *measured], names, "Time and counters")


def _column(run: Run) -> Column | None:
    """Unseen inputs before a replay, then those with counters, then the largest."""
    every = sorted(run.record.workloads, key=select.data_bytes, reverse=True)
    timed = [c for c in every if _times(run, c)] or [c for c in every if counters.measured(run, c)]
    return min(
        timed, key=lambda c: (c.mode != "unseen", not counters.measured(run, c)), default=None
    )


def _times(run: Run, column: Column) -> list[Measurement]:
    found = (select.measurement(run, name, column, "p50_us") for name in run.subjects())
    return [each for each in found if each and each.value]


def _speed(other: Measurement, ours: Measurement) -> str:
    return formatting.marked_ratio(ratios.ratio(other, ours), other, ours)


def _why(run: Run, other: Measurement, ours: Measurement, column: Column) -> str:
    gain = ratios.ratio(other, ours)
    if gain and gain.low and gain.high and gain.low <= 1 <= gain.high:
        return f"The run cannot tell it apart from {other.subject}."
    is_gain = select.value(ours) < select.value(other)
    moves = counters.explaining(run, other.subject, ours.subject, column, is_gain)[:2]
    changes = listed(move.in_words(run) for move in moves)
    return f"From {other.subject} to {ours.subject}, {changes}." if moves else ""


def _elsewhere(run: Run, best: Measurement, column: Column) -> str:
    """Where another subject wins, so that one workload is not taken for all."""
    if min(_times(run, column), key=select.value) is not best:
        return ""
    winners = {
        select.column_name(each): min(times, key=select.value).subject
        for each in run.record.workloads
        if len(times := _times(run, each)) > 1
    }
    lost = [f"{name} on {where}" for where, name in winners.items() if name != best.subject]
    if not lost:
        return f"It has the lowest p50 on all {len(winners)} workloads." * (len(winners) > 1)
    return f"Another has the lowest p50 on {len(lost)} of {len(winners)} workloads, as {lost[0]}."
