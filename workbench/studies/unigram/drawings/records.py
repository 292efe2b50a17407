"""The records of each published stage, drawn to scale on the cache lines that hold them."""

from typing import TYPE_CHECKING, NamedTuple

import pandas as pd

from workbench.harness.study import choose
from workbench.report import drawing
from workbench.report.drawing import CACHE_LINE
from workbench.report.export import Chart
from workbench.report.shown import ShownChart

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Record(NamedTuple):
    role: str
    c_type: str  # a test holds the fields against its size
    fields: tuple[tuple[str, int], ...]  # a name, or none for padding, and bytes


_MAP = (("control", 8), ("mask", 8))
_STRING = (("text", 8), ("size", 8))
_GROUP = Record("the child map's control bytes", "uint64_t", (("8 tags", 8),))
_PACKED = Record(
    "the node: one load tests the byte, and the same line gives the base, the id and the score",
    "node",
    (("has: a bit for each byte", 32), ("base", 4), ("id", 4), ("score", 8), ("", 16)),
)

# In the order that a step, and then a match, reads them.
RECORDS = {
    "hashmap": (
        Record("the node, which points to its map", "node", (("p", 1), ("", 7), *_MAP)),
        _GROUP,
        Record(
            "its bucket: the byte (b), and the child node (p: is it a piece?)",
            "edge",
            (("b", 1), ("", 7), ("p", 1), ("", 7), *_MAP),
        ),
        Record(
            "on a match: a bucket of the second map, which points to the text to compare",
            "id_entry",
            (*_STRING, ("id", 4), ("", 4)),
        ),
        Record("and the vocabulary, for the score", "vocabulary_entry", (*_STRING, ("score", 8))),
    ),
    "baseline": (
        Record(
            "the node, now with its id and score", "node", (*_MAP, ("id", 4), ("", 4), ("score", 8))
        ),
        _GROUP,
        Record(
            "its bucket: the byte (b) and the child's index",
            "edge",
            (("b", 1), ("", 3), ("child", 4)),
        ),
    ),
    "darts": (
        Record("base[node], to which the byte is added", "uint32_t", (("base", 4),)),
        Record("check[child], which must name the node", "uint32_t", (("check", 4),)),
        Record("ids[child]", "uint32_t", (("id", 4),)),
        Record("on a match: scores[id]", "double", (("score", 8),)),
    ),
    "packed": (_PACKED,),
    "hugepages": (_PACKED,),
}


def draw_records(stage: str) -> ShownChart:
    choose("stage", [stage], RECORDS)
    rows = [(each.role, *field) for each in RECORDS[stage] for field in each.fields]
    data = pd.DataFrame(rows, columns=["record", "field", "bytes"])
    return ShownChart(Chart(lambda: _draw(stage), data=data))


def _draw(stage: str) -> "Figure":
    records = RECORDS[stage]
    note = "To scale. Each row is a 64-byte cache line in another place. White is padding."
    figure = drawing.sheet(f"What a step of {stage} reads", 0.95 + 0.62 * len(records), note)
    axes = figure.subplots()
    for y, record in enumerate(records):
        drawing.box(axes, 0, y, CACHE_LINE, 0.5, drawing.EMPTY)
        drawing.write(axes, 0, y - 0.42, f"{y + 1}. {record.role}", ha="left", size="small")
        x = 0
        for name, size in record.fields:
            drawing.box(axes, x, y, size, 0.5, "white")
            if name:
                drawing.box(axes, x + 0.06, y, size - 0.12, 0.5, drawing.PALE[y])
                drawing.write(axes, x + size / 2, y, name, size="small")
            x += size
        if x < CACHE_LINE:
            drawing.write(
                axes, (x + CACHE_LINE) / 2, y, "neighbours", size="small", color="#888888"
            )
    axes.set(xlim=(0, CACHE_LINE), ylim=(len(records) - 0.65, -0.6), yticks=[])
    axes.set_xticks(range(0, CACHE_LINE + 1, 8))
    axes.tick_params(labelsize="small")
    axes.spines[["top", "left", "right"]].set_visible(False)
    return figure
