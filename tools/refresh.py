"""Regenerate what the repository stores: python tools/refresh.py everything"""

import time
from pathlib import Path
from typing import Annotated, Any

import manual_results
import typer

import workbench
from workbench import lab
from workbench.cli.progress import showing_progress
from workbench.lab import execution, notebook_files
from workbench.lab import reference as shipped
from workbench.report import export

FIGURES = Path(__file__).parents[1] / "figures"
MODELS = [
    *("FacebookAI/xlm-roberta-base", "google-bert/bert-base-uncased", "openai-community/gpt2"),
    *("openai/gpt-oss-20b", "meta-llama/Llama-3.1-8B", "meta-llama/Llama-4-Scout-17B-16E"),
    *("Qwen/Qwen2.5-7B", "deepseek-ai/DeepSeek-V3", "mistralai/Mistral-Nemo-Base-2407"),
    *("mistralai/Mistral-7B-v0.1", "answerdotai/ModernBERT-base"),
]
RUNS: dict[str, dict[str, Any]] = {
    "machine": {"probes": "clock", "protocol": "quick"},
    "unigram": {"corpus": "nine"},
    "bpe": {"probes": "clock,allocations,phases,trace", "corpus": "nine"},
    "library": {"model": MODELS, "corpus": "nine", "tasks": "queries,documents,decode,offsets"},
    "lookup": {"quick": True, "corpus": ["wikitext-2", "english"], "probes": "clock"},
    "serving": {"quick": True, "tasks": "mixed,query,scoring,batch"},
}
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
    names: Annotated[
        list[str] | None, typer.Argument(help="Studies, or saved runs to ship. Default: all.")
    ] = None,
    rounds: int = 10,
    model: Annotated[
        list[str] | None, typer.Option(help="For the library study, in place of MODELS.")
    ] = None,
) -> None:
    """Measure the reference runs. They need an idle machine."""
    for name in names or RUNS:
        if name not in RUNS:
            print(shipped.ship(workbench.load_run(name)))
            continue
        options = RUNS[name] | ({"model": model} if model and name == "library" else {})
        with showing_progress() as progress:
            run = workbench.run(name, rounds=rounds, html=False, progress=progress, **options)
        print(shipped.ship(run), "from", run.folder)


@app.command()
def manual() -> None:
    """Write the tables of the README and the manual from the reference runs."""
    for page, text in manual_results.pages():
        page.write_text(text, encoding="utf-8")


@app.command()
def everything(rounds: int = 10) -> None:
    """All of the others, in order."""
    reference(rounds=rounds)
    figures()
    manual()
    notebooks()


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
        "cycles": lab.cycles(run, "baseline", "darts", "packed", "symbols", "lanes", "fast"),
        "data": lab.data(run, "darts", "packed"),
        "timeline": lab.timeline(run, "baseline", "lanes"),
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
