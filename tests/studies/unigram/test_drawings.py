"""What the notebooks draw is what the C does."""

import json
import random
import re
import subprocess
import sysconfig
import warnings
from dataclasses import replace
from html import unescape
from pathlib import Path

import pytest

from workbench import Tokenizer, WorkbenchError, lab
from workbench.harness.probes import trace as probe
from workbench.native.build import NATIVE, SOURCES, Toolchain
from workbench.studies.layouts.tracing import trace
from workbench.studies.unigram.drawings.records import RECORDS
from workbench.studies.unigram.published import MODEL
from workbench.studies.unigram.study import BY_NAME
from workbench.tokenizer.locate import locate


@pytest.mark.parametrize("stage", RECORDS)
def test_records_have_the_sizes_of_their_types(stage):
    checks = [
        f'_Static_assert(sizeof({each.c_type}) == {sum(n for _, n in each.fields)}, "");'
        for each in RECORDS[stage]
    ]
    unit = "\n".join(["#include <Python.h>", f'#include "{BY_NAME[stage].path}"', *checks])
    includes = [f"-I{SOURCES}", f"-I{sysconfig.get_path('include')}"]
    command = [*NATIVE.command(), "-fsyntax-only", *includes, "-xc", "-"]
    result = subprocess.run(command, input=unit, text=True, capture_output=True)
    assert result.returncode == 0, result.stderr


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_a_trace_has_one_line_for_each_node_that_packed_visits(compiler):
    word = "▁tokens".encode()
    pieces = [p.encode() for p, _ in json.loads(locate(MODEL).read_bytes())["model"]["vocab"]]
    starts = [0, *range(3, len(word))]
    parts = {word[start:end] for start in starts for end in range(start, len(word) + 1)}
    nodes = {piece[:n] for piece in pieces for n in range(len(word) + 1) if piece[:n] in parts}

    loads = trace(
        BY_NAME["packed"].path, "tokens", locate(MODEL), Toolchain(compiler=compiler)
    ).loads
    assert (loads["offset"] // 64).nunique() == len(nodes)
    assert {code.partition(":")[0] for code in loads["code"]} == {
        f"nodes.{field}" for field in ("has", "base", "id", "score")
    }


def test_a_trace_has_every_load_or_is_refused(monkeypatch):
    monkeypatch.setattr(probe, "ONE_CALL", replace(probe.ONE_CALL, loads=2**17))

    def loads(words):
        return len(trace(BY_NAME["packed"].path, "tokens " * words, locate(MODEL)).loads)

    one, two = loads(1), loads(2)
    assert loads(100) == one + 99 * (two - one)
    with pytest.raises(WorkbenchError, match="shorter text"):
        loads(1000)


def test_the_lattice_finds_the_tokenizers_path():
    chance = random.Random(0)
    words = [
        "the",
        "un",
        "believ",
        "ably",
        "東京",
        "ｔｏｋ",
        "é",
        "мир",
        "สวัสดี",
        "42",
        ".",
        " ",
        "  ",
    ]
    for _ in range(200):
        found = lab.lattice("x" + "".join(chance.choices(words, k=5)))
        assert [edge.piece for edge in found.path] == found.tokens


def test_paths_are_counted_and_unknown_characters_kept():
    found = lab.lattice("ab")
    assert {edge.piece for edge in found.edges} == {"▁", "a", "b", "▁a", "ab", "▁ab"}
    assert found.paths == 4
    assert lab.lattice("a\ue000b").text == "▁a\ue000b"


@pytest.mark.needs("Noto fonts")
def test_every_script_has_its_glyphs():
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        chart = lab.lattice("мир 世界 こん 한글 ไทย नमस्ते عرب $x$").chart()
    assert chart.data["on_best_path"].any()


@pytest.mark.parametrize(
    ("before", "after", "function"),
    [("symbols", "cached", "hash_segments"), ("bpe/cuts", "bpe/rounds", "choose_merges")],
)
def test_a_diff_shows_code_and_no_include(before, after, function):
    lines = [unescape(re.sub("<[^>]*>", "", line)) for line in lab.diff(before, after).lines]
    assert any(line.startswith("+ static inline size_t " + function) for line in lines)
    assert not any(line.startswith("-") or '#include "' in line for line in lines)


def test_the_pipeline_ends_in_the_librarys_ids():
    text = "The ﬁnal  end, 你好世界"
    steps = dict(list(lab.draw_pipeline(text).data.groupby("step")))
    ids = Tokenizer.load(MODEL).encode(text, add_special_tokens=False).tolist()
    assert steps["ids"]["number"].tolist() == ids
    assert "".join(steps["characters"]["text"]) == text
    assert "".join(steps["symbols"]["text"]) == "▁The▁final▁end,▁你好世界"
    assert steps["symbols"].groupby("text")["number"].nunique().max() == 1
    assert {0, 4, 10, 14, 15} <= set(steps["segments"]["start"]) <= set(steps["ids"]["start"])
    for unsuited in ("", "a <s> b", "x" * 40):
        with pytest.raises(WorkbenchError, match="Give a text"):
            lab.draw_pipeline(unsuited)


@pytest.mark.parametrize("text", ["a 🤣😂", "你好 世界", "to be, or 7"])
def test_each_character_stands_over_its_symbol(text):
    steps = dict(list(lab.draw_pipeline(text).data.groupby("step")))
    characters, symbols = (
        steps[each][["start", "end", "text"]] for each in ("characters", "symbols")
    )
    assert characters.replace(" ", "▁").to_numpy().tolist() == symbols.to_numpy().tolist()[1:]


def test_a_diff_marks_what_changed():
    lines = [unescape(re.sub("<[^>]*>", "", line)) for line in lab.diff("darts", "packed").lines]
    old, new = (BY_NAME[stage].path.read_text().split("\n") for stage in ("darts", "packed"))
    includes = {line for line in old + new if line.startswith('#include "')}
    assert {line[2:] for line in lines if line[0] == "+"} >= set(new) - set(old) - includes
    assert {line[2:] for line in lines if line[0] == "-"} >= set(old) - set(new) - includes
    assert not any(">- " in line for line in lab.diff("packed", "hugepages").lines)
    with pytest.raises(WorkbenchError, match="no stage"):
        lab.diff("darts", Path("dart"))
