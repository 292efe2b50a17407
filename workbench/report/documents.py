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
        parts += [f"## {markdown.escape(section)}\n"] * (section != SECTIONS[0])
        for table in tables:
            parts.append(f"### {markdown.escape(table.frame.attrs['title'])}\n")
            parts.append(markdown.as_markdown(table.frame, table.about))
        parts += [f"{markdown.escape(each)}\n" for each in _method(run) if section == SECTIONS[0]]
    return "\n".join(parts)


def as_latex(run: Run) -> str:
    parts = [latex.PREAMBLE, r"\begin{document}", rf"\section*{{{latex.escape(run.record.title)}}}"]
    parts += [f"{latex.escape(each)}\n" for each in _opening(run)]
    for section, tables in _sections(run):
        parts += [rf"\subsection*{{{latex.escape(section)}}}"] * (section != SECTIONS[0])
        parts += [latex.as_latex(table.frame, table.about, latex.WHOLE_PAGE) for table in tables]
        parts += [f"{latex.escape(each)}\n" for each in _method(run) if section == SECTIONS[0]]
        parts.append(r"\clearpage")
    return "\n".join([*parts, "\\end{document}\n"])


def _opening(run: Run) -> list[str]:
    return [*summary.findings(run), *(f"Note: {each}" for each in summary.notices(run))]


def _method(run: Run) -> list[str]:
    citation = "" if run.is_trial else run.record.citation
    return list(filter(None, [formatting.LEGEND, captions.method(run), citation]))


def _sections(run: Run) -> Iterator[tuple[str, list[Table]]]:
    """The first is there even with no table, since the method follows it."""
    for section in SECTIONS:
        tables = [
            Table(frame, None, f"{frame.attrs.get('finding', '')} {view.about}".strip())
            for view, frame in tables_of(run, section)
        ]
        if tables or section == SECTIONS[0]:
            yield section, tables
