"""The harness on toy subjects: what a run holds, and what each kind of trouble costs."""

import json
import os
import subprocess
import sys
from dataclasses import replace

import pandas as pd
import pytest
import toy_runs
from toy_runs import figure, measure, toy, words

import workbench
from workbench.errors import WorkbenchError
from workbench.harness import cores
from workbench.harness.installs import Package, environment_with, provide
from workbench.harness.runner import RunFailed, RunInterrupted
from workbench.harness.subject import Launch, Subject


def test_the_clock_reads_a_known_time_and_the_run_opens_again(tmp_path):
    run = measure(tmp_path, [toy("spin", toy_runs.spin)], [toy_runs.replay(100)])
    p50 = figure(run, "spin", "p50_us")
    assert p50.value == pytest.approx(100, rel=0.1)
    assert p50.low <= p50.value <= p50.high and len(p50.repeats) == 3
    assert figure(run, "spin", "mb_per_s").value <= 160

    saved = workbench.load_run(tmp_path / "run")
    pd.testing.assert_frame_equal(saved.frame, run.frame)
    assert {"subject", "workload", "tokens", "size", "mode", "metric", "source"} < set(saved.frame)
    samples = saved.samples("spin", "toy", "replay", size=100)
    assert len(samples) == 3 and min(each.min() for each in samples) >= 100_000


def test_each_cell_is_a_pinned_fork_that_sees_each_unseen_input_once(tmp_path):
    run = measure(tmp_path, [toy("s", toy_runs.remember)], [words("a", "x"), words("b", "x")])
    for workload in "ab":
        assert figure(run, "s", "calls", workload).repeats == [22] * 3
        assert figure(run, "s", "distinct", workload).value == 22
        assert figure(run, "s", "cpus", workload).value == 1
        assert len(set(figure(run, "s", "worker", workload).repeats)) == 3


def test_a_percentile_with_too_few_samples_is_unavailable(tmp_path):
    workloads = [words("few", "x", 20), words("many", "x", 100)]
    run = measure(tmp_path, [toy("s", toy_runs.shout)], workloads, rounds=1)
    few = figure(run, "s", "p99_us", "few")
    assert (few.source, few.value) == ("unavailable", None) and "20 samples" in few.note
    assert figure(run, "s", "p99_us", "many").source == "counted"


def test_the_published_protocol_has_no_time_cap(tmp_path):
    run = measure(
        tmp_path, [toy("s", toy_runs.remember)], [toy_runs.replay("a")], protocol="published"
    )
    assert figure(run, "s", "calls").repeats == [11_000] * 3
    assert len(run.samples("s", "toy", "replay", size="a")[0]) == 10_000


def test_trouble_costs_only_its_cell(tmp_path):
    reasons = {
        "crash": "SIGSEGV",
        "hang": "timed out after 2 s",
        "raise": "ValueError: no such word",
        "exit": "status 3",
    }
    subjects = [toy(trouble, toy_runs.shout, trouble=trouble) for trouble in reasons]
    run = measure(tmp_path, subjects, [words("bad", "bad"), words("good", "ok")], timeout=2)
    assert run.record.status == "complete"
    for name, reason in reasons.items():
        lost = figure(run, name, "p50_us", "bad")
        assert lost.source == "unavailable" and reason in lost.note
        assert len(figure(run, name, "p50_us", "good").repeats) == 3


def test_a_subject_that_cannot_load_costs_only_itself(tmp_path):
    def refuse(_toolchain):
        raise WorkbenchError("pip could not install it")

    subjects = [
        toy("absent", toy_runs.shout, "peer", trouble="absent"),
        toy("crashes", toy_runs.shout, "peer", trouble="crash on load"),
        Subject("uninstallable", "peer", "", refuse),
        toy("fine", toy_runs.shout),
    ]
    run = measure(tmp_path, subjects, [words("w", "ok")], rounds=1)
    assert "no_such_peer" in figure(run, "absent", "p50_us").note
    assert "SIGSEGV" in figure(run, "crashes", "p50_us").note
    assert "pip could not" in figure(run, "uninstallable", "p50_us").note
    assert figure(run, "fine", "p50_us").value > 0


def test_a_wrong_stage_fails_the_run_and_a_wrong_peer_is_marked(tmp_path):
    subjects = [
        toy(role, toy_runs.shout, role, trouble="wrong", on="x-7") for role in ("stage", "peer")
    ]
    with pytest.raises(RunFailed, match=r"stage differs from the oracle on 1 of 20 .*'x-7'"):
        measure(tmp_path, subjects, [words("w", "x")], rounds=1)
    run = workbench.load_run(tmp_path / "run")
    assert run.record.status == "failed"
    assert figure(run, "stage", "p50_us").value is None
    peer = figure(run, "peer", "p50_us")
    assert peer.value > 0 and "differs from the oracle" in peer.note


def test_an_interrupted_run_keeps_what_it_measured(tmp_path):
    def interrupt(progress):
        if progress.step == "clock" and progress.done == 2:
            assert workbench.load_run(tmp_path / "run").frame.value.notna().any()  # a checkpoint
            raise KeyboardInterrupt

    with pytest.raises(RunInterrupted):
        measure(tmp_path, [toy("s", toy_runs.spin)], [toy_runs.replay(50)], interrupt, rounds=9)
    run = workbench.load_run(tmp_path / "run")
    assert run.record.status == "interrupted"
    assert len(figure(run, "s", "p50_us").repeats) == 2


def test_time_off_the_core_is_flagged(tmp_path):
    run = measure(tmp_path, [toy("nap", toy_runs.nap)], [toy_runs.replay(500)], rounds=1)
    assert "under contention" in figure(run, "nap", "p50_us").note


def test_a_subject_does_not_pay_for_the_fork(tmp_path):
    run = measure(tmp_path, [toy("s", toy_runs.scribble)], [words("w", "x", 500)], rounds=1)
    assert figure(run, "s", "page_faults").value < 0.1  # one for each call, if memory stays shared


def test_a_command_reports_its_own_figures(tmp_path):
    run = measure(tmp_path, [toy("command", toy_runs.command)], [toy_runs.replay(21)], rounds=2)
    assert figure(run, "command", "draft_us").repeats == [42, 42]


def test_a_workload_gets_the_cores_that_it_asks_for(tmp_path):
    available = len({cores.threads_of(cpu)[0] for cpu in cores.allowed()})
    asked = [replace(words(str(n), "x"), cores=n) for n in (available, available + 1)]
    run = measure(tmp_path, [toy("s", toy_runs.remember)], asked, rounds=1)
    assert figure(run, "s", "cpus", str(available)).value == available
    assert f"needs {available + 1} cores" in figure(run, "s", "p50_us", str(available + 1)).note


def test_two_runs_take_different_cores(monkeypatch):
    monkeypatch.setattr(cores, "allowed", lambda: [9000, 9001, 9002, 9003])
    monkeypatch.setattr(cores, "threads_of", lambda cpu: [cpu // 2 * 2, cpu // 2 * 2 + 1])
    monkeypatch.setattr(cores, "busy_now", lambda: {9002: 1.0})
    with cores.claim() as first:
        assert first == [9001]  # 9003 is idle, and shares its core with a busy thread
        with cores.claim() as second:
            assert second[0] in (9002, 9003)
            assert cores.spare(first) == []


def test_a_run_never_overwrites(tmp_path):
    (tmp_path / "run").mkdir()
    (tmp_path / "run/notes.txt").write_text("mine")
    with pytest.raises(WorkbenchError, match="never overwrites"):
        measure(
            tmp_path,
            [Subject("s", "stage", "", lambda _: Launch(toy_runs.spin))],
            [toy_runs.replay(1)],
        )
    assert os.listdir(tmp_path / "run") == ["notes.txt"]  # noqa: PTH208


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "not a saved run"),
        (b"\xff\xfe", "not a saved run"),
        (b'{"format": 1, "study": "unigram"', "not a saved run"),
        (b'{"format": 1}', "not a saved run"),
        (json.dumps({"format": 99}).encode(), "Upgrade"),
    ],
)
def test_a_damaged_or_newer_run_is_refused_by_name(tmp_path, content, message):
    (tmp_path / "run.json").write_bytes(content)
    with pytest.raises(WorkbenchError, match=message):
        workbench.load_run(tmp_path)


def test_a_pinned_package_shadows_the_environments():
    code = "import tokenizers; print(tokenizers.__version__)"
    for version in ("0.23.3", "1.0.1"):
        environment = environment_with([Package("tokenizers", version)])
        found = subprocess.check_output([sys.executable, "-c", code], env=environment, text=True)
        assert found.strip() == version


def test_a_failed_install_leaves_nothing(tmp_path, monkeypatch):
    monkeypatch.setenv("WORKBENCH_CACHE", str(tmp_path))
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    with pytest.raises(WorkbenchError, match=r"pip could not install tokenizers==0\.0\.0"):
        provide(Package("tokenizers", "0.0.0"))
    assert not [path for path in (tmp_path / "packages").iterdir() if path.is_dir()]
