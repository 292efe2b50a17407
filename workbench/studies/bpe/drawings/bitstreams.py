"""GPT-2's split pattern as Boolean operations on bit streams, drawn for a short text.

A stream is an integer whose bit i describes character i, so `<< 1` looks at the character before.
The C does the same on 64 positions at a time.
"""

from itertools import pairwise
from typing import TYPE_CHECKING

import pandas as pd
import regex

from workbench.errors import WorkbenchError
from workbench.report import drawing
from workbench.report.export import Chart
from workbench.report.shown import ShownChart

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_CHARACTERS = 64
_CLASSES = ("letter", "digit", "blank", "other")


def streams(text: str) -> dict[str, int]:
    """Each stream on the way to `start`, which marks the first character of each pre-token."""

    def where(pattern: str) -> int:
        return sum(1 << found.start() for found in regex.finditer(pattern, text))

    letter, digit, blank = where(r"\p{L}"), where(r"\p{N}"), where(r"\p{White_Space}")
    other = where(r"[^\p{L}\p{N}\p{White_Space}]")
    visible = letter | digit | other

    new_run = sum(each & ~(each << 1) for each in (letter, digit, blank, other))
    last_blank = blank & (visible >> 1)  # a run of blanks gives up its last one
    after_space = visible & (where(" ") << 1)  # and if that is a space, the next word takes it
    start = (new_run | last_blank) & ~after_space

    short, long = start & where("'(?=[stmd])"), start & where("'(?=re|ve|ll)")
    contraction = short | long  # it joins its letters, and ends after them
    start = (start & ~(contraction << 1) | short << 2 | long << 3) & (visible | blank)
    return {
        **dict(zip(_CLASSES, (letter, digit, blank, other), strict=True)),
        "new_run": new_run,
        "last_blank": last_blank,
        "after_space": after_space,
        "contraction": contraction,
        "start": start,
    }


def pre_tokens(text: str) -> list[str]:
    """
    >>> pre_tokens("I'll pay  $20")
    ['I', "'ll", ' pay', ' ', ' $', '20']
    """
    start = streams(text)["start"]
    cuts = [at for at in range(len(text)) if start >> at & 1]
    return [text[first:end] for first, end in pairwise([*cuts, len(text)])]


def draw_streams(text: str) -> ShownChart:
    if not 0 < len(text) <= MOST_CHARACTERS:
        raise WorkbenchError(f"A drawing holds 1 to {MOST_CHARACTERS} characters, not {len(text)}.")
    bits = {name: [s >> at & 1 for at in range(len(text))] for name, s in streams(text).items()}
    data = pd.DataFrame({"character": list(text), **bits})
    about = "Each row is a bit stream, with one bit for each character."
    return ShownChart(Chart(lambda: _draw(text, bits), about=about, data=data))


def _draw(text: str, bits: dict[str, list[int]]) -> "Figure":
    parts = pre_tokens(text)
    note = (
        "A coloured cell is a set bit. Blue streams are read off the text; the rest are computed."
    )
    figure = drawing.sheet(f"{len(text)} characters, {len(parts)} pre-tokens", 3.9, note)
    axes, width = figure.subplots(), max(len(text), 24)
    size = min(1.0, 44 / width) * float(figure.texts[0].get_fontsize()) / 1.2
    for y, (name, row) in enumerate(bits.items()):
        colour = drawing.PALE[0 if name in _CLASSES else 2 if name == "start" else 1]
        for at, bit in enumerate(row):
            drawing.box(axes, at + 0.06, y, 0.88, 0.8, colour if bit else drawing.EMPTY)
    at = 0
    for part in parts:
        drawing.box(axes, at + 0.12, len(bits), len(part) - 0.24, 0.9, drawing.PALE[3])
        at += len(part)
    for at, character in enumerate(text):
        for y in (-1, len(bits)):
            drawing.write(axes, at + 0.5, y, drawing.visible(character), size=size)
    axes.set(xlim=(0, width), ylim=(len(bits) + 0.6, -1.6), xticks=[], frame_on=False)
    axes.set_yticks(range(-1, len(bits) + 1), ["text", *bits, "pre-tokens"])
    axes.tick_params(length=0)
    return figure
