"""Full disks, unwritable caches, awkward paths, rivals and signals; and a run of an old format."""

import os
import resource
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest
import toy_runs
from manual import command
from toy_runs import figure, measure, toy

import workbench
from workbench.errors import WorkbenchError
from workbench.harness.probes import phases
from workbench.harness.runner import RunFailed
from workbench.native.build import BuildError

STUDY = """
import os, pathlib, time
from workbench.studies import kernels

def double(number):
    pathlib.Path(f"pid-{os.getpid()}").touch()
    time.sleep(float(os.environ.get("NAP", 0)))
    return len(bytearray(5000 * number)) // 2500

cases = kernels.cases("numbers", [(n,) for n in range(8)], lambda n: n + n)
STUDY = kernels.study("doubling", "Doubling", [kernels.python_function(double)], [cases])
"""
SAVED = Path(__file__).parents[1] / "data/run-format-1"
RUN = ["run", "study.py", "--quick", "--rounds", "1"]


@pytest.fixture
def folder(tmp_path):
    folder = tmp_path / "l'été 100% (copie)"
    folder.mkdir()
    (folder / "study.py").write_text(STUDY)
    return folder


@contextmanager
def disk():
    """Yields a switch: while it is on, no file grows past 1,000 bytes."""
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)

    def fill(full):
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, limits[1]) if full else limits)

    try:
        yield fill
    finally:
        fill(False)


def spin(folder, progress, size=1):
    workload = toy_runs.replay(50, details={"padding": "x" * size})
    return measure(folder, [toy("s", toy_runs.spin)], [workload], progress, rounds=3)


def test_a_disk_that_is_full_for_a_while_costs_nothing(tmp_path):
    with disk() as fill:
        run = spin(tmp_path, lambda at: fill(at.step == "clock" and at.done == 1))
    assert len(figure(workbench.load_run(run.folder), "s", "p50_us").repeats) == 3


def test_a_disk_that_stays_full_keeps_the_last_checkpoint(tmp_path):
    with disk() as fill, pytest.raises(RunFailed, match=r"Cannot save .* too large") as failed:
        spin(tmp_path, lambda at: fill(at.step == "clock" and at.done >= 2))
    assert len(figure(failed.value.run, "s", "p50_us").repeats) == 3
    assert len(figure(workbench.load_run(tmp_path / "run"), "s", "p50_us").repeats) == 2
    assert [each.name for each in (tmp_path / "run").iterdir()] == ["run.json"]


@pytest.mark.parametrize(("step", "cause"), [("plan", "Set TMPDIR"), ("build", "Cannot save")])
def test_a_disk_that_is_full_from_the_start_is_named_before_measuring(tmp_path, step, cause):
    with disk() as fill, pytest.raises(WorkbenchError, match=cause):
        spin(tmp_path, lambda at: fill((at.step, at.done) == (step, 1)), size=2000)
    assert spin(tmp_path, None).record.status == "complete"  # nothing is in its way


def test_a_cache_that_cannot_be_written_is_named(folder):
    result = command(*RUN, cwd=folder, WORKBENCH_CACHE=str(folder / "study.py/cache"))
    assert result.returncode == 2 and "Set WORKBENCH_CACHE" in result.stderr
    assert "Traceback" not in result.stderr and not (folder / "runs").exists()


def test_a_probe_that_cannot_be_compiled_costs_only_its_figures(tmp_path, monkeypatch):
    def refuse(_kernel):
        raise BuildError("the cache is read-only")

    monkeypatch.setattr(phases, "compile_kernel", refuse)
    run = measure(
        tmp_path, [toy("s", toy_runs.spin)], [toy_runs.replay(9)], probes=["clock", "phases"]
    )
    assert figure(run, "s", "p50_us").value and "read-only" in figure(run, "s", "search_share").note


def test_two_runs_at_once_with_an_empty_cache_and_awkward_paths(folder):
    places = {"WORKBENCH_CACHE": str(folder / "cache: é"), "TMPDIR": str(folder)}
    with ThreadPoolExecutor() as pool:
        results = list(pool.map(lambda _: command(*RUN, cwd=folder, **places), range(2)))
    assert [each.returncode for each in results] == [0, 0], [each.stderr for each in results]
    runs = list(map(workbench.load_run, (folder / "runs").iterdir()))
    assert len(runs) == 2 and not list(folder.glob("tmp*"))
    for run in runs:
        assert figure(run, "double", "p50_us").value and (run.folder / "report.html").is_file()
        assert figure(run, "double", "allocations").value  # the preloaded counter was found


def is_running(pid):
    with suppress(FileNotFoundError, ProcessLookupError):
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    return False


@pytest.mark.parametrize("sent", [signal.SIGTERM, signal.SIGKILL])
def test_a_run_that_is_ended_in_a_hung_cell_leaves_no_process(folder, sent):
    line = [sys.executable, "-m", "workbench", *RUN, "--out", "run"]
    environment = {**os.environ, "NAP": "40", "TMPDIR": str(folder)}
    with subprocess.Popen(line, cwd=folder, env=environment, stderr=subprocess.PIPE) as process:
        while process.poll() is None and not (started := list(folder.glob("pid-*"))):
            time.sleep(0.05)
        cell = int(started[0].name.removeprefix("pid-"))
        worker = os.getsid(cell)
        process.send_signal(sent)
        assert b"Traceback" not in process.communicate()[1]
    for _ in range(200):
        time.sleep(0.05 * (is_running(cell) or is_running(worker)))
    assert not is_running(cell) and not is_running(worker)
    assert workbench.load_run(folder / "run").record.status == "interrupted"


def test_output_to_a_full_disk_gets_its_cause():
    with Path("/dev/full").open("w") as full:
        line = [sys.executable, "-m", "workbench", "report", SAVED, "--format", "csv"]
        result = subprocess.run(line, stdout=full, stderr=subprocess.PIPE, text=True)
    assert (result.returncode, result.stderr) == (2, "workbench: No space left on device.\n")
