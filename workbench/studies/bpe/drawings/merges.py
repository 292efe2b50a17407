"""The merge loop of byte-level BPE, drawn round by round for a short text."""

import json
import math
from collections.abc import Iterator, Mapping
from functools import lru_cache
from itertools import accumulate, pairwise
from typing import TYPE_CHECKING, NamedTuple

import pandas as pd

from workbench.errors import WorkbenchError
from workbench.report import drawing
from workbench.report.export import Chart
from workbench.report.shown import ShownChart
from workbench.studies.bpe.drawings.bitstreams import pre_tokens
from workbench.studies.bpe.study import MODEL
from workbench.studies.tokenizing.peer_files import merges_of
from workbench.tokenizer.locate import locate

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_BYTES = 48

Pair = tuple[bytes, bytes]


class Round(NamedTuple):
    symbols: list[bytes]
    merged: int | None = None  # which of them this round made
    rank: int | None = None


def merge(word: bytes, ranks: Mapping[Pair, int]) -> Iterator[Round]:
    """Start from bytes, and merge the pair that was learned first until none is left."""
    symbols = [bytes([byte]) for byte in word]
    yield Round(symbols)
    while known := [
        (ranks[pair], at) for at, pair in enumerate(pairwise(symbols)) if pair in ranks
    ]:
        rank, at = min(known)  # the leftmost, on a tie
        symbols = [*symbols[:at], symbols[at] + symbols[at + 1], *symbols[at + 2 :]]
        yield Round(symbols, at, rank)


def merge_rounds(text: str) -> list[list[Round]]:
    """For each of the text's pre-tokens, with GPT-2's merges."""
    return [list(merge(word.encode(), _ranks())) for word in pre_tokens(text)]


def draw_merges(text: str) -> ShownChart:
    if not 0 < (size := len(text.encode())) <= MOST_BYTES:
        raise WorkbenchError(f"A drawing holds 1 to {MOST_BYTES} bytes, not {size}.")
    words = merge_rounds(text)
    rows = [
        (index, number, _spell(each.symbols[each.merged]), each.rank)
        for index, rounds in enumerate(words)
        for number, each in enumerate(rounds)
        if each.merged is not None
    ]
    data = pd.DataFrame(rows, columns=["pre_token", "round", "symbol", "rank"])
    about = "Each row is one round of the merge loop. A pre-token's last row holds its tokens."
    return ShownChart(Chart(lambda: _draw(words), about=about, data=data))


@lru_cache(maxsize=1)
def _ranks() -> dict[Pair, int]:
    merges = merges_of(json.loads(locate(MODEL).read_bytes()))
    return {pair: rank for rank, pair in enumerate(merges)}


def _spell(symbol: bytes) -> str:
    try:
        return drawing.visible(symbol.decode())
    except UnicodeDecodeError:  # part of a character
        return symbol.hex().upper()


def _draw(words: list[list[Round]]) -> "Figure":
    sizes = [len(rounds[0].symbols) for rounds in words]
    tokens, height = sum(len(rounds[-1].symbols) for rounds in words), max(map(len, words))
    title = f"{sum(sizes)} bytes, {sum(sizes) - tokens} merges, {tokens} tokens"
    note = "Orange: the symbol that this round made, with its rank. Blue: the pre-token's tokens."
    figure = drawing.sheet(title, 0.9 + 0.36 * (height + 2), note)
    axes, width = figure.subplots(), max(sum(sizes) + (len(words) - 1) / 2, 20)
    size = min(1.0, 32 / width) * float(figure.texts[0].get_fontsize()) / 1.2
    lefts = accumulate((each + 0.5 for each in sizes), initial=0.0)
    for left, rounds in zip(lefts, words, strict=False):
        characters = [each.encode() for each in b"".join(rounds[0].symbols).decode()]
        ends = [(-1, Round(characters)), (height, Round(rounds[-1].symbols))]
        for y, (symbols, merged, rank) in [*enumerate(rounds), *ends]:
            x = left
            for at, symbol in enumerate(symbols):
                plain = {-1: drawing.PALE[3], height: drawing.PALE[0]}.get(y, drawing.EMPTY)
                colour, middle = drawing.PALE[1] if at == merged else plain, x + len(symbol) / 2
                drawing.box(axes, x + 0.05, y, len(symbol) - 0.1, 0.88, colour)
                drawing.write(axes, middle, y - 0.16 * (at == merged), _spell(symbol), size=size)
                if at == merged:
                    drawing.write(axes, middle, y + 0.26, f"{rank:,}", size=0.68 * size)
                x += len(symbol)
    axes.set(xlim=(0, math.ceil(width)), ylim=(height + 0.5, -1.5), xticks=[], frame_on=False)
    axes.set_yticks(range(-1, height + 1), ["text", "bytes", *map(str, range(1, height)), "tokens"])
    axes.tick_params(length=0)
    return figure
