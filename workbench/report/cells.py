"""Every cell of a run, for a study that has no views of its own."""

from typing import TYPE_CHECKING

import pandas as pd

from workbench.harness.metrics import PER_ITEM
from workbench.harness.run import Run
from workbench.report import charts, formatting, ratios, select, sweeps
from workbench.report.registry import CHARTS, TABLES

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_COUNTS = ("instructions", "branch_misses", "l1_miss_rate", "l2_misses", "allocations")
_ITEM_COUNTS = ("instructions", "branch_misses", "l2_misses", "l3_misses", "tlb_walks")


@TABLES.add("cells", "Results", "cells")
def cells(run: Run) -> pd.DataFrame:
    """Speed-ups are over the first subject. Counts are for one call, unless the title says."""
    columns = run.record.workloads
    names = select.having(run, None, columns, "p50_us", *_COUNTS)
    measured = {each.metric for each in run.record.measurements if each.value is not None}
    title, wanted = "Every cell", ["mb_per_s", *_COUNTS]
    if sweeps.time_metric(run) == "item_ns":
        allocates = any(m.value for m in run.record.measurements if m.metric == "allocations")
        counts = [f"{each}_per_item" for each in (*_ITEM_COUNTS, *["allocations"] * allocates)]
        title, wanted = "Every cell, with counts for each item", ["item_ns", "mb_per_s", *counts]
    metrics = [each for each in wanted if each in measured]
    rows = []
    for column in columns:
        times = [select.measurement(run, name, column, "p50_us") for name in names]
        for name, time in zip(names, times, strict=True):
            gain = "" if time is times[0] else formatting.ratio(ratios.ratio(times[0], time))
            rest = (
                formatting.cell(run, select.measurement(run, name, column, m), False)
                for m in metrics
            )
            rows.append([select.column_name(column), name, formatting.cell(run, time), gain, *rest])
    short = [PER_ITEM[m] if m.endswith("_per_item") else m for m in metrics]
    headings = ["workload", "subject", "p50 (µs)", "speed-up"]
    return formatting.table(title, [*headings, *(formatting.heading(run, m) for m in short)], rows)


@CHARTS.add("cells", "Results", "cells")
def cells_chart(run: Run, metric: str | None = None, over: str | None = None) -> "Figure":
    """Each mark is one subject on one workload. Lines join them if a number tells these apart."""
    metric = metric or sweeps.time_metric(run)
    if over or sweeps.swept(run):
        return sweeps.lines(run, metric, over)
    mode = run.record.workloads[0].mode
    columns = [each for each in run.record.workloads if each.mode == mode]
    names = select.having(run, None, columns, metric)
    labels = [", ".join(filter(None, [each.name, select.size_name(each)])) for each in columns]
    title = f"{formatting.sentence(run.metric(metric).label)} by workload: {mode}"
    return charts.marks(run, title, names, columns, labels, metric)
