"""Hostile text and hostile files: bounded work, and no fault under the sanitizers."""

import os
import subprocess
import sys

import fuzz
import ladders
import pytest
from reference import assert_same_ids, expected_ids, path_of, tokenizer_of

from workbench.corpus.hostile import HOSTILE_RUNS
from workbench.native.build import Toolchain, compile_kernel
from workbench.studies.tokenizing.stages import compile_stage
from workbench.tokenizer.families import FAMILIES
from workbench.tokenizer.writers import FORMAT_KERNEL


@pytest.mark.parametrize("name", ["xlm-r", "albert", "gpt2", "smollm2", "bert"])
def test_long_runs(name):
    """At this size, quadratic time would take hours. `tools/linear_time.py` has the timings."""
    tokenizer = tokenizer_of(name)
    for unit in HOSTILE_RUNS.values():
        assert len(tokenizer.encode(unit * (1_000_000 // len(unit)) + " x", False)) > 0
    texts = ["a" + unit * (9000 // len(unit)) + "b" for unit in HOSTILE_RUNS.values()]
    assert_same_ids(tokenizer.encode, texts, expected_ids(path_of(name), texts))


@pytest.mark.parametrize(
    ("compiler", "target"),
    [("gcc", "native"), ("clang", "native"), ("gcc", "portable"), ("clang", "x86-64-v3")],
)
def test_no_warnings(compiler, target):
    if target == "x86-64-v3" and os.uname().machine != "x86_64":
        pytest.skip("needs an x86-64 machine")
    toolchain = Toolchain(target, ("-Werror", "-O0", "-g0"), compiler)
    for kernel in (FORMAT_KERNEL, *(family.library() for family in FAMILIES.values())):
        assert compile_kernel(kernel, toolchain).is_file()
    for stage in ladders.STAGES.values() if target == "native" else ():
        assert compile_stage(stage, toolchain).is_file()


def test_fuzzing_under_sanitizers(tmp_path, sanitized):
    fuzz.prepare(tmp_path)
    environment = sanitized | {
        "ASAN_OPTIONS": sanitized["ASAN_OPTIONS"] + ":malloc_context_size=0",
        "PYTHONMALLOC": "malloc",  # so that reading past the end of a string is caught
    }
    command = [sys.executable, fuzz.__file__, tmp_path]
    result = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr[-6000:]
