"""Users' layouts: every way to be wrong gets its verdict, and a right one gets timed."""

import random
import signal
import subprocess
import sys
import threading

import pytest
from IPython.core.interactiveshell import InteractiveShell
from IPython.utils.capture import capture_output
from msgspec.structs import replace

import workbench
from workbench import WorkbenchError, lab
from workbench.harness.run import Run
from workbench.lab import runs
from workbench.lab.layout_magic import layout_magic
from workbench.native.build import NATIVE, Toolchain
from workbench.native.sanitizers import sanitizer_environment
from workbench.studies.bpe.study import MODEL as BPE_MODEL
from workbench.studies.layouts import isolated, trial
from workbench.studies.layouts.check_texts import check_workload
from workbench.studies.layouts.checking import check
from workbench.studies.layouts.disassembly import hot_loop
from workbench.studies.layouts.isolated_cell import first_mistake, shrink
from workbench.studies.layouts.layout import EXAMPLES, TEMPLATE, open_layout, variants
from workbench.studies.tokenizing.model import Model
from workbench.studies.unigram.study import BY_NAME

SMALL_MODEL = "google-t5/t5-small"
STARTER = TEMPLATE.read_text()
STEP = "    node parent = trie->nodes[at];"
STEP_LINE = STARTER.split("\n").index(STEP) + 1

# Each takes the place of the first line of `step`.
FAULTS = {
    "wrong": f"{STEP} if (byte == 'q' && at != ROOT) return NO_NODE;",
    "crash": "    node parent = trie->nodes[at << 34];",
    "overrun": f"{STEP} (void)((volatile uint8_t *)trie->scores)[32100 * 8];",
    "hang": f"{STEP} for (volatile int stuck = byte == 'z'; stuck;) continue;",
    "chatty": f'{STEP} if (byte == 122) __builtin_printf("at z"), __builtin_trap();',
    "typo": "    node parent = trie->nodse[at];",
}


# Each is right on prose, and on every piece by itself.
SCORE = "trie->scores[id]}"
OFFER = """#include "unigram/layout.h"
#define offer(best, start, end, id, gain) do {{ \\
    double total = {total}; \\
    if (total {beats} best[end].score) best[end] = (path_end){{total, start, id}}; }} while (0)
"""
SUM = "best[start].score + gain"
NEARLY_RIGHT = {
    "float_scores": STARTER.replace(SCORE, "(float)trie->scores[id]}"),
    "fixed_point": STARTER.replace(SCORE, "(int)(trie->scores[id] * 0x1p24) * 0x1p-24}"),
    "float_sums": OFFER.format(total=f"(float)({SUM})", beats=">") + STARTER,
    "flipped_tie": OFFER.format(total=SUM, beats=">=") + STARTER,
}
needs_sanitizers = pytest.mark.skipif(not sanitizer_environment(NATIVE), reason="needs libasan")


def check_unoptimized(layouts, **options):
    """Optimizing takes most of a check's time. The command's test below has the real flags."""
    model = Model(SMALL_MODEL)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("WORKBENCH_CFLAGS", "-O0")
        return check(layouts, model, **options)


@pytest.fixture(scope="module")
def verdicts(tmp_path_factory):
    folder = tmp_path_factory.mktemp("my layouts")
    sources = {name: STARTER.replace(STEP, fault) for name, fault in FAULTS.items()}
    for name, source in (
        sources | {"stepless": STARTER.replace("node_id step(", "int f(")}
    ).items():
        (folder / f"{name}.c").write_text(source)
    layouts = [open_layout(path) for path in sorted(folder.glob("*.c"))]
    return {each.layout.name: each for each in check_unoptimized(layouts, timeout=2)}


def test_wrong_ids_come_with_a_short_text_and_both_segmentations(verdicts):
    verdict = verdicts["wrong"]
    assert verdict.outcome == "wrong ids"
    assert "q" in verdict.text
    assert len(verdict.text) <= 3
    _, oracle, yours = verdict.message.split("\n")
    assert str(workbench.Tokenizer.load(SMALL_MODEL).encode(verdict.text).tolist()) in oracle
    assert oracle.split(":")[1].strip() != yours.split(":")[1].strip()


@pytest.mark.needs("libasan", "addr2line")
@needs_sanitizers
def test_a_crash_names_its_signal_and_line(verdicts):
    assert "SIGSEGV" in verdicts["crash"].message
    assert f"crash.c:{STEP_LINE}: node parent" in verdicts["crash"].message


@pytest.mark.needs("libasan", "addr2line")
@needs_sanitizers
def test_an_overrun_that_changes_no_id_is_caught(verdicts):
    assert verdicts["overrun"].outcome == "crashed"
    assert f"overrun.c:{STEP_LINE}" in verdicts["overrun"].message
    assert "past the end of a table" in verdicts["overrun"].message


def test_what_a_layout_prints_is_shown(verdicts, tmp_path):
    assert str(verdicts["chatty"]).endswith("It printed:\n  at z")  # just before it crashed
    talk = 'if (byte == 122) printf("out\\n"), fputs("err\\n", stderr);'
    (tmp_path / "talk.c").write_text("#include <stdio.h>\n" + STARTER.replace(STEP, STEP + talk))
    (verdict,) = check_unoptimized([open_layout(tmp_path / "talk.c")])
    assert verdict.passed
    assert "The first 20 lines that it printed:" + "\n  out\n  err" * 10 + "\nW" in str(verdict)


@pytest.mark.parametrize("name", ["packed", "workbench", "tokie", "Tokenizers-1.0"])
def test_a_layout_takes_no_other_subjects_name(name, tmp_path):
    (tmp_path / f"{name}.c").write_text(STARTER)
    assert open_layout(tmp_path / f"{name}.c").name == f"{name}.c"
    with pytest.raises(WorkbenchError, match="Choose another name"):
        layout_magic(name, STARTER)


def test_a_hang_times_out(verdicts):
    assert verdicts["hang"].outcome == "timed out"
    assert verdicts["hang"].text == "tokenization"


def test_compiler_errors_point_at_the_users_line(verdicts):
    assert verdicts["typo"].message.split("\n")[1].startswith(f"typo.c:{STEP_LINE}:")
    assert "step" in verdicts["stepless"].message
    assert "A layout starts with" in verdicts["stepless"].message


@pytest.mark.needs("clang")
def test_the_examples_are_exact_and_build_clean_with_clang():
    strict = [variants(open_layout(name), None, ["-Werror"], ["clang"])[0] for name in EXAMPLES]
    assert [str(each) for each in check_unoptimized(strict) if not each.passed] == []


@pytest.mark.parametrize("name", NEARLY_RIGHT)
def test_the_check_has_texts_that_decide_ties(tmp_path, name):
    (tmp_path / "near.c").write_text(NEARLY_RIGHT[name])
    model, quick = Model(SMALL_MODEL), Toolchain(flags=("-O0",))
    texts = check_workload(model.path, model.sha256)
    assert isolated.perform(tmp_path / "near.c", quick, model.path, texts, first_mistake)


def test_a_compiler_that_cannot_link_its_sanitizers_is_not_the_layouts_fault(tmp_path):
    compiler = tmp_path / "cc"
    compiler.write_text('#!/bin/sh\ncase "$*" in *-fsanitize*) exit 1;; esac\nexec cc "$@"\n')
    compiler.chmod(0o755)
    (verdict,) = check_unoptimized(variants(open_layout(TEMPLATE), compilers=[f"'{compiler}'"]))
    assert verdict.passed and "without sanitizers" in verdict.message


def test_an_interrupt_ends_the_workers_of_a_layout_that_hangs(tmp_path, monkeypatch):
    workers, main = [], threading.get_ident()

    class Interrupting(isolated.Worker):
        def wait_until_loaded(self):
            loaded = super().wait_until_loaded()
            workers.append(self._process)
            if len(workers) == 1:
                signal.pthread_kill(main, signal.SIGINT)
            return loaded

    monkeypatch.setattr(isolated, "Worker", Interrupting)
    (tmp_path / "hang.c").write_text(STARTER.replace(STEP, FAULTS["hang"]))
    before = set(threading.enumerate())
    with pytest.raises(KeyboardInterrupt):
        check_unoptimized([open_layout(tmp_path / "hang.c")], timeout=300)
    for thread in set(threading.enumerate()) - before:
        thread.join(100)
    assert {each.returncode for each in workers} == {-signal.SIGKILL}


@pytest.mark.parametrize(
    "call",
    [
        lambda model: check([open_layout("popcount")], Model(model)),
        lambda model: lab.lattice("word", model),
        lambda model: lab.draw_walk("darts", "word", model),
        lambda model: lab.draw_pages("darts", "word", model),
    ],
)
def test_a_model_of_another_family_is_named(call):
    with pytest.raises(WorkbenchError, match=r"needs a Unigram model, and .* is a BPE model"):
        call(BPE_MODEL)


def test_shrinking_leaves_nothing_to_remove():
    chance = random.Random(0)
    for _ in range(200):
        needle = "".join(chance.choices("ab c", k=chance.randint(1, 4)))
        around = ["".join(chance.choices("abc  ", k=chance.randint(0, 200))) for _ in "12"]
        assert shrink(needle.join(around), lambda text, needle=needle: needle in text) == needle


@pytest.mark.needs("objdump", "addr2line")
def test_the_hot_loop_is_the_step_and_not_the_backtrack():
    listing = hot_loop(BY_NAME["darts"].path)
    assert "trie->check[child] == at" in listing
    assert "reverse_ids" not in listing
    assert 10 < int(listing.split()[1]) < 200


def test_sweeps_are_bounded():
    with pytest.raises(WorkbenchError, match="1 to 64 variants, not 81"):
        variants(open_layout("popcount"), {"A": range(9), "B": range(9)})


def test_the_magic_survives_an_error_and_forgets_the_earlier_edit(monkeypatch):
    shell = InteractiveShell.instance()
    lab.load_ipython_extension(shell)
    monkeypatch.setattr(runs, "LAYOUTS", {"mine": open_layout("popcount")})
    try:
        with capture_output() as shown:
            broken = STARTER.replace(STEP, FAULTS["typo"])
            result = shell.run_cell(f"%%layout mine --model {SMALL_MODEL}\n{broken}")
    finally:
        InteractiveShell.clear_instance()
    assert result.success
    assert f"mine.c:{STEP_LINE + 1}:" in shown.outputs[-1].data["text/plain"]  # the cell's line
    assert runs.LAYOUTS == {}


@pytest.mark.needs("libasan")
def test_try_times_a_file_saved_on_windows_and_join_adds_another(tmp_path):
    def command(*arguments):
        command = [sys.executable, "-m", "workbench", "try", *arguments]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, encoding="utf-8")

    starter = command("--template").stdout
    (tmp_path / "darts.c").write_text(starter, encoding="utf-8-sig", newline="\r\n")
    options = ["--quick", "--model", SMALL_MODEL, "--rounds=2", "--out=run"]
    result = command("darts.c", *options)
    assert result.returncode == 0, result.stderr
    assert ("under ASan and UBSan" in result.stdout) == bool(sanitizer_environment(NATIVE))
    saved = workbench.load_run(tmp_path / "run")
    assert saved.subjects() == ["darts", "packed", "fast", "darts.c"]
    assert "Layouts against packed" in result.stdout
    assert saved.record.subjects[-1].details["source"] == starter

    # As if the saved run came from a machine that was a hundred times slower.
    def slowed(row):
        return replace(row, value=100 * row.value) if row.metric == "p50_us" else row

    slow = Run(replace(saved.record, measurements=list(map(slowed, saved.record.measurements))))
    again = variants(open_layout(tmp_path / "darts.c"))[0]
    with pytest.raises(WorkbenchError, match="rename the layout"):
        trial.join(slow, [again])
    trial.join(slow, [open_layout("popcount")], tmp_path / "joined")
    frame = workbench.load_run(tmp_path / "joined").frame.query("metric == 'p50_us'")
    rows = frame[frame["mode"] == "unseen"].set_index("subject")
    assert rows.loc["popcount", "source"] == "estimated"
    assert rows.loc["popcount", "value"] > rows.loc["darts", "value"] / 10
