"""Regenerate what the repository stores: python tools/refresh.py reference|notebooks|figures"""

import time
from pathlib import Path
from typing import Annotated

import typer

import workbench
from workbench import lab
from workbench.cli.progress import showing_progress
from workbench.lab import execution, notebook_files
from workbench.lab import reference as shipped
from workbench.report import export

FIGURES = Path(__file__).parents[1] / "figures"
CHOSEN = {
    "unigram": (
        *("best-peer", "throughput", "ladder", "ladder-unseen", "phases-unseen", "branch-misses"),
        *(f"post-{number}" for number in range(1, 7)),
        *("post-6-ours", "speed-up"),
    ),
    "machine": ("cache-latency", "branch-memory"),
    "lookup": ("lookup-ladder", "lookup-followers"),
}

app = typer.Typer(help=__doc__, add_completion=False, pretty_exceptions_enable=False)


@app.command()
def reference(
    runs: Annotated[
        list[Path] | None, typer.Argument(help="Saved runs to ship as they are.")
    ] = None,
    rounds: int = 7,
) -> None:
    """Measure the machine, Unigram and BPE runs. They need an idle machine."""
    for folder in runs or []:
        print(shipped.ship(workbench.load_run(folder)))
    if runs:
        return
    for study, options in (
        ("machine", {"probes": "clock", "protocol": "quick"}),
        ("unigram", {"corpus": "nine"}),
        ("bpe", {"probes": "clock,allocations,phases", "corpus": "nine"}),
    ):
        with showing_progress() as progress:
            run = workbench.run(study, rounds=rounds, html=False, progress=progress, **options)
        print(shipped.ship(run), "from", run.folder)


@app.command()
def notebooks(
    names: Annotated[
        list[str] | None, typer.Argument(help="Starts of names. Default: all.")
    ] = None,
    live: Annotated[bool, typer.Option(help="Measure even what the reference runs have.")] = False,
    store: Annotated[bool, typer.Option(help="Save the outputs in the notebooks.")] = True,
) -> None:
    """Run notebooks, from the reference runs where those suit, and store their outputs."""
    paths = [
        path for path in notebook_files.shipped() if path.name.startswith(tuple(names or [""]))
    ]
    if not paths:
        raise typer.BadParameter(f"No notebook's name starts with any of {names}.")
    for path in paths:
        start = time.monotonic()
        notebook = execution.execute(path, {notebook_files.SAVED_RUN: "" if live else shipped.NAME})
        if store:
            execution.store(notebook, path)
        print(f"{path.name}: {time.monotonic() - start:.0f} s, {path.stat().st_size >> 10} KB")


@app.command()
def figures() -> None:
    """Draw figures/ from the reference runs."""
    for study, names in CHOSEN.items():
        charts = dict(export.charts(shipped.load(study)))
        for name in names:
            charts[name].save(FIGURES / f"{name}.png")
    run = shipped.load("unigram")
    model = lab.cost_model(run, shipped.load("machine"))
    drawings = {
        "cost-model": lab.cost_bars(model, shares=True),
        "cost-model-errors": lab.cost_errors(model),
        "lattice": lab.lattice("unbelievably fast").chart(),
        "walk-darts": lab.draw_walk("darts", "tokens"),
        "walk-packed": lab.draw_walk("packed", "tokens"),
    }
    for name, drawing in drawings.items():
        drawing.save(FIGURES / f"{name}.png")


if __name__ == "__main__":
    try:
        app()
    except workbench.WorkbenchError as error:
        raise SystemExit(str(error)) from None
