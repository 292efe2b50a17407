"""The metrics that the harness's own probes report. A study may declare more."""

from workbench.harness.record import Measurement, Metric

METRICS = {
    "p50_us": Metric("p50", "µs"),
    "p99_us": Metric("p99", "µs"),
    "predicted_us": Metric("predicted", "µs"),
    "mb_per_s": Metric("throughput", "MB/s", better="higher"),
    "load_ms": Metric("load", "ms"),
    "empty_call_us": Metric("empty call", "µs"),
    "page_faults": Metric("page faults"),
    "mismatches": Metric("wrong answers"),
    "table_bytes": Metric("tables", "B"),
    "huge_bytes": Metric("on huge pages", "B", better="higher"),
    "instructions": Metric("instructions"),
    "cycles": Metric("cycles"),
    "ipc": Metric("IPC", better="higher"),
    "branch_misses": Metric("branch misses"),
    "l1_accesses": Metric("L1 accesses"),
    "l1_miss_rate": Metric("L1 miss rate", "%"),
    "l2_accesses": Metric("L2 accesses"),
    "l2_misses": Metric("L2 misses"),
    "l2_miss_rate": Metric("L2 miss rate", "%"),
    "l3_misses": Metric("L3 misses"),
    "l3_miss_rate": Metric("L3 miss rate", "%"),
    "tlb_misses": Metric("first-level TLB misses"),
    "tlb_misses_4k": Metric("first-level TLB misses, 4 KB pages"),
    "tlb_misses_2m": Metric("first-level TLB misses, 2 MB pages"),
    "tlb_walks": Metric("TLB walks"),
    "tlb_walks_4k": Metric("TLB walks, 4 KB pages"),
    "tlb_walks_2m": Metric("TLB walks, 2 MB pages"),
    "tlb_walk_cycles": Metric("walk cycles"),
    "lines_touched": Metric("cache lines touched"),
    "pages_touched": Metric("4 KB pages touched"),
    "allocations": Metric("allocations"),
    "allocated_bytes": Metric("allocated", "B"),
}

# Where a workload says how many items a call works through: each name, and what it is taken from.
PER_ITEM = {
    "item_ns": "p50_us",
    "predicted_item_ns": "predicted_us",
    **{
        f"{name}_per_item": name
        for name in (
            *("instructions", "cycles", "branch_misses", "l2_accesses", "l2_misses", "l3_misses"),
            *("tlb_walks", "allocations"),
        )
    },
}
METRICS |= {name: Metric(f"{METRICS[of].label} per item") for name, of in PER_ITEM.items()}
METRICS |= {
    "item_ns": Metric("time per item", "ns"),
    "predicted_item_ns": Metric("predicted per item", "ns"),
}

# Counts that software keeps, and that no neighbour or scheduler can move.
_DETERMINISTIC = ("mismatches", "table_bytes", "allocations", "allocated_bytes")
# The simulator works these out from latencies that each run measures anew.
_FROM_LATENCIES = ("ipc", "tlb_walk_cycles")


def is_time(metric: str) -> bool:
    """Whether it depends on the machine's speed at the moment, as its name's unit says."""
    return metric.endswith(("_ns", "_us", "_ms", "_per_s"))


def is_exact(measurement: Measurement) -> bool:
    """Whether another process would give the same number. One sample of anything else is noisy."""
    if is_time(measurement.metric) or measurement.source == "estimated":
        return False
    if measurement.metric in _FROM_LATENCIES and measurement.source == "simulated":
        return False
    if measurement.low is not None:
        return measurement.low == measurement.high
    return measurement.source == "simulated" or measurement.metric in _DETERMINISTIC
