"""`workbench try`."""

import sys
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Exit, Option

from workbench.cli import options
from workbench.errors import WorkbenchError


def command(
    files: Annotated[
        list[str] | None,
        Argument(metavar="LAYOUT.c...", help="Or an example: popcount, compressed, piece_hash."),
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
    check: Annotated[bool, Option("--check", help="Stop after the verdict.")] = False,
    disassemble: Annotated[bool, Option("--disassemble", help="Print the hot loop.")] = False,
    join: Annotated[
        Path | None, Option(metavar="RUN", help="Add the layout to a copy of this saved run.")
    ] = None,
    quick: Annotated[bool, Option("--quick", help="The clock alone, at 514 tokens.")] = False,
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
    of_the_run = ("model", "corpus", "tokens", "document_bytes", "modes", "probes", "protocol")
    given = dict(locals())
    chosen: dict[str, Any] = {
        name: given[name]
        for name in (*of_the_run, "rounds", "geometry", "cpu", "timeout")
        if given[name] is not None
    }

    from workbench.studies.unigram import layouts

    opened = [layouts.open_layout(each) for each in files or []]
    if template:
        sys.stdout.buffer.write((opened[0].path if opened else layouts.TEMPLATE).read_bytes())
        return
    if not opened:
        raise WorkbenchError("Give a C file. `workbench try --template > mine.c` makes one.")
    if join and (subjects or chosen.keys() - {"probes", "timeout"}):
        raise WorkbenchError(
            "--join measures with the saved run's options. Only --probes may vary."
        )

    from workbench.cli.progress import showing_progress
    from workbench.harness.run import load_run, refuse_used
    from workbench.harness.runner import RunInterrupted
    from workbench.report import TABLES, spell, summary, terminal
    from workbench.report.html import save_html
    from workbench.running import run
    from workbench.studies.model import Model
    from workbench.studies.unigram import checking, disassembly, published, trial

    if out:
        refuse_used(out)
    saved = load_run(join) if join else None
    tokenizer = trial.model_of(saved) if saved else Model(model or published.MODEL)
    defines = layouts.parse_defines(define or [])
    swept = [
        each for one in opened for each in layouts.variants(one, defines, flags or [], cc or [])
    ]
    verdicts = checking.check(swept, tokenizer, timeout)
    for verdict in verdicts:
        print(verdict, file=sys.stdout if verdict.passed else sys.stderr, flush=True)
    passed = [verdict.layout for verdict in verdicts if verdict.passed]
    for layout in passed if disassemble else []:
        print(f"\n; {layout.name}\n{disassembly.hot_loop(layout.path, layout.toolchain)}\n")

    if passed and not check:
        try:
            with showing_progress() as progress:
                if saved:
                    asked = probes.split(",") if probes else ["clock"] * quick
                    measured = trial.join(saved, passed, out, progress, asked)
                else:
                    usual = dict(trial.FIRST_TIMING) if quick else {}
                    if document_bytes:
                        usual.pop("tokens", None)
                    beside = [name.strip() for name in subjects.split(",")] if subjects else None
                    timed = [*(beside or trial.BESIDE), *(one.subject(tokenizer) for one in passed)]
                    settings = usual | chosen | {"out": out, "html": False, "progress": progress}
                    measured = run("unigram", subjects=timed, **settings)
        except RunInterrupted as interrupted:
            print(f"Interrupted. {interrupted}", file=sys.stderr)
            raise
        print()
        if quick and measured.frame["metric"].eq("p50_us").any():
            terminal.show_table(TABLES["layouts"](measured))
            print(spell.LEGEND, *(f"Note: {n}" for n in summary.notices(measured)), sep="\n")
        else:
            terminal.show_run(measured)
        sys.stdout.flush()
        save_html(measured, (measured.folder or Path()) / "report.html")
        print(f"Report: {measured.folder}/report.html")
    raise Exit(int(len(passed) < len(verdicts)))
