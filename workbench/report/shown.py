"""What a cell shows. All of it survives being saved, and reads well in an untrusted notebook."""

import base64
import io
import os
from dataclasses import dataclass
from functools import cached_property
from html import escape
from pathlib import Path
from typing import Any

import pandas as pd
from PIL import Image

from workbench.report import export, formatting
from workbench.report.themes import STYLES

WIDTH = 760  # pixels on the page
NOTHING, FAILED = "Nothing to show.", "That did not work."
_PIXELS = 1000  # in the picture
_LEFT = ' style="text-align:left"'
_EDGES = {"plain": "#0072B2", "good": "#117733", "warning": "#E69F00", "bad": "#D55E00"}


def aside(text: str) -> str:
    return f'<p style="font-size:90%;color:#777777;margin:4px 0">{escape(text)}</p>' if text else ""


@dataclass(frozen=True, repr=False)
class Note:
    text: str
    tone: str = "plain"
    verbatim: bool = False

    def __repr__(self) -> str:
        return self.text

    def _repr_html_(self) -> str:
        tag = "pre" if self.verbatim else "div"
        look = f"border-left:4px solid {_EDGES[self.tone]};padding:4px 10px;margin:4px 0"
        look += ";font-family:monospace" * self.verbatim  # Jupyter may give a `pre` the text's font
        return f'<{tag} style="{look};white-space:pre-wrap">{escape(self.text)}</{tag}>'


class Nothing(Note):
    """Stands where a chart or a table would, so that the rest of a notebook still runs."""

    def __init__(self, reason: object) -> None:
        super().__init__(f"{NOTHING} {reason}", "warning")

    def save(self, *_: object, **__: object) -> "Nothing":
        return self


class ShownChart:
    def __init__(self, chart: export.Chart, style: str = "blog") -> None:
        dpi = round(_PIXELS / STYLES[style].width)
        self._chart, self._picture = chart, chart.render("png", style, dpi)

    def __repr__(self) -> str:
        run = self._chart.run
        whose = ", of the reference run" if run and run.record.is_reference else ""
        return f"<Chart: {self._picture.title}{whose}> {self._picture.finding}".strip()

    @property
    def data(self) -> pd.DataFrame:
        return self._picture.data

    @cached_property
    def png(self) -> bytes:
        """With a palette, which makes a saved notebook a third of the size."""
        full, small = Image.open(io.BytesIO(self._picture.image)).convert("RGB"), io.BytesIO()
        palette = full.quantize(128, Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE)
        palette.save(small, "png", optimize=True)
        return small.getvalue()

    def save(self, path: str | os.PathLike[str], style: str = "blog") -> list[Path]:
        """As .svg, .pdf or .png, with its data and caption. The styles are in `STYLES`."""
        return self._chart.save(path, style)

    def _repr_mimebundle_(self, **_: Any) -> tuple[dict[str, str], dict[str, Any]]:
        bundle = {"image/png": base64.b64encode(self.png).decode(), "text/plain": repr(self)}
        return bundle, {"image/png": {"width": WIDTH}}


@dataclass(frozen=True, repr=False)
class ShownTable(export.Table):
    finding: Note | None = None
    origin: str = ""

    def __repr__(self) -> str:
        return f"<Table: {self.frame.attrs['title']}> {self.finding or ''}".strip()

    def _repr_html_(self) -> str:
        sides = ["" if formatting.is_numeric(each) else _LEFT for _, each in self.frame.items()]

        def row(tag: str, cells: Any) -> str:
            pairs = zip(sides, cells, strict=True)
            return "".join(f"<{tag}{side}>{escape(cell)}</{tag}>" for side, cell in pairs)

        head = row("th", self.frame.columns)
        body = "".join(f"<tr>{row('td', cells)}</tr>" for cells in self.frame.to_numpy())
        marked = formatting.is_marked(self.frame)
        return (
            f"<p><b>{escape(self.frame.attrs['title'])}</b></p>"
            f'<table style="margin-left:0"><thead><tr>{head}</tr></thead>'
            f"<tbody>{body}</tbody></table>"
            + aside(" ".join(filter(None, [self.origin, self.about, formatting.LEGEND * marked])))
            + (self.finding._repr_html_() if self.finding else "")
        )


Shown = ShownChart | ShownTable | Note
