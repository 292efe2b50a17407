"""The opening sentences, the steps and the verdicts, on made-up runs whose truth is known."""

import io
import json
import re
from pathlib import Path

import pytest
from msgspec.structs import replace

import workbench
from workbench.harness.metrics import METRICS
from workbench.harness.record import (
    FORMAT,
    Cache,
    Claim,
    Machine,
    Measurement,
    Post,
    Record,
    Setting,
    SubjectRecord,
    Term,
    WorkloadRecord,
)
from workbench.harness.run import Run
from workbench.harness.statistics import Estimate, summarize
from workbench.lab import reference
from workbench.report import TABLES, causes, claims, documents, html, pages, summary, terminal
from workbench.report.verdicts import decide, judge

SIZE = {"tokens": 514}
MACHINE = Machine("cpu", "", "", "", "", core_ghz=3, caches={"L2": Cache(1 << 20, 8)})
ROLES = {"mine": "user", "library": "peer"}


def figure(subject, metric, value, source="simulated", **more):
    return Measurement(subject, "en", "replay", SIZE, metric, source, value, **more)


def made_up(times, counts=(), published=None, **fields):
    rows = list(counts)
    for place, (name, time) in enumerate(times.items()):
        repeats = [time * (1 + 0.004 * ((turn + place) % 3)) for turn in range(6)]
        e = summarize(repeats)
        rows.append(figure(name, "p50_us", e.value, "counted", low=e.low, high=e.high))
        rows[-1] = replace(rows[-1], repeats=repeats)
    record = Record(
        **dict.fromkeys(["version", "study", "title", "started"], ""),
        format=FORMAT,
        seconds=0,
        status="complete",
        options={"protocol": "full", "rounds": 6, "probes": ["clock"]},
        machine=MACHINE,
        cpus=[0],
        metrics=METRICS,
        subjects=[
            SubjectRecord(name, ROLES.get(name, "stage"), f"idea {name}", huge_pages=name == "huge")
            for name in times
        ],
        workloads=[WorkloadRecord("en", "replay", SIZE, 1, 0, 1, "")],
        measurements=rows,
        published=[figure(n, "p50_us", t, "published") for n, t in (published or {}).items()],
        steps=Setting("p50_us", SIZE, "replay"),
        post=Post(["a", "b", "huge"], references=["a", "library"]),
    )
    return Run(replace(record, **fields))


def ladder(**fields):
    counts = [figure(name, "instructions", n) for name, n in (("a", 9e5), ("b", 3e5))]
    counts += [figure(name, "branch_misses", n) for name, n in (("huge", 4000), ("ours", 100))]
    counts += [figure("b", "pages_touched", 700), figure("huge", "huge_bytes", 5e7, "counted")]
    times = {"a": 120, "b": 40, "huge": 42, "ours": 21}
    return made_up(times, counts, {"library": 300, "b": 120, "huge": 100}, **fields)


def claim(above, below, low, high, metric="p50_us"):
    terms = [name and Term(name, metric, SIZE) for name in (above, below)]
    return Claim("1", "", "", *terms, low, high)


def test_the_opening_says_what_reproduced_what_won_and_why():
    first, each, ours = summary.findings(ladder())
    assert first.startswith("The published result reproduces: huge runs at 2.86x")
    assert first.endswith("against 3x in the post. That is 42.2 µs against 120 µs.")
    assert "b 3.00x (post: 2.50x)" in each and "Slower here: huge 0.952x (post: 1.20x)" in each
    assert "touches 700* pages" in each
    assert "wins most is b" in each and "instructions fall from 900K* to 300K*" in each
    assert "ours runs at 2x (" in ours and "branch misses fall from 4,000* to 100*" in ours


def test_a_ladder_that_gains_nothing_does_not_reproduce():
    run = made_up({"a": 50, "b": 50, "huge": 60}, published={"a": 300, "b": 120, "huge": 100})
    assert summary.findings(run)[0].startswith("The published result does not reproduce")


def test_the_table_of_steps_marks_where_the_post_ends():
    table = TABLES["steps"](ladder())
    assert list(table.stage) == ["a", "b", "huge", "", "ours"]
    assert list(table.published) == ["", "2.50x", "1.20x", "", ""]
    assert table.attrs["divider"] == 3 and "post ends" in table.idea[3]
    assert table["counter that moved"][4] == "branch misses 4,000* → 100*"


@pytest.mark.parametrize(("encoding", "dash"), [("utf-8", "─"), ("ascii", "-")])
def test_the_terminal_draws_that_line_in_any_encoding(monkeypatch, encoding, dash):
    out = io.TextIOWrapper(io.BytesIO(), encoding, errors="replace", write_through=True)
    monkeypatch.setattr("sys.stdout", out)
    terminal.show_table(TABLES["steps"](ladder()))
    lines = out.buffer.getvalue().decode(encoding).splitlines()
    assert lines[6].startswith(f"{dash * 2} The post ends") and lines[7].startswith("ours")


def test_a_count_is_not_compared_with_a_simulation():
    counts = [figure("a", "instructions", 5e6, "counted"), figure("b", "instructions", 3e5)]
    assert "counter that moved" not in TABLES["steps"](made_up({"a": 120, "b": 40}, counts))
    counts.append(figure("a", "simulated_instructions", 9e5))
    table = TABLES["steps"](made_up({"a": 120, "b": 40}, counts))
    assert table["counter that moved"][1] == "instructions 900K* → 300K*"


@pytest.mark.parametrize(
    ("ours", "bounds", "direction", "outcome"),
    [
        ((2.5, 2.4, 2.6), (2, 3), 1, "reproduced"),
        ((6.0, 5.0, 7.0), (2, 3), 1, "reproduced, but larger"),
        ((1.3, 1.2, 1.4), (2, 3), 1, "reproduced, but smaller"),
        ((0.2, 0.1, 0.3), (0.4, 0.6), -1, "reproduced, but larger"),
        ((1.0, 0.9, 1.1), (2, 3), 1, "not reproduced"),
        ((1.5, 0.9, 2.5), (2, 3), 1, "undecided"),
        ((0.16,), (0.08, 0.12), 0, "reproduced, but larger"),
        ((0.9,), (0.08, 0.12), 0, "not reproduced"),
        ((0.06,), (None, 0.05), 0, "not reproduced"),
    ],
)
def test_direction_and_size_are_judged_apart(ours, bounds, direction, outcome):
    assert decide(Estimate(*ours), *bounds, direction) == outcome


def test_the_ladder_is_judged_on_its_reference_with_the_library_beside():
    verdict = judge(made_up({"a": 100, "b": 40, "library": 240}), claim("a", "b", 2, 3))
    assert (verdict.outcome, verdict.beside) == ("reproduced", "library: 6.00x")
    verdict = judge(made_up({"b": 40, "library": 240}), claim("a", "b", 2, 3))
    assert (verdict.outcome, verdict.beside) == ("reproduced, but larger", "judged on library")
    assert judge(made_up({"a": 100, "b": 40}), claim("library", "b", 2, 3)).outcome == "not tested"


@pytest.mark.parametrize(("ours", "cause"), [(5e5, "b runs 500K* instructions"), (1e6, "no cause")])
def test_a_difference_has_a_cause_only_if_the_run_shows_one(ours, cause):
    run = made_up({"a": 200, "b": 40}, [figure("b", "instructions", ours)])
    run.record.published.append(figure("b", "instructions", 1e6, "published"))
    assert cause in judge(run, claim("a", "b", 2, 3)).cause


def test_a_subject_that_outgrows_only_our_l2_is_a_cause():
    post = Post(["a", "b"], caches={"L2": 4 << 20})
    run = made_up({"a": 200, "b": 40}, [figure("a", "lines_touched", 32_768)], post=post)
    assert judge(run, claim("a", "b", 2, 3)).cause.startswith("a touches 2 MB*")
    assert judge(run, claim("a", "b", 7, 8)).cause == causes.UNKNOWN


@pytest.mark.parametrize(
    ("source", "lines", "outcome"),
    [
        ("simulated", 4000, "undecided"),
        ("simulated", 40_000, "not reproduced"),
        ("counted", 4000, "not reproduced"),
    ],
)
def test_a_simulated_replay_that_fits_is_no_evidence(source, lines, outcome):
    counts = [figure("b", "l2_miss_rate", 0, source, low=0, high=0)]
    run = made_up({"b": 40}, [*counts, figure("b", "lines_touched", lines)])
    assert judge(run, claim("b", None, 0.02, 0.03, "l2_miss_rate")).outcome == outcome


def test_marks_travel_with_a_verdict():
    run = made_up({"a": 100, "b": 40})
    run.record.measurements[0] = replace(run.record.measurements[0], contended=True, differs=True)
    assert judge(run, claim("a", "b", 2, 3)).figure.endswith("!≠")


def test_untested_claims_stay_out_of_the_way():
    run = ladder(claims=[claim("a", "b", 2, 4), claim("absent", "b", 2, 3)])
    assert list(TABLES["claims"](run).verdict) == ["reproduced"]
    assert list(TABLES["claims-untested"](run).reason) == ["absent was not in this run"]
    assert summary.findings(run)[-1] == "The claims, part by part: 1 reproduced."


def test_a_quick_run_says_what_a_full_one_adds():
    run = ladder(options={"quick": True, "protocol": "quick", "rounds": 3, "probes": ["clock"]})
    assert "a full one adds narrower intervals" in summary.findings(run)[-1]


@pytest.mark.parametrize(
    ("huge_ns", "words"), [(1, "remove page"), (20, "but do not remove"), (39, "do not shorten")]
)
def test_the_user_learns_whether_huge_pages_shorten_walks(huge_ns, words):
    machine = replace(MACHINE, small_page_walk_ns=40, huge_page_walk_ns=huge_ns)
    assert words in pages.on_this_machine(ladder(machine=machine))


def test_a_users_subject_leads_its_run_with_no_claims_and_no_ladder():
    counts = [figure(name, "l2_accesses", n) for name, n in (("b", 12_000), ("mine", 3000))]
    run = made_up({"a": 120, "b": 40, "mine": 32}, counts, claims=[claim("a", "b", 2, 4)])
    opening = " ".join(summary.findings(run))
    assert opening.startswith("mine takes 32.1 µs") and "L2 accesses fall from 12K*" in opening
    assert next(iter(TABLES["overview"](run).subject)) == "mine"
    assert not re.search("claim|ladder|the post", documents.as_markdown(run), re.IGNORECASE)


@pytest.mark.parametrize("study", ["unigram", "bpe", "lookup", "serving"])
def test_a_reference_run_opens_with_its_answer_and_explains_each_difference(study, capsys):
    run = reference.load(study)
    terminal.show_run(run)
    lines = capsys.readouterr().out.splitlines()
    assert "published result" in lines[3] and len(lines) < 50
    assert all(each.cause for each in claims.judged(run) if each.outcome != "reproduced")


@pytest.mark.parametrize(
    ("group", "metric", "cells", "words"),
    [
        ("library", "mb_per_s", [{"task": "queries"}], "1 of 1 cells. Its worst is 3x"),
        ("serving", "inputs_per_s", [{"task": "mixed"}], "3x on mixed (against peer)"),
        ("decoding", "tokens_per_s", [{"tokens": 9, "draft": n} for n in (0, 8)], "by 2x on en"),
    ],
)
def test_a_study_adds_its_own_sentence(group, metric, cells, words):
    speeds = {"workbench": 30} | ({} if group == "decoding" else {"peer": 10})
    run = made_up(
        {},
        views=[group],
        metrics={metric: METRICS["mb_per_s"]},
        subjects=[SubjectRecord(n, "peer" if n == "peer" else "library", "") for n in speeds],
        workloads=[WorkloadRecord("en", "unseen", each, 1, 0, 1, "") for each in cells],
        measurements=[
            Measurement(name, "en", "unseen", each, metric, "counted", speed * place)
            for name, speed in speeds.items()
            for place, each in enumerate(cells, 1)
        ],
        steps=None,
        post=None,
    )
    assert words in " ".join(summary.findings(run))


def test_most_of_unigrams_differences_have_a_known_cause():
    verdicts = claims.judged(reference.load("unigram"))
    found = [each.cause for each in verdicts if each.outcome not in ("reproduced", "not tested")]
    assert found.count(causes.UNKNOWN) < len(found) / 4


def test_every_format_opens_with_the_answer_and_then_the_steps():
    run = ladder()
    for document in (documents.as_markdown(run), documents.as_latex(run), html.as_html(run)):
        assert document.index("The published result") < document.index("The steps")


def test_a_run_of_format_1_gets_its_steps(tmp_path):
    old = json.loads((Path(__file__).parents[1] / "data/run-format-1/run.json").read_bytes())
    renamed = json.dumps(old).replace('"workbench"', '"packed"').replace('"library"', '"stage"')
    (tmp_path / "run.json").write_text(renamed)
    table = TABLES["steps"](workbench.load_run(tmp_path))
    assert list(table.stage) == ["darts", "packed"] and table.published[1] == "1.04x"
