"""What this machine can measure, how well, and the command that would improve it.

Nothing here changes a setting.
"""

import statistics
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from workbench.errors import WorkbenchError
from workbench.harness import cores, known_kernels, machine
from workbench.harness.cores import CPUS, read
from workbench.harness.microarchitecture import identify
from workbench.harness.probes import perf, perf_stat, valgrind
from workbench.harness.record import Machine
from workbench.native import cpu as features
from workbench.native.build import load

_NOISY = 0.02
_NO_TURBO = CPUS / "intel_pstate/no_turbo"
_BOOST = CPUS / "cpufreq/boost"


@dataclass(frozen=True)
class Finding:
    topic: str
    found: str
    fix: str = ""  # empty if nothing needs fixing


def examine(cpu: int | None = None) -> list[Finding]:
    """Findings for the CPU that a run would choose, or for the one given."""
    cores.require(cpu)
    with cores.claim(first=cpu) as (chosen,):
        try:
            load(known_kernels.KERNEL)
            broken = ""
        except WorkbenchError as error:
            broken = str(error)
        facts = machine.describe(chosen, measure_clock=not broken)
        compiler = Finding("compiler", facts.compiler)
        if broken:
            fix = "apt install build-essential python3-dev (macOS: xcode-select --install)"
            compiler = Finding("compiler", broken.splitlines()[0], fix)
        return [
            *_processor(facts, chosen),
            _governor(facts, chosen),
            *_turbo(),
            *_neighbours(chosen),
            Finding("noise", "not measured, since that needs a compiler")
            if broken
            else _noise(chosen),
            _huge_pages(facts),
            compiler,
            *_perf(facts, chosen, can_compile=not broken),
            _valgrind(),
        ]


def _processor(facts: Machine, cpu: int) -> Iterator[Finding]:
    core = identify(facts)
    level = next((name for name in features.runnable_targets() if name != "native"), "")
    clock = f"{facts.core_ghz:.2f} GHz measured" if facts.core_ghz else ""
    parts = [
        facts.cpu,
        core.name,
        level,
        clock,
        f"{facts.cpu_count} CPUs",
        "virtual" * facts.virtual,
    ]
    yield Finding("CPU", ", ".join(filter(None, parts)))
    sizes = [f"{name} {c.size // 1024:,} KB {c.ways}-way" for name, c in facts.caches.items()]
    tlbs = "TLBs of {} and {:,} entries".format(*core.tlb_entries) + (
        "" if core.name else " assumed"
    )
    yield Finding("caches", ", ".join([*(sizes or ["not reported"]), tlbs]))
    if sys.platform == "linux":
        yield Finding("pinning", f"CPU {cpu}, of {len(cores.allowed())} allowed")
    else:
        yield Finding("pinning", "only Linux can pin a process", "measure on Linux")


def _governor(facts: Machine, cpu: int) -> Finding:
    if not facts.governor:
        return Finding("governor", "none exposed: the host or the firmware sets the frequency")
    fix = f"sudo cpupower -c {cpu} frequency-set -g performance"
    return Finding("governor", facts.governor, "" if facts.governor == "performance" else fix)


def _turbo() -> Iterator[Finding]:
    for switch, on, off in ((_NO_TURBO, "0", "1"), (_BOOST, "1", "0")):
        if read(switch) == on:
            found = "on, so the clock follows temperature and the other cores' load"
            yield Finding("turbo", found, f"echo {off} | sudo tee {switch}")


def _neighbours(cpu: int) -> Iterator[Finding]:
    busy = {each for each, share in cores.busy_now(0.3).items() if share > cores.BUSY}
    siblings = [each for each in cores.threads_of(cpu) if each != cpu]
    if working := [each for each in siblings if each in busy]:
        fix = f"echo 0 | sudo tee {CPUS}/cpu{working[0]}/online, or choose another core with --cpu"
        yield Finding("sibling threads", f"CPU {working[0]} shares the core and is busy", fix)
    else:
        yield Finding("sibling threads", "idle" if siblings else "none visible")
    if cpu in busy:
        yield Finding("load", f"even CPU {cpu} is busy", "stop what `top` shows, or wait")
    else:
        yield Finding("load", f"CPU {cpu} is idle; {len(busy)} of the others are busy")
    quota, _, period = read(Path("/sys/fs/cgroup/cpu.max")).partition(" ")
    if quota.isdigit() and int(quota) < 2 * int(period):
        found = f"throttled above {int(quota) / int(period):.1f} CPUs"
        yield Finding("CPU quota", found, "use docker run --cpuset-cpus, not --cpus")


def _noise(cpu: int) -> Finding:
    """The same millisecond of work, 300 times."""
    times = known_kernels.times_ns(
        cpu, load(known_kernels.KERNEL).lib.add_chain, 2**22, repeats=300
    )
    ranks = statistics.quantiles(times, n=100)
    spread, tail = (ranks[74] - ranks[24]) / ranks[49], ranks[98] / ranks[49] - 1
    found = f"a fixed loop varies by {spread:.1%} (quartiles), and its p99 is {tail:.1%} over p50"
    fix = "stop other work, or narrow the intervals with --rounds 20"
    return Finding("noise", found, fix if spread > _NOISY or tail > 0.5 else "")


def _huge_pages(facts: Machine) -> Finding:
    transparent = facts.transparent_huge_pages
    found = f"{facts.reserved_huge_pages} reserved; transparent: {transparent or 'not supported'}"
    if transparent in ("always", "madvise") or facts.reserved_huge_pages >= 64:
        return Finding("huge pages", found)
    switch = f"echo madvise | sudo tee {machine.THP}, or " if transparent else ""
    return Finding("huge pages", found, f"{switch}sudo sysctl vm.nr_hugepages=128")


def _perf(facts: Machine, cpu: int, can_compile: bool) -> Iterator[Finding]:
    wanted = identify(facts).events
    if reason := perf_stat.why_not("task-clock"):
        problem, _, fix = reason.rpartition(": ") if perf_stat.PERMIT in reason else ("", "", "")
        yield Finding(
            "perf",
            problem or reason.removesuffix(f": {perf_stat.INSTALL}"),
            fix or perf_stat.INSTALL,
        )
        yield Finding("counters", "unknown without a working perf", "see perf")
        return
    yield Finding("perf", machine.tool_version(["perf"]))
    if not can_compile:
        yield Finding("counters", "not tried, since that needs a compiler")
        return
    events, reason = perf.usable(wanted, cpu)
    if reason:
        fix = "use bare metal, or give the guest a PMU (qemu -cpu host,pmu=on)"
        found = reason if reason == perf_stat.BLOCKED else "none exposed"
        yield Finding("counters", f"{found}, so they are simulated", fix)
    else:
        missing = ", ".join(name for name in wanted if name not in events)
        yield Finding(
            "counters", ", ".join(events) + (f"; no event for {missing}" if missing else "")
        )


def _valgrind() -> Finding:
    if reason := valgrind.why_not():
        return Finding("valgrind", reason.removesuffix(f": {valgrind.INSTALL}"), valgrind.INSTALL)
    return Finding("valgrind", valgrind.version())
