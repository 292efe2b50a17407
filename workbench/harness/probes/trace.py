"""Counters and a predicted time for our C, from a trace of its machine code: see docs/trace.md."""

import platform
import sys
import tempfile
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from workbench.errors import WorkbenchError
from workbench.harness import cores, known_kernels, machine
from workbench.harness.bench import Bench
from workbench.harness.launcher import CellFailed, Setup
from workbench.harness.microarchitecture import identify
from workbench.harness.probes import geometry
from workbench.harness.protocol import PROTOCOLS
from workbench.harness.record import Machine
from workbench.harness.results import why_no_rate
from workbench.harness.scheduler import Scheduler, Session
from workbench.harness.subject import Subject
from workbench.harness.trace import action, simulator, source, tracer
from workbench.harness.trace.action import Budget, Job, Outcome
from workbench.harness.trace.model import Memory, Model
from workbench.harness.traces import Trace
from workbench.harness.workload import Workload
from workbench.native.build import compile_kernel

METRICS = (
    "predicted_us",
    "instructions",
    "ipc",
    "branch_misses",
    "l1_miss_rate",
    "l2_accesses",
    "l2_miss_rate",
    "l3_miss_rate",
    "tlb_walks",
    "tlb_walk_cycles",
    "lines_touched",
    "pages_touched",
)
QUICK = Budget(warm_up=36e6, replays=4e6, window=2e6)
FULL = Budget(warm_up=200e6, replays=20e6, window=20e6)
ONE_CALL = Budget(FULL.warm_up, replays=0, window=0, loads=2**20)

_LONGEST_CALL_US = 50_000  # simulating takes some hundred times as long as running


def why_not() -> str:
    if sys.platform != "linux" or platform.machine() not in tracer.TRANSLATORS:
        return "tracing needs Linux, on x86-64 or 64-bit Arm"
    try:
        import_module(tracer.TRANSLATORS[platform.machine()])
    except ImportError as error:
        return f"tracing needs the package {error.name}"
    return ""


def model_of(facts: Machine, memory: Memory, request: str | None = None) -> Model:
    """This machine, with the changes that `request` makes: it is a `--geometry`."""
    chosen = geometry.choose(request, facts)
    model = Model(facts.core_ghz, chosen.caches, identify(facts).core, memory, facts.virtual)
    return model.changed(**chosen.timing)


def measure_memory(facts: Machine, cpu: int) -> Memory:
    return known_kernels.measure_memory(cpu, facts.core_ghz, geometry.choose(None, facts).caches)


def job_for(model: Model, budget: Budget, **options: bool) -> Job:
    return Job(
        compile_kernel(tracer.KERNEL), compile_kernel(simulator.KERNEL), model, budget, **options
    )


def setup() -> Setup:
    return Setup(imports=(action.__name__, tracer.TRANSLATORS[platform.machine()]), slowdown=2)


def measure(bench: Bench) -> None:
    results = bench.results
    subjects = [each for each in results.measurable() if each.role != "peer"]
    for peer in (each for each in results.measurable() if each.role == "peer"):
        for workload in results.workloads(peer, detailed=True):
            results.mark_unavailable(peer, workload, ["predicted_us"], "peers are not traced")
    if not subjects:
        return
    if reason := why_not():
        results.mark_unavailable_everywhere(METRICS, f"not traced: {reason}")
        results.add_notice(f"Nothing was traced: {reason}.")
        return
    bench.checker.check_all()
    request = bench.options.geometry
    model = model_of(bench.machine, measure_memory(bench.machine, bench.scheduler.cpus[0]), request)
    name = identify(bench.machine).name or "an unknown core, taken to be a typical one"
    results.add_details(
        {
            "simulated geometry": str(geometry.choose(request, bench.machine)),
            "simulated core": f"{name}: {model}",
        }
    )
    job = job_for(model, QUICK if bench.protocol.name == "quick" else FULL)

    def trace_subject(subject: Subject, cpu: int) -> None:
        with bench.scheduler.session(subject, cpu, setup()) as session:
            for workload in results.workloads(subject, detailed=True):
                try:
                    _refuse_unfit(bench, subject, workload)
                    _report(bench, subject, workload, trace_cell(session, workload, job))
                except CellFailed as error:
                    results.mark_unavailable(subject, workload, METRICS, f"not traced: {error}")

    bench.scheduler.side_by_side("trace", subjects, trace_subject)


def trace_cell(session: Session, workload: Workload, job: Job) -> tuple[Trace, Outcome]:
    outcome: Outcome = session.perform(action.trace_calls, workload, job=job)
    trace = replace(
        source.with_source(outcome.trace, outcome.binaries),
        subject=session.subject.name,
        workload=workload.name,
        mode=workload.mode,
        parameters=dict(workload.parameters),
    )
    return trace, outcome


def trace_one_call(
    subject: Subject, given: Any, warm_up: Sequence[Any] = (), geometry: str | None = None
) -> Trace:
    """Trace one call, after those of `warm_up`. The timeline has every load, in program order.

    It runs in a worker, so a crash or a hang is a `WorkbenchError`.
    """
    workload = Workload("one call", "unseen", {}, [given], warm_up)
    return trace_on([subject], workload, [geometry], ONE_CALL, is_one_call=True)[0][0]


def trace_on(
    subjects: Sequence[Subject],
    workload: Workload,
    geometries: Sequence[str | None],
    budget: Budget = QUICK,
    **options: bool,
) -> list[list[Trace]]:
    """Each subject's trace on each machine. They share one measurement of this one's latencies."""
    if reason := why_not():
        raise WorkbenchError(f"Cannot trace {subjects[0].name}: {reason}.")
    cpu = cores.allowed()[-1]
    facts = machine.describe(cpu)
    memory = measure_memory(facts, cpu)
    jobs = [job_for(model_of(facts, memory, each), budget, **options) for each in geometries]
    found = []
    with tempfile.TemporaryDirectory() as scratch:
        scheduler = Scheduler([workload], PROTOCOLS["quick"], [cpu], Path(scratch), lambda _: None)
        for subject in subjects:
            try:
                with scheduler.session(subject, cpu, setup()) as session:
                    found.append([trace_cell(session, workload, job)[0] for job in jobs])
            except CellFailed as error:
                raise WorkbenchError(f"Cannot trace {subject.name}: {error}.") from None
    return found


def _refuse_unfit(bench: Bench, subject: Subject, workload: Workload) -> None:
    if workload.cores > 1:
        raise CellFailed("the model is of one core")
    if (bench.results.value(subject, workload, "p50_us") or 0) > _LONGEST_CALL_US:
        raise CellFailed(f"a call takes over {_LONGEST_CALL_US // 1000} ms, too long to simulate")


def _report(
    bench: Bench, subject: Subject, workload: Workload, found: tuple[Trace, Outcome]
) -> None:
    trace, outcome = found
    counts, results = outcome.counts, bench.results
    note = f"{outcome.untraced:,} calls of the warm-up ran untraced" if outcome.untraced else ""
    values = counts | {
        "predicted_us": trace.total_cycles / trace.ghz / 1e3,
        "ipc": counts["instructions"] / trace.total_cycles,
    }
    for rate, misses, accesses in (
        ("l1_miss_rate", "l2_accesses", "l1_accesses"),
        ("l2_miss_rate", "l2_misses", "l2_accesses"),
        ("l3_miss_rate", "l3_misses", "l2_misses"),
    ):
        if reason := why_no_rate(counts[accesses], workload, trace.calls):
            results.mark_unavailable(subject, workload, [rate], reason)
        else:
            values[rate] = counts[misses] / counts[accesses]
    for metric, value in values.items():
        results.add(subject, workload, metric, [value], "simulated", note)
    results.add_trace(trace)
    results.add_hotspots(source.hotspots(trace))
