"""Small subjects that misbehave on request, and a way to run them. Workers import this file."""

import ctypes
import mmap
import os
import threading
import time
from pathlib import Path

from workbench.harness.subject import Launch, Loaded, Subject
from workbench.harness.workload import Workload

PHASES = {"prepare": "prepare", "search": "search", "backtrack": "backtrack"}


def toy(name, loader, role="stage", **arguments):
    path = os.pathsep.join([str(Path(__file__).parent), str(Path(__file__).parents[2])])
    launch = Launch(loader, arguments, environment={"PYTHONPATH": path}, details={"version": "1"})
    return Subject(name, role, "a toy", lambda _: launch)


def measure(folder, subjects, workloads, progress=None, **options):
    from workbench.harness.runner import run_study
    from workbench.harness.study import Options, Plan, Study

    study = Study("toy", "Toys", lambda _: Plan(subjects, workloads), phases=PHASES)
    chosen = Options(**{"quick": True, "probes": ["clock"], **options})
    return run_study(study, chosen, Path(folder) / "run", progress)


def figure(run, subject, metric, workload=None):
    (row,) = [
        each
        for each in run.record.measurements
        if (each.subject, each.metric) == (subject, metric) and workload in (None, each.workload)
    ]
    return row


def replay(count, name="toy", **more):
    return Workload(name, "replay", {"size": count}, inputs=[count], input_bytes=[16_000], **more)


def words(name, first, count=20):
    inputs = [f"{first}-{number}" for number in range(count)]
    expected = [text.upper().encode() for text in inputs]
    sizes = list(map(len, inputs))
    return Workload(name, "unseen", {}, inputs, ["warm-1", "warm-2"], sizes, expected)


def shout(trouble="", on="bad"):
    def call(text):
        if text.startswith(on):
            if trouble == "crash":
                ctypes.string_at(0)
            if trouble == "hang":
                time.sleep(600)
            if trouble == "raise":
                raise ValueError("no such word")
            if trouble == "exit":
                os._exit(3)
            if trouble == "wrong":
                return "?"
        return text.upper()

    if trouble == "crash on load":
        ctypes.string_at(0)
    if trouble == "absent":
        import no_such_peer  # noqa: F401
    return Loaded(call, str.encode)


def remember():
    seen = []

    def call(text):
        seen.append(text)
        return text.upper()

    def figures(_workload):
        return {
            "calls": len(seen),
            "distinct": len(set(seen)),
            "cpus": len(os.sched_getaffinity(0)),
            "worker": os.getppid(),
        }

    return Loaded(call, str.encode, figures=figures)


def spin(scale=1.0):
    def call(microseconds):
        end = time.perf_counter() + microseconds * scale / 1e6
        while time.perf_counter() < end:
            pass

    return Loaded(call)


def nap():
    return Loaded(lambda microseconds: time.sleep(microseconds / 1e6))


def start_threads():
    return Loaded(lambda _: threading.Thread().start())


def command():
    return Loaded(None, figures=lambda workload: {"draft_us": 2.0 * workload.parameters["size"]})


def touch_pages():
    def touch(count):
        with mmap.mmap(-1, count * mmap.PAGESIZE) as memory:
            for page in range(count):
                memory[page * mmap.PAGESIZE] = 1

    touch(5000)  # outside any window
    return Loaded(touch)


def scribble():
    """It writes to a new page of a large, old buffer in each call."""
    buffer, pages = bytearray(b"x" * (3 << 20)), iter(range(0, 3 << 20, mmap.PAGESIZE))

    def call(text):
        buffer[next(pages)] = 0
        return text.upper()

    return Loaded(call, str.encode)


def own_allocator():
    """Its tables come straight from the kernel, and only its result from libc."""
    arena = mmap.mmap(-1, 32 << 20, flags=mmap.MAP_PRIVATE)
    for at in range(0, len(arena), mmap.PAGESIZE):
        arena[at] = 1
    return Loaded(lambda _: arena[:4096])
