"""Charts and tables as files, each with its data and its caption."""

import io
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass
from functools import partial
from inspect import signature
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from workbench.cache import write_whole
from workbench.errors import WorkbenchError
from workbench.harness.run import Run
from workbench.harness.study import choose
from workbench.report import (
    CHARTS,
    NothingToShow,
    captions,
    formatting,
    plot,
    tables_of,
    themes,
)
from workbench.report.compare import Comparison
from workbench.report.csv import as_csv
from workbench.report.latex import as_latex
from workbench.report.looks import Dressed, Look
from workbench.report.markdown import as_markdown
from workbench.report.themes import STYLES, styled

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Runs = Run | Mapping[str, Run]
PLAIN = Look()
IMAGE_FORMATS = ("svg", "pdf", "png")
TABLE_FORMATS = ("md", "tex", "csv")
_UNDATED: dict[str, Any] = {"svg": {"Date": None}, "pdf": {"CreationDate": None}, "png": {}}


@dataclass(frozen=True)
class Picture:
    image: bytes
    title: str
    data: pd.DataFrame
    finding: str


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
        caption = captions.caption(self.run, title, self.about, pictures[0].finding, origin)
        return [
            *(write(path, each.image) for path, each in zip(paths, pictures, strict=True)),
            write(Path(f"{stem}.csv"), as_csv(data)),
            write(Path(f"{stem}.txt"), caption + "\n"),
        ]

    def _render(self, formats: Sequence[str], style: str, dpi: int | None = None) -> list[Picture]:
        choose("image format", formats, IMAGE_FORMATS)
        with styled(style) as look:
            figure = laid_out(self.draw())
            images = [io.BytesIO() for _ in formats]
            for format, image in zip(formats, images, strict=True):
                figure.savefig(image, format=format, dpi=dpi or look.dpi, metadata=_UNDATED[format])
        data = plot.data_of(figure) if self.data is None else self.data
        title, finding = str(figure.get_label()), plot.finding_of(figure)
        return [Picture(image.getvalue(), title, data, finding) for image in images]


@dataclass(frozen=True)
class Table:
    frame: pd.DataFrame  # of text, as `formatting.table` makes it
    run: Run | None = None
    about: str = ""

    @property
    def caption(self) -> str:
        legend = formatting.LEGEND if self.run else ""
        title, finding = self.frame.attrs["title"], self.frame.attrs.get("finding", "")
        return captions.caption(self.run, title, self.about, finding, legend)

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
            ".tex": as_latex(self.frame),
            ".csv": as_csv(self.frame),
        }
        written = [write(path, texts[path.suffix.lower()]) for path in paths]
        return [*written, write(Path(f"{stem}.txt"), self.caption + "\n")]


def laid_out(figure: "Figure") -> "Figure":
    """In the current style. A figure that no `Canvas` made is brought to the style's width."""
    from workbench.report import layout

    if not plot.canvas_of(figure):
        style, (width, height) = themes.current(), figure.get_size_inches()
        figure.set_size_inches(style.width, height * max(style.width / width, style.points / 10))
        layout.fit(figure)
    return figure


def chart(runs: Runs, view: "Callable[..., Figure]", look: Look = PLAIN, **options: Any) -> Chart:
    """A view of one run, or of several by name in one chart."""
    from workbench.report import several

    about = getattr(view, "about", "")
    if isinstance(runs, Run):
        look.check([runs])
        return Chart(partial(view, Dressed(runs, look), **options), runs, about)
    if not runs or not all(isinstance(each, Run) for each in runs.values()):
        raise WorkbenchError('Give a run, or several by name: {"laptop": run, "server": other}.')
    named = {str(name): run for name, run in runs.items()}
    look.check(named.values(), named)
    methods = " ".join(f"{name}: {captions.method(run)}" for name, run in named.items())
    return Chart(partial(several.chart, named, partial(view, **options), look), None, methods)


def comparison(found: Comparison, runs: Mapping[str, Run], look: Look = PLAIN) -> Chart:
    """What `compare` found in two runs, or in one."""
    from workbench.report import ratio_charts

    look.check(runs.values())
    if look.colours:
        raise WorkbenchError("A comparison is coloured by verdict, and takes no colours.")
    dressed = {name: Dressed(run, look) for name, run in runs.items()}
    methods = (f"{name}: " * bool(name) + captions.method(run) for name, run in runs.items())
    return Chart(partial(ratio_charts.comparison, found, dressed), None, " ".join(methods))


def charts(runs: Runs, look: Look = PLAIN, baseline: str = "") -> Iterator[tuple[str, Chart]]:
    """Every chart of the run's study. Drawing one raises `NothingToShow` if its data is absent."""
    every = [runs] if isinstance(runs, Run) else runs.values()
    for name, view in CHARTS.items():
        if any(map(view.suits, every)):
            takes_it = baseline and "baseline" in signature(view.function).parameters
            options = {"baseline": baseline} if takes_it else {}
            yield name, chart(runs, view, look, **options)


def export_run(
    runs: Runs,
    folder: str | os.PathLike[str],
    style: str = "blog",
    formats: Iterable[str] = IMAGE_FORMATS,
    names: Sequence[str] = (),
    look: Look = PLAIN,
    baseline: str = "",
) -> list[Path]:
    """The charts of these names, else all, in `folder`.

    With all of one run's, its tables and the whole tidy table go in `folder/tables`.
    """
    folder, formats = Path(folder), list(formats)
    choose("style", [style], STYLES)
    choose("image format", formats or [""], IMAGE_FORMATS)
    known = dict(charts(runs, look, baseline))
    choose("chart", names, known)
    written = []
    for name in names or known:
        with nullcontext() if names else suppress(NothingToShow):
            paths = [folder / f"{name}.{each}" for each in formats]
            written += known[name].save_each(paths, style, folder / name)
    if isinstance(runs, Run) and not names:
        written.append(write(folder / "tables" / "tidy.csv", as_csv(runs.frame)))
        for view, frame in tables_of(runs):
            stem = folder / "tables" / view.name
            paths = [Path(f"{stem}.{each}") for each in TABLE_FORMATS]
            written += Table(frame, runs, view.about).save_each(paths, stem)
    return list(dict.fromkeys(written))


def write(path: Path, content: str | bytes) -> Path:
    try:
        write_whole(path, content.encode() if isinstance(content, str) else content)
    except OSError as error:
        raise WorkbenchError(f"Cannot write {path}: {error.strerror}.") from error
    return path
