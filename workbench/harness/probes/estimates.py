"""Measurements worked out from others, where nothing counted them."""

from functools import cache, partial

from workbench.harness import known_kernels
from workbench.harness.bench import Bench
from workbench.harness.metrics import PER_ITEM, is_time
from workbench.harness.microarchitecture import identify
from workbench.harness.probes import phases
from workbench.harness.record import Measurement
from workbench.harness.statistics import Estimate
from workbench.harness.subject import Subject
from workbench.harness.workload import Workload
from workbench.native.build import BuildError


def add(bench: Bench) -> None:
    @cache
    def cycles_per_walk() -> float:
        entries = identify(bench.machine).tlb_entries[1]
        cycles = known_kernels.walk_ns(bench.scheduler.cpus[0], entries) * bench.machine.core_ghz
        bench.results.add_details({"cycles per page walk": f"{cycles:.0f}"})
        return cycles

    for subject in bench.plan.subjects:
        for workload in bench.plan.workloads:
            _from_the_clock(bench, subject, workload)
            _for_each_item(bench, subject, workload)
            walks = bench.results.value(subject, workload, "tlb_walks")
            if walks is None or bench.results.get(subject, workload, "tlb_walk_cycles"):
                continue
            try:
                note = f"walks x {cycles_per_walk():.0f} cycles, as measured in a pointer chase"
                cycles = [walks * cycles_per_walk()]
                bench.results.add(subject, workload, "tlb_walk_cycles", cycles, "estimated", note)
            except BuildError as error:
                bench.results.mark_unavailable(subject, workload, ["tlb_walk_cycles"], str(error))


def _from_the_clock(bench: Bench, subject: Subject, workload: Workload) -> None:
    get = partial(bench.results.get, subject, workload)
    p50 = get("p50_us")
    if p50 is None or p50.value is None:
        return

    def put(metric: str, estimate: Estimate, how: str) -> None:
        note = "; ".join(filter(None, [p50.note, how]))
        bench.results.add(subject, workload, metric, estimate, "estimated", note, p50.contended)

    for phase in phases.names(bench.phases):
        if share := get(f"{phase}_share"):
            put(f"{phase}_us", _scaled(share, p50.value), "its sampled share of p50")

    instructions = bench.results.value(subject, workload, "instructions")
    if instructions is None or bench.results.value(subject, workload, "cycles") is not None:
        return
    ghz = bench.machine.core_ghz
    cycles = _scaled(p50, 1e3 * ghz)
    put("cycles", cycles, f"p50 x the core's measured {ghz:.2f} GHz")
    low, high = (instructions / end if end else None for end in (cycles.high, cycles.low))
    ipc = Estimate(instructions / cycles.value, low, high)
    put("ipc", ipc, f"instructions / (p50 x the core's measured {ghz:.2f} GHz)")


def _for_each_item(bench: Bench, subject: Subject, workload: Workload) -> None:
    for metric, of_a_call in PER_ITEM.items() if workload.items else ():
        if found := bench.results.get(subject, workload, of_a_call):
            factor = (1e3 if is_time(metric) else 1) / workload.items
            repeats = [each and each * factor for each in found.repeats]
            scaled = repeats or _scaled(found, factor)
            about = found.source, found.note, found.contended
            bench.results.add(subject, workload, metric, scaled, *about)


def _scaled(found: Measurement, factor: float) -> Estimate:
    low, high = (None if end is None else end * factor for end in (found.low, found.high))
    return Estimate((found.value or 0) * factor, low, high)
