"""Layouts that learn from a corpus or are placed in numpy, whole encoders, and attempts."""

import hashlib
import json
import shutil
import subprocess
from dataclasses import replace

import numpy as np
import pytest
from manual import command

import workbench
from workbench import WorkbenchError, lab
from workbench.corpus.text import open_corpora
from workbench.harness.runner import RunFailed
from workbench.native.build import Toolchain
from workbench.studies.layouts.layout import Layout, open_layout
from workbench.studies.layouts.trie import Trie
from workbench.studies.options import StudyOptions
from workbench.studies.tokenizing.model import Model
from workbench.studies.unigram.study import STUDY

SMALL_MODEL = "google-t5/t5-small"
BRIEFLY = {"quick": True, "rounds": 2, "probes": "clock", "html": False, "modes": "unseen"}
STEP = """#include "layouts/placed.h"
static inline node_id step(const layout *trie, node_id at, uint8_t byte) {
    node_id child = trie->base[at] + byte;
    return trie->check[child] == at ? child : NO_NODE;
}
#include "unigram/viterbi.h"
"""
ENCODER = """#include <cstdint>
#include <string>
extern "C" void *encoder_open(const char *path) { return new std::string(path); }
extern "C" size_t encoder_encode(void *, const char *text, size_t size, uint32_t *ids,
                                 size_t room) {
    for (size_t at = 0; at < size && at < room; at++) ids[at] = text[at] - 'a' + 1;
    return size;
}
"""


@pytest.fixture(scope="module")
def model():
    return Model(SMALL_MODEL)


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    file = tmp_path_factory.mktemp("corpus") / "prose.txt"
    file.write_text("\n".join(open_corpora(["english"])[0].text.split("\n")[:150]), "utf-8")
    return file


def as_double_array(trie):
    slots, bases = trie.double_array(trie.by_visits())
    base, check = np.zeros((2, slots.max() + 256), np.uint32)
    check[:] = trie.NO_TOKEN
    base[slots], check[slots[1:]] = bases, slots[trie.parent[1:]]
    return {"base": base, "check": check, "slots": slots}


@pytest.fixture(scope="module")
def run(model, corpus, tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs")
    (folder / "mine.c").write_text(STEP)
    layouts = [Layout("mine", folder / "mine.c", place=as_double_array)]
    layouts += map(open_layout, ["visits", "hot_first"])
    quickly = Toolchain(flags=("-O0", "-Werror"))
    subjects = [replace(x, timed=[corpus], toolchain=quickly).subject(model) for x in layouts]
    options = {"model": SMALL_MODEL, "corpus": corpus, "tokens": 30, "out": folder / "first"}
    return workbench.run("unigram", subjects=["darts", *subjects], **options, **BRIEFLY)


def test_trained_and_placed_layouts_are_exact_and_recorded(run, corpus):
    assert run.frame.query("metric == 'mismatches'").value.tolist() == [0] * 4
    digest = hashlib.sha256("\n".join(corpus.read_text("utf-8").split("\n")[100:]).encode())
    _, mine, visits, hot_first = (each.details for each in run.record.subjects)
    assert {each["training_sha256"] for each in (mine, visits, hot_first)} == {digest.hexdigest()}
    assert "double_array" in mine["source:place"] and "lexsort" in hot_first["source:hot_first.py"]


def test_no_line_of_the_training_text_is_timed(model, corpus, tmp_path):
    def timed_text(trained_on):
        (train := tmp_path / "train.txt").write_text(trained_on, "utf-8")
        subject = replace(open_layout("visits"), train=[train], timed=[corpus]).subject(model)
        options = StudyOptions(subjects=[subject], model=SMALL_MODEL, corpus=[corpus], tokens=[30])
        return " ".join(t for w in STUDY.plan(options).workloads for t in (*w.warm_up, *w.inputs))

    lines = corpus.read_text("utf-8").split("\n")
    words = {word for line in lines[:40] for word in line.split() if len(word) > 6}
    only_there = {word for word in words if word not in "\n".join(lines[40:])}
    timed = timed_text("\n".join(lines[:40]))
    assert timed and only_there and not only_there & set(timed.split())
    with pytest.raises(WorkbenchError, match="trained on all of prose"):
        timed_text("\n".join(reversed(lines)))


def test_visits_count_the_steps_of_a_search(model, corpus, tmp_path):
    (tmp_path / "train.txt").write_text("the the\n")
    trie = Trie(model, [tmp_path / "train.txt"], [corpus])
    node = 0
    for byte in "▁the".encode():
        (node,) = np.flatnonzero((trie.parent == node) & (trie.label == byte))
    assert trie.visits[node] == 2 and trie.visits[0] == 8  # a walk starts at each character


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("return trie.label", "dict of numpy arrays"),
        ("return {'labels': trie.label}", "`id` and `score`, or else `slots`"),
        ("return {'my labels': trie.label}", "cannot name a table"),
        ("return trie.lable", "mine.py, line 2: AttributeError"),
    ],
)
def test_a_bad_placement_gets_its_cause(model, tmp_path, body, cause):
    (tmp_path / "mine.c").write_text(STEP)
    (tmp_path / "mine.py").write_text(f"def place(trie):\n    {body}")
    with pytest.raises(WorkbenchError, match=cause):
        open_layout(tmp_path / "mine.c").for_model(model)


def test_attempts_are_listed_best_first_with_their_sources(run, tmp_path):
    folder = run.folder.parent
    (folder / "broken").mkdir()
    (folder / "broken/run.json").write_text("{")
    table = lab.attempts(folder).frame
    gains = [float(each.partition("x")[0]) for each in table["gain"]]
    assert set(table["attempt"]) == {"mine", "visits", "hot_first"}
    assert gains == sorted(gains, reverse=True) and "over darts" in table.attrs["title"]
    row = table["attempt"].tolist().index("mine") + 1
    printed = command("attempts", folder, "--source", row).stdout
    assert STEP in printed and "def as_double_array" in printed
    with pytest.raises(WorkbenchError, match="No run under"):
        lab.attempts(tmp_path)


@pytest.mark.skipif(not shutil.which("c++"), reason="needs c++")
def test_a_whole_encoder_as_cpp_and_as_a_library(tmp_path):
    vocabulary = [["<unk>", 0.0], *([letter, -1.0] for letter in "abcd")]
    unigram = {"type": "Unigram", "unk_id": 0, "vocab": vocabulary}
    splitter = {"type": "Metaspace", "replacement": "▁", "prepend_scheme": "never", "split": True}
    described = {"version": "1.0", "added_tokens": [], "pre_tokenizer": splitter, "model": unigram}
    (model := tmp_path / "tokenizer.json").write_text(json.dumps(described))
    letters = np.random.default_rng(0).choice(list("abcd"), 400)
    (text := tmp_path / "text.txt").write_text("".join(letters))
    (tmp_path / "good.cpp").write_text(ENCODER)
    (tmp_path / "bad.cpp").write_text(ENCODER.replace("+ 1", "+ 2"))
    subprocess.run(
        ["c++", "-shared", "-fPIC", "good.cpp", "-o", "lib.so"], cwd=tmp_path, check=True
    )
    subjects = [tmp_path / name for name in ("good.cpp", "lib.so", "bad.cpp")]
    options = {"model": model, "corpus": text, "document_bytes": 20, "out": tmp_path / "run"}
    with pytest.raises(RunFailed, match=r"^bad differs") as failed:
        workbench.run("unigram", subjects=subjects, **options, **BRIEFLY)
    run = failed.value.run
    assert run.frame.query("metric == 'p50_us'").dropna(subset="value").subject.tolist() == [
        "good",
        "lib",
    ]
    good, library, _ = (each.details for each in run.record.subjects)
    assert good["source"] == ENCODER
    assert library["library_sha256"] == hashlib.sha256(subjects[1].read_bytes()).hexdigest()
