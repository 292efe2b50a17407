"""Probes turn a subject and a workload into metrics. Each has `METRICS` and `measure(bench)`."""
