"""Carry out a study: plan, build, probe, save."""

import errno
import hashlib
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import fields, replace
from datetime import UTC, datetime
from importlib import metadata
from pathlib import Path
from types import ModuleType

from workbench.errors import WorkbenchError
from workbench.harness import cores, loop, machine
from workbench.harness.bench import Bench
from workbench.harness.checker import Checker
from workbench.harness.metrics import METRICS
from workbench.harness.probes import (
    allocations,
    clock,
    estimates,
    geometry,
    perf,
    phases,
    trace,
    valgrind,
)
from workbench.harness.protocol import PROTOCOLS, Protocol
from workbench.harness.record import FORMAT, Record, Setting, Status, SubjectRecord, WorkloadRecord
from workbench.harness.results import Results
from workbench.harness.run import Run, legible, new_folder, refuse_used
from workbench.harness.scheduler import Scheduler
from workbench.harness.study import OnProgress, Options, Plan, Progress, Study, choose, refuse
from workbench.harness.subject import Subject
from workbench.harness.workload import Workload
from workbench.native.build import NATIVE, BuildError, compile_kernel

# In the order that they run. The first checks every subject's answers, on all the spare cores.
PROBES: dict[str, ModuleType] = {
    "allocations": allocations,
    "clock": clock,
    "perf": perf,
    "phases": phases,
    "trace": trace,
    "valgrind": valgrind,
}


class RunFailed(WorkbenchError):
    """One of our subjects gave a wrong answer, or saving failed. `run` has what was measured."""

    def __init__(self, message: str, run: Run) -> None:
        super().__init__(message)
        self.run = run


class RunInterrupted(KeyboardInterrupt):
    """`run` has what was measured until then, and is saved."""

    def __init__(self, run: Run) -> None:
        super().__init__(f"What was measured is in {run.folder}")
        self.run = run


def run_study(
    study: Study, options: Options, out: Path | None = None, progress: OnProgress | None = None
) -> Run:
    """Measure, and save the run in `out`, or else in a new folder under `runs/`."""
    started, start = datetime.now(UTC), time.monotonic()
    progress = progress or (lambda _: None)
    options = replace(options, **{k: getattr(options, k) or v for k, v in study.usual.items()})
    if not study.tasks:
        refuse(study.name, options, "tasks")
    choose("task", options.tasks, study.tasks)
    protocol, probes = _protocol(options), _probes(options)
    cores.require(options.cpu)
    if options.geometry:
        geometry.choose(options.geometry, machine.describe(0, measure_clock=False))
    if out:
        refuse_used(out)
    progress(Progress("plan", 0, 1))
    compile_kernel(loop.KERNEL)  # without a compiler, say so before downloading anything
    plan = study.plan(options)
    progress(Progress("plan", 1, 1))

    most_cores = max(workload.cores for workload in plan.workloads)
    with cores.claim(most_cores, options.cpu) as cpus, _scratch() as scratch:
        facts = machine.describe(cpus[0])
        if any(each.huge_pages for each in plan.subjects):
            facts = machine.with_page_walks(facts, cpus[0])
        scheduler = Scheduler(plan.workloads, protocol, cpus, scratch, progress)
        results = Results(plan)
        checker = Checker(plan, scheduler, results)
        _prepare(plan, scheduler, results)
        folder = new_folder(study.name, out)

        def save(status: Status, with_samples: bool) -> Run:
            record = _record(study, bench, probes, status, started, time.monotonic() - start)
            run = Run(legible(record), traces=results.traces if with_samples else [])
            try:
                run.save(folder, results.samples if with_samples else None)
            except WorkbenchError as error:
                raise RunFailed(str(error), run) from error
            return run

        def checkpoint() -> None:
            with suppress(RunFailed):  # the last one stays, and the disk may have room again
                save("interrupted", with_samples=False)  # what a killed run leaves behind

        setting = plan, options, protocol, study.phases, facts, scratch
        bench = Bench(*setting, scheduler, checker, results, progress, checkpoint)
        try:
            save("interrupted", with_samples=False)  # if that cannot be done, say so now
        except RunFailed:
            (folder / "run.json").unlink()  # still empty, and in the way of another try
            raise
        try:
            for probe in probes:
                try:
                    PROBES[probe].measure(bench)
                except BuildError as error:  # its own C, as when the cache is read-only
                    results.mark_unavailable_everywhere(PROBES[probe].METRICS, str(error))
                checkpoint()
            estimates.add(bench)
        except KeyboardInterrupt:
            _explain_gaps(bench, probes, interrupted=True)
            raise RunInterrupted(save("interrupted", with_samples=True)) from None
        finally:
            scheduler.stop()
        _explain_gaps(bench, probes, interrupted=False)
        run = save("failed" if checker.failures else "complete", with_samples=True)
    if checker.failures:
        raise RunFailed(f"{'; '.join(checker.failures.values())}. The run is in {folder}.", run)
    return run


def _prepare(plan: Plan, scheduler: Scheduler, results: Results) -> None:
    """Compile and install, so that nothing of the kind happens while anything is timed."""

    def prepare_one(subject: Subject, _cpu: int) -> None:
        try:
            results.add_details(scheduler.launch(subject, NATIVE).details, of=subject)
        except WorkbenchError as error:
            if subject.role != "peer":
                raise
            results.give_up(subject, plan.workloads, str(error))

    for workload in plan.workloads:
        too_few = f"needs {workload.cores} cores" if workload.cores > len(scheduler.cpus) else ""
        for subject in plan.subjects:
            beyond = subject.cannot(workload) if subject.cannot else ""
            if reason := workload.unavailable or too_few or beyond:
                results.skip(subject, workload, reason)
    scheduler.side_by_side("build", plan.subjects, prepare_one)


@contextmanager
def _scratch() -> Iterator[Path]:
    try:
        with tempfile.TemporaryDirectory() as folder:
            yield Path(folder)
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        raise WorkbenchError(
            f"Cannot write temporary files in {tempfile.gettempdir()}: {error.strerror}. "
            "Set TMPDIR to a folder with room."
        ) from error


def _protocol(options: Options) -> Protocol:
    name = options.protocol or ("quick" if options.quick else "full")
    choose("protocol", [name], PROTOCOLS)
    protocol = PROTOCOLS[name]
    for option, value in (("rounds", options.rounds), ("timeout", options.timeout)):
        if value is not None and value < 1:
            raise WorkbenchError(f"--{option} must be at least 1, not {value}.")
    return replace(
        protocol,
        rounds=options.rounds or protocol.rounds,
        timeout_s=options.timeout or protocol.timeout_s,
    )


def _probes(options: Options) -> list[str]:
    choose("probe", options.probes, [*PROBES, "all"])
    usual = [name for name in PROBES if name != "valgrind" or options.geometry or not options.quick]
    return [name for name in PROBES if {name, "all"} & set(options.probes or usual)]


def _explain_gaps(bench: Bench, probes: Sequence[str], interrupted: bool) -> None:
    """Every metric that a probe owes gets a row, with the reason if it has no value."""
    for subject in bench.plan.subjects:
        for workload in bench.plan.workloads:
            owing = [name for name in probes if workload.detailed or name == "clock"]
            metrics = [metric for name in owing for metric in PROBES[name].METRICS]
            bench.results.explain_gaps(subject, workload, metrics, interrupted)


def _record(
    study: Study,
    bench: Bench,
    probes: Sequence[str],
    status: Status,
    started: datetime,
    seconds: float,
) -> Record:
    plan, protocol, results = bench.plan, bench.protocol, bench.results
    asked = {each.name: _plain(getattr(bench.options, each.name)) for each in fields(bench.options)}
    return Record(
        format=FORMAT,
        version=metadata.version("tokenizer-workbench"),
        study=study.name,
        title=study.title,
        citation=study.citation,
        started=started.isoformat(timespec="seconds"),
        seconds=round(seconds, 1),
        status=status,
        options=asked | {"probes": probes, "protocol": protocol.name, "rounds": protocol.rounds},
        machine=bench.machine,
        cpus=list(bench.scheduler.cpus),
        details=results.details,
        notices=results.notices,
        metrics=METRICS | phases.metrics(study.phases) | dict(study.metrics),
        subjects=[
            SubjectRecord(
                each.name,
                each.role,
                each.about,
                results.subject_details[each.name],
                each.colour,
                each.huge_pages,
            )
            for each in plan.subjects
        ],
        workloads=list(map(_workload_record, plan.workloads)),
        measurements=list(results.rows()),
        hotspots=results.hotspots,
        published=list(study.published),
        claims=list(study.claims),
        steps=study.steps or (Setting() if study.stages else None),
        post=study.post,
        views=list(study.views),
        phases=phases.names(study.phases),
    )


def _plain(option: object) -> object:
    if isinstance(option, list | tuple):
        return list(map(_plain, option))
    if isinstance(option, Subject):
        return option.name
    return option if isinstance(option, int | None) else str(option)


def _workload_record(workload: Workload) -> WorkloadRecord:
    text = repr([list(workload.warm_up), list(workload.inputs)])
    return WorkloadRecord(
        workload.name,
        workload.mode,
        dict(workload.parameters),
        inputs=len(workload.inputs),
        warm_up_inputs=len(workload.warm_up),
        input_bytes=sum(workload.input_bytes),
        sha256=hashlib.sha256(text.encode()).hexdigest(),
        details=dict(workload.details),
    )
