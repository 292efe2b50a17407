"""The cache lines and the pages that a layout touches, drawn from a trace of its own C."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from matplotlib.patches import Patch

from workbench.report import drawing, formatting
from workbench.report.drawing import CACHE_LINE
from workbench.report.export import Chart
from workbench.report.formatting import binary_size
from workbench.report.shown import ShownChart
from workbench.studies.layouts.layout import Layout
from workbench.studies.layouts.tracing import Trace, trace
from workbench.tokenizer.locate import locate

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_PAGE, _HUGE_PAGE = 2**12, 2**21
_ACROSS, _MOST_LINES = 6, 180
_COLOURS = ("#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7", "#56B4E9", "#332288", "#999933")
_OTHER = "#777777"
_COUNTED = "Counted by tracing every load that the timed machine code makes from its tables."


def draw_walk(layout: Layout, text: str, model: str) -> ShownChart:
    """Every cache line of its tables that a layout reads for a text."""
    found = _trace(layout, text, model)
    return ShownChart(
        Chart(lambda: _lines(layout.name, text, found), about=_COUNTED, data=found.loads)
    )


def draw_pages(layout: Layout, text: str, model: str) -> ShownChart:
    """The same loads on small pages and on huge ones."""
    found = _trace(layout, text, model)
    return ShownChart(
        Chart(lambda: _pages(layout.name, text, found), about=_COUNTED, data=found.loads)
    )


def _trace(layout: Layout, text: str, model: str) -> Trace:
    return trace(layout.path, text, locate(model).absolute(), layout.toolchain)


def _bytes_read(found: Trace) -> dict[int, str]:
    """For each byte, in the order of first use, the line of C that read it first."""
    readers: dict[int, str] = {}
    firsts = found.loads.drop_duplicates(["offset", "bytes"])
    for offset, size, code in firsts[["offset", "bytes", "code"]].itertuples(index=False):
        for address in range(offset, offset + size):
            readers.setdefault(address, code)
    return readers


def _units(addresses: Iterable[int], size: int) -> list[int]:
    return list(dict.fromkeys(address // size for address in addresses))


def _lines(layout: str, text: str, found: Trace) -> "Figure":
    readers = _bytes_read(found)
    lines, pages = _units(readers, CACHE_LINE), _units(readers, _PAGE)
    colours = dict(zip(dict.fromkeys(readers.values()), _COLOURS, strict=False))
    places = {line: place for place, line in enumerate(lines[:_MOST_LINES])}
    rows = -(-len(places) // _ACROSS)
    used = len(readers) / (len(lines) * CACHE_LINE)
    title = f"{layout} on {_short(text)}: {len(lines):,} cache lines on {len(pages):,} pages"
    heights = [0.3, 0.17 * rows, 0.17 * (len(colours) + 1)]
    note = (
        f"{_COUNTED} It made {len(found.loads):,}, and used {used:.0%} of the bytes in those lines."
    )
    figure = drawing.sheet(title, 1.35 + sum(heights), note)
    table, grid, key = figure.subplots(3, height_ratios=heights)

    _strip(table, found, "where they lie in the tables")
    marks = {address // CACHE_LINE: colours.get(code, _OTHER) for address, code in readers.items()}
    table.vlines([line * CACHE_LINE for line in marks], 0, 1, list(marks.values()), linewidth=1)

    first = f"the first {len(places)}" if len(places) < len(lines) else "each line"
    grid.set_title(f"{first}, in the order of use, and the bytes read", loc="left", size="small")
    pitch = CACHE_LINE + 4
    for place in places.values():
        drawing.box(grid, place % _ACROSS * pitch, place // _ACROSS, CACHE_LINE, 0.75, "#E4E4E4")
    spans = found.loads[["offset", "bytes"]].drop_duplicates()
    for offset, size in spans.itertuples(index=False):
        for line in _units((offset, offset + size - 1), CACHE_LINE):
            start = max(offset - line * CACHE_LINE, 0)
            end = min(offset + size - line * CACHE_LINE, CACHE_LINE)
            if line in places:
                y, column = divmod(places[line], _ACROSS)
                colour = colours.get(readers[offset], _OTHER)
                drawing.box(grid, column * pitch + start, y, end - start, 0.75, colour)
    grid.set(xlim=(0, _ACROSS * pitch - 4), ylim=(rows - 0.5, -0.5))

    others = {"other lines": _OTHER} if len(set(readers.values())) > len(colours) else {}
    labels = [code.replace("$", r"\$")[:105] or "unknown" for code in colours | others]
    patches = [Patch(color=colour) for colour in (colours | others).values()]
    font = {"family": "DejaVu Sans Mono", "size": "x-small"}
    legend = key.legend(
        patches, labels, loc="upper left", frameon=False, prop=font, borderaxespad=0
    )
    legend.set_in_layout(False)
    grid.set_axis_off()
    key.set_axis_off()
    return figure


def _pages(layout: str, text: str, found: Trace) -> "Figure":
    title = f"The pages that {layout} touches for {len(text.encode()):,} bytes of text"
    figure = drawing.sheet(title, 2.5, _COUNTED)
    sizes = zip(figure.subplots(2), (_PAGE, _HUGE_PAGE), _COLOURS, strict=False)
    for axes, size, colour in sizes:
        pages, total = _units(_bytes_read(found), size), -(-found.table_bytes // size)
        _strip(axes, found, f"{len(pages):,} of {total:,} pages of {binary_size(size)}")
        width = max(0.96 * size, found.table_bytes / 1500)  # or a small page would not show
        axes.broken_barh(
            [(page * size, width) for page in pages], (0, 1), color=colour, linewidth=0
        )
    return figure


def _strip(axes: "Axes", found: Trace, title: str) -> None:
    size = found.table_bytes
    axes.set_title(title, loc="left", size="small")
    axes.set(xlim=(-size / 400, size), ylim=(0, 1), yticks=[], facecolor=drawing.EMPTY)
    ticks = [size * quarter / 4 for quarter in range(5)]
    axes.set_xticks(
        ticks, [f"{formatting.number(round(at / 2**20, 1))} MB" for at in ticks], size="x-small"
    )
    axes.spines[:].set_visible(False)


def _short(text: str) -> str:
    return repr(text if len(text) <= 24 else f"{text[:23]}…")
