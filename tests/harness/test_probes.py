"""Each probe against C kernels whose answers are known."""

import os
import platform
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

import pytest
import toy_runs
from toy_runs import figure, measure, replay, toy

from workbench.errors import WorkbenchError
from workbench.harness import known_kernels, machine
from workbench.harness.probes import geometry, perf, perf_stat, valgrind
from workbench.harness.subject import Launch, Subject
from workbench.native.build import Kernel, compile_kernel

needs_valgrind = pytest.mark.skipif(bool(valgrind.why_not()), reason="needs valgrind")
needs_perf = pytest.mark.skipif(bool(perf_stat.why_not("page-faults")), reason="needs perf")
needs_counters = pytest.mark.skipif(bool(perf_stat.why_not("instructions")), reason="needs a PMU")

STEPS = 65_536  # whole laps of every ring below
CALL = 1000  # more instructions, lines or pages than the call from Python takes
SMALL = "xeon-8488c,L1d=32K:8,L2=256K:8,L3=2M:16,TLB1=64:64,TLB2=1024:8"
RINGS = {
    "in L1": (128, 64),
    "in L2": (2048, 64),
    "in L3": (16_384, 64),
    "in memory": (65_536, 64),
    "beyond the TLB": (4096, 4096),
}


@pytest.fixture(scope="module")
def simulated(tmp_path_factory):
    subjects = [known_kernels.subject("counted_loop"), known_kernels.subject("flip_coins")]
    subjects += [known_kernels.subject("chase", name, ring) for name, ring in RINGS.items()]
    folder = tmp_path_factory.mktemp("simulated")
    return measure(folder, subjects, [replay(STEPS)], probes=["clock", "valgrind"], geometry=SMALL)


@needs_valgrind
def test_valgrind_counts_a_counted_loop(simulated):
    counted = figure(simulated, "counted_loop", "instructions")
    assert counted.source == "simulated"
    assert 0 <= counted.value - 2 * STEPS < CALL
    assert figure(simulated, "counted_loop", "branch_misses").value < 50
    assert figure(simulated, "flip_coins", "branch_misses").value == pytest.approx(STEPS / 2, 0.03)


@needs_valgrind
@pytest.mark.parametrize(
    ("ring", "missed"),
    [
        ("in L1", []),
        ("in L2", ["l2_accesses"]),
        ("in L3", ["l2_accesses", "l2_misses"]),
        ("in memory", ["l2_accesses", "l2_misses", "l3_misses"]),
    ],
)
def test_a_chase_misses_every_cache_that_is_too_small_and_no_other(simulated, ring, missed):
    for metric in ("l2_accesses", "l2_misses", "l3_misses"):
        expected = STEPS if metric in missed else 0
        assert figure(simulated, ring, metric).value == pytest.approx(expected, abs=0.01 * STEPS)


@needs_valgrind
def test_a_chase_over_many_pages_walks_on_small_pages_only(simulated):
    def value(metric, ring="beyond the TLB"):
        return figure(simulated, ring, metric).value

    assert value("tlb_walks") == value("tlb_walks_4k") == pytest.approx(STEPS, rel=0.01)
    assert value("tlb_walks_2m") == 0
    assert value("tlb_walks", "in L3") == 0
    assert value("tlb_misses", "in L3") == pytest.approx(STEPS * (1 - 64 / 256), rel=0.1)


@needs_valgrind
@pytest.mark.parametrize("ring", ["in L2", "in L3", "beyond the TLB"])
def test_the_footprint_is_that_of_the_ring(simulated, ring):
    nodes, stride = RINGS[ring]
    assert 0 <= figure(simulated, ring, "lines_touched").value - nodes < 150
    assert 0 <= figure(simulated, ring, "pages_touched").value - nodes * stride // 4096 < 60


@needs_valgrind
def test_costs_fall_on_the_right_function_and_line(simulated):
    spots = simulated.hotspots
    chase = spots[spots.subject == "in L3"].sort_values("l2_misses")
    assert chase[chase.line.isna()].iloc[-1].function == "chase"
    line = chase[chase.line.notna()].iloc[-1]
    assert line.file == "probes/known.c" and "at = *(void **)at" in line.code
    assert line.l2_misses == pytest.approx(STEPS, rel=0.01)
    coins = spots[(spots.subject == "flip_coins") & spots.line.isna()].set_index("function")
    assert coins.instructions["next_random"] >= 6 * STEPS  # although it is inlined


@needs_valgrind
def test_estimates_say_that_they_are_estimates(simulated):
    def row(metric):
        return figure(simulated, "beyond the TLB", metric)

    assert {row(metric).source for metric in ("ipc", "cycles", "tlb_walk_cycles")} == {"estimated"}
    assert row("ipc").value == pytest.approx(row("instructions").value / row("cycles").value)
    assert row("cycles").value == pytest.approx(
        row("p50_us").value * 1e3 * simulated.record.machine.core_ghz
    )


@needs_valgrind
def test_a_handful_of_accesses_gives_no_rate(simulated):
    missing = figure(simulated, "in L1", "l3_miss_rate")
    assert missing.value is None and "a rate needs 100" in missing.note
    assert figure(simulated, "in memory", "l3_miss_rate").value == pytest.approx(1, abs=0.01)


@needs_valgrind
@pytest.mark.skipif(platform.machine() != "x86_64", reason="needs x86-64")
def test_a_users_valgrind_options_and_march_do_not_reach_the_simulator(tmp_path, monkeypatch):
    monkeypatch.setenv("VALGRIND_OPTS", "--leak-check=full")
    monkeypatch.chdir(tmp_path)
    (tmp_path / ".valgrindrc").write_text("--track-origins=yes\n")
    source = tmp_path / "wide.c"
    source.write_text("""
        void wide(unsigned long always) {
        #ifdef __AVX512F__
            always = 1;
        #endif
            if (always == 1) __asm__ volatile("vpxord %zmm0, %zmm0, %zmm0");
        }""")

    def launch(asked):
        toolchain = replace(asked, flags=("-march=skylake-avx512", *asked.flags))
        binary = compile_kernel(Kernel("wide", (source,), "void wide(unsigned long);"), toolchain)
        return Launch(known_kernels._load, {"binary": binary, "function": "wide", "ring": None})

    workloads = [replay(2, "guarded"), replay(1, "unguarded")]
    run = measure(tmp_path, [Subject("s", "user", "", launch)], workloads, probes=["valgrind"])
    assert figure(run, "s", "instructions", "guarded").source == "simulated"
    assert "such as AVX-512" in figure(run, "s", "instructions", "unguarded").note
    assert run.record.details["valgrind"].startswith("valgrind")


def test_allocations_are_exact_or_unavailable(tmp_path):
    subjects = [
        known_kernels.subject("allocate"),
        known_kernels.subject("allocate", "visible peer", role="peer"),
        known_kernels.subject("counted_loop"),
        known_kernels.subject("counted_loop", "silent peer", role="peer"),
        toy("hidden peer", toy_runs.own_allocator, "peer"),
    ]
    run = measure(tmp_path, subjects, [replay(200)], probes=["allocations"])
    for name in ("allocate", "visible peer"):
        assert figure(run, name, "allocations").value == 200
        assert figure(run, name, "allocated_bytes").value == 200_000
    assert figure(run, "counted_loop", "allocations").value == 0
    for name in ("silent peer", "hidden peer"):
        unseen = figure(run, name, "allocations")
        assert (unseen.source, unseen.value) == ("unavailable", None) and "libc" in unseen.note


def test_the_sampler_finds_known_shares(tmp_path):
    source = tmp_path / "shares.c"
    source.write_text("""
        #include "probes/known.c"
        #include "probes/phases.h"
        enum { PHASE_PREPARE = 1, PHASE_SEARCH, PHASE_BACKTRACK };
        static __attribute__((noinline)) void work(uint64_t adds) { add_chain(adds); }
        void shares(uint64_t adds) {
            enter_phase(PHASE_PREPARE), work(2 * adds);
            enter_phase(PHASE_SEARCH), work(7 * adds);
            enter_phase(PHASE_BACKTRACK), work(adds);
            enter_phase(PHASE_OUTSIDE);
        }""")

    def launch(toolchain):
        binary = compile_kernel(Kernel("shares", (source,), "void shares(uint64_t);"), toolchain)
        return Launch(known_kernels._load, {"binary": binary, "function": "shares", "ring": None})

    subjects = [
        Subject("s", "stage", "", launch, marks_phases=True),
        toy("peer", toy_runs.spin, "peer"),
    ]
    run = measure(tmp_path, subjects, [replay(32_000)], probes=["phases"], quick=False)
    for phase, share in (("prepare", 0.2), ("search", 0.7), ("backtrack", 0.1)):
        assert figure(run, "s", f"{phase}_share").value == pytest.approx(share, abs=0.06)
    assert figure(run, "peer", "search_share").source == "unavailable"


@needs_perf
def test_perf_counts_only_the_window(tmp_path, monkeypatch):
    """Page faults stand in for hardware events, so that this runs without a PMU."""
    events = {"instructions": ("page-faults",), "l2_misses": ("no-such-event", "minor-faults")}
    core = replace(perf.identify(machine.describe(0, measure_clock=False)), events=events)
    monkeypatch.setattr(perf, "identify", lambda _: core)
    run = measure(tmp_path, [toy("s", toy_runs.touch_pages)], [replay(1000)], probes=["perf"])
    for metric in events:
        counted = figure(run, "s", metric)
        assert counted.source == "counted" and counted.value == pytest.approx(1000, rel=0.005)
    assert "no event" in figure(run, "s", "l2_miss_rate").note


@needs_counters
def test_perf_counts_known_kernels(tmp_path):
    subjects = [known_kernels.subject(name) for name in ("counted_loop", "flip_coins", "add_chain")]
    run = measure(tmp_path, subjects, [replay(2**20)], probes=["perf"])
    assert figure(run, "counted_loop", "instructions").value == pytest.approx(2**21, rel=0.01)
    assert figure(run, "flip_coins", "branch_misses").value == pytest.approx(2**19, rel=0.1)
    assert figure(run, "add_chain", "cycles").value == pytest.approx(2**20, rel=0.2)


def _only_these_tools(folder, monkeypatch, scripts):
    """A PATH with the compiler's tools, and these scripts in place of perf and valgrind."""
    folder.mkdir()
    for tool in ("cc", "gcc", "clang", "as", "ld", "true", os.environ.get("CC", "cc")):
        if (found := shutil.which(tool)) and not (folder / Path(tool).name).exists():
            (folder / Path(tool).name).symlink_to(found)
    for name, script in scripts.items():
        (folder / name).write_text(f"#!/bin/sh\n{script}\n")
        (folder / name).chmod(0o755)
    monkeypatch.setenv("PATH", str(folder))


@pytest.mark.parametrize(
    ("script", "perf_says", "valgrind_says"),
    [
        (None, "perf is not installed: apt install", "valgrind is not installed: apt install"),
        ("echo broken >&2; exit 1", "perf failed (broken): apt", "valgrind failed (broken): apt"),
        ("echo Adjust perf_event_paranoid >&2; exit 255", "sysctl kernel.perf", "valgrind failed"),
    ],
)
def test_a_missing_or_failing_tool_costs_only_its_metrics(
    tmp_path, monkeypatch, script, perf_says, valgrind_says
):
    scripts = dict.fromkeys(["perf", "valgrind"], script) if script else {}
    _only_these_tools(tmp_path / "bin", monkeypatch, scripts)
    subjects = [
        known_kernels.subject("allocate"),
        known_kernels.subject("allocate", "peer", role="peer"),
    ]
    run = measure(tmp_path, subjects, [replay(8)], probes=["all"], rounds=1)
    assert figure(run, "allocate", "p50_us").value > 0
    assert figure(run, "allocate", "allocations").value == 8
    missing = figure(run, "peer", "instructions")
    assert missing.value is None and perf_says in missing.note and valgrind_says in missing.note


@needs_valgrind
def test_valgrind_accepts_every_level_of_the_preset():
    caches = geometry.choose("xeon-8488c", machine.describe(0, measure_clock=False)).caches
    for cache in [*caches.values(), geometry.on_huge_pages(caches["TLB2"])]:
        spelled = geometry.for_valgrind(cache)
        assert int(spelled.split(",")[0]) == pytest.approx(cache.size, rel=0.04)
        command = ["valgrind", "--tool=callgrind", "--cache-sim=yes", "--instr-atstart=no"]
        output = f"--callgrind-out-file={os.devnull}"
        subprocess.run(
            [*command, output, f"--LL={spelled}", "true"], check=True, capture_output=True
        )


@pytest.mark.parametrize("request_", ["pentium", "L4=1M", "L2=0", "L2=1M:0", "L2=1.2.3M", "L3=9G"])
def test_a_bad_geometry_is_refused(request_):
    with pytest.raises(WorkbenchError, match=r"geometry|Cannot simulate"):
        geometry.choose(request_, machine.describe(0, measure_clock=False))
