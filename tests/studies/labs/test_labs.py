"""Each starter fails, each solution passes, and nothing else gets through."""

import csv
import json
import subprocess

import pytest
from manual import DOCS
from nbformat import read, writes
from nbformat.v4 import new_code_cell, new_notebook
from typer.testing import CliRunner

from workbench.cli import build_app
from workbench.harness.probes import trace
from workbench.lab import notebook_files
from workbench.native.build import NATIVE
from workbench.studies.labs import submissions
from workbench.studies.labs.catalog import LABS
from workbench.studies.labs.grading import Grader

pytestmark = pytest.mark.skipif(bool(trace.why_not()), reason=trace.why_not())
each_lab = pytest.mark.parametrize("lab", LABS.values(), ids=list(LABS))
BRANCHES = LABS["branches"]


@pytest.fixture(scope="module")
def grader():
    with Grader() as grader:
        yield grader


def spaces(first, top=""):
    """The solution of `branches`, which does `first` first."""
    headers = "".join(f"#include <{each}.h>\n" for each in ("stdio", "stdlib", "unistd"))
    return (
        headers
        + top
        + BRANCHES.solution().replace("size_t found = 0;", f"{first} size_t found = 0;")
    )


@each_lab
def test_the_starter_fails_and_the_solution_passes_and_is_faster(grader, lab):
    slow, fast = grader.grade(lab, lab.handout()), grader.grade(lab, lab.solution())
    assert (slow.status, fast.status) == ("too slow", "passed"), (slow, fast)
    margin, bottleneck = 1.2, next(iter(lab.targets))  # room for other compilers
    assert slow.counts[bottleneck] > margin * lab.targets[bottleneck]
    assert all(fast.counts[name] < most / margin for name, most in lab.targets.items()), fast
    # Each time is the least of nine short calls, and the gap is twofold or more.
    for _ in range(3):
        if fast.clock_ns >= slow.clock_ns:
            fast = grader.grade(lab, lab.solution())
    assert fast.clock_ns < slow.clock_ns


@each_lab
def test_the_c_builds_without_warnings(lab):
    for source in (lab.handout(), lab.solution()):
        flags = "-Wall", "-Wextra", "-Werror", "-fsyntax-only", "-xc", "-"
        subprocess.run([*NATIVE.command(), *flags], input=source.encode(), check=True)


@each_lab
def test_the_notebook_and_the_manual_say_what_the_lab_does(lab):
    (path,) = (each for each in notebook_files.shipped() if each.stem == "50-labs")
    (cell,) = submissions.in_file(path, lab)
    assert cell.source.replace(" */\n/*", "\n *", 1) == lab.starter()
    text = "".join(each.source for each in read(path, 4).cells)
    code = lab.solution().partition(" */\n")[2]
    assert all(each in text for each in (lab.prediction, lab.goal(), *lab.hints, code))
    assert f"| `{lab.name}` |" in (DOCS / "teaching.md").read_text("utf-8")


def test_a_file_gets_the_same_counts_again_and_with_other_line_ends(grader, monkeypatch):
    first = grader.grade(BRANCHES, BRANCHES.starter())
    monkeypatch.setenv("WORKBENCH_CFLAGS", "-O0")
    again = grader.grade(BRANCHES, BRANCHES.starter().replace("\n", "\r\n"))
    assert again.sha256 == first.sha256
    assert again.counts == pytest.approx(first.counts, rel=0.01, abs=0.001)
    assert first.counts["branch_misses"] == pytest.approx(0.26, abs=0.03)
    assert max(first.cycles, key=first.cycles.get) == "mispredictions"


WRONG = {
    "typo": (spaces("oops"), "does not compile", "oops"),
    "empty": ("", "does not compile", "must define find_spaces"),
    "no tail": (spaces("count -= count % 16;"), "wrong answer", "should return"),
    "output": (spaces("").replace("] = i;", "] = i + 1;"), "wrong answer", "and should be"),
    "overrun": (spaces("offsets[count] = 0;"), "wrong answer", "past its output"),
    "input": (
        spaces("if (count) *(char *)text = *text == ' ' ? ' ' : 1;"),
        "wrong answer",
        "input",
    ),
    "crash": (spaces("if (count == 7) *(volatile int *)8 = 0;"), "crashed", "count = 7"),
    "hang": (spaces("for (volatile int on = 1; on;);"), "timed out", "in find_spaces"),
    "exit": (spaces("exit(0);"), "not allowed", "exit"),
    "process": (spaces("if (!fork()) abort();"), "not allowed", "fork"),
    "kernel": (spaces("if (read(0, offsets, 0)) abort();"), "not allowed", "read"),
    # It returns what the call before did, as a table of known answers would.
    "memory": (
        spaces("static size_t last; if (count == last && count) return 10000; last = count;"),
        "wrong answer",
        "count = 40001",
    ),
}


@pytest.mark.parametrize("mistake", WRONG)
def test_a_mistake_is_named(grader, mistake):
    source, status, cause = WRONG[mistake]
    verdict = grader.grade(BRANCHES, source)
    assert (verdict.status, verdict.counts) == (status, {}) and cause in verdict.cause, verdict


def test_answers_that_were_printed_and_pasted_in_are_wrong(grader):
    lab, store = LABS["chain"], "out[0] = hash;"
    printing = f'{store} printf("case %zu: out[0] = %luu; break; ", count, hash);'
    seen = grader.grade(lab, "#include <stdio.h>\n" + lab.starter().replace(store, printing))
    known = " ".join(f"case {each}" for each in seen.printed.split("case ")[1:13])
    assert "case 1000:" in known
    pasted = lab.solution().replace(store, f"{store} switch (count) {{ {known} }}")
    assert grader.grade(lab, pasted).status == "wrong answer"


def test_work_in_libc_is_counted(grader):
    in_libc = "static char all[1 << 20]; memset(all, count, sizeof all); offsets[0] = all[count];"
    source = spaces(f"if (count > 1000) {{ {in_libc} }}", "#include <string.h>\n")
    assert grader.grade(BRANCHES, source).counts["l1_misses"] > 0.4


def test_a_folder_becomes_one_table(tmp_path):
    cells = ["%%lab chain\nnot this one", "1 + 1", f"%%lab chain\n{LABS['chain'].solution()}"]
    files = {
        "=1+1.c": b"\xef\xbb\xbf" + spaces("abort();").encode(),
        "Zoë Ng/hand-in/final.C": BRANCHES.solution().replace("\n", "\r\n").encode("utf-16"),
        "Zoë Ng/.ipynb_checkpoints/old.ipynb": b"",
        "ben.ipynb": writes(new_notebook(cells=list(map(new_code_cell, cells)))).encode(),
        "cy.ipynb": b"{",
        "di.c": b"int main() {}",
    }
    for name, content in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(content)
    grades = tmp_path / "grades.csv"
    result = CliRunner().invoke(build_app(), ["grade", str(tmp_path), "--json", "--csv", grades])
    assert result.exit_code == 1
    rows = list(csv.DictReader(grades.read_text("utf-8-sig").splitlines()))
    assert [(row["student"], row["lab"], row["status"]) for row in rows] == [
        ("'=1+1", "branches", "crashed"),
        ("Zoë Ng", "branches", "passed"),
        ("ben", "chain", "passed"),
        ("cy", "", "unreadable"),
        ("di", "", "unreadable"),
    ]
    assert [each["passed"] for each in json.loads(result.stdout)] == [
        row["passed"] == "1" for row in rows
    ]
    chosen = submissions.in_folder(tmp_path, LABS["chain"])
    assert [each.student for each in chosen if each.lab] == ["ben", "di"]
