"""A text's lattice: every piece that occurs in it, and the best path through them."""

import math
import re
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate, combinations, pairwise
from typing import TYPE_CHECKING, NamedTuple

import pandas as pd

from workbench.errors import WorkbenchError
from workbench.report import drawing
from workbench.report.export import Chart
from workbench.report.shown import ShownChart
from workbench.studies.layouts.check_texts import vocabulary
from workbench.studies.tokenizing.model import Model
from workbench.studies.unigram.published import MODEL
from workbench.tokenizer import Tokenizer

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

MOST_CHARACTERS = 60
_UNKNOWN_PENALTY = 10
_COLUMNS = 20  # characters on a line of the drawing
_HEAD = 1.1  # the height of a line's characters, in rows


class Edge(NamedTuple):
    start: int
    end: int
    piece: str
    score: float  # a log probability, so at most 0


def best_path(length: int, edges: list[Edge]) -> list[Edge]:
    """Viterbi: the best way to a position is the best way to an earlier one, and one edge more."""
    best = [0.0] + [-math.inf] * length
    last: dict[int, Edge] = {}
    for edge in sorted(edges):  # by start, so best[edge.start] is final by now
        if best[edge.start] + edge.score > best[edge.end]:
            best[edge.end], last[edge.end] = best[edge.start] + edge.score, edge
    path = []
    while length:  # backtrack
        path.append(last[length])
        length = last[length].start
    return path[::-1]


@dataclass(frozen=True, repr=False)
class Lattice:
    text: str  # normalized, with its word marks
    edges: list[Edge]
    tokens: list[str]  # what the tokenizer made of the text
    # The tokenizer's own. It sums each word's scores apart, so where two paths tie, one sum over
    # the whole text may round the other way.
    path: list[Edge]
    unknown: frozenset[str]  # the characters that are no piece

    @property
    def paths(self) -> int:
        """How many ways there are to cut the text."""
        ways = [1] + [0] * len(self.text)
        for edge in sorted(self.edges):
            ways[edge.end] += ways[edge.start]
        return ways[-1]

    def chart(self) -> ShownChart:
        data, path = pd.DataFrame(self.edges), self.path
        data["on_best_path"] = [edge in path for edge in self.edges]
        data["unknown"] = [edge.piece in self.unknown for edge in self.edges]
        about = "Each bar is a piece of the vocabulary with its score. The best path is coloured."
        return ShownChart(Chart(lambda: _draw(self), about=about, data=data))

    def _repr_mimebundle_(self, **options: object) -> object:
        return self.chart()._repr_mimebundle_(**options)

    def __repr__(self) -> str:
        return f"<Lattice of {self.text!r}: {len(self.edges)} edges>"


def lattice(text: str, model: str = MODEL) -> Lattice:
    tokenizer, scores, unknown_score = _load(model)
    ids, offsets = tokenizer.encode_with_offsets(text, add_special_tokens=False)
    tokens = [tokenizer.id_to_token(each) or "" for each in ids.tolist()]
    # Joined, the tokens spell the normalized text, except where they stand for unknown characters.
    parts, covered = [], 0
    for token, (start, end) in zip(tokens, offsets.tolist(), strict=True):
        stands_in = re.fullmatch(r"<unk>|\[UNK\]|<0x[0-9A-F]{2}>", token)
        part = text[max(start, covered) : end].strip() if stands_in else token
        parts += [part] if part == token else list(part)
        covered = end if stands_in else covered
    marked = "".join(parts)
    if not 0 < len(marked) <= MOST_CHARACTERS:
        raise WorkbenchError(
            f"A drawing holds 1 to {MOST_CHARACTERS} characters, not {len(marked)}."
        )
    unknown = frozenset(each for each in marked if each not in scores)

    def edge(start: int, end: int) -> Edge:
        piece = marked[start:end]  # an added token need not have a score
        return Edge(start, end, piece, unknown_score if piece in unknown else scores.get(piece, 0))

    path = [edge(*span) for span in pairwise(accumulate(map(len, parts), initial=0))]
    edges = [
        edge(start, end)
        for start, end in combinations(range(len(marked) + 1), 2)
        if marked[start:end] in scores or end == start + 1
    ]
    return Lattice(marked, sorted({*edges, *path}), tokens, path, unknown)


@lru_cache(maxsize=2)
def _load(model: str) -> tuple[Tokenizer, dict[str, float], float]:
    found = Model(model)
    found.require("Unigram", "A lattice")
    tokenizer, scores = Tokenizer.load(found.path), dict(vocabulary(found.path))
    return tokenizer, scores, min(scores.values()) - _UNKNOWN_PENALTY


def _draw(found: Lattice) -> "Figure":
    lines = [(start, end, _rows(found, start, end)) for start, end in _lines(found)]
    height = sum(_HEAD + len(rows) for *_, rows in lines)
    total = sum(edge.score for edge in found.path)
    pieces = sum(edge.piece not in found.unknown for edge in found.edges)
    title = f"{pieces} pieces, {found.paths:,} paths; the best scores {total:.2f}"
    notes = [
        "Each bar is a piece of the vocabulary, with its log probability. ▁ marks a word's start."
    ]
    if found.unknown:
        notes.append("An orange bar is no piece: the character is unknown, and scores a penalty.")
    if not all(map(drawing.has_glyph, found.text)):
        notes.append("A character that no font here can draw is shown by its code point.")
    figure = drawing.sheet(title, 0.5 + 0.14 * len(notes) + 0.42 * height, "\n".join(notes))
    axes, points = figure.subplots(), float(figure.texts[0].get_fontsize()) / 1.2
    top = 0.0
    for start, end, rows in lines:
        for x, character in enumerate(found.text[start:end]):
            if drawing.has_glyph(character):
                label, look = drawing.visible(character), {"size": 1.2 * points, "weight": "bold"}
            else:
                label, look = f"U+\n{ord(character):04X}", {"size": 0.72 * points}
            drawing.write(axes, x + 0.5, top + _HEAD - 0.35, label, **look)
        for y, row in enumerate(rows):
            for edge in row:
                _bar(axes, found, edge, (start, end), top + _HEAD + y + 0.5, points)
        top += _HEAD + len(rows)
    axes.set(xlim=(0, max(12, *(end - start for start, end, _ in lines))), ylim=(height, 0.2))
    axes.set_axis_off()
    return figure


def _lines(found: Lattice) -> list[tuple[int, int]]:
    """Each ends, in its second half, where the fewest edges cross."""

    def crossing(at: int) -> int:
        return sum(edge.start < at < edge.end for edge in found.edges)

    breaks = [0]
    while len(found.text) - breaks[-1] > _COLUMNS:
        places = range(breaks[-1] + _COLUMNS, breaks[-1] + _COLUMNS // 2, -1)
        breaks.append(min(places, key=crossing))
    return list(pairwise([*breaks, len(found.text)]))


def _rows(found: Lattice, start: int, end: int) -> list[list[Edge]]:
    """The edges on a line: the path, and under it each other edge in the first row with room."""
    edges = [edge for edge in found.edges if edge.start < end and start < edge.end]
    rows = [[edge for edge in edges if edge in found.path]]
    for edge in sorted(set(edges) - set(found.path), key=lambda e: (e.end - e.start > 1, e)):
        free = (r for r in rows[1:] if all(e.end <= edge.start or edge.end <= e.start for e in r))
        if (chosen := next(free, None)) is None:
            rows.append(chosen := [])
        chosen.append(edge)
    return rows


def _bar(
    axes: "Axes", found: Lattice, edge: Edge, line: tuple[int, int], y: float, points: float
) -> None:
    """As much of an edge as lies on the line."""
    start, end = max(edge.start, line[0]), min(edge.end, line[1])
    text, scale = found.text[start:end], 1.0
    colour = drawing.PALE[0] if edge in found.path else drawing.EMPTY
    if edge.piece in found.unknown:
        label, scale, colour = "unk", 0.85, drawing.PALE[1]
    elif all(map(drawing.has_glyph, text)):
        label = drawing.visible(text)
    else:
        codes = (each if drawing.has_glyph(each) else f"{ord(each):04X}" for each in text)
        label, scale = " ".join(codes), 0.72
    label = "…" * (edge.start < start) + label + "…" * (end < edge.end)
    middle = (start + end) / 2 - line[0]
    drawing.box(axes, start - line[0] + 0.04, y, end - start - 0.08, 0.88, colour)
    drawing.write(axes, middle, y - 0.17, label, size=scale * points)
    drawing.write(axes, middle, y + 0.25, f"{edge.score:.1f}", size=0.72 * points)
