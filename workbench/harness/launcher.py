"""Start a worker, send it tasks, and make sure that it ends. `worker.py` is the other end."""

import os
import pickle
import signal
import socket
import subprocess
import sys
import tempfile
import weakref
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import cloudpickle

from workbench.harness.installs import environment_with
from workbench.harness.subject import Launch
from workbench.harness.worker import Failure, Load, Task, describe_exit, pin
from workbench.native.build import NATIVE, Toolchain

_START = (
    "import os, sys; from workbench.harness.worker import serve; "
    "sys.path += [each for each in sys.argv[2:] if each not in sys.path]; "
    "serve(int(sys.argv[1])); os._exit(0)"
)
# A worker that is stuck in C can watch nothing, so a shell watches for it.
_GUARD = ("/bin/sh", "-c", "read line; kill -s KILL -- -$0")
# Idle threads would share the subject's core, and none would survive the fork.
_ENVIRONMENT = {"OPENBLAS_NUM_THREADS": "1", "PYTHONHASHSEED": "0"}
_GRACE_S = 10


class CellFailed(Exception):
    """A cell, or a whole subject, could not be measured. The message says why."""


class Lifeline:
    """Workers on it end, with their children, once it is cut or this process dies."""

    def __init__(self) -> None:
        self._ours, self.theirs = socket.socketpair()
        for end in (self._ours, self.theirs):
            weakref.finalize(self, end.close)

    def cut(self) -> None:
        """Also ends the workers that other threads start on it later."""
        self._ours.shutdown(socket.SHUT_WR)


@dataclass(frozen=True)
class Setup:
    """What a probe needs changed about a worker."""

    toolchain: Toolchain = NATIVE
    wrapper: Sequence[str] = ()  # a command to run Python under
    environment: Mapping[str, str] = field(default_factory=dict)
    imports: tuple[str, ...] = ()
    observer: Callable[[], Any] | None = None
    slowdown: int = 1  # multiplies the timeouts
    lifeline: Lifeline | None = None  # else the worker has one of its own


class Worker:
    """Starts loading at once and does not wait, so that several can load together."""

    def __init__(self, launch: Launch, setup: Setup, loop: Path, cpu: int, timeout_s: int) -> None:
        self._timeout_s = timeout_s * setup.slowdown
        self._loaded: tuple[float, tuple[Any, Any]] | CellFailed | None = None
        self._log = tempfile.TemporaryFile()  # noqa: SIM115 (closed in `close`)
        self._socket, theirs = socket.socketpair()
        self._socket.settimeout(self._timeout_s + _GRACE_S if timeout_s else None)
        self._replies = self._socket.makefile("rb")
        environment = environment_with(launch.packages) | _ENVIRONMENT
        self._lifeline = setup.lifeline or Lifeline()
        # Our path comes last in the worker's: it finds a user's modules, and hides no package.
        arguments = [str(theirs.fileno()), *map(str, sys.path)]
        with theirs:
            self._process = subprocess.Popen(
                [*setup.wrapper, sys.executable, "-P", "-c", _START, *arguments],
                env={**environment, **launch.environment, **setup.environment},
                pass_fds=[theirs.fileno()],
                stdin=subprocess.DEVNULL,
                stdout=self._log,
                stderr=self._log,
                start_new_session=True,  # Ctrl-C reaches only us, and we can end its forks
            )
        self._guard = subprocess.Popen(
            [*_GUARD, str(self._process.pid)],
            env={},
            stdin=self._lifeline.theirs.fileno(),
            stdout=self._log,
            stderr=self._log,
            start_new_session=True,
        )
        with suppress(ProcessLookupError):
            pin((cpu,), self._process.pid)
        imports = (*launch.imports, *setup.imports)
        self._send(Load(launch.loader, launch.arguments, imports, loop, setup.observer))

    def wait_until_loaded(self) -> tuple[float, tuple[Any, Any]]:
        """The seconds that loading took, and what the observer saw before and after."""
        if self._loaded is None:
            try:
                self._loaded = self._receive()
            except CellFailed as failure:
                self._loaded = failure
        if isinstance(self._loaded, CellFailed):
            raise self._loaded
        return self._loaded

    def perform(
        self,
        action: Callable[..., Any],
        workload: Path,
        cpus: Sequence[int],
        unshare: bool,
        arguments: Mapping[str, Any],
    ) -> Any:
        self.wait_until_loaded()
        self._send(Task(action, arguments, workload, tuple(cpus), self._timeout_s, unshare))
        return self._receive()

    def kill(self) -> None:
        if self._process.returncode is None:  # else the id may be somebody else's by now
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._process.pid, signal.SIGKILL)
        self._guard.kill()

    def close(self) -> None:
        self.kill()
        self._process.wait()
        self._guard.wait()
        for each in (self._replies, self._socket, self._log):
            each.close()

    def _send(self, message: Load | Task) -> None:
        with suppress(OSError):  # if it has died, the next reply says how
            self._socket.sendall(cloudpickle.dumps(message))  # a user's functions go by value

    def _receive(self) -> Any:
        try:
            reply = pickle.load(self._replies)
        except TimeoutError:
            self.kill()
            self._loaded = CellFailed(f"timed out after {self._timeout_s} s")
            raise self._loaded from None
        except (EOFError, OSError, pickle.UnpicklingError):
            self.kill()
            self._loaded = CellFailed(describe_exit(self._process.wait()) + self._last_words())
            raise self._loaded from None
        if isinstance(reply, Failure):
            raise CellFailed(reply.reason)
        return reply

    def _last_words(self) -> str:
        self._log.seek(0)
        lines = self._log.read().decode(errors="replace").strip().splitlines()
        return f": {lines[-1][:300]}" if lines else ""
