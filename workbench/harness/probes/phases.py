"""Time by phase, sampled from a build in which a stage says what it is doing."""

import math
import sys
from pathlib import Path

from workbench.errors import WorkbenchError
from workbench.harness import windows
from workbench.harness.bench import Bench, Session
from workbench.harness.launcher import Lost, Setup
from workbench.harness.statistics import Estimate
from workbench.harness.subject import Subject
from workbench.harness.workload import Workload
from workbench.native.build import Kernel, Toolchain, compile_kernel

METRICS = ("prepare_share", "search_share", "backtrack_share")

_KERNEL = Kernel("sampler", ("probes/sampler.c",))
_SETUP = Setup(Toolchain(flags=("-DWORKBENCH_PHASES",)), imports=(windows.__name__,))
_SAMPLES_PER_S = 20_000
_LEAST_SAMPLES = 30


def measure(bench: Bench) -> None:
    if sys.platform != "linux":
        bench.lose_everywhere(METRICS, "sampling phases needs Linux")
        return
    sampler = compile_kernel(_KERNEL)
    bench.check_all()

    def sample(subject: Subject, cpu: int) -> None:
        workloads = bench.workloads(subject, detailed=True)
        try:
            if not subject.marks_phases:
                raise Lost("only our stages mark their phases")
            with bench.session(subject, cpu, _SETUP) as session:
                for workload in workloads:
                    _sample(bench, session, workload, sampler)
        except (Lost, WorkbenchError) as error:
            for workload in workloads:
                bench.figures.lose(subject, workload, METRICS, str(error))

    bench.side_by_side("phases", bench.measurable(), sample)


def _sample(bench: Bench, session: Session, workload: Workload, sampler: Path) -> None:
    wanted = bench.protocol.phase_samples
    samples = [0] * len(windows.PHASES)
    # Unseen text runs out, so a fast subject takes it again in another fork.
    for _ in range(wanted // 50):
        seconds = wanted / _SAMPLES_PER_S
        more = session.perform(windows.sample_phases, workload, sampler=sampler, seconds=seconds)
        samples = [old + new for old, new in zip(samples, more, strict=True)]
        if sum(samples) >= wanted / 2:
            break
    total = sum(samples)
    if total < _LEAST_SAMPLES:
        bench.figures.lose(session.subject, workload, METRICS, "too little work to sample")
        return
    for phase, count in zip(windows.PHASES, samples, strict=True):
        metric = f"{phase}_share"
        if count or metric in METRICS:
            share = _wilson(count, total)
            bench.figures.add(session.subject, workload, metric, share, note=f"{total} samples")


def _wilson(count: int, total: int) -> Estimate:
    """A share with Wilson's 95% interval.

    >>> share = _wilson(50, 100)
    >>> round(share.low, 3), round(share.high, 3)
    (0.404, 0.596)
    """
    z = 1.96
    middle = (count + z**2 / 2) / (total + z**2)
    margin = z / (total + z**2) * math.sqrt(count * (total - count) / total + z**2 / 4)
    share = count / total
    return Estimate(share, min(max(middle - margin, 0), share), max(min(middle + margin, 1), share))
