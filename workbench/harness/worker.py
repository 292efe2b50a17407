"""The worker process: it loads one subject, then forks once for each task that it is sent.

The subject is never called here, so no cell inherits another's caches, and a crash or a
hang takes only the fork with it. `launcher.py` is the other end.
"""

import gc
import os
import pickle
import signal
import sys
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any, BinaryIO

from workbench.errors import WorkbenchError
from workbench.harness.cell import Cell
from workbench.harness.loop import Loop
from workbench.harness.subject import Loaded
from workbench.harness.unshare import unshare_memory
from workbench.harness.workload import Workload


@dataclass(frozen=True)
class Load:
    loader: Callable[..., Loaded]
    arguments: Mapping[str, Any]
    imports: tuple[str, ...]
    loop: Path
    # Called before and after the load. Its two results go back with the load time.
    observer: Callable[[], Any] | None = None


@dataclass(frozen=True)
class Task:
    action: Callable[..., Any]
    arguments: Mapping[str, Any]
    workload: Path
    cpus: tuple[int, ...]
    timeout_s: int
    unshare: bool


@dataclass(frozen=True)
class Failure:
    reason: str


def describe_exit(code: int) -> str:
    """
    >>> describe_exit(-11)
    'crashed with SIGSEGV'
    """
    return (
        f"crashed with {signal.Signals(-code).name}" if code < 0 else f"exited with status {code}"
    )


def pin(cpus: tuple[int, ...], pid: int = 0) -> None:
    if sys.platform == "linux" and cpus:
        os.sched_setaffinity(pid, cpus)


def load_later(inner: Callable[..., Loaded], **arguments: Any) -> Loaded:
    """A loader that leaves the loading to each cell, which is by then on the workload's cores."""

    def adapt(workload: Workload) -> tuple[Loaded, Workload]:
        subject = inner(**arguments)
        return subject.adapt(workload) if subject.adapt else (subject, workload)

    return Loaded(None, adapt=adapt)


def serve(channel: int) -> None:
    with os.fdopen(channel, "rb") as requests, os.fdopen(os.dup(channel), "wb") as replies:
        try:
            load: Load = pickle.load(requests)
            for module in load.imports:
                import_module(module)
            before = load.observer() if load.observer else None
            start = time.perf_counter()
            subject = load.loader(**load.arguments)
            load_s = time.perf_counter() - start
            after = load.observer() if load.observer else None
            loop = Loop(load.loop, subject.call)
        except BaseException as error:  # a Rust panic is no `Exception`
            _send(replies, pickle.dumps(Failure(f"could not be loaded: {_describe(error)}")))
            return
        gc.disable()
        _send(replies, pickle.dumps((load_s, (before, after))))
        while requests.peek(1):
            _send(replies, _fork(pickle.load(requests), subject, loop))


def _send(replies: BinaryIO, message: bytes) -> None:
    replies.write(message)
    replies.flush()


def _fork(task: Task, subject: Loaded, loop: Loop) -> bytes:
    read_end, write_end = os.pipe()
    pid = os.fork()
    if pid == 0:
        try:
            with os.fdopen(write_end, "wb") as pipe:
                pipe.write(_perform(task, subject, loop))
        finally:
            os._exit(0)
    os.close(write_end)
    with os.fdopen(read_end, "rb") as pipe:
        reply = pipe.read()
    code = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    if code == -signal.SIGALRM:
        return pickle.dumps(Failure(f"timed out after {task.timeout_s} s"))
    return reply if reply and not code else pickle.dumps(Failure(describe_exit(code)))


def _perform(task: Task, subject: Loaded, loop: Loop) -> bytes:
    try:
        signal.alarm(task.timeout_s)
        pin(task.cpus)
        if task.unshare:
            unshare_memory()
        # Read after the fork: inputs are then new objects on private pages, as a user's are.
        workload = pickle.loads(task.workload.read_bytes())
        if subject.adapt:
            subject, workload = subject.adapt(workload)
            loop.aim_at(subject.call)
        if subject.configure:
            subject.configure(workload)
        return pickle.dumps(task.action(Cell(subject, workload, loop), **task.arguments))
    except BaseException as error:
        return pickle.dumps(Failure(_describe(error)))


def _describe(error: BaseException) -> str:
    return str(error) if isinstance(error, WorkbenchError) else f"{type(error).__name__}: {error}"
