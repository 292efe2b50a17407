"""A run as one self-contained HTML file."""

import base64
import io
import warnings
from collections import defaultdict
from pathlib import Path
from typing import TYPE_CHECKING

import jinja2

from workbench.harness.run import Run
from workbench.report import charts_of, formatting, summary, tables_of
from workbench.report.export import write
from workbench.report.registry import SECTIONS

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def as_html(run: Run) -> str:
    sections = {}
    for section in SECTIONS:
        # A chart stands just above the table of the same name.
        items: dict[str, list[dict[str, object]]] = defaultdict(list)
        for chart, figure in charts_of(run, section):
            image = _data_address(figure)
            items[chart.name].append(
                {"view": chart, "title": figure.get_suptitle(), "image": image}
            )
        for view, table in tables_of(run, section):
            items[view.name].append({"view": view, "table": table})
        if items:
            sections[section] = [item for same_name in items.values() for item in same_name]
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("workbench.report", "."), autoescape=True, trim_blocks=True
    )
    return environment.get_template("report.html.jinja").render(
        record=run.record,
        setting=summary.setting(run),
        findings=summary.findings(run),
        notices=summary.notices(run),
        legend=formatting.LEGEND,
        sections=sections,
        is_numeric=formatting.is_numeric,
    )


def save_html(run: Run, path: Path) -> None:
    write(path, as_html(run))


def _data_address(figure: "Figure") -> str:
    import matplotlib

    svg = io.BytesIO()
    # Text stays text, so the browser finds glyphs for any script that matplotlib's font lacks.
    with matplotlib.rc_context({"svg.fonttype": "none"}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support")
        figure.savefig(svg, format="svg", metadata={"Date": None})
    return "data:image/svg+xml;base64," + base64.b64encode(svg.getvalue()).decode()
