"""Draw on a second core. Matplotlib is mostly Python, so a thread would gain nothing."""

import os
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from multiprocessing import Pipe
from typing import TypeVar

from workbench.harness import cores

Result = TypeVar("Result")


@contextmanager
def meanwhile(work: Callable[[], Result]) -> Iterator[Callable[[], Result]]:
    """Start `work` in a fork, and yield a function that waits for its result.

    That function does the work itself if there is no second core, if another thread might hold a
    lock that the fork would inherit, or if the fork fails: so any error is raised here.
    """
    if len(cores.allowed()) < 2 or threading.active_count() > 1:
        yield work
        return
    ours, theirs = Pipe(duplex=False)
    try:
        pid = os.fork()
    except OSError:
        pid = None
    if pid == 0:
        try:
            ours.close()  # so that sending fails if we have died
            theirs.send(work())
        finally:
            os._exit(0)
    theirs.close()

    def result() -> Result:
        try:
            found: Result = ours.recv()
        except (EOFError, OSError):
            found = work()
        return found

    try:
        yield result
    finally:
        ours.close()
        if pid:
            os.kill(pid, signal.SIGKILL)
            os.waitpid(pid, 0)
