"""The table of attempts, in a notebook."""

from workbench.harness.study import PathLike
from workbench.lab import saved_runs
from workbench.report import attempts as every
from workbench.report.shown import Note, ShownTable


def attempts(
    folder: PathLike = "runs", over: str | None = None, source: int | None = None
) -> ShownTable | Note:
    """Every layout and kernel of yours in these runs, best first, or the `source` of one row."""
    found = every.find(saved_runs.locate(folder), over)
    if source is not None:
        return Note(every.numbered(found, source).listing(), verbatim=True)
    return ShownTable(every.table(found), about=every.ABOUT)
