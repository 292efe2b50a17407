"""Set-up state, sweeps, C++ and ready libraries, from the first examples in docs/studies.md."""

import hashlib
import pickle
import shutil
import subprocess
import tracemalloc

import numpy as np
import pytest
from IPython.core.interactiveshell import InteractiveShell
from IPython.utils.capture import capture_output
from manual import examples

import workbench
from workbench import lab
from workbench.errors import WorkbenchError
from workbench.harness.probes import trace
from workbench.harness.runner import RunFailed
from workbench.report import CHARTS, TABLES, sweeps
from workbench.studies import kernels
from workbench.studies.kernels.prototypes import defined_in

BRIEFLY = {"quick": True, "rounds": 1, "probes": "clock", "html": False}
GET = "uint32_t get(const uint32_t *table, uint32_t key)"
RUST = """
#[no_mangle] pub unsafe extern "C" fn keep(table: *const u32) -> *mut u32 {
    std::slice::from_raw_parts(table, 64).to_vec().leak().as_mut_ptr()
}
#[no_mangle] pub unsafe extern "C" fn get(table: *const u32, key: u32) -> u32 {
    *table.add(key as usize)
}
"""


def needs(program):
    return pytest.mark.skipif(not shutil.which(program), reason=f"needs {program}")


def measured(tmp_path, subjects, workloads, **options):
    study = kernels.study("mine", "Mine", subjects, workloads)
    return workbench.run(study, out=tmp_path / "run", **BRIEFLY | options)


def lookups(oracle=lambda table, key: table[key]):
    table = np.arange(64, dtype=np.uint32) * 3
    return [kernels.cases("keys", [(key,) for key in range(8)], oracle, shared=(table,))]


def values(run, metric):
    return run.frame.query("metric == @metric").value.tolist()


@needs("c++")
def test_the_manuals_search(tmp_path):
    (tmp_path / "search.cpp").write_text(source := examples("studies.md", "cpp")[0])
    study = examples("studies.md", "python")[0].replace('"256 MB"', '"256 KB", 256')
    (tmp_path / "search.py").write_text(study.replace("1000", "100"))
    options = BRIEFLY | {"probes": "clock,trace", "subjects": "lower_bound,eytzinger"}
    run = workbench.run(tmp_path / "search.py", out=tmp_path / "run", **options)
    assert values(run, "mismatches") == [0] * 4
    assert values(run, "item_ns") == pytest.approx([10 * us for us in values(run, "p50_us")])
    assert np.isnan(values(run, "mb_per_s")).all()
    assert run.record.subjects[0].details["source"] == source
    assert TABLES["sweep"](run)["bytes"].tolist() == ["1 KB", "256 KB"]
    (axes,) = CHARTS["cells"](run).axes
    assert {"lower_bound", "eytzinger"} <= {line.get_label() for line in axes.lines}
    assert any("L1d" in x.get_text() for x in axes.texts) == ("L1d" in run.record.machine.caches)
    if not trace.why_not():
        assert "nodes" in {table.name for table in run.traces[-1].tables} | {
            table.name for each in run.traces for table in each.tables
        }
        per_call = values(run, "instructions")
        assert values(run, "instructions_per_item") == pytest.approx([n / 100 for n in per_call])


def test_a_set_up_in_python_runs_once_a_workload(tmp_path):
    (tmp_path / "get.c").write_text(GET + "{ return table[63 - key]; }")
    log = tmp_path / "log"

    def reverse(table):
        with log.open("a") as file:
            file.write("built\n")
        return table[::-1]

    subjects = [
        kernels.c_function(tmp_path / "get.c", "get", setup=reverse),
        kernels.python_function(dict.get, setup=lambda table: dict(enumerate(table)), name="dict"),
    ]
    run = measured(tmp_path, subjects, lookups(), rounds=2)
    assert values(run, "mismatches") == [0, 0] and log.read_text() == "built\n"
    assert "table[::-1]" in run.record.subjects[0].details["source:setup"]


@pytest.mark.parametrize(
    ("body", "oracle"),
    [
        ("((uint32_t *)table)[63] = 0; return table[key];", lambda table, key: table[key]),
        ("return table[key] + (key == 7);", None),
    ],
    ids=["writes to a shared table", "differs from the first subject"],
)
def test_a_subject_fails_if_it(tmp_path, body, oracle):
    source = f"{GET} {{ return table[key]; }} {GET.replace('get', 'bad')} {{ {body} }}"
    (tmp_path / "get.c").write_text(source)
    with pytest.raises(RunFailed, match=r"^bad differs from the oracle on 1 of 6"):
        measured(tmp_path, kernels.c_functions(tmp_path / "get.c"), lookups(oracle))


@needs("rustc")
def test_a_ready_library(tmp_path):
    (tmp_path / "get.rs").write_text(RUST)
    library = tmp_path / "libget.so"
    subprocess.run(
        ["rustc", "-O", "--crate-type=cdylib", "get.rs", "-o", library], cwd=tmp_path, check=True
    )
    get = GET.replace("const uint32_t", "const copy")
    subjects = [
        kernels.library_function(library, get, setup="copy *keep(const uint32_t *table)"),
        kernels.library_function(library, GET.replace("get", "gone")),
    ]
    run = measured(tmp_path, subjects, lookups(), probes="clock,trace")
    assert values(run, "mismatches") == [0] and "exports no gone" in str(run.record.notices)
    digest = hashlib.sha256(library.read_bytes()).hexdigest()
    assert run.record.subjects[0].details["library_sha256"] == digest
    assert trace.why_not() or library.name in {it.file for it in run.traces[0].instructions}


@pytest.mark.parametrize("is_declared", [True, False])
def test_a_table_is_not_copied_for_each_case(is_declared):
    table = np.arange(2**20)
    shared, own = ((table,), ()) if is_declared else ((), (table,))
    tracemalloc.start()
    workload = kernels.cases("get", [(*own, key) for key in range(40)], np.take, shared=shared)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2.5 * table.nbytes and len(pickle.dumps(workload)) < 20_000


def test_throughput_and_items_are_what_the_user_says():
    def case(random, n):
        return random.random(n), n

    one, other = kernels.sweep(
        case, items_per_call=lambda _, n: n // 2, bytes_read=lambda x, _: x.nbytes, n=[10, 20]
    )
    assert (one.items, other.items, set(other.input_bytes)) == (5, 10, {160})
    with pytest.raises(WorkbenchError, match="No value for 'n'"):
        kernels.sweep(case)
    with pytest.raises(WorkbenchError, match="named 'm'"):
        kernels.sweep(case, n=1, m=2)


def test_functions_are_found_as_people_write_them():
    source = """
    #define BODY { return 1; }
    using key = std::uint32_t; // int no(void) {
    struct node { int get() { return '}'; } };
    static const char *names[] = {"int neither(void) {"};
    static inline int helper(int x) { return x; }
    template <int N> int unrolled(int x) { return x; }
    __attribute__((noinline)) unsigned long
    first(const key *__restrict keys,
          size_t count) noexcept { if (count) { return 1; } return 0; }
    extern "C" node *second(void) { return 0; }
    """
    found = defined_in(source, with_static=False)
    assert list(found) == ["first", "second"]
    assert (
        found["first"]
        == "typedef uint32_t key; unsigned long first(const key * keys, size_t count)"
    )


def test_the_manuals_cell(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    shell = InteractiveShell.instance()
    try:
        lab.load_ipython_extension(shell)
        line, _, code = examples("studies.md", "c")[0].removeprefix("%%kernel ").partition("\n")
        line = line.replace('"1M"', '"64K", 64') + ', rounds=1, probes="clock"'
        with capture_output() as shown:
            shell.run_cell_magic("kernel", line, code)
        run = shell.user_ns["kernel_run"]
        assert run.subjects() == ["with_if", "masked"] and values(run, "mismatches") == [0] * 4
        assert any("image/png" in each.data for each in shown.outputs)
        if cache := run.record.machine.caches.get("L1d"):  # four bytes an item
            places = sweeps.cache_places(run, run.record.workloads, "n")
            assert next(iter(places.values())) == pytest.approx(cache.size / 4)
        with pytest.raises(WorkbenchError, match=r"line 3:\d+: error"), capture_output():
            shell.run_cell_magic("kernel", line, code.replace("sum = 0;", "sum = nought;", 1))
        assert "kernel_run" not in shell.user_ns
    finally:
        InteractiveShell.clear_instance()
