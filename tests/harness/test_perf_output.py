"""The shapes that `perf stat` prints, with figures made up for these tests."""

import sys
from types import SimpleNamespace

import pytest
from toy_runs import toy

from workbench.harness import cores
from workbench.harness.microarchitecture import identify
from workbench.harness.probes import perf, perf_stat
from workbench.harness.probes.perf_stat import parse
from workbench.harness.protocol import PROTOCOLS
from workbench.harness.record import Machine
from workbench.harness.results import Results
from workbench.harness.study import Plan
from workbench.harness.workload import Workload

SHAPES = {
    "header, unit and metric": (
        "# started on Mon Jan  4 10:00:00 2027\n\n"
        "2.50;msec;task-clock:u;2500000;100.00;0.9;CPUs utilized\n"
        "900;;cycles:u;2500000;100.00;0.1;GHz\n",
        {"task-clock": (2.5, 1), "cycles": (900, 1)},
    ),
    "no counter, and a lost modifier": (
        "<not supported>;;cycles:u;0;100.00;;\n<not counted>;;dTLB-load-misses;0;0.00;;\n",
        {"cycles": (None, 1), "dTLB-load-misses": (None, 0)},
    ),
    "multiplexed, a row with only a metric, and a true zero": (
        "700;;instructions:u;850;85.00;2.3;insn per cycle\n;;;;;0.08;stalled cycles per insn\n"
        "0;;l2_rqsts.demand_data_rd_miss;150;15.00;;\n",
        {"instructions": (700, 0.85), "l2_rqsts.demand_data_rd_miss": (0, 0.15)},
    ),
    "variance, and no metric columns": (
        "41;;dtlb_load_misses.walk_active;0.06%;460;46.00\n",
        {"dtlb_load_misses.walk_active": (41, 0.46)},
    ),
    "hybrid, on one kind of core": (
        "<not counted>;;cpu_atom/instructions/;0;0.00;;\n"
        "205;;cpu_core/instructions:u/;64;100.00;;\n",
        {"instructions": (205, 1)},
    ),
    "hybrid, on an E-core": (
        "77;;cpu_atom/cycles/u;64;100.00;;\n<not counted>;;cpu_core/cycles/u;0;0.00;;\n",
        {"cycles": (77, 1)},
    ),
    "hybrid, migrated": (
        "67;;cpu_atom/instructions/;16;2.00;;\n208;;cpu_core/instructions/;622;97.00;;\n",
        {"instructions": (208, 0.97)},
    ),
    "Arm, by CPU, beside a PMU that is no core's": (
        "1.005;CPU0;283;;armv8_pmuv3_0/cycles/;100;100.00;;\n"
        "1.005;CPU8;9;;smmuv3_pmcg_13002/cycles/;101;100.00;;\n",
        {"cycles": (283, 1)},
    ),
    "JSON": (
        '{"counter-value" : "<not counted>", "unit" : "", "event" : "cpu_atom/branch-misses/", '
        '"event-runtime" : 0, "pcnt-running" : 0.00}\n'
        '{"counter-value" : "57.000000", "unit" : "", "event" : "cpu_core/branch-misses/", '
        '"event-runtime" : 28, "pcnt-running" : 100.00, "metric-value" : "3.2"}\n',
        {"branch-misses": (57, 1)},
    ),
    "a raw event": ("12;;rf045:u;10;100.00;;\n", {"rf045": (12, 1)}),
    "a warning": ("WARNING: events were regrouped; to match; PMUs; and; so\n", {}),
    "decimal commas are not misread": ("788;;cycles;311;100,00;2;GHz\n", {}),
}


@pytest.mark.parametrize(("output", "expected"), SHAPES.values(), ids=SHAPES)
def test_each_shape_is_read(output, expected):
    assert {name: (r.value, r.running) for name, r in parse(output).items()} == expected


@pytest.mark.parametrize(
    ("vendor", "family", "model", "event", "spellings"),
    [
        ("AuthenticAMD", 0x17, 0x31, "l2_accesses", ("rc860",)),
        ("AuthenticAMD", 0x19, 0x01, "l2_accesses", ("re860",)),
        ("AuthenticAMD", 0x1A, 0x02, "l2_accesses", ("re060",)),
        ("AuthenticAMD", 0x19, 0x11, "tlb_walk_cycles", None),
        ("GenuineIntel", 6, 0x55, "tlb_walks", ("dtlb_load_misses.walk_completed", "r0e08")),
        ("GenuineIntel", 6, 0x8F, "tlb_walks", ("dtlb_load_misses.walk_completed", "r0e12")),
        ("GenuineIntel", 6, 0x97, "tlb_walks", ("dtlb_load_misses.walk_completed",)),
        ("", 0, 0, "l3_misses", ("ll_cache_miss_rd", "l3d_cache_refill")),
    ],
)
def test_each_cpu_gets_its_own_events(vendor, family, model, event, spellings):
    architecture = "x86_64" if vendor else "aarch64"
    machine = Machine("", architecture, "", "", "", vendor, family, model)
    assert identify(machine).events.get(event) == spellings


@pytest.mark.parametrize(("counters", "source"), [(2, "counted"), (0.5, "estimated")])
def test_multiplexed_events_are_counted_apart_or_labelled(tmp_path, counters, source):
    totals = {"l2_accesses": 800, "l2_misses": 200, "l3_accesses": 200, "l3_misses": 20}

    def perform(_action, _workload, command, output, **_):
        events = command[-1].split(",")
        percent = min(100 * counters / len(events), 100)
        output.write_text("".join(f"{totals[e[:-2]]};;{e};9;{percent:.2f};;\n" for e in events))
        return 2

    subject, workload = toy("s", None), Workload("w", "replay", {})
    results = Results(Plan([subject], [workload]))
    bench = SimpleNamespace(scratch=tmp_path, protocol=PROTOCOLS["quick"], results=results)
    session = SimpleNamespace(perform=perform)
    counts = perf._count(bench, session, workload, list(totals), {name: name for name in totals})
    perf._summarize(bench, subject, workload, [counts])
    expected = {"l2_accesses": 400, "l2_miss_rate": 0.25, "l3_miss_rate": 0.1}
    for metric, value in expected.items():
        found = bench.results.get(subject, workload, metric)
        assert (found.value, found.source) == (value, source)


@pytest.mark.parametrize(("mode", "rate"), [("replay", None), ("unseen", 0.875)])
def test_a_rate_needs_enough_distinct_events(mode, rate):
    subject, workload = cell = toy("s", None), Workload("w", mode, {}, inputs=["text"] * 50)
    bench = SimpleNamespace(results=Results(Plan([subject], [workload])))
    counts = {"l3_accesses": perf._Count(8, 1), "l3_misses": perf._Count(7, 1)}
    perf._summarize(bench, *cell, [counts])
    assert bench.results.value(*cell, "l3_miss_rate") == rate


STAND_IN = """#!/bin/sh
event=${4%:u}
shift 4
"$@" || exit 1
grep Cpus_allowed_list /proc/self/status | cut -f2 >> "$0.cpus"
case $event in
blocked) echo "0;;blocked:u;900;100.00;;" ;;
atom-only) echo "<not counted>;;cpu_atom/atom-only/u;0;0.00;;" ;;
*) echo "<not counted>;;cpu_atom/$event/u;0;0.00;;"; echo "9000;;cpu_core/$event/u;900;100.00;;" ;;
esac >&2
"""


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")
def test_an_event_must_count_on_a_known_kernel_on_the_claimed_cpu(tmp_path, monkeypatch):
    stand_in = tmp_path / "perf"
    stand_in.write_text(STAND_IN)
    stand_in.chmod(0o755)
    monkeypatch.setattr(perf_stat, "COMMAND", (str(stand_in), *perf_stat.COMMAND[1:]))
    cpu = cores.allowed()[-1]
    events = {
        "instructions": ("fine",),
        "l2_misses": ("blocked",),
        "l3_misses": ("atom-only",),
        "tlb_walks": ("blocked", "raw"),
    }
    assert perf.usable(events, cpu) == ({"instructions": "fine", "tlb_walks": "raw"}, "")
    assert perf.usable({"instructions": ("blocked",)}, cpu) == ({}, perf_stat.BLOCKED)
    assert set((tmp_path / "perf.cpus").read_text().split()) == {str(cpu)}
