"""Grade a submission: compile it, check its answers, and trace it on the fixed machine."""

import hashlib
import pickle
import tempfile
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Any, Self

import numpy as np
from msgspec.structs import replace

from workbench.cache import cache_folder
from workbench.errors import WorkbenchError
from workbench.harness import cores, loop
from workbench.harness.launcher import CellFailed, Setup, Worker
from workbench.harness.probes import allocations
from workbench.harness.probes import trace as trace_probe
from workbench.harness.subject import Launch
from workbench.harness.trace.action import Budget, Outcome
from workbench.harness.trace.source import with_source
from workbench.harness.workload import Workload
from workbench.native.build import compile_kernel
from workbench.studies.labs import attempt, machine
from workbench.studies.labs.attempt import Attempt
from workbench.studies.labs.cases import Cases
from workbench.studies.labs.catalog import METRICS, Lab
from workbench.studies.labs.machine import Rejected
from workbench.studies.labs.verdict import PASSED, TOO_SLOW, CostlyLine, Verdict, number

_EVERY_CALL = Budget(warm_up=1e12, replays=0, window=1e12, loads=0)
_PATIENCE_S = 120  # by the clock, for what waits and so uses no CPU
_SHOWN_BYTES = 2_000  # of what a submission prints
_SHOWN_LINES = 3


class Grader:
    """Grades any number of submissions with one worker. Use it in a `with`."""

    def __init__(self) -> None:
        if reason := trace_probe.why_not():
            raise WorkbenchError(f"Cannot grade here: {reason}. A container or Colab will do.")
        self._job = trace_probe.job_for(
            machine.MODEL, _EVERY_CALL, has_what_ifs=False, is_one_call=True
        )
        self._driver = compile_kernel(attempt.DRIVER)
        self._scratch = tempfile.TemporaryDirectory()
        self._workload = Path(self._scratch.name) / "workload"
        self._workload.write_bytes(pickle.dumps(Workload("lab", "unseen", {})))
        # Unbuffered, so that a crash loses no `printf`.
        environment = allocations.preloading(Path(self._scratch.name)) | {"PYTHONUNBUFFERED": "1"}
        imports = (*trace_probe.setup().imports, attempt.__name__, "elftools.elf.elffile")
        setup = Setup(environment=environment, imports=imports)
        self._cpus = cores.allowed()
        self._worker = Worker(
            Launch(attempt.idle), setup, compile_kernel(loop.KERNEL), self._cpus[-1], _PATIENCE_S
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._worker.close()
        self._scratch.cleanup()

    def grade(self, lab: Lab, source: str) -> Verdict:
        """The source seeds its own inputs. So a file always gets the same ones, and a file that
        holds their answers gets others.
        """
        try:
            self._worker.wait_until_loaded()
        except CellFailed as failure:  # our fault, so it is nobody's grade
            raise WorkbenchError(f"The grader's worker stopped: {failure}.") from None
        code = source.replace("\r\n", "\n").encode(errors="replace")
        digest = hashlib.sha256(code).hexdigest()
        cases = Cases(lab, int(digest, 16))
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch)
            # The probe gives single instructions only of what lies in the cache.
            binary = cache_folder("native") / f"lab_{folder.name}.so"
            file, has_table = folder / f"{lab.name}.c", bool(cases.table.size)
            file.write_bytes(code)
            cases.records.tofile(folder / "cases")
            np.save(folder / "table.npy", cases.table)
            it = Attempt(folder, file, binary, lab.function, has_table, cases.layout, self._driver)
            try:
                verdict = self._measure(lab, it, cases)
            except Rejected as rejected:
                verdict = Verdict(lab.name, *rejected.args)
            finally:
                binary.unlink(missing_ok=True)
            printed = _start_of(folder / "printed")
        return replace(verdict, targets=lab.targets, printed=printed, sha256=digest)

    def _measure(self, lab: Lab, it: Attempt, cases: Cases) -> Verdict:
        results = it.folder / "results"

        def perform(action: Callable[..., Any], seconds: int, **more: Any) -> Any:
            results.unlink(missing_ok=True)
            arguments = {"attempt": it, **more}
            try:
                return self._worker.perform(action, self._workload, self._cpus, False, arguments)
            except CellFailed as failure:
                place = "in the compiler" if action is attempt.build else cases.place(results)
                if "SIGXCPU" in str(failure):
                    doing = "simulating" if action is attempt.trace else "CPU"
                    raise Rejected("timed out", f"after {seconds} s of {doing}, {place}") from None
                status = "timed out" if "timed out" in str(failure) else "crashed"
                how = str(failure).removeprefix(status).removeprefix(" with").strip()
                raise Rejected(status, f"{how}, {place}") from None

        if rejected := perform(attempt.build, attempt.COMPILE_SECONDS):
            raise rejected
        clock_ns = perform(attempt.run, attempt.RUN_SECONDS)
        cases.check(results)
        outcome = perform(attempt.trace, attempt.TRACE_SECONDS, job=self._job)
        allocated = cases.check(results)
        machine.check_instructions(outcome.trace)
        return _judge(lab, outcome, allocated, clock_ns)


def grade(lab: Lab, source: str) -> Verdict:
    with Grader() as grader:
        return grader.grade(lab, source)


def _judge(lab: Lab, outcome: Outcome, allocated: int, clock_ns: int) -> Verdict:
    def per_item(total: float) -> float:
        return round(total / lab.count, 4)

    trace = outcome.trace
    totals = outcome.counts | {
        "cycles": trace.total_cycles,
        "allocations": allocated,
        "l1_misses": outcome.counts["l2_accesses"],
    }
    counts = {name: per_item(totals[name]) for name in METRICS}
    missed = [
        f"{number(counts[name])} {METRICS[name]} per {lab.item}, and the target is {most:,g}"
        for name, most in lab.targets.items()
        if counts[name] > most
    ]
    return Verdict(
        lab.name,
        TOO_SLOW if missed else PASSED,
        missed[0] if missed else "",
        counts,
        cycles={cause: per_item(cycles) for cause, cycles in trace.cycles.items()},
        lines=_costly_lines(outcome, f"{lab.name}.c"),
        clock_ns=per_item(clock_ns),
    )


def _costly_lines(outcome: Outcome, file: str) -> list[CostlyLine]:
    trace = with_source(outcome.trace, outcome.binaries)
    shares: dict[int, float] = defaultdict(float)
    for each in trace.instructions:
        if each.file == file and each.line:
            shares[each.line] += each.cycles / trace.total_cycles
    ranked = sorted(shares.items(), key=lambda each: -each[1])[:_SHOWN_LINES]
    return [
        CostlyLine(line, trace.source[file][line].strip(), round(share, 3))
        for line, share in ranked
        if share >= 0.1
    ]


def _start_of(log: Path) -> str:
    if not log.exists():
        return ""
    with log.open("rb") as file:
        return file.read(_SHOWN_BYTES).decode(errors="replace").rstrip()
