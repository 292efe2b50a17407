"""A run's tables for the terminal."""

import pandas as pd
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from workbench.harness.run import Run
from workbench.report import TABLES, formatting, summary, tables_of

_COLOURS = {"holds": "green", "differs": "yellow", "faster": "green", "slower": "red"}
_PIPE_WIDTH = 240  # whatever reads a pipe wants each row on one line


def console() -> Console:
    plain = Console(highlight=False, markup=False, emoji=False)
    if not plain.is_terminal:
        plain.width = _PIPE_WIDTH
    return plain


def show_table(frame: pd.DataFrame) -> None:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for place, name in enumerate(frame.columns):
        is_numeric = formatting.is_numeric(frame.iloc[:, place])
        table.add_column(Text(name), justify="right" if is_numeric else "left", overflow="fold")
    for row in frame.itertuples(index=False):
        table.add_row(*(Text(each, _COLOURS.get(each, "")) for each in row))
    out = console()
    out.print(Text(frame.attrs["title"], "bold"))
    out.print(table)
    out.print()


def show_run(run: Run, everything: bool = False) -> None:
    """The results and the main counters, or with `everything` every table."""
    out = console()
    out.print(Text(run.record.title, "bold"))
    out.print(summary.setting(run), end="\n\n")
    for view, frame in tables_of(run):
        if everything or view.section == "Results" or view is TABLES["counters-replay"]:
            show_table(frame)
    out.print(formatting.LEGEND, style="dim")
    for line in summary.findings(run):
        out.print(line)
    for notice in summary.notices(run):
        out.print(f"Note: {notice}", style="yellow")
