"""Compare two runs, or two subjects of one run, and say what really changed."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

import pandas as pd

from workbench.errors import WorkbenchError
from workbench.harness.metrics import is_exact, is_time
from workbench.harness.record import Measurement
from workbench.harness.run import Run
from workbench.harness.statistics import Estimate, by_round, summarize, unpaired_ratio
from workbench.harness.study import choose
from workbench.report import formatting, select
from workbench.report.select import Column

Outcome = Literal["faster", "slower", "no clear difference"]
NO_REFERENCE = "none"
_USUAL_METRICS = ("p50_us", "mb_per_s", "instructions", "allocations")


@dataclass(frozen=True)
class Test:
    metric: str = ""  # by default, the first of `_USUAL_METRICS` that the runs have
    level: float = 0.01  # the chance of any false verdict in the whole table
    threshold: float = 0.01  # a smaller change is no verdict, however certain


@dataclass(frozen=True)
class Change:
    column: Column
    old: Measurement
    new: Measurement
    ratio: Estimate  # new / old
    outcome: Outcome


@dataclass(frozen=True)
class Comparison:
    changes: list[Change]
    notices: list[str]
    lost: list[str]  # our cells that the old run measured and the new one tried in vain
    table: pd.DataFrame

    @property
    def regressed(self) -> bool:
        return bool(self.lost) or any(change.outcome == "slower" for change in self.changes)


@dataclass(frozen=True)
class _Pair:
    column: Column
    old: Measurement
    new: Measurement
    ratio_at: Callable[[float], Estimate]  # given a confidence


USUAL = Test()


def either(
    runs: Sequence[Run], subjects: Sequence[str], test: Test, reference: str | None
) -> Comparison:
    if len(runs) == 2 and not subjects:
        return compare_runs(runs[0], runs[1], test, reference)
    if len(runs) == 1 and len(subjects) == 2:
        return compare_subjects(runs[0], subjects[0], subjects[1], test)
    raise WorkbenchError("Give two runs, or one run and --subjects A,B.")


def compare_subjects(run: Run, old: str, new: str, test: Test = USUAL) -> Comparison:
    """Within a run the two took turns, so each round is a pair and drift cancels."""
    test = _checked(test, run)
    choose("subject", [old, new], run.subjects())
    pairs = []
    for column in run.record.workloads:
        before, after = (select.measurement(run, name, column, test.metric) for name in (old, new))
        if before and after:
            rounds = by_round(after.repeats, before.repeats)
            ratio_at = partial(summarize, rounds) if any(rounds) else _exactly(before, after)
            pairs.append(_Pair(column, before, after, ratio_at))
    return _conclude(run, pairs, test, f"{new} against {old}", [], [])


def compare_runs(
    old: Run, new: Run, test: Test = USUAL, reference: str | None = None
) -> Comparison:
    """Each subject is taken relative to a reference that did not change, which cancels drift."""
    test = _checked(test, old, new)
    if old.record.study != new.record.study:
        raise WorkbenchError(
            f"The runs are of two studies: {old.record.study}, {new.record.study}."
        )
    shared = [name for name in new.subjects() if name in old.subjects()]
    notices = list(_differences(old, new))
    is_timed = is_time(test.metric)
    if reference is None:
        reference = _unchanged(old, new, shared, test.metric) if is_timed else NO_REFERENCE
    choose("reference", [reference], [*shared, NO_REFERENCE])

    pairs, lost, drifts, uncorrected = [], [], [], False
    for column in new.record.workloads:
        anchors = [select.measurement(run, reference, column, test.metric) for run in (old, new)]
        if anchors[0] and anchors[1]:
            drifts.append(select.value(anchors[1]) / (select.value(anchors[0]) or 1))
        for name in shared:
            before, after = (
                select.measurement(run, name, column, test.metric) for run in (old, new)
            )
            if before and after and name != reference:
                relative = [
                    by_round(own.repeats, anchor.repeats) if anchor else []
                    for own, anchor in zip((after, before), anchors[::-1], strict=True)
                ]
                corrected = all(map(any, relative))
                sides = relative if corrected else [after.repeats, before.repeats]
                spread = all(map(any, sides))
                uncorrected |= spread and not corrected
                ratio_at = (
                    partial(unpaired_ratio, sides[0], sides[1])
                    if spread
                    else _exactly(before, after)
                )
                pairs.append(_Pair(column, before, after, ratio_at))
            elif before and not after and name not in new.subjects("peer"):
                lost += _loss(new, name, column, test.metric)
    if drifts:
        drift = formatting.quantity(summarize(drifts).value, "x")
        notices.append(f"Corrected for drift through {reference}, whose own figures moved {drift}.")
    if is_timed and uncorrected:
        notices.append(
            f"{'Some ratios are' if drifts else 'The ratios are'} not corrected for drift. For "
            "that, both runs need the same peer, or --reference must name an unchanged subject."
        )
    return _conclude(new, pairs, test, "The second run against the first", notices, lost)


def _checked(test: Test, *runs: Run) -> Test:
    if not 0 < test.level < 1:
        raise WorkbenchError(f"--level is a probability, such as 0.01, not {test.level}.")
    if not 0 <= test.threshold < 10:
        raise WorkbenchError(f"--threshold is a fraction, such as 0.02, not {test.threshold}.")
    tried = [dict.fromkeys(each.metric for each in run.record.measurements) for run in runs]
    # Only the first run must have values: cells that the second has lost are a regression.
    measured = {each.metric for each in runs[0].record.measurements if each.value is not None}
    shared = [name for name in tried[0] if name in measured and name in tried[-1]]
    metric = test.metric or next((name for name in _USUAL_METRICS if name in shared), "")
    if not metric:
        raise WorkbenchError(
            "No time or count is on both sides. "
            f"--metric can name: {', '.join(shared) or 'nothing'}."
        )
    for names in tried:
        choose("metric", [metric], names)
    return replace(test, metric=metric)


def _loss(run: Run, subject: str, column: Column, metric: str) -> list[str]:
    """A cell that crashed or gave wrong answers has no figure at all, not even its load time."""
    find = partial(run.find, subject, column.name, column.mode, column.parameters)
    row = find("load_ms") or find(metric)  # a run without the clock has no load times
    if row and row.value is None and column.inputs and not row.interrupted:
        return [f"{subject} ({select.column_name(column)}): {row.note}"]
    return []


def _exactly(before: Measurement, after: Measurement) -> Callable[[float], Estimate]:
    """For figures without rounds to divide. Unless they are exact, the ratio has no interval."""
    old, new = select.value(before), select.value(after)
    ratio = new / old if old else (float("inf") if new else 1.0)
    is_certain = all(
        is_exact(own) or (is_exact(other) and other.value == 0 and bool(own.low))
        for own, other in ((before, after), (after, before))
    )
    return lambda _: Estimate(ratio, ratio, ratio) if is_certain else Estimate(ratio)


def _unchanged(old: Run, new: Run, shared: list[str], metric: str) -> str:
    """The steadiest peer with one version in both runs.

    Never a subject of ours: its version covers its C, and not the Python that builds its tables.
    """

    def version(run: Run, name: str) -> str | None:
        return run.record.subjects[run.subjects().index(name)].details.get("version")

    def noise(name: str) -> float:
        found = (
            select.measurement(run, name, c, metric)
            for run in (old, new)
            for c in run.record.workloads
        )
        widths = [each.high / each.low for each in found if each and each.low and each.high]
        return summarize(widths).value if widths else float("inf")

    peers = [name for name in new.subjects("peer") if name in shared and len(shared) > 1]
    same = [
        name for name in peers if version(old, name) and version(old, name) == version(new, name)
    ]
    usable = [name for name in same if noise(name) < float("inf")]
    return min(usable, key=noise, default=NO_REFERENCE)


def _differences(old: Run, new: Run) -> Iterator[str]:
    a, b = old.record, new.record
    for fact in (
        "cpu",
        "architecture",
        "caches",
        "system",
        "python",
        "compiler",
        "governor",
        "transparent_huge_pages",
    ):
        before, after = getattr(a.machine, fact), getattr(b.machine, fact)
        if before != after:
            values = "" if fact == "caches" else f": {before or 'none'}, then {after or 'none'}"
            yield f"The machines differ in {fact.replace('_', ' ')}{values}."
    if a.details.get("model_sha256") != b.details.get("model_sha256"):
        yield f"The models differ: {a.details.get('model')}, then {b.details.get('model')}."
    geometries = [record.details.get("simulated geometry") for record in (a, b)]
    if all(geometries) and geometries[0] != geometries[1]:
        yield f"The simulated caches differ: {geometries[0]}, then {geometries[1]}."
    if a.options["protocol"] != b.options["protocol"]:
        yield f"The protocols differ: {a.options['protocol']}, then {b.options['protocol']}."
    texts = [{select.column_name(each): each.sha256 for each in r.workloads} for r in (a, b)]
    if changed := [name for name, sha in texts[0].items() if texts[1].get(name, sha) != sha]:
        yield f"The workloads differ: the inputs are not the same for {'; '.join(changed)}."
    if alone := sorted(texts[0].keys() ^ texts[1].keys()):
        yield f"The workloads differ: only one run has {'; '.join(alone)}."
    if alone := sorted(set(old.subjects()) ^ set(new.subjects())):
        yield f"Only one run has {', '.join(alone)}."
    for which, record in (("first", a), ("second", b)):
        if record.status != "complete":
            yield f"The {which} run is incomplete ({record.status})."


def _by_other_means(pair: _Pair | Change) -> bool:
    return (pair.old.source == "simulated") != (pair.new.source == "simulated")


def _conclude(
    run: Run, pairs: list[_Pair], test: Test, title: str, notices: list[str], lost: list[str]
) -> Comparison:
    if not pairs and not lost:
        raise WorkbenchError(" ".join([f"No cell has {test.metric} on both sides.", *notices]))
    confidence = 1 - test.level / max(len(pairs), 1)  # Bonferroni, so intervals agree with verdicts
    lower_is_better = run.metric(test.metric).better == "lower"
    changes = []
    for pair in pairs:
        ratio = pair.ratio_at(confidence)
        if _by_other_means(pair):
            ratio = Estimate(ratio.value)
        rose = ratio.low is not None and ratio.low > 1 and ratio.value > 1 + test.threshold
        fell = ratio.high is not None and ratio.high < 1 and ratio.value < 1 / (1 + test.threshold)
        outcome: Outcome = "no clear difference"
        if rose or fell:
            outcome = "faster" if fell == lower_is_better else "slower"
        changes.append(Change(pair.column, pair.old, pair.new, ratio, outcome))
    if any(map(_by_other_means, pairs)):
        notices.append("A simulated figure against one that is not gets no verdict.")
    if any(c.ratio.low is None and not _by_other_means(c) for c in changes):
        notices.append("A figure from one process has no interval, and so gets no verdict.")
    if any(side.contended for pair in pairs for side in (pair.old, pair.new)):
        notices.append("Some figures (!) were taken under contention.")
    if any(side.differs for pair in pairs for side in (pair.old, pair.new)):
        notices.append("For some figures (≠) the output differs from the oracle's.")
    rows = [
        [
            each.new.subject,
            select.column_name(each.column),
            *(formatting.cell(run, side, interval=False) for side in (each.old, each.new)),
            formatting.ratio(each.ratio),
            f"{each.outcome} {formatting.marks(each.old, each.new)}".strip(),
        ]
        for each in changes
    ]
    title = (
        f"{title}: {formatting.heading(run, test.metric)}, with intervals that all hold together "
        f"at {100 * (1 - test.level):g}%"
    )
    headings = ["subject", "workload", "first", "second", "second / first", "verdict"]
    return Comparison(changes, notices, lost, formatting.table(title, headings, rows))
