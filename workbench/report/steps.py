"""The steps of any study: what each stage gains over the one before, here and as published."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import pandas as pd

from workbench.harness.record import Measurement, Setting
from workbench.harness.run import Run
from workbench.harness.statistics import Estimate
from workbench.report import counters, formatting, ratios, select
from workbench.report.registry import TABLES, NothingToShow
from workbench.report.select import Column

_SHOWN_THERE = 0.4  # of a gain, on a logarithmic scale


@dataclass(frozen=True)
class Step:
    before: Measurement
    after: Measurement
    columns: Sequence[Column]  # one for each corpus
    gain: Estimate
    published: float | None

    @property
    def name(self) -> str:
        return self.after.subject

    @property
    def column(self) -> Column:
        """The one that has counters, if any has."""
        return self.columns[0]

    @property
    def direction(self) -> int:
        """1 for a gain, -1 for a loss, and 0 if the interval allows either."""
        low, high = self.gain.low, self.gain.high
        return 0 if low is None or high is None else (low > 1) - (high < 1)

    def figure(self, interval: bool = True) -> str:
        gain = self.gain if interval else Estimate(self.gain.value)
        return formatting.marked_ratio(gain, self.before, self.after)

    def elsewhere(self, run: Run) -> str:
        """Where it gains most, if the corpus with the counters shows too little of its gain."""
        metric, gains = self.after.metric, {}
        for column in self.columns:
            pair = (
                select.measurement(run, s, column, metric) for s in (self.before.subject, self.name)
            )
            if gain := ratios.speed_up(run, *pair):
                gains[column.name] = gain.value
        if self.direction <= 0 or gains[self.column.name] >= self.gain.value**_SHOWN_THERE:
            return ""
        best = max(gains, key=gains.__getitem__)
        there, first = (formatting.quantity(gains[each], "x") for each in (best, self.column.name))
        return f"{there} on {best}, {first} on {self.column.name}"

    def explaining(self, run: Run) -> list[counters.Move]:
        is_gain = self.gain.value > 1
        return counters.explaining(run, self.before.subject, self.name, self.column, is_gain)


@dataclass(frozen=True)
class Climb:
    """Steps that follow each other, all measured in one way."""

    where: str
    steps: Sequence[Step]
    whole: Step  # from the first stage to the last


def of_the_post(run: Run) -> Climb | None:
    """The publication's steps, measured as it measured them if the run did."""
    post = run.record.post
    return _climb(run, post.stages, post.setting or run.record.steps) if post else None


def ours(run: Run) -> Climb | None:
    """The steps past the publication's last stage, or all of them if there is no publication."""
    stages, post = run.subjects("stage"), run.record.post
    theirs = [name for name in stages if post and name in post.stages]
    later = [name for name in stages if name not in theirs]
    return _climb(run, later, run.record.steps, start=theirs)


@TABLES.add("steps", "Answer")
def table(run: Run) -> pd.DataFrame:
    """Each stage adds one idea, and its gain is its speed-up over the stage above, with a 95%
    interval. Counters are for one call, on the first corpus.
    """
    # `attrs["divider"]` is the place of the row at which the post ends and our steps begin.
    theirs, later = of_the_post(run), ours(run)
    first = theirs or later
    if first is None:
        raise NothingToShow("The run has fewer than two stages of a ladder.")
    ideas = {each.name: each.about for each in run.record.subjects}

    def rows_of(climb: Climb) -> list[list[str]]:
        return [
            [each.name, ideas[each.name], _gain(each), _published(each), _counter(run, each)]
            for each in climb.steps
        ]

    start = first.whole.before.subject
    rows = [[start, ideas[start], "", "", ""], *rows_of(first)]
    divider = len(rows) if theirs and later else None
    if theirs and later:
        setting = f": {later.where}" * (later.where != theirs.where)
        rows += [["", f"The post ends, and our steps begin{setting}", "", "", ""], *rows_of(later)]
    headings = ["stage", "idea", "gain", "published", "counter that moved"]
    frame = formatting.table(f"The steps: {first.where}", headings, rows)
    frame.attrs["divider"] = divider
    return frame.loc[:, (frame != "").any()]


def _gain(step: Step) -> str:
    """With a short interval, so that a row fits a terminal."""
    figure, space, marks = step.figure(interval=False).partition(" ")
    low, high = step.gain.low, step.gain.high
    interval = f" ({formatting.number(low)}-{formatting.number(high)})" if low and high else ""
    return f"{figure}{interval}{space}{marks}"


def _published(step: Step) -> str:
    return formatting.quantity(step.published, "x") if step.published else ""


def _counter(run: Run, step: Step) -> str:
    if counters.measured(run, step.column) and (where := step.elsewhere(run)):
        return f"(gains {where})"
    found = step.explaining(run) if step.direction else []
    found = found or counters.moves(run, step.before.subject, step.name, step.column)
    return found[0].short(run) if found else ""


def _climb(
    run: Run, stages: Sequence[str], setting: Setting | None, start: Sequence[str] = ()
) -> Climb | None:
    """From the last of `start` that was measured, if any was."""
    if setting is None or run.is_trial or not (columns := _columns(run, stages, setting)):
        return None

    def rungs(names: Sequence[str]) -> list[Measurement]:
        return list(filter(None, (ratios.mean(run, n, columns, setting.metric) for n in names)))

    found = [*rungs(start)[-1:], *rungs(stages)]
    if len(found) < 2:
        return None

    def step(before: Measurement, after: Measurement) -> Step:
        theirs = (published(run, each.subject, columns[0], each.metric) for each in (before, after))
        claimed, gain = ratios.speed_up(run, *theirs), ratios.speed_up(run, before, after)
        assert gain  # `ratios.mean` gives no zero
        return Step(before, after, columns, gain, claimed.value if claimed else None)

    parts = [select.size_name(columns[0]), found[0].workload, columns[0].mode]
    steps = [step(*pair) for pair in pairwise(found)]
    return Climb(", ".join(filter(None, parts)), steps, step(found[0], found[-1]))


def _columns(run: Run, stages: Sequence[str], setting: Setting) -> list[Column]:
    """Every corpus in the setting, or in the nearest one that the run has."""
    timed = [
        column
        for column in run.record.workloads
        if any(select.measurement(run, name, column, setting.metric) for name in stages)
    ]
    if not timed:
        return []
    best = min(timed, key=lambda c: (c.mode != setting.mode, c.parameters != setting.parameters))
    return [c for c in timed if (c.mode, c.parameters) == (best.mode, best.parameters)]


def published(run: Run, subject: str, column: Column, metric: str) -> Measurement | None:
    """The post's figure for this subject, or for the reference that the subject stands for."""
    found = (select.published(run, name, column, metric) for name in run.stand_ins(subject))
    return next(filter(None, found), None)
