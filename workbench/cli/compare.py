"""`workbench compare`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from workbench.cli.report import listed, named


def command(
    first: Annotated[Path, Argument(help="The run to compare against.")],
    second: Annotated[Path | None, Argument(help="The run to judge.")] = None,
    subjects: Annotated[
        str | None, Option(metavar="A,B", help="With one run: judge B against A.")
    ] = None,
    metric: Annotated[
        str,
        Option(
            metavar="NAME",
            help="Any metric of the tidy table. Default: p50_us, or without times, instructions.",
        ),
    ] = "",
    reference: Annotated[
        str | None,
        Option(
            metavar="NAME", help="Cancel drift through this subject, or `none`. Default: a peer."
        ),
    ] = None,
    level: Annotated[float, Option(help="The chance of any false verdict in the table.")] = 0.01,
    threshold: Annotated[float, Option(help="The smallest change that gets a verdict.")] = 0.01,
    chart: Annotated[
        Path | None, Option(metavar="FILE", help="Draw it too, as .svg, .pdf or .png.")
    ] = None,
    style: Annotated[
        str, Option(metavar="NAME", help="For --chart: blog, paper, column or slide.")
    ] = "blog",
    names: Annotated[
        str, Option(metavar="A,B", help="For --chart: what to call the two runs.")
    ] = "",
) -> None:
    """Say what got faster or slower. Exits with 1 if anything is slower, and 2 on an error."""
    from collections import Counter

    from workbench.harness.run import load_run
    from workbench.report.compare import Test, either
    from workbench.report.terminal import show_table

    runs = [load_run(each) for each in (first, second) if each]
    found = either(runs, listed(subjects or ""), Test(metric, level, threshold), reference)
    if chart:
        from workbench.report.export import comparison

        comparison(found, named(runs, names)).save(chart, style)
    show_table(found.table)
    for notice in found.notices:
        print(f"Note: {notice}")
    for cell in found.lost:
        print(f"No longer measurable: {cell}")
    counts = Counter(change.outcome for change in found.changes)
    print(", ".join(f"{count} {outcome}" for outcome, count in counts.items()))
    raise Exit(int(found.regressed))
