"""A study in a user's own file, starting from the example in docs/studies.md."""

import shlex
import sys

import numpy as np
import pytest
from manual import command, examples
from toy_runs import figure

import workbench
from workbench.errors import WorkbenchError
from workbench.harness.runner import RunFailed
from workbench.report import TABLES
from workbench.studies import kernels

SOURCE, STUDY, LINE = (examples("studies.md", each)[-1] for each in ("c", "python", "sh"))
BRIEFLY = {"quick": True, "rounds": 1, "probes": "clock", "html": False}


@pytest.fixture
def folder(tmp_path):
    folder = tmp_path / "mes études (1)"
    folder.mkdir()
    # As Notepad saves them.
    (folder / "keep.c").write_text(SOURCE, encoding="utf-8-sig", newline="\r\n")
    (folder / "keep.py").write_text(STUDY, encoding="utf-8-sig", newline="\r\n")
    return folder


def test_the_manuals_example(folder):
    ascii_locale = {"LC_ALL": "C", "PYTHONUTF8": "0"}
    result = command(*shlex.split(LINE)[1:], "--rounds", "1", cwd=folder, **ascii_locale)
    assert result.returncode == 0, result.stderr
    assert "Every cell" in result.stdout and "Note: On some inputs" not in result.stdout
    (saved,) = (folder / "runs").iterdir()
    run = workbench.load_run(saved)
    wrong = run.frame.query("metric == 'mismatches'")
    assert len(wrong) == len(TABLES["cells"](run)) == 9 and not wrong.value.any()
    assert set(wrong.percent_positive) == {1, 50, 99}
    assert run.record.subjects[0].details["source"] == SOURCE
    assert "data:image/svg+xml" in (saved / "report.html").read_text(encoding="utf-8")


@pytest.mark.skipif(sys.platform != "linux", reason="needs file names that are not UTF-8")
def test_names_that_are_not_utf_8(folder, monkeypatch):
    monkeypatch.setenv("WORKBENCH_CACHE", str(folder.parent / "cache"))  # so that the C is built
    folder = folder.rename(folder.with_name("donn\udce9es"))
    (folder / "keep.c").rename(folder / "k\udce9.c")
    (folder / "keep.py").write_text(STUDY.replace("keep.c", r"k\udce9.c"))
    traced = BRIEFLY | {"probes": "clock,trace"}
    run = workbench.run(folder / "keep.py", subjects="branchy", out=folder / "run", **traced)
    assert run.record.subjects[0].about == r"branchy in k\xe9.c"
    assert workbench.load_run(folder / "run").frame.equals(run.frame)


@pytest.mark.parametrize(
    ("right", "wrong"), [("n += values[i] > 0", "n += values[i] >= 0"), ("kept[n] = values[i]", "")]
)
def test_a_wrong_result_or_array_fails_the_run(folder, right, wrong):
    (folder / "keep.c").write_text(SOURCE.replace(right, wrong))
    with pytest.raises(RunFailed, match="branchless differs from the oracle"):
        workbench.run(folder / "keep.py", subjects="branchless", out=folder / "run", **BRIEFLY)


def test_a_study_made_in_place_with_floats(tmp_path):
    prototype = "double total(const float *values, int count)"
    body = "{ float sum = 0; while (count--) sum += values[count]; return sum; }"
    (tmp_path / "total.c").write_text(prototype + body)

    def cases(name, dtype, tolerance):
        given = [(np.random.default_rng(seed).random(999).astype(dtype), 999) for seed in range(8)]
        return kernels.cases(name, given, lambda values, _: values.sum(dtype=float), tolerance)

    subjects = [
        kernels.c_function(tmp_path / "total.c", prototype),
        kernels.python_function(lambda values, _: 1.001 * values.sum(), "rough"),
    ]
    workloads = [cases("floats", "f4", 1e-4), cases("doubles", "f8", 1e-2)]
    study = kernels.study("total", "Sums", subjects, workloads)
    run = workbench.run(study, out=tmp_path / "run", **BRIEFLY)
    assert figure(run, "total", "mismatches", "floats").value == 0
    assert figure(run, "rough", "mismatches", "floats").value == 6
    assert figure(run, "rough", "mismatches", "doubles").value == 0
    assert "argument 1 is float64, not float *" in figure(run, "total", "p50_us", "doubles").note


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("STUDY =", "study =", "must set STUDY"),
        ("def with_numpy(", "def with_numpy((", "SyntaxError.*line 11"),
        ("values > 0]", "valeus > 0]", "line 12: NameError"),
        ('"keep.c"', '"gone.c"', "Cannot read .*gone.c"),
        ("size_t branchy", "size_t brunchy", "could not compile brunchy"),
        ("size_t branchy", "counter branchy", "Cannot read the prototype"),
        ("size_t branchless", "size_t branchy", "Two subjects are named 'branchy'"),
        (", percent_positive=percent", "", "Two workloads are named"),
        ("range(160)", "range(3)", "3 cases, and needs 6"),
        ('    "keep",', '    "../keep",', "A study's name"),
    ],
)
def test_a_mistake_in_the_file_gets_its_cause(folder, old, new, cause):
    assert old in STUDY
    (folder / "keep.py").write_text(STUDY.replace(old, new))
    with pytest.raises(WorkbenchError, match=cause):
        workbench.run(folder / "keep.py", out=folder / "run", **BRIEFLY)
    assert not (folder / "run").exists()


def test_cases_may_share_an_output_buffer_and_refill_an_input(folder):
    study = STUDY.replace(
        "    for _ in", "    values, kept = np.zeros((2, count + 1), np.int32)\n    for _ in"
    )
    study = study.replace("values = random", "values[:count] = random")
    study = study.replace("np.zeros(count + 1, np.int32)", "kept").replace("(1, 50, 99)", "[50]")
    (folder / "keep.py").write_text(study)
    run = workbench.run(folder / "keep.py", out=folder / "run", **BRIEFLY)
    assert run.frame.query("metric == 'mismatches'").value.tolist() == [0, 0, 0]


def test_a_shared_table_is_kept_once_and_leaves_the_simulator_its_warm_up():
    table, keys = np.arange(2**16), np.arange(8 * 64).reshape(8, 64)
    workload = kernels.cases("get", [(table[:], each) for each in keys], lambda t, k: t[k].sum())
    assert len({id(case.arguments[0]) for case in workload.inputs}) == 1
    assert workload.own_bytes == [keys[0].nbytes] * 6
    assert not workload.input_bytes and workload.items == 64
    case = workload.inputs[0]
    assert case.is_met_by(keys[2].sum())
    case.arguments[1][-1] = 0
    assert not case.is_met_by(keys[2].sum())


def test_each_study_gets_the_module_beside_it(tmp_path):
    study = """
from helpers import scale
from workbench.studies import kernels
cases = kernels.cases("some", [(n,) for n in range(8)], lambda n: {} * n)
STUDY = kernels.study("scale", "Scaling", [kernels.python_function(scale)], [cases])
"""
    for factor in (2, 3):
        (folder := tmp_path / str(factor)).mkdir()
        (folder / "helpers.py").write_text(f"def scale{factor}(n): return {factor} * n")
        (folder / "study.py").write_text(study.format(factor).replace("scale", f"scale{factor}"))
        run = workbench.run(folder / "study.py", out=folder / "run", **BRIEFLY)
        assert figure(run, f"scale{factor}", "mismatches", "some").value == 0
