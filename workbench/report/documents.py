"""Every table of a run as one Markdown or LaTeX document."""

from collections.abc import Iterator

from workbench.harness.run import Run
from workbench.report import captions, formatting, latex, markdown, summary, tables_of
from workbench.report.export import Table
from workbench.report.registry import SECTIONS


def as_markdown(run: Run) -> str:
    parts = [f"# {markdown.escape(run.record.title)}\n"]
    parts += [f"{markdown.escape(each)}\n" for each in _opening(run)]
    for section, tables in _sections(run):
        parts.append(f"## {markdown.escape(section)}\n")
        for table in tables:
            parts.append(f"### {markdown.escape(table.frame.attrs['title'])}\n")
            parts.append(markdown.as_markdown(table.frame, table.about))
    return "\n".join(parts)


def as_latex(run: Run) -> str:
    parts = [latex.PREAMBLE, r"\begin{document}", rf"\section*{{{latex.escape(run.record.title)}}}"]
    parts += [f"{latex.escape(each)}\n" for each in _opening(run)]
    for section, tables in _sections(run):
        parts.append(rf"\subsection*{{{latex.escape(section)}}}")
        parts += [latex.as_latex(table.frame, table.caption) for table in tables]
        parts.append(r"\clearpage")
    return "\n".join([*parts, "\\end{document}\n"])


def _opening(run: Run) -> list[str]:
    notices = (f"Note: {each}" for each in summary.notices(run))
    lines = [*summary.findings(run), *notices, captions.method(run), formatting.LEGEND]
    return list(filter(None, [*lines, run.record.citation]))


def _sections(run: Run) -> Iterator[tuple[str, list[Table]]]:
    for section in SECTIONS:
        if tables := [Table(frame, None, view.about) for view, frame in tables_of(run, section)]:
            yield section, tables
