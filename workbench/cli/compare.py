"""`workbench compare`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from workbench.errors import WorkbenchError


def command(
    first: Annotated[Path, Argument(help="The run to compare against.")],
    second: Annotated[Path | None, Argument(help="The run to judge.")] = None,
    subjects: Annotated[
        str | None, Option(metavar="A,B", help="With one run: judge B against A.")
    ] = None,
    metric: Annotated[str, Option(metavar="NAME", help="Any metric of the tidy table.")] = "p50_us",
    reference: Annotated[
        str | None,
        Option(
            metavar="NAME", help="Cancel drift through this subject, or `none`. Default: a peer."
        ),
    ] = None,
    level: Annotated[float, Option(help="The chance of any false verdict in the table.")] = 0.01,
    threshold: Annotated[float, Option(help="The smallest change that gets a verdict.")] = 0.01,
) -> None:
    """Say what got faster or slower. Exits with 1 if anything is slower, and 2 on an error."""
    from collections import Counter

    from workbench.harness.run import load_run
    from workbench.report.compare import Test, compare_runs, compare_subjects
    from workbench.report.terminal import show_table

    test, names = Test(metric, level, threshold), subjects.split(",") if subjects else []
    if second and not names:
        found = compare_runs(load_run(first), load_run(second), test, reference)
    elif not second and len(names) == 2:
        found = compare_subjects(load_run(first), names[0].strip(), names[1].strip(), test)
    else:
        raise WorkbenchError("Give two runs, or one run and --subjects A,B.")
    show_table(found.table)
    for notice in found.notices:
        print(f"Note: {notice}")
    for cell in found.lost:
        print(f"No longer measurable: {cell}")
    counts = Counter(change.outcome for change in found.changes)
    print(", ".join(f"{count} {outcome}" for outcome, count in counts.items()))
    raise Exit(int(found.regressed))
