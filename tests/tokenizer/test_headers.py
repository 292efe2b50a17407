"""A header of the tokenizer says what it gives, and compiles alone unless it says what it needs."""

import subprocess

import pytest

from workbench.native.build import NATIVE, SOURCES

FOLDERS = ("memory", "vector", "tokenizer/text", "tokenizer/symbols", "unigram", "bpe", "wordpiece")
HEADERS = sorted(
    str(path.relative_to(SOURCES)) for name in FOLDERS for path in (SOURCES / name).rglob("*.h")
)


@pytest.mark.parametrize("header", HEADERS)
def test_a_header_tells_the_truth(header):
    comment = (SOURCES / header).read_text("utf-8").partition("*/")[0]
    assert "gives" in comment.lower()
    if "Needs" not in comment:
        command = [*NATIVE.command(), "-fsyntax-only", "-DWORKBENCH_PORTABLE", f"-I{SOURCES}"]
        command += ["-Werror=implicit-function-declaration", "-xc", "-"]
        unit = f'#include "{header}"\n'
        result = subprocess.run(command, input=unit, text=True, capture_output=True)
        assert result.returncode == 0, result.stderr
