"""Charts and tables as files, each with its data and its caption."""

import io
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from workbench.cache import write_whole
from workbench.errors import WorkbenchError
from workbench.harness.run import Run
from workbench.harness.study import choose
from workbench.report import CHARTS, NothingToShow, captions, formatting, plot, tables_of
from workbench.report.csv import as_csv
from workbench.report.latex import as_latex
from workbench.report.markdown import as_markdown
from workbench.report.themes import STYLES, styled

if TYPE_CHECKING:
    from matplotlib.figure import Figure

IMAGE_FORMATS = ("svg", "pdf", "png")
TABLE_FORMATS = ("md", "tex", "csv")
_UNDATED: dict[str, Any] = {"svg": {"Date": None}, "pdf": {"CreationDate": None}, "png": {}}


@dataclass(frozen=True)
class Picture:
    image: bytes
    title: str
    data: pd.DataFrame


@dataclass(frozen=True)
class Chart:
    """A way to draw a figure, since each style draws it afresh."""

    draw: Callable[[], "Figure"]
    run: Run | None = None
    about: str = ""
    data: pd.DataFrame | None = None  # else the measurements on its `Canvas`

    def render(self, format: str = "png", style: str = "blog", dpi: int | None = None) -> Picture:
        return self._render([format], style, dpi)[0]

    def save(self, path: str | os.PathLike[str], style: str = "blog") -> list[Path]:
        """Write an .svg, .pdf or .png, its data as PATH.csv, and its caption as PATH.txt.

        Those two keep the picture's suffix, or `a.png` and `a.tex` would share them.
        """
        return self.save_each([Path(path)], style, Path(path))

    def save_each(self, paths: Sequence[Path], style: str, stem: Path) -> list[Path]:
        """Draw once for several formats, which share STEM.csv and STEM.txt."""
        pictures = self._render([path.suffix[1:].lower() for path in paths], style)
        title, data = pictures[0].title, pictures[0].data
        sources = data["source"].unique() if "source" in data else []
        origin = f"Figures are {' and '.join(sources)}." if len(sources) else ""
        caption = captions.caption(self.run, title, self.about, origin)
        return [
            *(write(path, each.image) for path, each in zip(paths, pictures, strict=True)),
            write(Path(f"{stem}.csv"), as_csv(data)),
            write(Path(f"{stem}.txt"), caption + "\n"),
        ]

    def _render(self, formats: Sequence[str], style: str, dpi: int | None = None) -> list[Picture]:
        choose("image format", formats, IMAGE_FORMATS)
        with styled(style) as look:
            figure = self.draw()
            title = figure.get_suptitle()
            width, height = figure.get_size_inches()
            scaled = height * max(look.width / width, look.points / 10)
            figure.set_size_inches(look.width, max(scaled, look.width * look.aspect))
            if not look.titled:
                figure.suptitle("").set_visible(False)
            images = [io.BytesIO() for _ in formats]
            for format, image in zip(formats, images, strict=True):
                figure.savefig(image, format=format, dpi=dpi or look.dpi, metadata=_UNDATED[format])
                figure.set_layout_engine(None)  # laying it out again would double the time
        data = plot.data_of(figure) if self.data is None else self.data
        return [Picture(image.getvalue(), title, data) for image in images]


@dataclass(frozen=True)
class Table:
    frame: pd.DataFrame  # of text, as `formatting.table` makes it
    run: Run | None = None
    about: str = ""

    @property
    def caption(self) -> str:
        legend = formatting.LEGEND if self.run else ""
        return captions.caption(self.run, self.frame.attrs["title"], self.about, legend)

    def save(self, path: str | os.PathLike[str]) -> list[Path]:
        """Write a .csv, or an .md or .tex with its cells as PATH.csv; the caption is PATH.txt."""
        path = Path(path)
        cells = [] if path.suffix.lower() == ".csv" else [Path(f"{path}.csv")]
        return self.save_each([path, *cells], path)

    def save_each(self, paths: Sequence[Path], stem: Path) -> list[Path]:
        """Several formats, which share STEM.txt."""
        choose("table format", [path.suffix[1:].lower() for path in paths], TABLE_FORMATS)
        texts = {
            ".md": as_markdown(self.frame, self.caption),
            ".tex": as_latex(self.frame, self.caption),
            ".csv": as_csv(self.frame),
        }
        written = [write(path, texts[path.suffix.lower()]) for path in paths]
        return [*written, write(Path(f"{stem}.txt"), self.caption + "\n")]


def charts(run: Run) -> Iterator[tuple[str, Chart]]:
    """Every chart of the run's study. Drawing one raises `NothingToShow` if its data is absent."""
    for name, view in CHARTS.items():
        if view.suits(run):
            yield name, Chart(partial(view, run), run, view.about)


def export_run(
    run: Run,
    folder: str | os.PathLike[str],
    style: str = "blog",
    formats: Iterable[str] = IMAGE_FORMATS,
) -> list[Path]:
    """Every chart in `folder`, and every table and the whole tidy table in `folder/tables`."""
    folder, formats = Path(folder), list(formats)
    choose("style", [style], STYLES)
    choose("image format", formats or [""], IMAGE_FORMATS)
    written = [write(folder / "tables" / "tidy.csv", as_csv(run.frame))]
    for name, chart in charts(run):
        with suppress(NothingToShow):
            paths = [folder / f"{name}.{each}" for each in formats]
            written += chart.save_each(paths, style, folder / name)
    for view, frame in tables_of(run):
        stem = folder / "tables" / view.name
        paths = [Path(f"{stem}.{each}") for each in TABLE_FORMATS]
        written += Table(frame, run, view.about).save_each(paths, stem)
    return list(dict.fromkeys(written))


def write(path: Path, content: str | bytes) -> Path:
    try:
        write_whole(path, content.encode() if isinstance(content, str) else content)
    except OSError as error:
        raise WorkbenchError(f"Cannot write {path}: {error.strerror}.") from error
    return path
