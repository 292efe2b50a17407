"""Time one call in several processes at once: what threads would reach if they shared nothing."""

import multiprocessing
import os
import time
from collections.abc import Callable, Sequence
from multiprocessing.connection import wait
from typing import Any

from workbench.errors import WorkbenchError
from workbench.harness.unshare import unshare_memory
from workbench.harness.worker import describe_exit


def in_processes(
    call: Callable[[Any], Any], warm_ups: Sequence[Sequence[Any]], inputs: Sequence[Sequence[Any]]
) -> list[float]:
    """The seconds that each fork took for its inputs. Each has one of this process's cores."""
    context = multiprocessing.get_context("fork")
    arrived, seconds = context.Value("i", 0), context.RawArray("d", len(inputs))

    def work(index: int, cpu: int) -> None:
        os.sched_setaffinity(0, [cpu])
        unshare_memory()
        for each in warm_ups[index]:
            call(each)
        with arrived.get_lock():
            arrived.value += 1
        while arrived.get_obj().value < len(inputs):  # spin: waking up takes as long as a call
            pass
        start = time.perf_counter()
        for each in inputs[index]:
            call(each)
        seconds[index] = time.perf_counter() - start

    cpus = sorted(os.sched_getaffinity(0))
    forks = [context.Process(target=work, args=each) for each in enumerate(cpus)]
    for fork in forks:
        fork.start()
    running: dict[Any, Any] = {fork.sentinel: fork for fork in forks}
    while running:
        for ended in wait(running):
            fork = running.pop(ended)
            fork.join()
            if fork.exitcode:
                for other in running.values():
                    other.kill()
                raise WorkbenchError(f"one of the processes {describe_exit(fork.exitcode)}")
    return list(seconds)
