"""`workbench calibrate`."""

from typing import Annotated

from typer import Exit, Option

from workbench.cli import options


def command(
    comparisons: Annotated[int, Option(help="Of a subject with itself.")] = 200,
    slowdown: Annotated[float, Option(help="Planted once for every ten comparisons.")] = 0.05,
    subject: Annotated[
        str | None, Option(metavar="NAME", help="A Unigram subject. Default: a pointer chase.")
    ] = None,
    rounds: options.Rounds = None,
) -> None:
    """Count the harness's false and missed verdicts on this machine. Takes a few minutes."""
    from workbench.calibration import calibrate
    from workbench.cli.progress import showing_progress

    with showing_progress() as progress:
        result = calibrate(comparisons, slowdown, subject, rounds, progress)
    print(
        f"At the 1% level, {result.false_verdicts} of {result.comparisons} comparisons of a "
        "subject with itself claimed a difference (at most 5% may).\n"
        f"A planted {slowdown:.0%} slowdown was found {result.found} times in {result.planted} "
        "(at least 9 in 10 must be)."
    )
    raise Exit(int(not result.passes))
