"""The manual's results, written from the reference runs.

A page marks the place of a table, of a run's opening sentences (`answer`), or of its `method`:

    <!-- results STUDY TABLE ['rows=a|b'] ['columns=c|d'] [OPTION=VALUE]... -->
    <!-- end -->
"""

import re
import shlex
from collections.abc import Iterator
from pathlib import Path

from workbench.lab import reference
from workbench.report import TABLES, captions, markdown, summary

ROOT = Path(__file__).parents[1]
_PLACE = re.compile(r"^(<!-- results (.*?) -->\n).*?^(<!-- end -->)", re.DOTALL | re.MULTILINE)


def pages() -> Iterator[tuple[Path, str]]:
    """Each page, and its text with today's results."""
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]:
        text = page.read_text(encoding="utf-8")
        yield page, _PLACE.sub(lambda at: f"{at[1]}{_results(*shlex.split(at[2]))}\n{at[3]}", text)


def _results(study: str, name: str, *settings: str) -> str:
    run = reference.load(study)
    if name in ("answer", "method"):
        sentences = summary.findings(run) if name == "answer" else [captions.method(run)]
        return markdown.escape(" ".join(sentences)) + "\n"
    options = dict(each.split("=", 1) for each in settings)
    rows, columns = options.pop("rows", ""), options.pop("columns", "")
    table = TABLES[name](run, **{k: int(v) if v.isdigit() else v for k, v in options.items()})
    if rows:
        table = table[table.iloc[:, 0].isin(rows.split("|"))]
    return markdown.as_markdown(table[columns.split("|")] if columns else table)
