"""Which worker runs when, and on which core."""

import queue
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

import cloudpickle

from workbench.harness import cores, loop
from workbench.harness.installs import provide
from workbench.harness.launcher import CellFailed, Setup, Worker
from workbench.harness.protocol import Protocol
from workbench.harness.study import OnProgress, Progress
from workbench.harness.subject import Launch, Subject
from workbench.harness.worker import load_later
from workbench.harness.workload import Workload
from workbench.native.build import Toolchain, compile_kernel

Job = TypeVar("Job")
PLAIN = Setup()


class Scheduler:
    def __init__(
        self,
        workloads: Sequence[Workload],
        protocol: Protocol,
        cpus: Sequence[int],
        scratch: Path,
        progress: OnProgress,
    ) -> None:
        self.cpus, self._protocol, self._progress = cpus, protocol, progress
        self._launches: dict[tuple[str, Toolchain], Launch] = {}
        self._unshared: set[tuple[str, Workload]] = set()
        self._workers: set[Worker] = set()
        self._stopping = threading.Event()
        self._files = {each: scratch / f"workload-{i}" for i, each in enumerate(workloads)}
        for workload, file in self._files.items():
            file.write_bytes(cloudpickle.dumps(workload))

    def launch(self, subject: Subject, toolchain: Toolchain) -> Launch:
        if (subject.name, toolchain) not in self._launches:
            launch = subject.launch(toolchain)
            for package in launch.packages:
                provide(package)
            self._launches[subject.name, toolchain] = launch
        return self._launches[subject.name, toolchain]

    def unshare(self, subject: Subject, workload: Workload) -> bool:
        """From now on, this cell copies its memory before it is timed. False if it did already."""
        is_new = (subject.name, workload) not in self._unshared
        self._unshared.add((subject.name, workload))
        return is_new

    @contextmanager
    def session(
        self, subject: Subject, cpu: int, setup: Setup = PLAIN, later: bool = False
    ) -> Iterator["Session"]:
        """A fresh worker, loading on `cpu`, or `later` in each cell."""
        launch = self.launch(subject, setup.toolchain)
        if later:
            arguments = {"inner": launch.loader, **launch.arguments}
            launch = replace(launch, loader=load_later, arguments=arguments)
        worker = Worker(launch, setup, compile_kernel(loop.KERNEL), cpu, self._protocol.timeout_s)
        self._workers.add(worker)
        try:
            yield Session(self, subject, worker, cpu, setup)
        finally:
            self._workers.discard(worker)
            worker.close()

    def in_turn(self, subjects: Sequence[Subject], setup: Setup = PLAIN) -> Iterator["Session"]:
        """A loaded worker for each subject. Only one of them runs at a time."""
        waiting = list(subjects)
        while waiting:
            spare = cores.spare(self.cpus) if self._protocol.load_together else []
            with ExitStack() as stack:
                group = [
                    stack.enter_context(self.session(subject, cpu, setup))
                    for subject, cpu in zip(waiting, [self.cpus[0], *spare], strict=False)
                ]
                del waiting[: len(group)]
                for session in group:
                    with suppress(CellFailed):
                        session.worker.wait_until_loaded()
                for session in group:
                    session.cpu = self.cpus[0]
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

        self._progress(Progress(step, 0, len(jobs)))
        with ThreadPoolExecutor(free.qsize()) as pool:
            try:
                futures = [pool.submit(on_a_core, job) for job in jobs]
                for done, future in enumerate(as_completed(futures), 1):
                    future.result()
                    self._progress(Progress(step, done, len(jobs)))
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
        unshare = session.is_timed and (session.subject.name, workload) in self._unshared
        try:
            if not self._stopping.is_set():
                task = (action, self._files[workload], cpus, unshare, arguments)
                if not workload.reloads:
                    return session.worker.perform(*task)
                with self.session(session.subject, cpus[0], session.setup, later=True) as fresh:
                    return fresh.worker.perform(*task)
        except CellFailed:
            if not self._stopping.is_set():
                raise
        raise KeyboardInterrupt  # we ended the worker ourselves, which is no fault of the subject


class Session:
    """One subject's worker, and the core that its cells run on."""

    def __init__(
        self, scheduler: Scheduler, subject: Subject, worker: Worker, cpu: int, setup: Setup
    ) -> None:
        self._scheduler, self.subject, self.worker, self.cpu = scheduler, subject, worker, cpu
        self.setup = setup
        self.is_timed = False

    def perform(self, action: Callable[..., Any], workload: Workload, **arguments: Any) -> Any:
        """Run `action(cell, **arguments)` in a fork of the worker. Raises `CellFailed`."""
        return self._scheduler.perform(self, action, workload, **arguments)
