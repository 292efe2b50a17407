"""The trace probe against C whose answers are known."""

import numpy as np
import pytest
import toy_runs
from toy_runs import figure, measure, replay, toy

from workbench.errors import WorkbenchError
from workbench.harness import known_kernels, machine
from workbench.harness.probes import geometry, trace
from workbench.harness.run import load_run
from workbench.harness.trace.model import Memory
from workbench.native import cpu
from workbench.studies import kernels

pytestmark = pytest.mark.skipif(bool(trace.why_not()), reason=trace.why_not())

STEPS = 65_536  # whole laps of every ring below
CALL = 1000  # more instructions than the call from Python takes
SMALL = "xeon-8488c,L1d=32K:8,L2=256K:8,L3=2M:16,TLB1=64:64,TLB2=1024:8"
MEMORY = Memory(l3=50, memory=300, walk=40, line=8, has_huge_tlb_entries=True)
RINGS = {
    "in L1": (128, 64),
    "in L2": (2048, 64),
    "in L3": (16_384, 64),
    "in memory": (65_536, 64),
    "beyond the TLB": (2048, 4096),
}
SOURCE = """
#include <stdint.h>
#include <string.h>
typedef struct { uint32_t key, next; double weight; char padding[48]; } node;
static node nodes[1 << 14];
static char copies[2][1 << 12];

uint32_t walk(const uint32_t *starts, int count) {
    uint32_t sum = 0;
    for (int i = 0; i < count; i++) sum += ((volatile node *)nodes)[starts[i]].next;
    memcpy(copies[0], copies[1], count);
    __asm__ volatile("" : : "r"(copies) : "memory");
    return sum;
}
"""


@pytest.fixture(scope="module", autouse=True)
def _known_latencies_and_small_budgets():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(known_kernels, "measure_memory", lambda *_: MEMORY)
        patch.setattr(trace, "QUICK", trace.Budget(1e6, 3e5, 1e5))
        yield


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    subjects = [known_kernels.subject(name) for name in ("counted_loop", "flip_coins", "add_chain")]
    subjects += [known_kernels.subject("chase", name, ring) for name, ring in RINGS.items()]
    folder = tmp_path_factory.mktemp("traced")
    return load_run(
        measure(folder, subjects, [replay(STEPS)], probes=["trace"], geometry=SMALL).folder
    )


def trace_of(run, subject):
    (found,) = [each for each in run.traces if each.subject == subject]
    return found


def walker(tmp_path, flags=()):
    (tmp_path / "walk.c").write_text(SOURCE)
    prototype = "uint32_t walk(const uint32_t *starts, int count)"
    return kernels.c_function(tmp_path / "walk.c", prototype, flags=flags)


def walks(count=12):
    starts = np.random.default_rng(0).integers(2**14, size=(count, 500), dtype=np.uint32)
    return kernels.cases("random", [(each, 500) for each in starts], lambda *_: 0)


def test_a_fixed_loop_costs_no_mispredictions_and_a_coin_half(run):
    counted = figure(run, "counted_loop", "instructions")
    assert counted.source == "simulated" and 0 <= counted.value - 2 * STEPS < CALL
    assert figure(run, "counted_loop", "branch_misses").value < 10
    assert figure(run, "flip_coins", "branch_misses").value == pytest.approx(STEPS / 2, 0.03)


@pytest.mark.parametrize(
    ("subject", "cause", "cycles"),
    [("in L3", "l3", 50), ("in memory", "memory", 300), ("add_chain", "chains", 1)],
)
def test_a_chain_takes_its_latency_for_each_step(run, subject, cause, cycles):
    found = trace_of(run, subject)
    assert found.total_cycles == pytest.approx(cycles * STEPS, rel=0.15)
    assert max(found.cycles, key=found.cycles.get) == cause


@pytest.mark.parametrize(("ring", "levels"), list(zip(RINGS, range(4), strict=False)))
def test_a_chase_misses_every_cache_that_is_too_small_and_no_other(run, ring, levels):
    for level, metric in enumerate(("l2_accesses", "l2_misses", "l3_misses")):
        expected = STEPS if level < levels else 0
        assert figure(run, ring, metric).value == pytest.approx(expected, abs=0.01 * STEPS)


def test_the_curves_fall_where_the_ring_fits(run):
    cache, tlb = trace_of(run, "in L3").cache_curve, trace_of(run, "beyond the TLB").tlb_curve
    assert cache[2**19] == pytest.approx(STEPS, rel=0.01) and cache[2**21] < 10
    assert tlb[2**22] == pytest.approx(STEPS, rel=0.01) and tlb[2**24] < 10
    assert figure(run, "beyond the TLB", "tlb_walks").value == pytest.approx(STEPS, rel=0.01)
    assert figure(run, "beyond the TLB", "tlb_walks_2m").value == 0


def test_causes_and_instructions_each_add_up_to_the_prediction(run):
    for each in run.traces:
        cycles = figure(run, each.subject, "predicted_us").value * each.ghz * 1e3
        assert sum(each.cycles.values()) == pytest.approx(cycles)
        assert sum(it.cycles for it in each.instructions) == pytest.approx(cycles, rel=1e-3)


def test_each_what_if_removes_its_own_cost_and_no_other(run):
    def gains(subject):
        found = trace_of(run, subject)
        return {
            name for name, cycles in found.what_ifs.items() if cycles < 0.8 * found.total_cycles
        }

    assert gains("flip_coins") == {"a perfect predictor"}
    assert gains("in memory") == {"memory as fast as L3", "every load hits L1"}
    assert "no TLB misses" in gains("beyond the TLB")
    assert gains("add_chain") == set()


def test_the_loads_of_a_chase_wait_for_each_other(run):
    found = trace_of(run, "in memory")
    loads = [each for each in found.timeline if found.instructions[each.instruction].line][-100:]
    assert {each.level for each in loads} == {"memory"}
    assert all(a.end <= b.start for a, b in zip(loads, loads[1:], strict=False))  # noqa: RUF007
    it = found.instructions[loads[0].instruction]
    assert it.function == "chase" and "at = *(void **)at" in found.source[it.file][it.line]


@pytest.mark.parametrize(
    "compiler", ["gcc", pytest.param("clang", marks=pytest.mark.needs("clang"))]
)
def test_misses_fall_on_the_table_and_field_and_independent_ones_overlap(
    tmp_path, monkeypatch, compiler
):
    monkeypatch.setenv("CC", compiler)
    (found,) = measure(tmp_path, [walker(tmp_path)], [walks()], probes=["trace"]).traces
    tables = {each.name: each for each in found.tables}
    nodes, starts = tables["nodes"], tables["starts"]
    assert (nodes.bytes, nodes.record_bytes, nodes.counts.accesses) == (2**20, 64, 500)
    assert [(each.name, each.offset) for each in nodes.fields] == [("next", 4)]
    assert nodes.counts.line_use == pytest.approx(4 / 64, 1e-3) and starts.counts.line_use > 0.9
    assert found.total_cycles < nodes.counts.l3_misses * MEMORY.memory / 4
    assert any("libc" in each.file and each.counts.accesses for each in found.instructions)


def test_the_geometry_changes_the_core(tmp_path):
    def cycles(name, request):
        run = measure(tmp_path / name, [subject], [walks()], probes=["trace"], geometry=request)
        return run.traces[0].total_cycles

    subject = walker(tmp_path)
    assert cycles("narrow", "window=8") > 3 * cycles("wide", "window=512")
    with pytest.raises(WorkbenchError, match="window=0: it must be a whole number from 1"):
        geometry.choose("window=0", machine.describe(0, measure_clock=False))


def test_one_call_gives_every_load_in_order():
    found = trace.trace_one_call(known_kernels.subject("chase", ring=(5000, 64)), 5000, [1])
    loads = [each for each in found.timeline if found.instructions[each.instruction].line]
    assert len({each.address for each in loads if each.table == "ring"}) == 5000


def test_what_cannot_be_traced_says_why(tmp_path):
    subjects = [toy("threads", toy_runs.start_threads), toy("command", toy_runs.command)]
    subjects += [toy("peer", toy_runs.shout, "peer"), toy("crash", toy_runs.shout, trouble="crash")]
    workload = toy_runs.Workload("toy", "unseen", {"size": 1}, ["bad"] * 5, ["good"])
    run = measure(tmp_path, subjects, [workload], probes=["trace"])
    for name, reason in {
        "threads": "starts threads",
        "command": "no call to trace",
        "peer": "peers are not traced",
        "crash": "SIGSEGV",
    }.items():
        assert reason in figure(run, name, "predicted_us").note


@pytest.mark.skipif("avx2" not in cpu.features(), reason="needs AVX2")
def test_a_gather_loads_each_lane_that_its_mask_allows(tmp_path):
    (tmp_path / "gather.c").write_text("""
        #include <immintrin.h>
        int gather(const int *table, const int *indices) {
            __m256i at = _mm256_loadu_si256((const __m256i *)indices);
            __m256i wanted = _mm256_cmpgt_epi32(at, _mm256_setzero_si256());
            return _mm256_extract_epi32(_mm256_mask_i32gather_epi32(at, table, at, wanted, 4), 0);
        }""")
    subject = kernels.c_function(tmp_path / "gather.c", "int gather(int *table, int *indices)")
    case = np.zeros(1000, np.int32), np.array([0, 900, 0, 30, 7, 0, 0, 500], np.int32)
    workload = kernels.cases("lanes", [case] * 8, lambda *_: 0)
    (found,) = measure(tmp_path, [subject], [workload], probes=["trace"]).traces
    assert [each.offset for each in found.timeline if each.table == "table"] == [
        3600,
        120,
        28,
        2000,
    ]
