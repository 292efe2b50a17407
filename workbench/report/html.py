"""A run as one self-contained HTML file: the answer, and under it the detail, folded away."""

import base64
import io
import warnings
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import jinja2
import pandas as pd

from workbench.harness.run import Run
from workbench.report import CHARTS, charts_of, formatting, summary, tables_of
from workbench.report.export import laid_out, write
from workbench.report.meanwhile import meanwhile
from workbench.report.plot import finding_of
from workbench.report.registry import SECTIONS
from workbench.report.themes import LAPTOP, PHONE, Style, styled

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_PROSE = 32  # characters in a cell, from which a column is wrapped


@dataclass
class _Item:
    """A chart, a table, or the two of one name."""

    name: str
    title: str
    about_chart: str = ""
    image: str = ""  # for a laptop
    table: pd.DataFrame | None = None
    about_table: str = ""
    finding: str = ""


@dataclass(frozen=True)
class _Picture:
    image: str  # a data address
    title: str
    finding: str


def as_html(run: Run) -> str:
    with meanwhile(partial(_pictures, run, PHONE)) as phone_pictures:
        sections = {section: _items(run, section) for section in SECTIONS}
        for_phones = phone_pictures()
    answer = sections.pop(SECTIONS[0])
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("workbench.report", "."), autoescape=True, trim_blocks=True
    )
    return environment.get_template("report.html.jinja").render(
        record=run.record,
        citation="" if run.is_trial else run.record.citation,
        setting=summary.setting(run),
        findings=summary.findings(run),
        notices=summary.notices(run),
        legend=formatting.LEGEND,
        answer=answer,
        for_phones=for_phones,
        sections={section: items for section, items in sections.items() if items},
        kinds=_kinds,
        is_marked=formatting.is_marked,
    )


def save_html(run: Run, path: Path) -> None:
    write(path, as_html(run))


def _items(run: Run, section: str) -> list[_Item]:
    items: dict[str, _Item] = {}
    for name, wide in _pictures(run, LAPTOP, section).items():
        items[name] = _Item(name, wide.title, CHARTS[name].about, wide.image, finding=wide.finding)
    for view, table in tables_of(run, section):
        item = items.setdefault(view.name, _Item(view.name, table.attrs["title"]))
        item.table, item.about_table = table, view.about
        item.finding = item.finding or table.attrs.get("finding", "")
    return list(items.values())


def _pictures(run: Run, style: Style, *sections: str) -> dict[str, _Picture]:
    with warnings.catch_warnings(), styled(style):
        # Text stays text, so the browser finds glyphs for any script that matplotlib's font lacks.
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support")
        return {
            view.name: _Picture(
                _data_address(laid_out(figure)), str(figure.get_label()), finding_of(figure)
            )
            for view, figure in charts_of(run, *sections)
        }


def _kinds(table: pd.DataFrame) -> list[str]:
    """Each column's class."""
    return [
        "code"
        if name in table.attrs.get("code", ())
        else "numbers"
        if formatting.is_numeric(column)
        else "prose" * bool(column.str.len().max() > _PROSE)
        for name, column in table.items()
    ]


def _data_address(figure: "Figure") -> str:
    import matplotlib

    svg = io.BytesIO()
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        figure.savefig(svg, format="svg", metadata={"Date": None})
    return "data:image/svg+xml;base64," + base64.b64encode(svg.getvalue()).decode()
