"""A text's lattice: every piece that occurs in it, and the best path through them."""

import math
import re
from dataclasses import dataclass
from functools import lru_cache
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
    from matplotlib.figure import Figure

MOST_CHARACTERS = 60
_UNKNOWN_PENALTY = 10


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

    @property
    def path(self) -> list[Edge]:
        return best_path(len(self.text), self.edges)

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
        parts.append(text[max(start, covered) : end].strip() if stands_in else token)
        covered = end if stands_in else covered
    marked = "".join(parts)
    if not 0 < len(marked) <= MOST_CHARACTERS:
        raise WorkbenchError(
            f"A drawing holds 1 to {MOST_CHARACTERS} characters, not {len(marked)}."
        )
    edges = [
        Edge(start, end, piece, scores.get(piece, unknown_score))
        for start in range(len(marked))
        for end in range(start + 1, len(marked) + 1)
        if (piece := marked[start:end]) in scores or end == start + 1
    ]
    return Lattice(marked, edges, tokens)


@lru_cache(maxsize=2)
def _load(model: str) -> tuple[Tokenizer, dict[str, float], float]:
    found = Model(model)
    found.require("Unigram", "A lattice")
    tokenizer, scores = Tokenizer.load(found.path), dict(vocabulary(found.path))
    return tokenizer, scores, min(scores.values()) - _UNKNOWN_PENALTY


def _draw(found: Lattice) -> "Figure":
    path, length = found.path, len(found.text)
    rows: list[list[Edge]] = [path]
    for edge in sorted(set(found.edges) - set(path), key=lambda e: (e.end - e.start > 1, e)):
        free = (r for r in rows[1:] if all(e.end <= edge.start or edge.end <= e.start for e in r))
        if (chosen := next(free, None)) is None:
            rows.append(chosen := [])
        chosen.append(edge)

    total = sum(edge.score for edge in path)
    title = f"{len(found.edges)} pieces, {found.paths:,} paths; the best scores {total:.2f}"
    note = (
        "Each bar is a piece of the vocabulary, with its log probability. ▁ marks a word's start."
    )
    figure = drawing.sheet(title, 1.1 + 0.42 * len(rows), note)
    axes, width = figure.subplots(), max(length, 12)
    size = min(1.0, 24 / width) * float(figure.texts[0].get_fontsize()) / 1.2
    for at, character in enumerate(found.text):
        drawing.write(
            axes, at + 0.5, -0.85, drawing.visible(character), size=1.2 * size, weight="bold"
        )
    for y, edges in enumerate(rows):
        for edge in edges:
            span, middle = edge.end - edge.start, (edge.start + edge.end) / 2
            colour = drawing.EMPTY if y else drawing.PALE[0]
            drawing.box(axes, edge.start + 0.04, y, span - 0.08, 0.88, colour)
            drawing.write(axes, middle, y - 0.17, drawing.visible(edge.piece), size=size)
            drawing.write(axes, middle, y + 0.25, f"{edge.score:.1f}", size=0.72 * size)
    axes.set(xlim=(0, width), ylim=(len(rows) - 0.5, -1.3))
    axes.set_axis_off()
    return figure
