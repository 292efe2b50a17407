"""The labs in a notebook: the `%%lab` cell, and a chart of the attempts so far."""

from typing import Any

from IPython.display import DisplayHandle

from workbench.errors import WorkbenchError
from workbench.lab import stopping
from workbench.report.shown import Note, Nothing, ShownChart
from workbench.studies.labs import drawings, grading, submissions
from workbench.studies.labs.catalog import LABS, find_lab
from workbench.studies.labs.verdict import TOO_SLOW, Verdict

_attempts: list[Verdict] = []


def lab_magic(line: str, cell: str) -> None:
    """%%lab NAME

    Compile the cell as the answer to a lab, check it, and grade it on the simulated machine.
    `lab.verdicts()` has the same as JSON, and `lab.scorecard()` draws it.
    """
    if len(line.split()) != 1:
        raise WorkbenchError(f"%%lab takes the name of a lab: {', '.join(LABS)}.")
    lab = find_lab(line.strip())
    with stopping.quietly():
        verdict = grading.grade(lab, submissions.cell_as_file(lab.name, cell))
    _attempts.append(verdict)
    tone = "good" if verdict.passed else "warning" if verdict.status == TOO_SLOW else "bad"
    DisplayHandle().display(Note(str(verdict), tone, verbatim=True))


def verdicts() -> dict[str, dict[str, Any]]:
    """Each lab's latest verdict in this kernel, as `workbench grade --json` gives it."""
    return {each.lab: each.as_dict() for each in _attempts}


def scorecard() -> ShownChart | Nothing:
    """Where the cycles went in each lab's first and latest right answer, against the target."""
    counted = [each for each in _attempts if each.counts]
    return drawings.draw_attempts(counted) if counted else Nothing("No %%lab cell has counts yet.")
