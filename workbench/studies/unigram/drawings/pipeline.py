"""One text on its way through the library: characters, symbols, segments and ids."""

from functools import lru_cache
from itertools import accumulate, pairwise
from typing import TYPE_CHECKING

import pandas as pd

from workbench.errors import WorkbenchError
from workbench.report import drawing
from workbench.report.export import Chart
from workbench.report.shown import ShownChart
from workbench.studies.tokenizing.model import Model
from workbench.studies.tokenizing.stages import LoadedStage, TokenizerStage
from workbench.studies.unigram.published import MODEL
from workbench.tokenizer import Tokenizer
from workbench.tokenizer.symbols import SYMBOL_MASK

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_SYMBOLS = 32
_ROWS = ("characters", "symbols", "segments", "ids")
_SEGMENTS = TokenizerStage("segments", "", "", "unigram/segments.c")


def draw_pipeline(text: str, model: str = MODEL) -> ShownChart:
    """What the library's own C makes of a short text, step by step."""
    boxes = follow(text, model)
    about = "Recorded from the C behind `Tokenizer`."
    return ShownChart(Chart(lambda: _draw(boxes), about=about, data=boxes))


def follow(text: str, model: str = MODEL) -> pd.DataFrame:
    """A row for each box: its step, where it starts and ends in symbols, its text and number."""
    tokenizer, stage, specials = _load(model)
    stage.encode(text[: 100 * MOST_SYMBOLS])
    symbols = stage.ids().tolist()[: -specials or None]
    if not 0 < len(symbols) <= MOST_SYMBOLS:
        raise WorkbenchError(f"Give a text of 1 to {MOST_SYMBOLS} characters besides spaces.")
    ids, offsets = tokenizer.encode_with_offsets(text, add_special_tokens=False)
    pieces = [tokenizer.id_to_token(each) or "" for each in ids.tolist()]
    normalized = "".join(pieces)
    if len(normalized) != len(symbols):
        raise WorkbenchError("Give a text with no special token, and no character that is unknown.")

    cuts = [at for at, symbol in enumerate(symbols) if symbol & ~SYMBOL_MASK]
    spans = list(pairwise(accumulate(map(len, pieces), initial=0)))
    # A lone mark has the offsets of the character after it, which belongs to the next piece.
    ends = [*(min(end, start) for (_, end), (start, _) in pairwise(offsets.tolist())), len(text)]
    rows: list[tuple[str, float, float, str, int | None]] = []
    for (start, end), (first, last) in zip(spans, pairwise([0, *ends]), strict=True):
        characters = text[first:last]
        word = characters.lstrip()
        if normalized[start] == "▁" and word and end > start + 1:  # the spaces stand over the mark
            rows += _spread(characters.removesuffix(word), start, start + 1)
            rows += _spread(word, start + 1, end)
        else:
            rows += _spread(characters, start, end)
    for at, symbol in enumerate(symbols):
        rows.append(("symbols", at, at + 1, normalized[at], symbol & SYMBOL_MASK))
    for start, end in pairwise([*cuts, len(symbols)]):
        rows.append(("segments", start, end, normalized[start:end], None))
    for span, piece, number in zip(spans, pieces, ids.tolist(), strict=True):
        rows.append(("ids", *span, piece, number))
    boxes = pd.DataFrame(rows, columns=["step", "start", "end", "text", "number"])
    return boxes.astype({"number": "Int64"})


def _spread(text: str, start: int, end: int) -> list[tuple[str, float, float, str, int | None]]:
    width = (end - start) / max(len(text), 1)
    lefts = (start + place * width for place in range(len(text)))
    return [("characters", x, x + width, each, None) for x, each in zip(lefts, text, strict=True)]


@lru_cache(maxsize=1)
def _load(name: str) -> tuple[Tokenizer, LoadedStage, int]:
    """Also how many special tokens follow a text, as they follow its symbols."""
    model = Model(name)
    model.require("Unigram", "This drawing")
    return Tokenizer.load(model.path), LoadedStage(_SEGMENTS, model.path), len(model.template[1])


def _draw(boxes: pd.DataFrame) -> "Figure":
    counts = boxes["step"].value_counts()
    title = ", ".join(f"{counts[step]} {step}" for step in _ROWS)
    note = (
        "One look-up normalizes a character and gives its symbol. No piece spans two segments, "
        "so each is cached or searched alone."
    )
    figure = drawing.sheet(title, 2.7, note)
    axes, width = figure.subplots(), max(boxes["end"].max(), 16)
    size = min(1.0, 22 / width) * float(figure.texts[0].get_fontsize()) / 1.2
    for step, start, end, text, number in boxes.itertuples(index=False):
        y, middle, has_number = _ROWS.index(step), (start + end) / 2, not pd.isna(number)
        colour = (drawing.EMPTY, drawing.PALE[3], drawing.PALE[2], drawing.PALE[0])[y]
        drawing.box(axes, start + 0.04, y, end - start - 0.08, 0.84, colour)
        drawing.write(axes, middle, y - 0.15 * has_number, drawing.visible(text), size=size)
        if has_number:
            drawing.write(axes, middle, y + 0.24, str(number), size=0.62 * size)
    axes.set(xlim=(0, width), ylim=(len(_ROWS) - 0.5, -0.5), xticks=[], frame_on=False)
    axes.set_yticks(range(len(_ROWS)), _ROWS)
    axes.tick_params(length=0)
    return figure
