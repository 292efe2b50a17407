"""`workbench try`."""

import sys
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Exit, Option

from workbench.cli import options
from workbench.errors import WorkbenchError

if TYPE_CHECKING:
    from workbench.harness.run import Run
    from workbench.studies.layouts.layout import Layout
    from workbench.studies.tokenizing.model import Model

_OF_RUN = {
    *("model", "corpus", "subjects", "tokens", "document_bytes", "modes", "probes", "protocol"),
    *("rounds", "geometry", "cpu", "timeout", "out"),
}


def command(
    files: Annotated[
        list[str] | None,
        Argument(
            metavar="LAYOUT.c...",
            help="Or a whole encoder (.cpp, .so), or an example: popcount, compressed, piece_hash, "
            "visits, hot_first.",
        ),
    ] = None,
    template: Annotated[
        bool, Option("--template", help="Print a starter file, or the example named.")
    ] = False,
    define: Annotated[
        list[str] | None, Option("-D", metavar="NAME=A,B", help="A subject for each value.")
    ] = None,
    flags: Annotated[
        list[str] | None, Option(metavar="FLAGS", help="--flags=-O2. Repeat it to sweep.")
    ] = None,
    cc: Annotated[list[str] | None, Option(metavar="COMPILER", help="Repeat it to sweep.")] = None,
    train: Annotated[
        list[str] | None, Option(metavar="CORPUS", help="Text to learn from. It is never timed.")
    ] = None,
    place: Annotated[
        Path | None, Option(metavar="FILE.py", help="Its place(trie) makes the tables, in numpy.")
    ] = None,
    check: Annotated[bool, Option("--check", help="Stop after the verdict.")] = False,
    disassemble: Annotated[bool, Option("--disassemble", help="Print the hot loop.")] = False,
    explain: Annotated[
        bool, Option("--explain", help="Print fields, code, miss curves, what-ifs and a timeline.")
    ] = False,
    join: Annotated[
        Path | None, Option(metavar="RUN", help="Add the layout to a copy of this saved run.")
    ] = None,
    quick: Annotated[bool, Option("--quick", help="The clock and a trace, at 514 tokens.")] = False,
    model: options.Model = None,
    corpus: options.Corpus = None,
    subjects: Annotated[
        str | None,
        Option(metavar="A,B", help="What to time it beside. Default: darts,packed,fast."),
    ] = None,
    tokens: options.Tokens = None,
    document_bytes: options.DocumentBytes = None,
    modes: options.Modes = None,
    probes: options.Probes = None,
    protocol: options.Protocol = None,
    rounds: options.Rounds = None,
    geometry: options.Geometry = None,
    cpu: options.Cpu = None,
    timeout: options.Timeout = None,
    out: options.Out = None,
) -> None:
    """Check your own trie layout against the oracle, then time it. Exits with 1 if it fails."""
    asked = {
        name: value for name, value in locals().items() if name in _OF_RUN and value is not None
    }

    from workbench.studies.layouts.layout import TEMPLATE, open_layout, parse_defines, variants

    opened = [open_layout(each) for each in files or []]
    if template:
        sys.stdout.buffer.write((opened[0].path if opened else TEMPLATE).read_bytes())
        return
    if not opened:
        raise WorkbenchError("Give a C file. `workbench try --template > mine.c` makes one.")
    if join and asked.keys() - {"probes", "timeout", "out"}:
        raise WorkbenchError(
            "--join measures with the saved run's options. Only --probes may vary."
        )
    sweep = parse_defines(define or []), flags or [], cc or []
    variants(opened[0], *sweep)  # refuse a bad sweep before any download

    from workbench.harness.run import load_run, refuse_used
    from workbench.studies.layouts import checking, disassembly
    from workbench.studies.tokenizing.model import Model
    from workbench.studies.unigram import published

    if out:
        refuse_used(out)
    saved = load_run(join) if join else None
    tokenizer = Model((saved.record.details.get("model") if saved else model) or published.MODEL)
    timed = saved.record.options["corpus"] if saved else corpus or ()
    learning = (replace(each, train=train or (), timed=timed, place=place) for each in opened)
    swept = [each for layout in learning for each in variants(layout.for_model(tokenizer), *sweep)]
    verdicts = checking.check(swept, tokenizer, timeout)
    for verdict in verdicts:
        print(verdict, file=sys.stdout if verdict.passed else sys.stderr, flush=True)
        if (made := verdict.layout.prepared) and made.training:
            print(f"  Trained on {made.training.name}. No line of that is timed.")
    passed = [verdict.layout for verdict in verdicts if verdict.passed]
    for layout in passed if disassemble else []:
        print(f"\n; {layout.name}\n{disassembly.hot_loop(layout.path, layout.toolchain)}")
    if passed and not check:
        _show(_measure(passed, tokenizer, saved, quick, asked), explain)
    raise Exit(int(len(passed) < len(verdicts)))


def _measure(
    layouts: "list[Layout]", model: "Model", saved: "Run | None", quick: bool, asked: dict[str, Any]
) -> "Run":
    from workbench.cli.progress import showing_progress
    from workbench.running import run
    from workbench.studies.layouts import trial

    chosen = (trial.FIRST_TIMING if quick else {}) | asked
    if "document_bytes" in asked and "tokens" not in asked:
        chosen.pop("tokens", None)
    beside = map(str.strip, chosen.pop("subjects", ",".join(trial.BESIDE)).split(","))
    with showing_progress() as progress:
        if saved:
            probes = filter(None, map(str.strip, chosen.get("probes", "").split(",")))
            return trial.join(saved, layouts, chosen.get("out"), progress, probes)
        subjects: list[Any] = [*beside, *(layout.subject(model) for layout in layouts)]
        return run("unigram", subjects=subjects, html=False, progress=progress, **chosen)


def _show(run: "Run", explain: bool) -> None:
    from workbench.report.html import save_html
    from workbench.report.terminal import show_run, show_traces

    print()
    show_run(run)
    if run.traces:
        print()
        show_traces(run, explain)
        if not explain:
            print("--explain adds fields, code, miss curves, what-ifs and a timeline.")
    sys.stdout.flush()  # the report takes a few seconds more
    save_html(run, (run.folder or Path()) / "report.html")
    print(f"Report: {run.folder}/report.html")
