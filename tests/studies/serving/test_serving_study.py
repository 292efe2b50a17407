"""The study, end to end on a small model, and the loads that it makes."""

import numpy as np
import pytest
import serving_fixtures

import workbench
from workbench import WorkbenchError
from workbench.report import CHARTS, TABLES
from workbench.studies.options import StudyOptions
from workbench.studies.serving import load, study
from workbench.studies.serving.load import Reply

embedder, reranker = serving_fixtures.embedder, serving_fixtures.reranker


def plan(model, **options):
    return study.plan(StudyOptions(model=model, quick=True, **options))


def test_the_server_and_a_peer_are_checked_timed_and_reported(embedder, tmp_path):
    subjects = ["graphs", "workbench", "sentence-transformers", "onnxruntime"]
    tasks = "mixed,query,latency,throughput,concurrency"
    options = {"model": embedder, "subjects": subjects, "tasks": tasks, "tokens": "32,512"}
    run = workbench.run(
        "serving", quick=True, rounds=1, out=tmp_path / "run", html=False, **options
    )
    frame, timed = run.frame, {"workbench", "sentence-transformers"}
    checks = frame.query("metric == 'mismatches'")
    assert set(checks.subject) == timed and not checks.value.any(), run.record.notices
    assert frame.query("metric == 'inputs_per_s'").groupby("subject").size().tolist() == [7] * 2
    notes = " ".join(frame.note.dropna())
    assert all(each in notes for each in ("needs a GPU", "at most 96 tokens", "no onnx/model.onnx"))
    assert set(TABLES["serving-leads"](run)["best library"]) == {"sentence-transformers"}
    for name in ("ladder", "latency", "throughput", "concurrency", "accuracy"):
        assert set(TABLES[f"serving-{name}"](run).subject) == timed
    for name in ("query", "timeline", "concurrency"):
        assert CHARTS[f"serving-{name}"](run).axes[0].has_data()


def test_a_reranker_is_scored_with_both_tokenizers(reranker, tmp_path):
    options = {"model": reranker, "subjects": "padded,int16", "rounds": 1, "html": False}
    run = workbench.run("serving", quick=True, out=tmp_path / "run", **options)
    assert run.frame.query("metric == 'mismatches'").value.tolist() == [0, 0]
    assert TABLES["serving-tokenizer"](run).subject.tolist() == ["padded", "int16"]
    assert len(CHARTS["serving-tokenizer"](run).axes[0].patches) == 4


def test_inputs_are_distinct_and_of_the_stated_length(reranker):
    scoring, _ = plan(reranker).workloads
    assert scoring.parameters["length"] == 96
    texts = [text for each in (*scoring.warm_up, *scoring.inputs) for text in each.texts]
    assert len(set(texts)) == len(texts) > 100
    assert {each.tokens for each in scoring.inputs} == {5 * 96}


def test_a_wrong_answer_is_not_timed(embedder):
    query, check = plan(embedder, tasks=["query"]).workloads

    def client(request):
        return lambda: Reply(lambda: np.roll(request.expected, 1, axis=1))

    subject = load.as_subject(lambda _: client, is_peer=False)
    with pytest.raises(ValueError, match="far off"):
        subject.adapt(query)[0].figures(query)
    checked = subject.adapt(check)[0]
    assert checked.answer(checked.call(check.inputs[0])) != check.expected[0]


def test_a_corpus_that_is_too_small_is_named(embedder, tmp_path):
    (tmp_path / "few.txt").write_text("a few words")
    with pytest.raises(WorkbenchError, match="few has too few inputs"):
        plan(embedder, tasks=["query"], corpus=[tmp_path / "few.txt"])
