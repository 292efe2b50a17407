"""From recorded perf output, through the probe and a saved run, to every format of the report."""

import sys
from dataclasses import replace
from pathlib import Path

import pytest

import workbench
from workbench.harness import known_kernels
from workbench.harness.probes import perf_stat
from workbench.harness.record import Claim, Post, Setting, Term
from workbench.harness.runner import run_study
from workbench.harness.study import Options, Plan, Study
from workbench.harness.workload import Workload
from workbench.report import TABLES, documents, html, terminal

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")

DATA = Path(__file__).parents[1] / "data/perf"
RECORDINGS = {"shared": "intel-walk-cycles", "slow": "generic-events-repeat", "fast": "amd-zen2"}
CALLS = 10


def stage(name):
    plain = known_kernels.subject("counted_loop", name)
    environment = {"RECORDING": str(DATA / f"{RECORDINGS[name]}.csv")}
    return replace(
        plain, launch=lambda tools: replace(plain.launch(tools), environment=environment)
    )


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    terms = [Term(name, "instructions", {}, "unseen") for name in ("slow", "fast")]
    study = Study(
        "recorded",
        "Recorded counters",
        lambda _: Plan(list(map(stage, RECORDINGS)), [Workload("w", "unseen", {}, [9] * CALLS)]),
        claims=[Claim("1", "Instructions fall", "about 700x", *terms, 560, 875)],
        steps=Setting(),
        post=Post(["shared", "slow", "fast"]),
    )
    folder = tmp_path_factory.mktemp("recorded")
    with pytest.MonkeyPatch.context() as patch:
        stand_in = Path(__file__).with_name("recorded_perf.py")
        patch.setattr(perf_stat, "COMMAND", (sys.executable, "-I", "-S", str(stand_in)))
        patch.setenv("RECORDING", str(DATA / "generic-events-repeat.csv"))
        run_study(study, Options(probes=["clock", "perf"], protocol="quick", rounds=2), folder)
    return workbench.load_run(folder)


def test_counted_figures_are_unmarked_and_multiplexed_ones_are_estimates(run):
    table = TABLES["counters-unseen"](run).set_index("subject")
    assert list(table.instructions) == ["9.62G~", "351M", "517K"]  # of one call in ten
    assert list(table.IPC) == ["1.57~", "0.290", "8.37"]
    assert TABLES["stalls-unseen"](run).set_index("subject").loc["slow", "L1 miss rate"] == "51.4%"


def test_counted_figures_decide_a_claim(run):
    (row,) = TABLES["claims"](run).itertuples()
    assert (row.verdict, row.here) == ("reproduced", "679x")


def test_every_format_explains_a_step_by_its_counted_figures(run, capsys):
    terminal.show_run(run)
    printed = capsys.readouterr().out
    for document in (printed, documents.as_markdown(run), html.as_html(run)):
        assert "instructions 351M → 517K" in document
    assert "351M" in documents.as_latex(run)
