"""The table that answers "is my layout faster?"."""

import pandas as pd

from workbench.harness.run import Run
from workbench.report import formatting, ratios, select
from workbench.report.registry import TABLES, NothingToShow


@TABLES.add("layouts", "Answer", "layouts")
def against_a_stage(run: Run, stage: str = "packed", **size: int) -> pd.DataFrame:
    """A speed-up above 1 is faster than the stage, and counts only if its whole interval is.
    Judge by unseen text: replay trains the branch predictor.
    """
    if not run.subjects("user"):
        raise NothingToShow("The run has no layout of yours.")
    modes = [each.mode for each in run.record.workloads if each.inputs]
    columns = [select.one(run, m, None, **size) for m in ("unseen", "replay") if m in modes]
    names = select.having(run, None, columns, "p50_us")
    stage = next((each for each in (stage, "darts") if each in names), names[0])
    rows = []
    for name in names:
        row = [name]
        for column in columns:
            theirs, ours = (
                select.measurement(run, each, column, "p50_us") for each in (stage, name)
            )
            row += [formatting.cell(run, ours), formatting.ratio(ratios.ratio(theirs, ours))]
        rows.append(
            [*row, formatting.cell(run, select.measurement(run, name, columns[0], "table_bytes"))]
        )
    headings = [f"{each.mode} {what}" for each in columns for what in ("p50 (µs)", "speed-up")]
    title = f"Layouts against {stage}: {select.size_name(columns[0])}, {columns[0].name}"
    return formatting.table(title, ["subject", *headings, "tables (B)"], rows)
