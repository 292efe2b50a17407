"""Hardware counters, by `perf stat` attached to a cell, counting user mode in the window only."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from workbench.harness import known_kernels, windows
from workbench.harness.bench import Bench
from workbench.harness.launcher import CellFailed, Setup
from workbench.harness.machine import tool_version
from workbench.harness.microarchitecture import Events, identify
from workbench.harness.probes import perf_stat
from workbench.harness.results import why_no_rate
from workbench.harness.scheduler import Session
from workbench.harness.study import Progress
from workbench.harness.subject import Subject
from workbench.harness.workload import Workload
from workbench.native.build import Kernel, compile_kernel

# Each metric is a count, or a ratio of two counts that are taken in the same pass.
_FORMULAS = {
    "instructions": ("instructions",),
    "cycles": ("cycles",),
    "ipc": ("instructions", "cycles"),
    "branch_misses": ("branch_misses",),
    "l1_accesses": ("l1_accesses",),
    "l1_miss_rate": ("l1_misses", "l1_accesses"),
    "l2_accesses": ("l2_accesses",),
    "l2_misses": ("l2_misses",),
    "l2_miss_rate": ("l2_misses", "l2_accesses"),
    "l3_misses": ("l3_misses",),
    "l3_miss_rate": ("l3_misses", "l3_accesses"),
    "tlb_walks": ("tlb_walks",),
    "tlb_walk_cycles": ("tlb_walk_cycles",),
}
METRICS = tuple(_FORMULAS)

# Most cores have four counters that take any event. More than that, and perf multiplexes.
_PASSES = (
    ("instructions", "cycles", "branch_misses", "tlb_walks", "tlb_walk_cycles"),
    ("l2_accesses", "l2_misses", "l3_accesses", "l3_misses"),
    ("l1_accesses", "l1_misses"),
)
_KERNEL = Kernel("perf_window", ("probes/perf_window.c",))
_SETUP = Setup(imports=(windows.__name__,))
_WHOLE = 0.99


@dataclass(frozen=True)
class _Count:
    per_call: float | None
    running: float


def usable(events: Events, cpu: int) -> tuple[dict[str, str], str]:
    """The name of each event that really counts on this CPU, and why if none does."""
    kernel = known_kernels.cause_every_event()
    with known_kernels.pinned(cpu):  # perf and the kernel inherit it
        if reason := perf_stat.why_not(events["instructions"][0], kernel):
            return {}, reason
        working = {
            name: next((each for each in candidates if not perf_stat.why_not(each, kernel)), "")
            for name, candidates in events.items()
        }
    return {name: event for name, event in working.items() if event}, ""


def measure(bench: Bench) -> None:
    events, reason = usable(identify(bench.machine).events, bench.scheduler.cpus[0])
    if reason:
        bench.results.mark_unavailable_everywhere(METRICS, f"not counted: {reason}")
        if reason != perf_stat.NO_COUNTER or "perf" in bench.options.probes:
            bench.results.add_notice(f"Hardware counters are unavailable: {reason}.")
        return
    chosen = ", ".join(f"{name}={event}" for name, event in events.items())
    bench.results.add_details({"perf": tool_version(["perf"]), "perf events": chosen})

    rounds, subjects = (
        min(bench.protocol.counter_rounds, bench.protocol.rounds),
        bench.results.measurable(),
    )
    counts: dict[tuple[str, Workload], list[dict[str, _Count]]] = defaultdict(list)
    for round_index in range(rounds):
        for place, session in enumerate(bench.timed_in_turn(subjects, _SETUP)):
            subject, done = session.subject, round_index * len(subjects) + place
            bench.progress(Progress("perf", done, rounds * len(subjects), subject.name))
            for workload in bench.results.workloads(subject, detailed=True):
                try:
                    passes = [[name for name in each if name in events] for each in _PASSES]
                    found = [_count(bench, session, workload, each, events) for each in passes]
                except CellFailed as failure:
                    bench.results.mark_unavailable(subject, workload, METRICS, str(failure))
                    continue
                repeats = counts[subject.name, workload]
                repeats.append({name: count for each in found for name, count in each.items()})
                _summarize(bench, subject, workload, repeats)
    bench.progress(Progress("perf", rounds * len(subjects), rounds * len(subjects)))


def _count(
    bench: Bench,
    session: Session,
    workload: Workload,
    names: Sequence[str],
    events: Mapping[str, str],
) -> dict[str, _Count]:
    """One pass. If the events had to share counters, each half of them is counted apart."""
    if not names:
        return {}
    output = bench.scratch / "perf.csv"
    output.write_text("")
    calls = session.perform(
        windows.count_events,
        workload,
        switch=compile_kernel(_KERNEL),
        command=[*perf_stat.COMMAND, "-e", ",".join(f"{events[name]}:u" for name in names)],
        output=output,
        seconds=min(bench.protocol.replay_s, 1.0) / 2,
    )
    readings = perf_stat.parse(output.read_text())
    counts = {}
    for name in names:
        reading = readings.get(events[name], perf_stat.Reading(None, 0))
        per_call = None if reading.value is None else reading.value / calls
        counts[name] = _Count(per_call, reading.running)
    if len(names) > 1 and any(count.running < _WHOLE for count in counts.values()):
        middle = len(names) // 2
        first = _count(bench, session, workload, names[:middle], events)
        return first | _count(bench, session, workload, names[middle:], events)
    return counts


def _summarize(
    bench: Bench, subject: Subject, workload: Workload, repeats: Sequence[Mapping[str, _Count]]
) -> None:
    for metric, names in _FORMULAS.items():
        if any(name not in repeats[0] for name in names):
            bench.results.mark_unavailable(
                subject, workload, [metric], "no event for it counts on this CPU"
            )
            continue
        values = [_evaluate([counts[name].per_call for name in names]) for counts in repeats]
        running = min(counts[name].running for counts in repeats for name in names)
        accesses = min(counts[names[-1]].per_call or 0 for counts in repeats)
        too_few = why_no_rate(accesses, workload, len(workload.inputs))
        if metric.endswith("_rate") and too_few:
            bench.results.mark_unavailable(subject, workload, [metric], too_few)
        elif all(value is None for value in values):
            bench.results.mark_unavailable(
                subject, workload, [metric], "perf counted none of its events"
            )
        elif running < _WHOLE:
            note = f"scaled up by perf: it had a counter for {running:.0%} of the window"
            bench.results.add(subject, workload, metric, values, "estimated", note)
        else:
            bench.results.add(subject, workload, metric, values)


def _evaluate(counts: Sequence[float | None]) -> float | None:
    if len(counts) == 1:
        return counts[0]
    numerator, denominator = counts
    return numerator / denominator if numerator is not None and denominator else None
