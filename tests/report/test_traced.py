"""The views of a trace, on kernels whose behaviour is known."""

import numpy as np
import pytest
from drawn import FLAGS, faults, texts_of
from msgspec.structs import replace

from workbench import WorkbenchError, lab
from workbench.harness.probes import trace
from workbench.harness.run import Run
from workbench.harness.runner import run_study
from workbench.harness.traces import CAUSES
from workbench.lab import reference
from workbench.report import CHARTS, TABLES, export, html, terminal, themes
from workbench.report.looks import Look
from workbench.report.shown import Nothing
from workbench.studies import kernels
from workbench.studies.options import StudyOptions

pytestmark = pytest.mark.skipif(bool(trace.why_not()), reason=trace.why_not())

VIEWS = ("cycles", "data", "fields", "code", "miss-curve", "what-if", "timeline")
NODES, STEPS = 2**15, 200  # 2 MB of nodes
SOURCE = """
#include <stdint.h>
typedef struct { uint32_t unused[3], next; char rest[48]; } node;

uint32_t chain(const uint32_t *nodes, const uint32_t *order) {
    uint32_t at = order[0], sum = 0;
    for (int i = 0; i < 200; i++) {
        at = ((const node *)nodes)[at].next; /* <waits> */
        sum += at;
    }
    return sum;
}

uint32_t apart(const uint32_t *nodes, const uint32_t *order) {
    uint32_t sum = 0;
    for (int i = 0; i < 200; i++) sum += ((const node *)nodes)[order[i]].next;
    return sum;
}
"""


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    file = tmp_path_factory.mktemp("kernels") / "walks.c"
    file.write_text(SOURCE)
    ring = np.random.default_rng(0).permutation(NODES).astype(np.uint32)
    nodes = np.zeros((NODES, 16), np.uint32)
    nodes[ring, 3] = np.roll(ring, -1)
    walks = [(nodes, ring[start : start + STEPS].copy()) for start in range(0, 2400, STEPS)]
    workload = kernels.cases("ring", walks, lambda nodes, order: int(nodes[order, 3].sum()))
    declared = "uint32_t {}(const uint32_t *nodes, const uint32_t *order)"
    subjects = [
        kernels.c_function(file, declared.format(name), flags=["-fno-tree-vectorize"])
        for name in ("chain", "apart")
    ]
    return kernels.study("walks", "Walks", subjects, [workload])


@pytest.fixture(scope="module")
def run(study, tmp_path_factory):
    options = StudyOptions(quick=True, probes=["clock", "trace"], rounds=1)
    return run_study(study, options, tmp_path_factory.mktemp("run"))


def finding(run, view, *subjects):
    return TABLES[view](run, subjects=subjects).attrs["finding"]


def changed(run, **fields):
    """With `apart` as a copy of `chain` that differs in these fields."""
    chain = next(each for each in run.traces if each.subject == "chain")
    return Run(run.record, traces=[chain, replace(chain, subject="apart", **fields)])


def test_the_causes_add_up_to_the_prediction(run):
    drawn = lab.cycles(run).data
    assert set(drawn["cause"]) == set(CAUSES)
    for subject, us in drawn.groupby("subject")["us"].sum().items():
        assert us == pytest.approx(run.find(subject, "ring", "unseen", {}, "predicted_us").value)
    said = finding(run, "cycles")
    assert said.startswith("Against chain, apart saves") and "µs on waiting for data" in said


def test_fewer_mispredictions_are_set_against_what_they_cost(run):
    chain = next(each for each in run.traces if each.subject == "chain")

    def version(name, wrong, **cycles):
        code = [replace(chain.instructions[0], mispredictions=wrong)]
        parts = dict.fromkeys(CAUSES, 0) | {"issue": 9000} | cycles
        return replace(chain, subject=name, instructions=code, cycles=parts, ghz=1)

    def said(*traces):
        return finding(Run(run.record, traces=traces), "cycles")

    before = version("chain", 100, mispredictions=3000)
    assert "saves 1* µs on mispredictions (29% fewer), but loses 1* µs on chains" in said(
        before, version("apart", 71, mispredictions=2000, chains=1000)
    )
    assert "Having 29% fewer mispredictions gains little: mispredictions took 3%" in said(
        version("chain", 100, mispredictions=300), version("apart", 71, mispredictions=200)
    )


def test_the_table_that_misses_is_named(run):
    assert finding(run, "data", "chain").startswith("chain waits most for nodes")
    row = TABLES["data"](run, subjects="chain").iloc[0]
    assert (row["table"], row["size"], row["L1 misses"]) == ("nodes", "2 MB", "200*")
    assert row["line used"] == "6%*"  # 4 bytes of 64


@pytest.mark.needs("addr2line")
def test_the_line_that_misses_is_named_and_stays_text(run):
    assert "chain at walks.c:8 has the most cycles" in finding(run, "code", "chain")
    for page in (lab.code(run, "chain").parts[0]._repr_html_(), html.as_html(run)):
        assert "&lt;waits&gt;" in page and "<waits>" not in page
    assert "chain waits most for nodes" in page


def test_misses_wait_in_a_chain_and_overlap_apart(run):
    assert "misses are alone in flight" in finding(run, "timeline", "chain")
    assert "misses overlap, up to" in finding(run, "timeline", "apart")


def test_the_curve_names_the_cache_that_would_do(run):
    curve = {2**power: 1000 if power < 21 else 10 for power in range(12, 28)}
    sizes = {"L1d": 2**15, "L2": 2**20, "L3": 2**25}
    said = finding(changed(run, cache_curve=curve, sizes=sizes), "miss-curve", "apart")
    assert "needs 2 MB of cache, which fits L3" in said
    assert "twice the L2 would take its misses there from 1,000* to 10*" in said


def test_a_what_if_is_simulated_again(run, study):
    drawn = lab.what_if(run, "chain", geometry=["width=1", "L3=64M"], study=study).data
    change = drawn.set_index("what_if")["change"]
    assert change["width=1"] > 0
    assert change["every load hits L1"] < -0.5


def test_the_function_with_most_misses_is_always_listed(run):
    spot = next(each for each in run.record.hotspots if each.line is None)
    busy = [replace(spot, function=f"f{n}", instructions=1e6 + n, l1_misses=1) for n in range(9)]
    missing = replace(spot, function="misses", instructions=1, l1_misses=1148)
    table = TABLES["hot-functions"](Run(replace(run.record, hotspots=[*busy, missing])))
    assert list(table["function"][:4]) == ["f8", "f7", "f6", "f5"]
    assert "misses" in list(table["function"])


@pytest.mark.parametrize("style", ["blog", "column", "slide", themes.PHONE])
def test_nothing_is_clipped(run, style):
    look = Look({"chain": f"ALIGN=16{FLAGS}", "apart": "_$\\bad$" + "W" * 45})
    for name in set(VIEWS) & set(CHARTS):
        with themes.styled(style) as chosen:
            figure = export.laid_out(export.chart(run, CHARTS[name], look).draw())
            assert faults(figure, chosen.least) == [], name
            labels = [each.get_label() for each in texts_of(figure)]
        assert ("_finding" in labels) == chosen.titled


def test_the_terminal_ends_each_view_in_its_sentence(run, capsys):
    terminal.show_traces(run, everything=True)
    printed = capsys.readouterr().out
    assert all(finding(run, view) in printed for view in VIEWS if view != "fields")


def test_what_is_lacking_is_said(run):
    shown = lab.cycles(Run(run.record, traces=[]))
    assert isinstance(shown, Nothing) and 'the probe "trace"' in shown.text
    assert "no traces for replay" in lab.data(run, mode="replay").text
    with pytest.raises(WorkbenchError, match="Unknown subject 'chian'"):
        lab.timeline(run, "chian")


def test_a_reference_run_keeps_its_traces(run, tmp_path, monkeypatch):
    monkeypatch.setattr(reference, "FOLDER", tmp_path)
    reference.ship(run)
    assert list(reference.load("walks").traces) == sorted(
        run.traces, key=lambda each: run.subjects().index(each.subject)
    )
    reference.load.cache_clear()
