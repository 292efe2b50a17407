"""What the diagrams share."""

import re
import unicodedata
from typing import TYPE_CHECKING, Any

from matplotlib import rcParams
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties, findfont, get_font
from matplotlib.patches import Rectangle

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# Paul Tol's light scheme: colour-blind safe, and pale enough to write on.
PALE = ("#77AADD", "#EE8866", "#44BB99", "#EEDD88", "#FFAABB", "#99DDFF", "#BBCC33", "#AAAA00")
EMPTY, INK = "#EEEEEE", "#555555"
CACHE_LINE = 64


def sheet(title: str, height: float, footnote: str) -> Figure:
    figure = Figure(figsize=(8, height), layout="constrained")
    figure.suptitle(title, x=0.01, ha="left", fontweight="bold", parse_math=False)
    figure.supxlabel(footnote, x=0.01, ha="left", fontsize="x-small", color=INK, parse_math=False)
    return figure


def box(axes: "Axes", x: float, y: float, width: float, height: float, colour: str) -> None:
    """`y` is its middle."""
    axes.add_artist(Rectangle((x, y - height / 2), width, height, facecolor=colour, linewidth=0))


def write(axes: "Axes", x: float, y: float, text: str, **look: Any) -> None:
    look.setdefault("ha", "center")
    if code := re.fullmatch(r"⟨(\w+)(\w{3})⟩", text):  # from `visible`, in one character's room
        text = "\n".join(code.groups())
        look["size"] = 0.6 * look.get("size", rcParams["font.size"])
    axes.text(x, y, text, va="center", parse_math=False, **look)


def has_glyph(character: str) -> bool:
    """Whether a font of the current style draws it. Else matplotlib draws its block's sign."""
    files = (findfont(FontProperties(family=[name])) for name in rcParams["font.family"])
    is_ink = character.isprintable() and "VARIATION" not in unicodedata.name(character, "")
    return is_ink and any(get_font(file).get_char_index(ord(character)) for file in files)


def visible(text: str) -> str:
    """An accent alone needs something to sit on, blanks need a sign, and a character that no
    font has needs its code point.

    >>> visible("a b\\n")
    'a␣b¶'
    """
    signs = {" ": "␣", "\n": "¶", "\t": "→"}

    def sign(each: str) -> str:
        if not each.isprintable():
            return "·"
        return each if has_glyph(each) else f"⟨{ord(each):04X}⟩"

    shown = "".join(signs.get(each) or sign(each) for each in text)
    return "◌" * (unicodedata.category(text[0]) in ("Mn", "Mc")) + shown
