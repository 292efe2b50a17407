"""`workbench report`."""

import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option


class Format(StrEnum):
    TERMINAL = "terminal"
    HTML = "html"
    CSV = "csv"


def command(
    run: Annotated[Path, Argument(help="A run's folder, or its run.json.")],
    format: Annotated[
        Format, Option(help="html writes report.html beside run.json. The others print.")
    ] = Format.TERMINAL,
) -> None:
    """Show a saved run: every table, the HTML report, or the tidy table as CSV."""
    from workbench.harness.run import load_run

    saved = load_run(run)
    if format == Format.CSV:
        from workbench.report.csv import as_csv

        sys.stdout.write(as_csv(saved.frame))
    elif format == Format.HTML:
        from workbench.report.html import save_html

        path = (saved.folder or Path()) / "report.html"
        save_html(saved, path)
        print(path)
    else:
        from workbench.report.terminal import show_run

        show_run(saved, everything=True)
