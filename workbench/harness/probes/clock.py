"""The clock: latency, throughput and load time, from fresh processes that take turns."""

import random
from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from workbench.harness import cell, cores
from workbench.harness.bench import Bench
from workbench.harness.launcher import CellFailed
from workbench.harness.metrics import is_time
from workbench.harness.protocol import LEAST_FOR_P50, LEAST_FOR_P99
from workbench.harness.scheduler import Session
from workbench.harness.study import Progress
from workbench.harness.subject import Subject
from workbench.harness.workload import Workload

METRICS = ("p50_us", "p99_us", "mb_per_s", "load_ms")
_OFF_CPU = 0.1
_FAULT_NS = 2_000  # about what copying a page on write costs
_TOLERATED_FAULTS = 0.01  # of the timed window


@dataclass(frozen=True)
class _Turn:
    """One process's measurements for one cell."""

    values: dict[str, float]
    calls: int
    disturbance: str


def measure(bench: Bench) -> None:
    subjects, rounds = list(bench.plan.subjects), bench.protocol.rounds
    turns: dict[tuple[str, Workload], dict[int, _Turn]] = defaultdict(dict)
    total = rounds * len(subjects)
    for round_index in range(rounds):
        # A new order each round, so that nobody always follows the same neighbour.
        order = random.sample(subjects, len(subjects))
        try:
            for place, session in enumerate(bench.timed_in_turn(order)):
                name = session.subject.name
                bench.progress(Progress("clock", round_index * len(order) + place, total, name))
                for workload in bench.results.workloads(session.subject):
                    try:
                        turn = _take_turn(bench, session, workload, round_index)
                        turns[name, workload][round_index] = turn
                    except CellFailed as failure:
                        bench.results.give_up(session.subject, [workload], str(failure))
        finally:  # an interrupted round counts too
            for subject in subjects:
                for workload in bench.plan.workloads:
                    _summarize(bench, subject, workload, turns[subject.name, workload])
        bench.checkpoint()
    bench.progress(Progress("clock", total, total))


def _take_turn(bench: Bench, session: Session, workload: Workload, round_index: int) -> _Turn:
    ticks = cores.ticks()
    timing: cell.Timing = session.perform(cell.time_calls, workload, protocol=bench.protocol)
    busy = cores.busy_since(ticks)
    subject = session.subject
    faults_matter = timing.page_faults * _FAULT_NS > _TOLERATED_FAULTS * sum(timing.ns)
    if faults_matter and not workload.reloads and bench.scheduler.unshare(subject, workload):
        return _take_turn(bench, session, workload, round_index)
    bench.results.add_details(timing.facts, of=subject)
    bench.results.add_samples(subject, workload, round_index, timing.ns)

    values = {"load_ms": session.worker.wait_until_loaded()[0] * 1e3}
    ns = np.asarray(timing.ns, dtype=np.float64)
    if len(ns) >= LEAST_FOR_P50:
        values["p50_us"] = float(np.median(ns)) / 1e3
    if len(ns):
        values["page_faults"] = timing.page_faults / len(ns)
        if workload.input_bytes:
            values["mb_per_s"] = float(np.mean(workload.input_bytes) / ns.mean()) * 1e3
    if len(ns) >= LEAST_FOR_P99:
        values["p99_us"] = float(np.percentile(ns, 99)) / 1e3
    if timing.empty_call_ns is not None:
        values["empty_call_us"] = timing.empty_call_ns / 1e3

    siblings = set(cores.threads_of(session.cpu)) - {session.cpu}
    disturbance = ""
    if timing.off_cpu > _OFF_CPU:
        disturbance = "the core was shared or throttled"
    elif any(busy.get(sibling, 0) > 2 * cores.BUSY for sibling in siblings):
        disturbance = "the core's other thread was busy"
    return _Turn(values | timing.own_metrics, len(ns), disturbance)


def _summarize(bench: Bench, subject: Subject, workload: Workload, turns: dict[int, _Turn]) -> None:
    if not turns:
        return
    disturbed = [turn.disturbance for turn in turns.values() if turn.disturbance]
    notes = []
    contended = len(disturbed) > len(turns) / 5  # more than trimming would drop
    if contended:
        notes.append(
            f"under contention: {disturbed[0]} in {len(disturbed)} of {len(turns)} processes"
        )
    if reason := bench.results.why_skipped(subject, workload):
        notes.append(f"{reason} after {len(turns)} good processes")
    note = "; ".join(notes)
    for metric in dict.fromkeys(name for turn in turns.values() for name in turn.values):
        rounds = range(max(turns) + 1)
        repeats = [turns[index].values.get(metric) if index in turns else None for index in rounds]
        if is_time(metric):
            bench.results.add(subject, workload, metric, repeats, note=note, contended=contended)
        else:
            bench.results.add(subject, workload, metric, repeats)
    if calls := next(iter(turns.values())).calls:
        for metric, least in (("p50_us", LEAST_FOR_P50), ("p99_us", LEAST_FOR_P99)):
            reason = f"{calls} samples in a process, and {metric[:3]} needs {least}"
            bench.results.mark_unavailable(subject, workload, [metric], reason)
