"""Instructions, branch misses, and cache and TLB misses, simulated by callgrind.

Callgrind models two levels at a time, so each subject runs under four pairs of them.
"""

import platform
import shutil
import subprocess
from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from workbench.errors import WorkbenchError
from workbench.harness import windows
from workbench.harness.bench import Bench
from workbench.harness.launcher import CellFailed, Setup
from workbench.harness.machine import tool_version
from workbench.harness.probes import callgrind, geometry
from workbench.harness.probes.callgrind import Costs, Place
from workbench.harness.record import Cache, Hotspot
from workbench.harness.results import why_no_rate
from workbench.harness.subject import Subject
from workbench.harness.trace.source import short_name
from workbench.harness.workload import Workload
from workbench.native import cpu as features
from workbench.native.build import Kernel, Toolchain, compile_kernel

METRICS = (
    "instructions",
    "branch_misses",
    "l1_miss_rate",
    "l2_accesses",
    "l2_miss_rate",
    "l3_miss_rate",
    "tlb_walks",
    "lines_touched",
    "pages_touched",
)
INSTALL = "apt install valgrind (Fedora: dnf install valgrind valgrind-devel)"

_KERNEL = Kernel("callgrind_window", ("probes/callgrind_window.c",))
_COMMAND = ("valgrind", "--command-line-only=yes")  # not VALGRIND_OPTS, nor any .valgrindrc
_OPTIONS = (
    "--tool=callgrind",
    "--quiet",
    "--vgdb=no",
    "--instr-atstart=no",
    "--collect-atstart=no",
    "--cache-sim=yes",
    "--compress-strings=no",
    "--compress-pos=no",
)
_UNDECODABLE = (
    ": valgrind cannot run some instruction in it, such as AVX-512 or SVE. Take -march=native out "
    "of WORKBENCH_CFLAGS, and keep such code behind a test like #ifdef __AVX512F__"
)
_EVERY_PAGE = Cache(2**30, 8, geometry.PAGE)  # it evicts nothing, so it misses once for each page
_KEPT = 8  # the costliest functions and lines, by each cost


@dataclass(frozen=True)
class _Pass:
    """What one pair of levels saw, for each call."""

    cold: Mapping[str, float]
    warm: Mapping[str, float]
    calls: int


def why_not() -> str:
    if not shutil.which("valgrind"):
        return f"valgrind is not installed: {INSTALL}"
    try:
        trial = [*_COMMAND, "--tool=none", "--quiet", "--vgdb=no", "true"]
        result = subprocess.run(trial, capture_output=True, text=True, timeout=60, check=False)
        if result.returncode:
            return f"valgrind failed ({windows.first_words(result.stderr)}): {INSTALL}"
        compile_kernel(_KERNEL)
    except (OSError, subprocess.TimeoutExpired) as error:
        return f"valgrind failed ({error}): {INSTALL}"
    except WorkbenchError:
        return f"valgrind's headers are missing: {INSTALL}"
    return ""


def version() -> str:
    return tool_version(_COMMAND)


def toolchain() -> Toolchain:
    """Valgrind cannot decode AVX-512, nor before 3.20 the debugging data that clang writes."""
    if platform.machine() != "x86_64":
        return Toolchain(flags=("-gdwarf-4",))
    target = next(
        name for name in features.runnable_targets() if name not in ("native", "x86-64-v4")
    )
    # These follow a subject's own flags, and `-mno-` outranks even a later `-march=native`.
    decodable = (*features.target_flags(target), "-mno-avx512f", "-mno-gfni")
    return Toolchain(target=target, flags=("-gdwarf-4", *decodable))


def measure(bench: Bench) -> None:
    if reason := why_not():
        bench.results.mark_unavailable_everywhere(METRICS, f"not simulated: {reason}")
        bench.results.add_notice(f"Nothing was simulated: {reason}.")
        return
    chosen = geometry.choose(bench.options.geometry, bench.machine)
    bench.results.add_details({"valgrind": version(), "simulated geometry": str(chosen)})
    bench.checker.check_all()

    caches = chosen.caches
    pairs = {
        "l2": (caches["L1d"], caches["L2"]),
        "l3": (caches["L3"], _EVERY_PAGE),
        "4k": (caches["TLB1"], caches["TLB2"]),
        "2m": (geometry.on_huge_pages(caches["TLB1"]), geometry.on_huge_pages(caches["TLB2"])),
    }
    passes: dict[tuple[str, Workload], dict[str, _Pass]] = defaultdict(dict)

    def simulate(job: tuple[Subject, str], cpu: int) -> None:
        subject, name = job
        levels = dict(zip(("I1", "D1", "LL"), (caches["L1i"], *pairs[name]), strict=True))
        for workload, seen in _simulate(
            bench, subject, cpu, levels, in_detail=name == "l2"
        ).items():
            passes[subject.name, workload][name] = seen

    jobs = [(subject, name) for subject in bench.results.measurable() for name in pairs]
    try:
        bench.scheduler.side_by_side("valgrind", jobs, simulate)
    finally:  # an interrupted run keeps the subjects that were finished
        for subject in bench.plan.subjects:
            for workload in bench.plan.workloads:
                if len(passes[subject.name, workload]) == len(pairs):
                    _report(bench, subject, workload, passes[subject.name, workload])


def _simulate(
    bench: Bench, subject: Subject, cpu: int, levels: Mapping[str, Cache], in_detail: bool
) -> dict[Workload, _Pass]:
    command = [
        *_COMMAND,
        *_OPTIONS,
        f"--branch-sim={'yes' if in_detail else 'no'}",
        f"--callgrind-out-file={str(bench.scratch).replace('%', '%%')}/callgrind.%p",
        *(f"--{level}={geometry.for_valgrind(cache)}" for level, cache in levels.items()),
    ]
    setup = Setup(toolchain(), command, imports=(windows.__name__,), slowdown=4)
    arguments = {"switch": compile_kernel(_KERNEL), "window_bytes": bench.protocol.window_bytes}
    workloads, seen = bench.results.workloads(subject, detailed=True), {}

    def record_failure(workload: Workload, error: Exception) -> None:
        reason = f"under valgrind: {error}{_UNDECODABLE * ('SIGILL' in str(error))}"
        bench.results.mark_unavailable(subject, workload, METRICS, reason)
        bench.results.add_notice(f"{subject.name} {reason}")

    try:
        with bench.scheduler.session(subject, cpu, setup) as session:
            for workload in workloads:
                try:
                    pid, calls = session.perform(windows.simulate, workload, **arguments)
                    cold, warm = (bench.scratch / f"callgrind.{pid}.{part}" for part in (1, 2))
                    each = {name: total / calls for name, total in callgrind.totals(warm).items()}
                    seen[workload] = _Pass(callgrind.totals(cold), defaultdict(float, each), calls)
                    if in_detail and not _is_traced(bench, subject, workload):
                        bench.results.add_hotspots(_hotspots(subject, workload, warm, calls))
                except (CellFailed, OSError, ValueError) as error:
                    record_failure(workload, error)
    except WorkbenchError as error:  # it does not compile for valgrind's instruction set
        for workload in workloads:
            record_failure(workload, error)
    return seen


def _is_traced(bench: Bench, subject: Subject, workload: Workload) -> bool:
    """The trace probe has the very build that is timed, so ours is then only a cross-check."""
    return bench.results.get(subject, workload, "predicted_us") is not None


def _first_level_misses(costs: Mapping[str, float]) -> float:
    return costs["D1mr"] + costs["D1mw"]


def _last_level_misses(costs: Mapping[str, float]) -> float:
    return costs["DLmr"] + costs["DLmw"]


def _branch_misses(costs: Mapping[str, float]) -> float:
    return costs["Bcm"] + costs["Bim"]


def _report(bench: Bench, subject: Subject, workload: Workload, passes: dict[str, _Pass]) -> None:
    near, far = passes["l2"].warm, passes["l3"]
    l2_misses = _last_level_misses(near)
    counts = {
        "instructions": near["Ir"],
        "branch_misses": _branch_misses(near),
        "l1_accesses": near["Dr"] + near["Dw"],
        "l2_accesses": _first_level_misses(near),
        "l2_misses": l2_misses,
        "l3_misses": min(_first_level_misses(far.warm), l2_misses),  # they come from two runs
        "lines_touched": _first_level_misses(far.cold),
        "pages_touched": _last_level_misses(far.cold),
    }
    for pages in ("4k", "2m"):
        counts[f"tlb_misses_{pages}"] = _first_level_misses(passes[pages].warm)
        counts[f"tlb_walks_{pages}"] = _last_level_misses(passes[pages].warm)
    build = "" if subject.role == "peer" else f"built for {toolchain().target}"
    prefix = "valgrind_" if _is_traced(bench, subject, workload) else ""

    def add(metric: str, value: float, note: str = "") -> None:
        note = "; ".join(filter(None, [build, note]))
        bench.results.add(subject, workload, prefix + metric, [value], "simulated", note)

    for metric, count in counts.items():
        add(metric, count)
    for rate, misses, accesses in (
        ("l1_miss_rate", "l2_accesses", "l1_accesses"),
        ("l2_miss_rate", "l2_misses", "l2_accesses"),
        ("l3_miss_rate", "l3_misses", "l2_misses"),
    ):
        if reason := why_no_rate(counts[accesses], workload, passes["l2"].calls):
            bench.results.mark_unavailable(subject, workload, [prefix + rate], reason)
            continue
        short = workload.mode == "unseen" and rate == "l3_miss_rate"
        note = "an upper bound, since the simulated warm-up is short" if short else ""
        add(rate, counts[misses] / counts[accesses], note)
    on_huge = bool(bench.results.value(subject, workload, "huge_bytes"))
    pages, size = ("2m", "2 MB") if on_huge else ("4k", "4 KB")
    for metric in ("tlb_misses", "tlb_walks"):
        add(metric, counts[f"{metric}_{pages}"], f"with all memory on {size} pages")


def _hotspots(subject: Subject, workload: Workload, dump: Path, calls: int) -> list[Hotspot]:
    lines = callgrind.by_place(dump)
    functions: dict[Place, Costs] = defaultdict(Counter)
    for place, costs in lines.items():
        functions[Place(place.function, place.file, 0)].update(costs)

    def per_call(costs: Costs) -> tuple[float, float, float, float]:
        misses = _first_level_misses(costs), _last_level_misses(costs), _branch_misses(costs)
        return costs["Ir"] / calls, misses[0] / calls, misses[1] / calls, misses[2] / calls

    def costliest(costs: Mapping[Place, Costs]) -> dict[Place, tuple[float, float, float, float]]:
        each = {place: per_call(found) for place, found in costs.items()}
        ranked = (sorted(each, key=lambda place: -each[place][by])[:_KEPT] for by in range(4))
        return {place: each[place] for top in ranked for place in top}

    readable = {p: costs for p, costs in lines.items() if callgrind.source_line(p.file, p.line)}
    key = subject.name, workload.name, workload.mode, dict(workload.parameters)
    return [
        Hotspot(
            *key,
            place.function[:120],
            short_name(Path(place.file)),
            place.line or None,
            callgrind.source_line(place.file, place.line),
            *costs,
        )
        for place, costs in (costliest(functions) | costliest(readable)).items()
    ]
