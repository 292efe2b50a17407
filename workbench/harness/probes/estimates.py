"""Figures worked out from other figures, where nothing counted them."""

from functools import cache, partial

from workbench.harness import known, windows
from workbench.harness.bench import Bench
from workbench.harness.microarchitecture import identify
from workbench.harness.record import Measurement
from workbench.harness.statistics import Estimate
from workbench.harness.subject import Subject
from workbench.harness.workload import Workload
from workbench.native.build import BuildError


def add(bench: Bench) -> None:
    @cache
    def cycles_per_walk() -> float:
        entries = identify(bench.machine).tlb_entries[1]
        cycles = known.walk_ns(bench.cpus[0], entries) * bench.machine.core_ghz
        bench.details["cycles per page walk"] = f"{cycles:.0f}"
        return cycles

    for subject in bench.plan.subjects:
        for workload in bench.plan.workloads:
            _from_the_clock(bench, subject, workload)
            walks = bench.figures.value(subject, workload, "tlb_walks")
            if walks is None:
                continue
            try:
                note = f"walks x {cycles_per_walk():.0f} cycles, as measured in a pointer chase"
                cycles = [walks * cycles_per_walk()]
                bench.figures.add(subject, workload, "tlb_walk_cycles", cycles, "estimated", note)
            except BuildError as error:
                bench.figures.lose(subject, workload, ["tlb_walk_cycles"], str(error))


def _from_the_clock(bench: Bench, subject: Subject, workload: Workload) -> None:
    get = partial(bench.figures.get, subject, workload)
    p50 = get("p50_us")
    if p50 is None or p50.value is None:
        return
    inherited = p50.note  # such as the mark of contention

    def put(metric: str, figure: Estimate, how: str) -> None:
        note = "; ".join(filter(None, [inherited, how]))
        bench.figures.add(subject, workload, metric, figure, "estimated", note)

    for phase in windows.PHASES:
        if share := get(f"{phase}_share"):
            put(f"{phase}_us", _scaled(share, p50.value), "its sampled share of p50")

    instructions = bench.figures.value(subject, workload, "instructions")
    if instructions is None:
        return
    ghz = bench.machine.core_ghz
    cycles = _scaled(p50, 1e3 * ghz)
    put("cycles", cycles, f"p50 x the core's measured {ghz:.2f} GHz")
    low, high = (instructions / end if end else None for end in (cycles.high, cycles.low))
    ipc = Estimate(instructions / cycles.value, low, high)
    put("ipc", ipc, f"instructions / (p50 x the core's measured {ghz:.2f} GHz)")


def _scaled(figure: Measurement, factor: float) -> Estimate:
    low, high = (None if end is None else end * factor for end in (figure.low, figure.high))
    return Estimate((figure.value or 0) * factor, low, high)
