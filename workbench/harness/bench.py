"""What probes work with: the plan, the claimed cores, workers, and the figures so far."""

import queue
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

import cloudpickle

from workbench.errors import WorkbenchError
from workbench.harness import cell, cores, loop
from workbench.harness.figures import Figures
from workbench.harness.installs import provide
from workbench.harness.launcher import Lost, Setup, Worker
from workbench.harness.protocol import Protocol
from workbench.harness.record import Hotspot, Machine
from workbench.harness.study import OnProgress, Options, Plan, Progress
from workbench.harness.subject import Launch, Subject
from workbench.harness.worker import load_later
from workbench.harness.workload import Workload
from workbench.native.build import NATIVE, Toolchain, compile_kernel

Job = TypeVar("Job")
PLAIN = Setup()


class Bench:
    def __init__(
        self,
        plan: Plan,
        options: Options,
        protocol: Protocol,
        machine: Machine,
        cpus: Sequence[int],
        scratch: Path,
        progress: OnProgress,
    ) -> None:
        self.plan, self.options, self.protocol, self.machine = plan, options, protocol, machine
        self.cpus, self.scratch, self.progress = cpus, scratch, progress
        self.figures = Figures()
        self.details = dict(plan.details)
        self.notices = list(plan.notices)
        self.subject_details: dict[str, dict[str, str]] = {each.name: {} for each in plan.subjects}
        self.hotspots: list[Hotspot] = []
        self.samples: dict[str, Sequence[int]] = {}
        self.wrong: dict[str, str] = {}  # subjects whose wrong answers fail the run
        self.unshared: set[tuple[str, Workload]] = set()  # cells that a fork alone would slow
        self.checkpoint: Callable[[], None] = lambda: None

        self._launches: dict[tuple[str, Toolchain], Launch] = {}
        self._broken: dict[tuple[str, Workload], str] = {}
        self._checked: set[str] = set()
        self._workers: set[Worker] = set()
        self._stopping = threading.Event()
        self._files = {each: scratch / f"workload-{i}" for i, each in enumerate(plan.workloads)}
        for workload, file in self._files.items():
            file.write_bytes(cloudpickle.dumps(workload))

    def prepare(self) -> None:
        """Compile and install, so that nothing of the kind happens while anything is timed."""

        def prepare_one(subject: Subject, _cpu: int) -> None:
            try:
                self.subject_details[subject.name] |= self.launch(subject, NATIVE).details
            except WorkbenchError as error:
                if subject.role != "peer":
                    raise
                self.give_up(subject, self.plan.workloads, str(error))

        for workload in self.plan.workloads:
            too_few = f"needs {workload.cores} cores" if workload.cores > len(self.cpus) else ""
            for subject in self.plan.subjects:
                beyond = subject.cannot(workload) if subject.cannot else ""
                if reason := workload.unavailable or too_few or beyond:
                    self._broken[subject.name, workload] = reason
        self.side_by_side("build", self.plan.subjects, prepare_one)

    def launch(self, subject: Subject, toolchain: Toolchain) -> Launch:
        if (subject.name, toolchain) not in self._launches:
            launch = subject.launch(toolchain)
            for package in launch.packages:
                provide(package)
            self._launches[subject.name, toolchain] = launch
        return self._launches[subject.name, toolchain]

    def workloads(self, subject: Subject, detailed: bool = False) -> list[Workload]:
        """Those on which the subject can still be measured."""
        wanted = (each for each in self.plan.workloads if each.detailed or not detailed)
        return [each for each in wanted if (subject.name, each) not in self._broken]

    def measurable(self) -> list[Subject]:
        return [each for each in self.plan.subjects if self.workloads(each, detailed=True)]

    def lose_everywhere(self, metrics: Sequence[str], reason: str) -> None:
        """A probe cannot work on this machine."""
        for subject in self.plan.subjects:
            for workload in self.workloads(subject, detailed=True):
                self.figures.lose(subject, workload, metrics, reason)

    def why_not(self, subject: Subject, workload: Workload) -> str:
        return self._broken.get((subject.name, workload), "")

    def give_up(self, subject: Subject, workloads: Iterable[Workload], reason: str) -> None:
        """No probe tries these cells again: a hang would cost its timeout each time."""
        for workload in workloads:
            self._broken.setdefault((subject.name, workload), reason)
        self.notice(f"{subject.name}: {reason}")

    def notice(self, text: str) -> None:
        if text not in self.notices:
            self.notices.append(text)

    @contextmanager
    def session(
        self, subject: Subject, cpu: int, setup: Setup = PLAIN, later: bool = False
    ) -> Iterator["Session"]:
        """A fresh worker, loading on `cpu`, or `later` in each cell."""
        launch = self.launch(subject, setup.toolchain)
        if later:
            arguments = {"inner": launch.loader, **launch.arguments}
            launch = replace(launch, loader=load_later, arguments=arguments)
        worker = Worker(launch, setup, compile_kernel(loop.KERNEL), cpu, self.protocol.timeout_s)
        self._workers.add(worker)
        try:
            yield Session(self, subject, worker, cpu, setup)
        finally:
            self._workers.discard(worker)
            worker.close()

    def in_turn(self, subjects: Sequence[Subject], setup: Setup = PLAIN) -> Iterator["Session"]:
        """A loaded and checked worker for each subject. Only one of them runs at a time."""
        waiting = [subject for subject in subjects if self.workloads(subject)]
        while waiting:
            spare = cores.spare(self.cpus) if self.protocol.load_together else []
            with ExitStack() as stack:
                group = [
                    stack.enter_context(self.session(subject, cpu, setup))
                    for subject, cpu in zip(waiting, [self.cpus[0], *spare], strict=False)
                ]
                del waiting[: len(group)]
                for session in group:
                    with suppress(Lost):
                        session.worker.wait_until_loaded()
                for session in group:
                    session.cpu = self.cpus[0]
                    self.check(session)
                    session.is_timed = True
                    yield session

    def side_by_side(self, step: str, jobs: Sequence[Job], do: Callable[[Job, int], None]) -> None:
        """Do jobs that no clock watches, each on a core of its own."""
        free: queue.SimpleQueue[int] = queue.SimpleQueue()
        for cpu in [*self.cpus, *cores.spare(self.cpus)]:
            free.put(cpu)

        def on_a_core(job: Job) -> None:
            cpu = free.get()
            try:
                do(job, cpu)
            finally:
                free.put(cpu)

        self.progress(Progress(step, 0, len(jobs)))
        with ThreadPoolExecutor(free.qsize()) as pool:
            try:
                futures = [pool.submit(on_a_core, job) for job in jobs]
                for done, future in enumerate(as_completed(futures), 1):
                    future.result()
                    self.progress(Progress(step, done, len(jobs)))
            except BaseException:
                pool.shutdown(wait=False, cancel_futures=True)
                self.stop()
                raise

    def stop(self) -> None:
        self._stopping.set()
        for worker in list(self._workers):
            worker.kill()

    def perform(
        self, session: "Session", action: Callable[..., Any], workload: Workload, **arguments: Any
    ) -> Any:
        cpus = [session.cpu] if workload.cores == 1 else self.cpus[: workload.cores]
        unshare = session.is_timed and (session.subject.name, workload) in self.unshared
        try:
            if not self._stopping.is_set():
                task = (action, self._files[workload], cpus, unshare, arguments)
                if not workload.reloads:
                    return session.worker.perform(*task)
                with self.session(session.subject, cpus[0], session.setup, later=True) as fresh:
                    return fresh.worker.perform(*task)
        except Lost:
            if not self._stopping.is_set():
                raise
        raise KeyboardInterrupt  # we ended the worker ourselves, which is no fault of the subject

    def check(self, session: "Session") -> None:
        """Hold the subject's answers against the oracle's, once, before any figure counts."""
        subject = session.subject
        if subject.name in self._checked:
            return
        self._checked.add(subject.name)
        for workload in self.workloads(subject):
            try:
                checked = session.perform(cell.check, workload)
            except Lost as lost:
                self.give_up(subject, [workload], str(lost))
                continue
            if checked is None:
                continue
            wrong, own = checked
            self.figures.add(subject, workload, "mismatches", [len(wrong)])
            for metric, value in own.items():
                self.figures.add(subject, workload, metric, [value])
            if not wrong:
                continue
            differs = f"differs from the oracle on {len(wrong)} of {len(workload.inputs)} inputs"
            self.figures.mark(subject, workload, differs)
            if subject.role != "peer":
                example = repr(workload.inputs[wrong[0]])[:80]
                message = f"{subject.name} {differs} ({workload}), first on {example}"
                self.wrong.setdefault(subject.name, message)
        if subject.name in self.wrong:
            self.give_up(subject, self.plan.workloads, "differs from the oracle, so was not timed")

    def check_all(self) -> None:
        """For probes whose workers run another build than the one that users get."""

        def check_one(subject: Subject, cpu: int) -> None:
            with self.session(subject, cpu) as session:
                self.check(session)

        subjects = [each for each in self.plan.subjects if each.name not in self._checked]
        if unchecked := list(filter(self.workloads, subjects)):
            self.side_by_side("check", unchecked, check_one)


class Session:
    """One subject's worker, and the core that its cells run on."""

    def __init__(
        self, bench: Bench, subject: Subject, worker: Worker, cpu: int, setup: Setup
    ) -> None:
        self._bench, self.subject, self.worker, self.cpu = bench, subject, worker, cpu
        self.setup = setup
        self.is_timed = False

    def perform(self, action: Callable[..., Any], workload: Workload, **arguments: Any) -> Any:
        """Run `action(cell, **arguments)` in a fork of the worker. Raises `Lost`."""
        return self._bench.perform(self, action, workload, **arguments)
