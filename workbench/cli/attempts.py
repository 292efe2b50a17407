"""`workbench attempts`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option


def command(
    folder: Annotated[Path, Argument(help="Every run under it is read.")] = Path("runs"),
    over: Annotated[
        str | None, Option(metavar="SUBJECT", help="The baseline. Default: packed, or the first.")
    ] = None,
    source: Annotated[
        int | None, Option(metavar="N", help="Print the source of the attempt in this row.")
    ] = None,
) -> None:
    """List every layout and kernel of yours in a folder of runs, best first."""
    from workbench.report import attempts, formatting, terminal

    found = attempts.find(folder, over)
    if source is not None:
        print(attempts.numbered(found, source).listing(), end="")
        return
    terminal.show_table(attempts.table(found))
    terminal.console().print(f"{attempts.ABOUT} {formatting.LEGEND}", style="dim")
