"""The Unigram study, through its commands, on the real model."""

import io
import re
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pandas as pd
import pytest
from manual import command

import workbench
from workbench.cli import build_app
from workbench.corpus.text import open_corpora
from workbench.errors import WorkbenchError
from workbench.harness.results import LEAST_FOR_RATE
from workbench.report import CHARTS, TABLES, charts_of, plot, tables_of
from workbench.studies import find_study
from workbench.studies.options import StudyOptions
from workbench.studies.unigram.study import BY_NAME

HOSTILE = "=<b>$\\x$[red]語"  # a formula, markup, mathtext and a glyph that the chart font lacks


def values(run, metric, mode):
    rows = run.frame.query("metric == @metric and mode == @mode and tokens == 514")
    return rows.set_index("subject").value


@pytest.fixture(scope="module")
def everybody(tmp_path_factory):
    folder = tmp_path_factory.mktemp("everybody")
    corpus = folder / f"{HOSTILE}.txt"
    corpus.write_text(open_corpora(["english"], limit=40_000)[0].text, encoding="utf-8")
    options = ["--corpus", corpus, "--tokens", "514", "--document-bytes", "2048", "--rounds", "1"]
    options += ["--protocol", "quick", "--probes", "clock,allocations"]
    result = command("run", "unigram", *options, "--out", folder / "run")
    assert result.returncode == 0, result.stderr
    return workbench.load_run(folder / "run"), result.stdout


def test_every_stage_and_peer_is_checked_and_timed(everybody):
    run, printed = everybody
    assert run.subjects("stage") == list(BY_NAME) and len(run.subjects("peer")) == 7
    for mode in ("replay", "unseen"):
        assert (values(run, "p50_us", mode) > 0).all()
    # On plain English every peer agrees with the oracle, which shows that we spell its ids right.
    assert (values(run, "mismatches", "replay") == 0).all()
    assert "The steps" in printed and "the best peer" in printed and HOSTILE in printed


@pytest.mark.parametrize("mode", ["replay", "unseen"])
def test_only_the_first_stage_allocates(everybody, mode):
    allocations = values(everybody[0], "allocations", mode)
    assert allocations["hashmap"] > 2000 and allocations["tokenizers-0.23"] > 2000
    # Unseen text can make a reused buffer grow, once in a while.
    assert allocations[list(BY_NAME)[1:]].max() <= (0 if mode == "replay" else 0.25)


def test_the_csv_is_the_tidy_table(everybody):
    run = everybody[0]
    table = pd.read_csv(io.StringIO(command("report", run.folder, "--format", "csv").stdout))
    assert list(table.columns) == list(run.frame.columns) and len(table) == len(run.frame)
    assert set(table.workload) == {f"'{HOSTILE}"}
    assert not table.duplicated(["subject", "tokens", "document_bytes", "mode", "metric"]).any()
    missing = table.source == "unavailable"
    assert (missing == table.value.isna()).all() and table.note[missing].notna().all()


def test_the_report_is_one_file_in_which_names_stay_text(everybody):
    page = (everybody[0].folder / "report.html").read_text(encoding="utf-8")
    assert "<b>" not in page and "&lt;b&gt;" in page
    assert page.count("data:image/svg+xml") >= 8
    assert not re.search(r'(src|href)="(?!data:|#)', page)


def test_no_chart_mixes_the_modes(everybody):
    for view, figure in charts_of(everybody[0]):
        assert plot.data_of(figure)["mode"].nunique() == 1, view.name


@pytest.mark.needs("valgrind")
def test_a_run_with_every_probe_fills_the_published_tables(tmp_path):
    options = {"quick": True, "tokens": 514, "modes": "replay", "html": False, "rounds": 2}
    run = workbench.run("unigram", subjects="hashmap,packed", probes="all", out=tmp_path, **options)
    table = TABLES["post-packed"](run)
    gaps = table[table.figures == "here"].set_index("subject").eq("-").stack()
    # Where a replay of `packed` fits in L2, nothing reaches L3, which then has no miss rate.
    fits = values(run, "l2_misses", "replay")["packed"] < LEAST_FOR_RATE
    assert list(gaps[gaps].index) == [("packed", "L3 miss rate")] * int(fits)
    assert {"hot-lines", "memory", "phases-replay"} < {view.name for view, _ in tables_of(run)}
    assert plot.data_of(CHARTS["post-2"](run)).metric.eq("l2_miss_rate").all()

    again = workbench.run(
        "unigram", subjects="hashmap,packed", probes="valgrind", out=tmp_path / "again", **options
    )
    first, second = (
        run.frame[run.frame.metric == "valgrind_instructions"],
        again.frame[again.frame.metric == "instructions"],
    )
    assert list(second.value) == pytest.approx(list(first.value), rel=0.001)


def test_the_last_stage_marks_its_phases(tmp_path):
    options = {"quick": True, "tokens": 514, "modes": "unseen", "html": False, "rounds": 1}
    run = workbench.run("unigram", subjects="fast", probes="phases", out=tmp_path, **options)
    shares = plot.data_of(CHARTS["phases-unseen"](run)).set_index("metric").value
    assert shares["cache_share"] > 0 and shares.sum() == pytest.approx(1)


def test_another_model_and_a_users_file(tmp_path):
    mine = shutil.copy(BY_NAME["darts"].path, tmp_path / "mine.c")
    run = workbench.run(
        "unigram",
        model="google-t5/t5-small",
        subjects=[mine, "sentencepiece"],
        tokens=[130],
        quick=True,
        rounds=1,
        probes="clock",
        out=tmp_path / "run",
        html=False,
    )
    assert run.record.subjects[1].details["source"] == Path(mine).read_text()
    wrong = run.frame.query("metric == 'mismatches' and mode == 'replay'")
    assert dict(zip(wrong.subject, wrong.value, strict=True)) == {"sentencepiece": 0, "mine": 0}


def test_inputs_have_their_size_and_unseen_text_is_unseen():
    for workload in find_study("unigram").plan(StudyOptions()).workloads:
        if tokens := workload.parameters.get("tokens"):
            assert {len(ids) // 4 for ids in workload.expected} <= {tokens}
        texts = [*workload.warm_up, *workload.inputs]
        assert len(set(texts)) == len(texts)


@pytest.mark.parametrize(
    ("options", "environment", "cause"),
    [
        ([], {"CC": "no-such-compiler"}, "No C compiler"),
        (["--model", "nobody/no-such-model"], {"HF_HUB_OFFLINE": "1"}, "nobody/no-such-model"),
    ],
)
def test_an_error_is_one_message(tmp_path, options, environment, cause):
    result = command("run", "unigram", *options, cwd=tmp_path, **environment)
    assert result.returncode == 2 and cause in result.stderr and "Traceback" not in result.stderr
    assert not (tmp_path / "runs").exists()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--model short.txt", "short.txt"),
        ("--corpus short.txt --tokens 514", "too short for 514 tokens"),
        ("--corpus short.txt", "too short"),
        ("--corpus latin.txt", "not UTF-8"),
        ("--subjects dart", "Unknown subject 'dart'"),
        ("--tokens 1", "sizes from 3"),
        ("--tokens many", "whole numbers"),
        ("--probes vtune", "Unknown probe"),
        ("--cpu 99999", "CPU 99999"),
    ],
)
def test_a_bad_option_gets_its_cause(tmp_path, monkeypatch, options, cause):
    monkeypatch.chdir(tmp_path)
    Path("short.txt").write_text("A few words.")
    Path("latin.txt").write_bytes("déjà vu".encode("latin-1"))
    with pytest.raises(WorkbenchError, match=cause):
        build_app()(["run", "unigram", "--quick", *options.split()])
    assert not Path("runs").exists()


def test_ctrl_c_saves_the_run(tmp_path):
    options = ["--subjects", "fast", "--tokens", "130", "--probes", "clock", "--rounds", "999"]
    arguments = [sys.executable, "-m", "workbench", "run", "unigram", *options, "--out", tmp_path]
    with subprocess.Popen(arguments, stderr=subprocess.PIPE, text=True) as process:
        saved = tmp_path / "run.json"
        while process.poll() is None and not (
            saved.exists() and b'"counted"' in saved.read_bytes()
        ):
            time.sleep(0.05)
        process.send_signal(signal.SIGINT)
        assert "Traceback" not in process.communicate()[1]
    assert process.returncode == 130 and (tmp_path / "report.html").is_file()
    assert workbench.load_run(tmp_path).record.status == "interrupted"


def test_the_doctor_names_each_remedy():
    healthy = command("doctor")
    for topic in ("CPU", "caches", "counters", "huge pages", "governor", "sibling", "noise"):
        assert topic in healthy.stdout
    bare = command("doctor", PATH="/nonexistent", CC="cc")
    assert healthy.returncode == bare.returncode == 0
    for package in ("build-essential", "linux-perf", "valgrind"):
        assert f"apt install {package}" in bare.stdout


def test_help_imports_nothing_heavy():
    code = "import sys, workbench.cli as cli; cli.build_app(); print(*sys.modules)"
    imported = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"numpy", "pandas", "matplotlib", "scipy", "tokenizers"} & set(imported)
