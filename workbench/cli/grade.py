"""`workbench grade`."""

import json
import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from workbench.errors import WorkbenchError


def command(
    paths: Annotated[
        list[Path] | None,
        Argument(metavar="FILE|DIR...", help="C files, notebooks, or a folder of submissions."),
    ] = None,
    lab: Annotated[str | None, Option(metavar="NAME", help="Grade only this lab.")] = None,
    starter: Annotated[
        str | None, Option(metavar="NAME", help="Print a lab's starter, with its question.")
    ] = None,
    hints: Annotated[str | None, Option(metavar="NAME", help="Print a lab's hints.")] = None,
    solution: Annotated[str | None, Option(metavar="NAME", help="Print a lab's solution.")] = None,
    as_json: Annotated[bool, Option("--json", help="Print the verdicts as a JSON list.")] = False,
    csv: Annotated[
        Path | None, Option(metavar="FILE", help="Write a row for each submission.")
    ] = None,
) -> None:
    """Grade labs on a simulated machine, or list them. Exits with 1 if any did not pass."""
    from workbench.studies.labs.catalog import LABS, find_lab

    if starter:
        print(find_lab(starter).handout(), end="")
    elif hints:
        print(*(f"{n}. {hint}" for n, hint in enumerate(find_lab(hints).hints, 1)), sep="\n")
    elif solution:
        print(find_lab(solution).solution(), end="")
    elif paths:
        _grade(paths, lab, as_json, csv)
    elif lab or as_json or csv:
        raise WorkbenchError("Name a file or a folder to grade.")
    else:
        for each in LABS.values():
            print(f"{each.name:<15}{each.title}: {each.goal()}")
        print("\nBegin with: workbench grade --starter allocation > allocation.c")


def _grade(paths: list[Path], name: str | None, as_json: bool, csv: Path | None) -> None:
    from workbench.cache import write_whole
    from workbench.report.csv import as_csv
    from workbench.studies.labs import submissions
    from workbench.studies.labs.catalog import find_lab
    from workbench.studies.labs.grading import Grader
    from workbench.studies.labs.verdict import Verdict

    lab, found, graded = find_lab(name) if name else None, [], []
    for path in paths:
        if not path.exists():
            raise WorkbenchError(f"There is no file or folder {path}.")
        found += (submissions.in_folder if path.is_dir() else submissions.in_file)(path, lab)
    if not found:
        raise WorkbenchError(f"Nothing here is a submission for {name}.")
    if csv and (csv.is_dir() or not csv.parent.is_dir() or csv.suffix.lower() in (".c", ".ipynb")):
        raise WorkbenchError(f"Cannot write the grades to {csv}: name a .csv in a folder.")
    with Grader() as grader:
        for each in found:
            unreadable = Verdict("", "unreadable", each.problem)
            verdict = grader.grade(each.lab, each.source) if each.lab else unreadable
            graded.append((each, verdict))
            said = str(verdict) if len(found) == 1 else f"{each.file}: {verdict.headline()}"
            if not as_json:
                print(said, flush=True)
    passed = sum(verdict.passed for _, verdict in graded)
    if as_json:
        print(json.dumps(submissions.rows(graded), indent=1))
    if csv:  # with a byte-order mark, or Excel misreads names
        write_whole(csv, as_csv(submissions.table(graded)).encode("utf-8-sig"))
    if len(graded) > 1:
        print(f"{passed} of {len(graded)} passed." + f" See {csv}." * bool(csv), file=sys.stderr)
    if passed < len(graded):
        raise Exit(1)
