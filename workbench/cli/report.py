"""`workbench report`."""

import sys
from collections.abc import Sequence
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from workbench.errors import WorkbenchError

if TYPE_CHECKING:
    from workbench.harness.run import Run


class Format(StrEnum):
    TERMINAL = "terminal"
    HTML = "html"
    MARKDOWN = "md"
    LATEX = "latex"
    CSV = "csv"


def command(
    runs: Annotated[
        list[Path],
        Argument(help="A run's folder, or its run.json. With --figures, several share each chart."),
    ],
    format: Annotated[
        Format | None, Option(help="html writes report.html beside run.json. The others print.")
    ] = None,
    figures: Annotated[
        Path | None,
        Option(metavar="DIR", help="Write every chart and table, with its data and caption."),
    ] = None,
    style: Annotated[
        str, Option(metavar="NAME", help="For --figures: blog, paper, column or slide.")
    ] = "blog",
    images: Annotated[
        str, Option(metavar="A,B", help="For --figures: any of svg, pdf and png.")
    ] = "svg,pdf,png",
    charts: Annotated[
        str, Option(metavar="A,B", help="For --figures: only these charts, and no tables.")
    ] = "",
    names: Annotated[
        str, Option(metavar="A,B", help="What to call several runs. Default: their folders.")
    ] = "",
    baseline: Annotated[
        str, Option(metavar="SUBJECT", help="What the chart speed-up is over. Default: the first.")
    ] = "",
    order: Annotated[
        str, Option(metavar="A,B", help="The subjects that charts show, in this order.")
    ] = "",
    label: Annotated[
        list[str] | None, Option(metavar="SUBJECT=TEXT", help="What charts call a subject.")
    ] = None,
    colour: Annotated[
        list[str] | None,
        Option(metavar="NAME=COLOUR", help="Of a subject, or of a run."),
    ] = None,
) -> None:
    """Show a saved run as tables, HTML, Markdown, LaTeX or CSV, or export its figures."""
    from workbench.harness.run import load_run

    loaded = [load_run(each) for each in runs]
    saved = loaded[0]
    if len(loaded) > 1 and (format or not figures):
        raise WorkbenchError("Several runs need --figures DIR, or `workbench compare`.")
    if not figures and any([charts, names, baseline, order, label, colour]):
        raise WorkbenchError("The options for charts need --figures DIR.")
    if figures:
        from workbench.report.export import export_run
        from workbench.report.looks import Look

        subjects = [name for each in loaded for name in each.subjects()]
        look = Look(_pairs(label, subjects), listed(order), _pairs(colour, subjects))
        drawn = named(loaded, names) if len(loaded) > 1 else saved
        formats = listed(images.lower())
        written = export_run(drawn, figures, style, formats, listed(charts), look, baseline)
        print(f"Wrote {len(written)} files in {figures}", file=sys.stderr)
    if format == Format.CSV:
        from workbench.report.csv import as_csv

        _print_document(as_csv(saved.frame))
    elif format == Format.HTML:
        from workbench.report.html import save_html

        path = (saved.folder or Path()) / "report.html"
        save_html(saved, path)
        print(path)
    elif format in (Format.MARKDOWN, Format.LATEX):
        from workbench.report.documents import as_latex, as_markdown

        _print_document(as_latex(saved) if format == Format.LATEX else as_markdown(saved))
    elif format or not figures:
        from workbench.report.terminal import show_run

        show_run(saved, everything=True)


def listed(text: str) -> list[str]:
    return [each.strip() for each in text.split(",") if each.strip()]


def named(runs: Sequence["Run"], names: str) -> dict[str, "Run"]:
    """By the names given, else by their folders' names, else by their folders' paths."""
    folders = [each.folder or Path() for each in runs]
    choices = [[each.resolve().name for each in folders], list(map(str, folders))]
    for chosen in [listed(names)] if names else choices:
        if len(set(chosen)) == len(chosen) == len(runs):
            return dict(zip(chosen, runs, strict=True))
    raise WorkbenchError(f"--names needs {len(runs)} different names, one for each run.")


def _pairs(given: list[str] | None, subjects: Sequence[str]) -> dict[str, str]:
    """
    >>> _pairs(["darts=a=b", "ALIGN=64=wide"], ["darts", "ALIGN=64"])
    {'darts': 'a=b', 'ALIGN=64': 'wide'}
    """
    pairs = {}
    for each in given or []:
        if "=" not in each:
            raise WorkbenchError(f"{each!r} is not of the form NAME=VALUE.")
        known = (name for name in subjects if each.startswith(f"{name}="))
        name = max(known, key=len, default=each.partition("=")[0])
        pairs[name] = each[len(name) + 1 :]
    return pairs


def _print_document(text: str) -> None:
    """A file or a pipe gets UTF-8 in every locale. A terminal gets what it can show."""
    if sys.stdout.isatty():
        sys.stdout.write(text)
    else:
        sys.stdout.buffer.write(text.encode())
