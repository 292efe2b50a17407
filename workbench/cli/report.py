"""`workbench report`."""

import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option


class Format(StrEnum):
    TERMINAL = "terminal"
    HTML = "html"
    MARKDOWN = "md"
    LATEX = "latex"
    CSV = "csv"


def command(
    run: Annotated[Path, Argument(help="A run's folder, or its run.json.")],
    format: Annotated[
        Format | None, Option(help="html writes report.html beside run.json. The others print.")
    ] = None,
    figures: Annotated[
        Path | None,
        Option(metavar="DIR", help="Write every chart and table, with its data and caption."),
    ] = None,
    style: Annotated[
        str, Option(metavar="NAME", help="For --figures: blog, paper or slide.")
    ] = "blog",
    images: Annotated[
        str, Option(metavar="A,B", help="For --figures: any of svg, pdf and png.")
    ] = "svg,pdf,png",
) -> None:
    """Show a saved run as tables, HTML, Markdown, LaTeX or CSV, or export its figures."""
    from workbench.harness.run import load_run

    saved = load_run(run)
    if figures:
        from workbench.report.export import export_run

        written = export_run(saved, figures, style, map(str.strip, images.lower().split(",")))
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


def _print_document(text: str) -> None:
    """A file or a pipe gets UTF-8 in every locale. A terminal gets what it can show."""
    if sys.stdout.isatty():
        sys.stdout.write(text)
    else:
        sys.stdout.buffer.write(text.encode())
