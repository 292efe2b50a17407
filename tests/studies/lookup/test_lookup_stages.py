"""Every stage drafts what the plain rules do."""

import os
import random
import shlex
import shutil
import subprocess
import sys
from array import array
from pathlib import Path

import pytest
from drafting import stream
from replaying import BY_NAME, check_streams, open_stage

from workbench.drafter import rules
from workbench.drafter.compiled import compile_library
from workbench.native.build import SANITIZERS, Toolchain
from workbench.studies.lookup.replay import attempt_with_precheck, chunk_starts
from workbench.studies.lookup.stages import compile_stage

each_stage = pytest.mark.parametrize("name", BY_NAME)
COVERING = ("baseline", "bisect", "precheck", "tally", "fast")  # together they have all the loops

_THIRDS = "5 1 2 6 1 2 7 1 3 8 1"
_FALLBACKS = {(3, 4): {7: 9}, (4, 5): {8: 1, 9: 1}, (5, 8): {2: 1}}
# history, longest draft, dynamic cache, static cache, draft
VECTORS = {
    "too few": ("1 2 3 1 2", 4, {}, {}, ""),
    "drafts extend the history": ("1 2 3 1 2 3", 5, {}, {}, "1 2 3 1 2"),
    "short history": ("7 7 7", 3, {}, {}, "7 7 7"),
    "tie at half": ("1 2 3 1 2 4 1 2", 1, {}, {}, "3"),
    "weights decide": ("1 2 3 1 2 4 1 2", 1, {}, {(1, 2): {4: 1}}, "4"),
    "two of three": (_THIRDS, 1, {}, {}, "2"),
    "no runner-up": (_THIRDS, 1, {}, {(8, 1): {3: 1}}, ""),
    "falls to dynamic": (_THIRDS, 1, {(1,): {9: 4}}, {(8, 1): {3: 1}}, "9"),
    "longest first": ("9 1 2 7 1 2 3 1 2 3 9 1 2", 1, {}, {}, "7"),
    "strict limits": ("1 2 3 4", 4, {(4,): {5: 3, 6: 1}, (5,): {7: 3}}, {}, "5"),
    "dynamic before static": ("1 2 3 4", 4, {(3, 4): {5: 2, 6: 1}}, _FALLBACKS, "5 8"),
    "scores tie": ("1 2 3 4", 4, {(3, 4): {5: 200, 6: 1}}, {(3, 4): {6: 2}}, "5"),
    "scores nearly tie": ("1 2 3 4", 4, {(3, 4): {5: 199, 6: 1}}, {(3, 4): {6: 2}}, "6"),
    "above 32 bits": ("1 2 3 4", 4, {(3, 4): {5: 30000}}, {(3, 4): {5: 1000, 6: 2000}}, "5"),
    "one token": ("4", 4, {(4,): {5: 9}}, {}, ""),
}


def ids(text):
    return list(map(int, text.split()))


@pytest.mark.parametrize("attempt", [rules.attempt, attempt_with_precheck])
def test_the_rules_on_the_vectors(attempt):
    for shows, (history, most, dynamic, static, draft) in VECTORS.items():
        plain = rules.PlainDrafter(static, dynamic, attempt)
        plain.feed(ids(history))
        assert plain.draft(most) == ids(draft), shows


@each_stage
def test_vectors(name):
    for shows, (history, most, dynamic, static, draft) in VECTORS.items():
        stage = open_stage(name, static, dynamic)
        assert stage.feed(ids(history))
        assert stage.draft(most) == stage.draft(most) == ids(draft), shows


@each_stage
def test_replay_totals(name):
    for tokens, totals in (([1, 2, 3] * 6, (4, 3)), ([1, 2, 3] * 6 + [1], (12, 9))):
        stage = open_stage(name, None, {})
        for start in chunk_starts(len(tokens), 9):
            stage.replay(array("i", tokens[start : start + 9]).tobytes(), 4)
        assert (stage.totals.drafted, stage.totals.accepted) == totals


@each_stage
def test_random_streams(name):
    check_streams(name, range(80))


def test_tables_that_outgrow_the_heap():
    """Past 2 MB they are mapped, and a much shorter sequence then gives the memory back."""
    tokens = stream(random.Random(1), range(5000), 60_000)
    logs = set()
    for name in ("precheck", "tally", "fast"):
        stage, log = open_stage(name, rules.count(tokens[:9000], [2]), {}), b""
        for chunk in (tokens[:50_000], tokens[50_000:50_050], tokens[45_000:]):
            stage.replay(array("i", chunk).tobytes(), 8)
            log += stage.log()
        logs.add(log)
    assert len(logs) == 1


@pytest.mark.skipif(not shutil.which("clang"), reason="needs clang")
def test_no_warnings_from_clang():
    strict = Toolchain(flags=("-O0", "-Werror"), compiler="clang")
    assert compile_library(strict).is_file()
    for name in COVERING:
        assert compile_stage(BY_NAME[name], strict).is_file()


UNDER_SANITIZERS = f"""
import pathlib, sys, replaying, test_cache_files as files
for name in {COVERING}:
    replaying.check_streams(name, range(12))
files.test_both_formats_hold_the_plain_counts(pathlib.Path(sys.argv[1]))
files.test_damage_is_refused_or_harmless(pathlib.Path(sys.argv[1]))
"""


def test_under_sanitizers_without_warnings(tmp_path, sanitized):
    environment = {
        **sanitized,
        "WORKBENCH_CFLAGS": shlex.join([*SANITIZERS, "-O0", "-Werror"]),
        "PYTHONPATH": os.pathsep.join([str(Path(__file__).parent), *sys.path]),
        "PYTHONMALLOC": "malloc",
    }
    command = [sys.executable, "-c", UNDER_SANITIZERS, tmp_path]
    result = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
