"""Intervals, comparisons and verdicts, on made-up runs whose truth is known."""

import math
import random

import pytest
from msgspec.structs import replace
from typer.testing import CliRunner

from workbench import WorkbenchError
from workbench.calibration import calibrate
from workbench.cli import build_app
from workbench.harness.metrics import METRICS
from workbench.harness.record import (
    FORMAT,
    Claim,
    Machine,
    Measurement,
    Record,
    SubjectRecord,
    Term,
    WorkloadRecord,
)
from workbench.harness.run import Run
from workbench.harness.statistics import Estimate, summarize
from workbench.lab import changes
from workbench.report import captions, compare, ratios, summary, verdicts
from workbench.report.compare import compare_runs, compare_subjects


def made_up(times, seed=0, drift=1.0, sizes=(514,), rounds=10, noise=0.01, corpora=("en",)):
    """`times` maps a subject to its microseconds. All subjects share each round's pace."""
    rng = random.Random(seed)
    pace = [drift * math.exp(rng.gauss(0, 0.03)) for _ in range(rounds)]
    columns = [
        WorkloadRecord(name, "unseen", {"tokens": size}, 50, 50, 1, "")
        for name in corpora
        for size in sizes
    ]
    rows = []
    for column in columns:
        for subject, time in times.items():
            typical = time[column.name] if isinstance(time, dict) else time
            us = [typical * speed * math.exp(rng.gauss(0, noise)) for speed in pace]
            for metric, repeats in (("p50_us", us), ("mb_per_s", [2048 / each for each in us])):
                e, key = summarize(repeats), (subject, column.name, "unseen", column.parameters)
                rows.append(
                    Measurement(*key, metric, "counted", e.value, e.low, e.high, "", repeats)
                )
    roles = {"peer": "peer", "rival": "peer", "workbench": "library"}
    versions = {name: {"version": "1" if name in roles else str(seed)} for name in times}
    return Run(
        Record(
            format=FORMAT,
            version="0",
            study="made-up",
            title="",
            started="",
            seconds=0,
            status="complete",
            options={"protocol": "full", "rounds": rounds, "probes": ["clock"]},
            machine=Machine("cpu", "", "", "", ""),
            cpus=[0],
            metrics=METRICS,
            subjects=[SubjectRecord(n, roles.get(n, "stage"), "", versions[n]) for n in times],
            workloads=columns,
            measurements=rows,
        )
    )


def outcomes(comparison):
    return {change.new.subject: change.outcome for change in comparison.changes}


@pytest.mark.parametrize("rounds", [3, 10])
def test_a_95_percent_interval_covers_the_truth_95_times_in_100(rounds):
    rng = random.Random(rounds)
    samples = ([100 * math.exp(rng.gauss(0, 0.05)) for _ in range(rounds)] for _ in range(3000))
    covered = sum(each.low <= 100 <= each.high for each in map(summarize, samples))
    assert covered / 3000 == pytest.approx(0.95, abs=0.015)


def test_forty_cells_give_no_more_false_verdicts_than_one():
    def pair(seed):
        times = {"stage": 50, "peer": 90}
        return (made_up(times, seed + step, sizes=range(40), noise=0.03) for step in (0, 1000))

    false = [{c.outcome for c in compare_runs(*pair(s)).changes} for s in range(100)]
    assert sum(each != {"no clear difference"} for each in false) <= 4  # uncorrected: about 33


def test_drift_is_cancelled_and_a_real_change_is_not():
    old = made_up({"same": 50, "worse": 50, "better": 50, "peer": 90})
    new = made_up({"same": 50, "worse": 54, "better": 45, "peer": 90}, seed=1, drift=1.3)
    found = compare_runs(old, new)
    assert outcomes(found) == {"same": "no clear difference", "worse": "slower", "better": "faster"}
    assert found.regressed and "through peer" in found.notices[0]
    assert outcomes(compare_runs(old, new, reference="none"))["same"] == "slower"


def test_a_changed_subject_is_never_the_reference():
    found = compare_runs(made_up({"a": 50, "b": 50}), made_up({"a": 99, "b": 99}, seed=1))
    assert outcomes(found) == {"a": "slower", "b": "slower"}
    assert any("not corrected for drift" in notice for notice in found.notices)


def test_pairing_finds_what_drift_would_hide():
    run = made_up({"a": 50, "b": 51.5})
    assert outcomes(compare_subjects(run, "a", "b")) == {"b": "slower"}
    assert outcomes(compare_subjects(run, "b", "a")) == {"a": "faster"}


def test_other_machines_and_workloads_get_a_notice():
    old, new = made_up({"a": 50}), made_up({"a": 50}, sizes=(514, 130))
    new.record.machine = replace(new.record.machine, cpu="another")
    new.record.workloads[0] = replace(new.record.workloads[0], sha256="other")
    notices = " ".join(compare_runs(old, new).notices)
    for words in ("machines differ in cpu", "inputs are not the same", "only one run has 130"):
        assert words in notices


def test_the_exit_status_says_whether_anything_got_worse(tmp_path):
    broken = made_up({"a": 50, "peer": 90})
    lost = Measurement(
        "a", "en", "unseen", {"tokens": 514}, "load_ms", "unavailable", note="crashed"
    )
    broken.record.measurements = [*broken.record.measurements[2:], lost]
    runs = {"old": made_up({"a": 50, "peer": 90}), "slow": made_up({"a": 70, "peer": 90}, 1)}
    for name, run in {**runs, "broken": broken}.items():
        (tmp_path / name).mkdir()
        run.save(tmp_path / name)

    def status(*arguments):
        first, second, *options = arguments
        paths = [str(tmp_path / first), str(tmp_path / second)]
        return (
            CliRunner()
            .invoke(build_app(), ["compare", *paths, *options], catch_exceptions=False)
            .exit_code
        )

    assert [status("old", "old"), status("slow", "old"), status("old", "slow")] == [0, 0, 1]
    assert status("old", "slow", "--metric", "mb_per_s") == 1
    assert status("old", "slow", "--threshold", "0.5") == 0
    assert status("old", "broken") == 1


def test_the_lead_is_over_each_corpus_own_best_peer():
    times = {"workbench": 10, "peer": {"en": 20, "zh": 900}, "rival": {"en": 500, "zh": 80}}
    leads = ratios.leads(made_up(times, corpora=("en", "zh")))
    assert [lead.peer.subject for lead in leads] == ["peer", "rival"]
    overall = ratios.overall(leads)
    assert overall.low < 4 < overall.high and overall.value == pytest.approx(4, rel=0.02)


def test_calibration_finds_a_gross_slowdown():
    result = calibrate(comparisons=10, slowdown=9.0, rounds=5)
    assert (result.comparisons, result.planted, result.found) == (10, 1, 1)


def with_figure(metric, source, value, repeats=()):
    run = made_up({"a": 50})
    e = summarize(repeats or [value])
    key = ("a", "en", "unseen", {"tokens": 514}, metric, source)
    run.record.measurements.append(Measurement(*key, e.value, e.low, e.high, "", list(repeats)))
    return run


@pytest.mark.parametrize(
    ("metric", "first", "second", "regressed"),
    [
        ("cycles", ("counted", 100_000), ("counted", 101_500), False),
        ("page_faults", ("counted", 0), ("counted", 1), False),
        ("page_faults", ("counted", 0, [0, 0, 0]), ("counted", 0, [0, 0, 1]), False),
        ("page_faults", ("counted", 0, [0, 0, 0]), ("counted", 0, [50, 51, 52]), True),
        ("instructions", ("simulated", 100), ("counted", 0, [120, 120, 120]), False),
        ("instructions", ("simulated", 100_000), ("simulated", 101_500), True),
        ("allocations", ("counted", 0), ("counted", 1), True),
    ],
)
def test_only_exact_figures_get_a_verdict_from_one_sample(metric, first, second, regressed):
    old, new = with_figure(metric, *first), with_figure(metric, *second)
    assert compare_runs(old, new, compare.Test(metric)).regressed == regressed


def test_runs_without_clock_times_are_compared_by_their_counts():
    def unclocked(*figure):
        record = with_figure(*figure).record
        return Run(replace(record, measurements=record.measurements[-1:]))

    old, new = (unclocked("instructions", "simulated", count) for count in (100, 120))
    assert outcomes(compare_runs(old, new)) == {"a": "slower"}
    timed = with_figure("instructions", "simulated", 100)
    assert [each.new.metric for each in compare_runs(timed, new).changes] == ["instructions"]
    assert [each.new.metric for each in compare_runs(timed, timed).changes] == ["p50_us"]
    crashed = replace(new.record.measurements[0], source="unavailable", value=None, note="crashed")
    assert compare_runs(old, Run(replace(new.record, measurements=[crashed]))).lost
    faults = unclocked("page_faults", "counted", 1)
    with pytest.raises(WorkbenchError, match="--metric can name: page_faults"):
        compare_runs(faults, faults)


def test_stages_whose_c_is_unchanged_can_all_regress():
    found = compare_runs(made_up({"a": 50, "b": 50}), made_up({"a": 75, "b": 75}))
    assert outcomes(found) == {"a": "slower", "b": "slower"}


@pytest.mark.parametrize(
    ("time", "rounds", "low", "high", "holds"),
    [
        (104, 3, 1.0256, 1.1429, False),
        (104, 3, 0.88, 1.375, False),
        (104, 3, 0.8, 1.25, True),
        (108, 40, 1.0256, 1.1429, True),
        (108, 1, 0.5, 2, False),
    ],
)
def test_a_claimed_effect_holds_only_if_no_effect_is_ruled_out(time, rounds, low, high, holds):
    run = made_up({"a": time, "b": 100}, rounds=rounds, noise=0)
    row = run.record.measurements[0]
    spread = [value * (0.975, 1, 1.025)[at % 3] for at, value in enumerate(row.repeats)]
    run.record.measurements[0] = replace(row, repeats=spread)
    terms = [Term(name, "p50_us", {"tokens": 514}, "unseen") for name in "ab"]
    verdict = verdicts.judge(run, Claim("1", "", "", *terms, low, high))
    assert (verdict.outcome == "reproduced") == holds


@pytest.mark.parametrize(
    ("guess", "ours", "words"),
    [
        (1.2, (0.974, 0.86, 1.1), "too high"),
        (1.03, (0.974, 0.97, 0.98), "too high"),
        (0.98, (1.04, 1.03, 1.05), "too low"),
        (3, (1.5, 0.6, 3.7), "too wide to tell"),
        (2, (2.1, 2.05, 2.15), "close"),
    ],
)
def test_a_guess_is_close_only_if_near_and_in_the_right_direction(guess, ours, words):
    assert changes._finding("a", "b", Estimate(*ours), guess).endswith(f"{words}.")


def test_a_caption_counts_the_processes_that_ran():
    run = made_up({"a": 50}, rounds=1)
    run.record.options["rounds"], run.record.status = 3, "interrupted"
    assert "1 process a subject, and no intervals. The run was stopped" in captions.method(run)
    assert "1 process a subject" in summary.setting(run)
    assert "10 processes a subject, and 95% intervals" in captions.method(made_up({"a": 50}))
