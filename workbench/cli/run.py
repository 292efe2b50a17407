"""`workbench run`."""

from typing import Annotated

from typer import Argument

from workbench.cli import options
from workbench.studies import STUDIES


def command(
    study: Annotated[str, Argument(help=f"{', '.join(STUDIES)}, or a .py file of your own.")],
    quick: options.Quick = False,
    model: options.Models = None,
    corpus: options.Corpus = None,
    subjects: options.Subjects = None,
    tokens: options.Tokens = None,
    document_bytes: options.DocumentBytes = None,
    modes: options.Modes = None,
    tasks: options.Tasks = None,
    probes: options.Probes = None,
    protocol: options.Protocol = None,
    rounds: options.Rounds = None,
    geometry: options.Geometry = None,
    cpu: options.Cpu = None,
    timeout: options.Timeout = None,
    out: options.Out = None,
) -> None:
    """Measure a study, print its results, and save the run with an HTML report."""
    chosen = dict(locals())

    from workbench.cli.progress import showing_progress
    from workbench.report.terminal import show_run
    from workbench.running import run

    with showing_progress() as progress:
        measured = run(**chosen, progress=progress)
    show_run(measured)
    print(f"Report: {measured.folder}/report.html")
    print(f"Every table: workbench report {measured.folder}")
