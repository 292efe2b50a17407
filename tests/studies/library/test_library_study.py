"""The library study, and the BPE and WordPiece studies, on the real models."""

from dataclasses import replace

import pytest

import workbench
from workbench.corpus.text import open_corpora
from workbench.errors import WorkbenchError
from workbench.harness import cores
from workbench.harness.runner import RunFailed
from workbench.report import CHARTS, TABLES, formatting, plot, ratios
from workbench.studies import find_study
from workbench.studies.layouts.layout import TEMPLATE
from workbench.studies.options import StudyOptions
from workbench.studies.tokenizing import peers, repeats, tasks
from workbench.studies.tokenizing.model import Model

T5, GPT2, BERT = "google-t5/t5-small", "openai-community/gpt2", "google-bert/bert-base-uncased"
BRIEFLY = {"quick": True, "rounds": 1, "html": False}
has_two_cores = len({cores.threads_of(cpu)[0] for cpu in cores.allowed()}) > 1


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    """Plain prose, on which every peer should agree with the oracle."""
    text = open_corpora(["english"], limit=90_000)[0].text
    file = tmp_path_factory.mktemp("corpus") / "prose.txt"
    lines = (" ".join(filter(str.isalpha, line.split())) for line in text.split("\n"))
    file.write_text("\n".join(filter(str.isascii, lines)))
    return file


@pytest.fixture
def small(monkeypatch):
    sizes = {"LONG_BYTES": 9000, "BATCH_DOCUMENTS": 4, "RERANK_DOCUMENTS": 5}
    sizes |= {"BULK_CHARACTERS": 20_000, "BULK_DOCUMENT_BYTES": 5000}
    for name, size in (sizes | {"_DOCUMENTS_PER_THREAD": 3, "_MOST_QUERIES": 40}).items():
        monkeypatch.setattr(tasks, name, size)
    monkeypatch.setattr(tasks, "thread_counts", lambda most: [1, 2][:most])


EACH_PEER_ONCE = {
    T5: ["tokenizers-0.22", "sentencepiece", "iree-tokenizer"],
    GPT2: ["fastokens", "gigatoken", "tiktoken"],
    BERT: ["tokenizers-0.23", "tokenizers-1.0", "splintr-rs", "tokie", "nanotoken"],
}


def test_no_peer_is_left_out_of_the_next_test():
    known = {each.name for model in EACH_PEER_ONCE for each in peers.peers(Model(model))}
    assert known == {name for names in EACH_PEER_ONCE.values() for name in names}


@pytest.mark.parametrize("model", EACH_PEER_ONCE)
def test_every_peer_does_every_task_as_the_oracle_does(model, corpus, small, tmp_path):
    options = {"model": model, "corpus": corpus, "subjects": ["workbench", *EACH_PEER_ONCE[model]]}
    run = workbench.run("library", tasks=tasks.TASKS, out=tmp_path, **options, **BRIEFLY)
    speeds = run.frame.query("metric == 'mb_per_s'")
    assert set(speeds[speeds.value.isna()].note) == {"it gives no offsets"}
    wrong = run.frame.query("metric == 'mismatches'")
    assert set(wrong.task) == set(tasks.TASKS) - {"load"}
    differing = wrong[wrong.value > 0]
    assert set(zip(differing.subject, differing.task, strict=True)) == set()
    assert {"a rerank batch", "decode", "load", "memory"} < set(TABLES["tasks"](run).task)
    if has_two_cores:
        assert list(TABLES["threads"](run).subject) == run.subjects()
        assert set(plot.data_of(CHARTS["threads"](run)).threads) == {1, 2}


def test_several_models_share_one_table(corpus, small, tmp_path):
    options = {"corpus": corpus, "subjects": "workbench,fastokens,tokie", "out": tmp_path}
    workbench.run("library", model=[GPT2, BERT], tasks="documents,offsets", **options, **BRIEFLY)
    run, gpt2 = workbench.load_run(tmp_path), workbench.load_run(tmp_path / "1-gpt2")
    assert run.record.status == "complete"
    assert set(run.frame.query("subject == 'fastokens'").model) == {"gpt2"}
    table = TABLES["models"](run).set_index("model")
    assert list(table.index) == ["gpt2", "bert-base-uncased"]
    leads = [ratios.lead(gpt2, "workbench", each) for each in gpt2.record.workloads]
    assert table.loc["gpt2", "2 KB documents"].startswith(formatting.ratio(leads[0].ratio))
    worst = min(leads, key=lambda each: each.ratio.value)
    assert table.loc["gpt2", "worst cell"].startswith(formatting.ratio(worst.ratio))
    assert worst.peer.subject in table.loc["gpt2", "where"]


def test_bulk_takes_a_corpus_that_is_large_enough_or_else_installed_code(corpus, monkeypatch):
    for characters, name in ((20_000, "prose"), (200_000, "installed-code")):
        monkeypatch.setattr(tasks, "BULK_CHARACTERS", characters)
        monkeypatch.setattr(tasks, "BULK_DOCUMENT_BYTES", characters // 10)
        (bulk,), _ = tasks.task_workloads(Model(T5), StudyOptions(corpus=[corpus]), ["bulk"])
        assert (bulk.name, len(bulk.warm_up), len(bulk.inputs)) == (name, 5, 5)


@pytest.mark.parametrize("task", ["batch", "rerank", "offsets", "decode"])
def test_each_kind_of_answer_is_really_checked(task, corpus, small, tmp_path):
    def spoiled(options):
        plan = find_study("library").plan(options)
        (right,) = plan.workloads
        expected = [each[:-1] + b"?" for each in right.expected]
        return replace(plan, workloads=[replace(right, expected=expected)])

    study = replace(find_study("library"), plan=spoiled)
    options = {"model": T5, "corpus": corpus, "subjects": "workbench", "tasks": task}
    with pytest.raises(RunFailed, match="workbench differs"):
        workbench.run(study, out=tmp_path, **options, **BRIEFLY)


def test_no_task_repeats_text_and_sizes_are_as_stated():
    workloads, notices = tasks.task_workloads(
        Model(T5), StudyOptions(), ["queries", "long", "rerank"]
    )
    assert notices == []
    for workload in workloads:
        texts = [*workload.warm_up, *workload.inputs]
        if workload.parameters["task"] == "rerank":
            assert {len(batch) for batch in texts} == {200}
            texts = [batch[0][0] for batch in texts] + [pair[1] for b in texts for pair in b]
        elif workload.parameters["task"] == "long":
            assert all(999_996 < len(text.encode()) <= 1_000_000 for text in texts)
            texts = [line for text in texts for line in text.split("\n") if len(line) > 60]
        assert len(set(texts)) == len(texts) > 1


def test_made_up_words_repeat_as_often_as_stated():
    for workload in repeats.repeat_workloads(Model(T5), quick=True):
        seen, repeated = set(" ".join(workload.warm_up).split()), []
        for word in " ".join(workload.inputs).split():
            repeated.append(word in seen)
            seen.add(word)
        stated = workload.parameters["percent_repeated"]
        assert 100 * sum(repeated) / len(repeated) == pytest.approx(stated, abs=2 * bool(stated))


@pytest.mark.parametrize(
    ("study", "options", "cause"),
    [
        ("library", {"tasks": "encode"}, "Unknown task 'encode'"),
        ("library", {"tokens": 514}, "takes no --tokens"),
        ("library", {"model": T5, "tasks": "long"}, "too short for two documents of 1 MB"),
        ("library", {"model": T5, "subjects": "fastokens"}, "Unknown subject"),
        ("library", {"model": [T5, GPT2], "subjects": "fastokens"}, "None of the subjects reads"),
        ("bpe", {"model": [GPT2, T5]}, "takes one --model"),
        ("bpe", {"model": T5}, "use `workbench run unigram`"),
        ("unigram", {"model": BERT}, "use `workbench run wordpiece`"),
        ("bpe", {"subjects": [TEMPLATE]}, "needs a Unigram model"),
        ("machine", {"tasks": "threads"}, "takes no --tasks"),
    ],
)
def test_bad_options_get_their_cause(study, options, cause, corpus, tmp_path):
    with pytest.raises(WorkbenchError, match=cause):
        workbench.run(study, corpus=corpus, out=tmp_path, **options)


@pytest.mark.parametrize("study", ["bpe", "wordpiece"])
def test_every_stage_is_checked_and_timed(study, corpus, tmp_path, monkeypatch):
    monkeypatch.setattr(repeats, "PERCENTS", (0, 100))
    options = {"corpus": corpus, "tasks": "documents,repeats", "probes": "clock,allocations"}
    run = workbench.run(study, document_bytes=2048, out=tmp_path, **options, **BRIEFLY)
    assert run.subjects("stage")[-1] == "fast"
    assert list(TABLES["stages"](run).subject) == run.subjects()
    assert not run.frame.query("metric == 'mismatches'").value.any()
    assert plot.data_of(CHARTS["cache-gain"](run)).subject.iloc[-1] == "cached"
    if study == "bpe":
        verdicts = TABLES["claims"](run).set_index("#").verdict
        assert verdicts["2"] == "reproduced" and verdicts["4"] == "reproduced"
