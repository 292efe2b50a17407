"""The price of each stall, read off the curves in a run of the machine study."""

import numpy as np

from workbench.harness.microarchitecture import identify
from workbench.harness.record import Measurement
from workbench.harness.run import Run
from workbench.report.registry import NothingToShow

# Where the system does not say, as on macOS.
USUAL_CACHES = {"L1d": 32 << 10, "L2": 1 << 20, "L3": 16 << 20}


def cache_sizes(run: Run) -> dict[str, int]:
    found = run.record.machine.caches
    return {name: found[name].size if name in found else n for name, n in USUAL_CACHES.items()}


def curve_points(run: Run, curve: str) -> tuple[list[int], list[Measurement], float]:
    """The sizes, their figures, and what turns a figure into nanoseconds for one step."""
    rows = [
        each
        for each in run.record.measurements
        if (each.workload, each.metric) == (curve, "p50_us") and each.value is not None
    ]
    if not rows:
        raise NothingToShow(f"The run has no curve {curve!r}.")
    sizes = [
        next(int(n) for name, n in each.parameters.items() if name != "steps") for each in rows
    ]
    return sizes, rows, 1e3 / int(rows[0].parameters["steps"])


def ns_at(run: Run, curve: str, size: float) -> float:
    sizes, rows, scale = curve_points(run, curve)
    return scale * float(np.interp(size, sizes, [each.value or 0 for each in rows]))


def prices(run: Run) -> dict[str, float]:
    """Nanoseconds that each event takes when nothing overlaps it."""
    sizes = cache_sizes(run)

    def load(size: float) -> float:
        return min(ns_at(run, f"load, {pages} pages", size) for pages in ("4 KB", "2 MB"))

    pages = 4 * identify(run.record.machine).tlb_entries[1]
    walk = ns_at(run, "a page for each line", pages) - ns_at(run, "lines side by side", pages)
    certain = (ns_at(run, "branch bias", 0) + ns_at(run, "branch bias", 100)) / 2
    return {
        "L1 hit": load(sizes["L1d"] / 2),
        "L2 hit": load((sizes["L1d"] * sizes["L2"]) ** 0.5),
        # Just past L2: a virtual machine's neighbours may leave it little more of the L3.
        "L3 hit": load(min(2 * sizes["L2"], sizes["L3"] / 2)),
        "memory": load(np.inf),
        "page walk": max(walk, 0.0),
        "misprediction": 2 * (ns_at(run, "branch bias", 50) - certain),  # half are missed
        "allocation": ns_at(run, "malloc, one at a time", 64),
    }
