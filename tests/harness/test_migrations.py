import json
from pathlib import Path

import msgspec
import pytest

import workbench
from workbench.harness.record import FORMAT
from workbench.report import TABLES, charts_of, documents, formatting, summary, tables_of

SAVED = Path(__file__).parents[1] / "data/run-format-1"


def saved():
    return json.loads((SAVED / "run.json").read_bytes())


def opened(tmp_path, run):
    (tmp_path / "run.json").write_text(json.dumps(run))
    return workbench.load_run(tmp_path)


def test_a_run_saved_in_format_1_opens_with_its_tables_and_charts():
    """Never regenerate it: a new format gets a new fixture beside this one."""
    run = workbench.load_run(SAVED)
    assert run.record.format == FORMAT and run.subjects() == ["darts", "workbench", "sentencepiece"]
    p50 = run.find("darts", "english", "replay", {"tokens": 514}, "p50_us")
    samples = run.samples("darts", "english", "replay", tokens=514)
    medians = [sorted(each)[len(each) // 2] / 1e3 for each in samples]
    assert p50.repeats == pytest.approx(medians, rel=0.01) and len(medians) == 2
    assert {"ladder", "best-peer", "claims-untested", "hot-lines"} < {
        v.name for v, _ in tables_of(run)
    }
    assert {"ladder", "best-peer"} < {view.name for view, _ in charts_of(run, "Results")}
    assert TABLES["ladder"](run).iloc[0, 1] in documents.as_markdown(run)


def test_every_value_of_format_1_survives(tmp_path):
    renamed = {"above": "numerator", "below": "denominator"}

    def assert_within(old, new):
        if isinstance(old, dict):
            for name, value in old.items():
                assert_within(value, new[renamed.get(name, name)])
        elif isinstance(old, list):
            for pair in zip(old, new, strict=True):
                assert_within(*pair)
        else:
            assert old == new

    run = workbench.load_run(SAVED)
    old = saved() | {"format": FORMAT}
    for claim in old["claims"]:  # those about the ladder now start where it does
        if claim["number"] in ("1", "2", "3"):
            claim["text"] = claim["text"].replace("tokenizers-0.23", "the reference")
            for term in (claim["above"], claim["below"]):
                term["subject"] = term["subject"].replace("tokenizers-0.23", "hashmap")
    assert_within(old, msgspec.to_builtins(run.record))
    run.save(tmp_path)
    assert workbench.load_run(tmp_path).record == run.record


def test_the_words_of_format_1_become_fields(tmp_path):
    old = saved()
    rows = [each for each in old["measurements"] if each["metric"] == "p50_us"][:4]
    rows[0]["note"] = "under contention: the core was shared or throttled in 1 of 2 processes"
    rows[1]["note"] = "differs from the oracle on 3 of 80 inputs"
    rows[2] |= {"note": "the run was interrupted", "value": None, "source": "unavailable"}
    rows[3]["note"] = ""
    old["measurements"] = rows
    old["notices"] = [
        "This is the reference run that ships with the workbench, and not a run of this machine."
    ]
    run = opened(tmp_path, old)
    found = [(row.contended, row.differs, row.interrupted) for row in run.record.measurements]
    assert found == [(1, 0, 0), (0, 1, 0), (0, 0, 1), (0, 0, 0)]
    assert run.record.is_reference and summary.notices(run).count(old["notices"][0]) == 1


def test_words_in_a_note_mark_nothing():
    run = workbench.load_run(SAVED)
    row = run.find("darts", "english", "replay", {"tokens": 514}, "p50_us")
    row = msgspec.structs.replace(row, note="differs from X under contention", contended=False)
    assert formatting.marks(row) == ""
    assert formatting.marks(msgspec.structs.replace(row, contended=True, differs=True)) == "!≠"


def test_a_users_study_of_format_1_named_like_ours_gets_its_results(tmp_path):
    run = opened(tmp_path, saved() | {"study": "library", "title": "My library"})
    assert "cells" in {view.name for view, _ in tables_of(run, "Results")}


@pytest.mark.parametrize("damage", [{"measurements": [3]}, {"subjects": None}, {"format": 0}])
def test_a_damaged_run_of_format_1_gets_a_message(tmp_path, damage):
    with pytest.raises(workbench.WorkbenchError, match="is not a saved run"):
        opened(tmp_path, saved() | damage)
