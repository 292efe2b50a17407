"""How a chart looks in a paper, on a slide and on a web page. Colours never change."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cache
from typing import Any

from workbench.harness.study import choose


@dataclass(frozen=True)
class Style:
    width: float  # inches
    font: str  # one that comes with matplotlib
    points: float
    dpi: int
    titled: bool = True
    aspect: float = 0.0  # the least height, as a share of the width
    least: float = 7.0  # points, for the smallest text

    @property
    def is_narrow(self) -> bool:
        """Too narrow for two panels side by side."""
        return self.width * 72 / self.points < 40


STYLES = {
    "blog": Style(8.0, "DejaVu Sans", 10, dpi=200),
    "paper": Style(6.5, "STIXGeneral", 9.5, dpi=300, titled=False),  # the caption has the title
    "column": Style(3.3, "STIXGeneral", 8, dpi=300, titled=False),
    "slide": Style(13.33, "DejaVu Sans", 16, dpi=144, aspect=9 / 16, least=11),
}
# For the report's page, which has the titles, and where 7 points would be too few pixels.
LAPTOP = Style(8.0, "DejaVu Sans", 10, dpi=96, titled=False, least=8)
PHONE = Style(3.7, "DejaVu Sans", 8.5, dpi=96, titled=False, least=8)
_current = ContextVar("style", default=STYLES["blog"])
current = _current.get

# For glyphs that the style's font lacks: Linux's fonts, then those of macOS and Windows.
_SCRIPTS = "Arabic Hebrew Thai Devanagari Bengali Tamil Telugu Malayalam Kannada Gujarati Gurmukhi"
_MORE_SCRIPTS = "Sinhala Myanmar Khmer Lao Ethiopic Georgian Armenian Oriya Symbols Symbols2"
_FALLBACKS = (
    "DejaVu Sans",
    "Noto Sans CJK JP",
    *(f"Noto Sans {script}" for script in f"{_SCRIPTS} {_MORE_SCRIPTS}".split()),
    "Arial Unicode MS",
    "Microsoft YaHei",
    "Nirmala UI",
    "Leelawadee UI",
)
_ONE_AT_A_TIME = threading.RLock()  # matplotlib's settings are global


@cache
def _installed_fallbacks() -> list[str]:
    from matplotlib.font_manager import fontManager

    # Some have no bold, and would say so for every title.
    log = logging.getLogger("matplotlib.font_manager")
    log.addFilter(lambda record: "font weight" not in str(record.msg))
    installed = set(fontManager.get_font_names())
    return [name for name in _FALLBACKS if name in installed]


def fonts_for(text: str) -> list[str]:
    """Matplotlib looks up every font for every text, which doubles a chart's time."""
    is_plain = all(each.isascii() or each in "µ±≠÷×" for each in text)
    fallbacks = [] if is_plain else _installed_fallbacks()
    return list(dict.fromkeys([current().font, *fallbacks, "sans-serif"]))


@contextmanager
def styled(style: str | Style) -> Iterator[Style]:
    """A chart must be both drawn and saved in here, since matplotlib makes ticks late."""
    import matplotlib

    if isinstance(style, str):
        choose("style", [style], STYLES)
        style = STYLES[style]
    settings: Any = {
        "font.family": list(dict.fromkeys([style.font, *_installed_fallbacks(), "sans-serif"])),
        "text.hinting": "none",  # so that text is as wide in every format as it was measured
        "font.size": style.points,
        "savefig.facecolor": "white",
        "svg.hashsalt": "workbench",  # the same chart gives the same file
        "pdf.fonttype": 42,  # publishers refuse Type 3
    }
    with _ONE_AT_A_TIME, matplotlib.rc_context(settings):
        token = _current.set(style)
        try:
            yield style
        finally:
            _current.reset(token)
