"""Time by phase, sampled from a build in which a stage says what it is doing."""

import sys
from collections.abc import Mapping
from pathlib import Path

from workbench.errors import WorkbenchError
from workbench.harness import windows
from workbench.harness.bench import Bench
from workbench.harness.launcher import CellFailed, Setup
from workbench.harness.record import Metric
from workbench.harness.scheduler import Session
from workbench.harness.statistics import Estimate
from workbench.harness.subject import Subject
from workbench.harness.workload import Workload
from workbench.native.build import Kernel, Toolchain, compile_kernel

METRICS = ()  # they depend on the study
_OUTSIDE = {"outside": "the call"}  # phase 0

_KERNEL = Kernel("sampler", ("probes/sampler.c",))
_SETUP = Setup(Toolchain(flags=("-DWORKBENCH_PHASES",)), imports=(windows.__name__,))
_SAMPLES_PER_S = 20_000
_LEAST_SAMPLES = 30


def names(phases: Mapping[str, str]) -> list[str]:
    """A study's phases, then the time outside all of them."""
    return [*phases, *_OUTSIDE] if phases else []


def metrics(phases: Mapping[str, str]) -> dict[str, Metric]:
    labels = {**phases, **_OUTSIDE}
    units = {"share": "%", "us": "µs"}
    return {
        f"{name}_{kind}": Metric(labels[name], unit)
        for kind, unit in units.items()
        for name in names(phases)
    }


def _shares(bench: Bench) -> list[str]:
    return [f"{phase}_share" for phase in bench.phases]


def measure(bench: Bench) -> None:
    if not bench.phases:
        return
    try:
        if sys.platform != "linux":
            raise WorkbenchError("sampling phases needs Linux")
        sampler = compile_kernel(_KERNEL)
    except WorkbenchError as error:
        bench.results.mark_unavailable_everywhere(_shares(bench), str(error))
        return
    bench.checker.check_all()

    def sample(subject: Subject, cpu: int) -> None:
        workloads = bench.results.workloads(subject, detailed=True)
        try:
            if not subject.marks_phases:
                raise CellFailed("only our stages mark their phases")
            with bench.scheduler.session(subject, cpu, _SETUP) as session:
                for workload in workloads:
                    _sample(bench, session, workload, sampler)
        except (CellFailed, WorkbenchError) as error:
            for workload in workloads:
                bench.results.mark_unavailable(subject, workload, _shares(bench), str(error))

    bench.scheduler.side_by_side("phases", bench.results.measurable(), sample)


def _sample(bench: Bench, session: Session, workload: Workload, sampler: Path) -> None:
    wanted = bench.protocol.phase_samples
    samples = [0] * (1 + len(bench.phases))
    # Unseen text runs out, so a fast subject takes it again in another fork.
    for _ in range(wanted // 50):
        seconds = wanted / _SAMPLES_PER_S
        more = session.perform(windows.sample_phases, workload, sampler=sampler, seconds=seconds)
        samples = [old + new for old, new in zip(samples, more, strict=False)]
        if sum(samples) >= wanted / 2:
            break
    total = sum(samples)
    if total < _LEAST_SAMPLES:
        bench.results.mark_unavailable(
            session.subject, workload, _shares(bench), "too little work to sample"
        )
        return
    from scipy.stats import binomtest  # half a second, which a run without this probe need not pay

    for phase, count in zip([*_OUTSIDE, *bench.phases], samples, strict=True):
        if count:
            low, high = binomtest(count, total).proportion_ci(method="wilson")
            share, metric = Estimate(count / total, float(low), float(high)), f"{phase}_share"
            bench.results.add(session.subject, workload, metric, share, note=f"{total} samples")
