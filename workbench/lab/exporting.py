"""Controls to preview any chart or table of a run, and to save it."""

from pathlib import Path

import ipywidgets as widgets

from workbench.harness.run import Run
from workbench.harness.study import choose
from workbench.lab import views
from workbench.lab.explorer import Explorer
from workbench.lab.live import Live, row
from workbench.report import CHARTS, TABLES, NothingToShow
from workbench.report.export import IMAGE_FORMATS, TABLE_FORMATS
from workbench.report.shown import Note, Nothing, Shown, ShownChart
from workbench.report.themes import STYLES


def exporter(run: Run | Explorer, chart: str | None = None, folder: str = "exported") -> "Exporter":
    """Given an explorer, it follows the run on show. Files are written only by its Save button."""
    made = Exporter(run.run if isinstance(run, Explorer) else run, chart, folder)
    if isinstance(run, Explorer):
        run.followers.append(made.take)
    return made


def _views(run: Run) -> list[str]:
    return [
        f"{kind}: {name}"
        for kind, known in (("chart", CHARTS), ("table", TABLES))
        for name, view in known.items()
        if view.suits(run)
    ]


class Exporter(Live):
    def __init__(self, run: Run, chart: str | None, folder: str) -> None:
        self.run, names = run, _views(run)
        if chart:
            choose("chart", [chart], [name for name in CHARTS if f"chart: {name}" in names])
        self.format = widgets.Dropdown(description="format")
        self.folder = widgets.Text(folder, description="folder")
        self.save_button, self.status = widgets.Button(description="Save"), widgets.HTML()
        self.save_button.on_click(lambda _: self._save())
        what = widgets.Dropdown(options=names, value=f"chart: {chart}" if chart else names[0])
        super().__init__(self._preview, what=what, style=widgets.Dropdown(options=list(STYLES)))
        saving = row([self.format, self.folder, self.save_button])
        self.children: list[widgets.Widget] = [
            self.children[0],
            saving,
            self.status,
            *self.children[1:],
        ]

    def take(self, run: Run) -> None:
        what, names = self.controls["what"], _views(run)
        chosen = what.value if what.value in names else names[0]
        self.run, self.following = run, False
        what.options = names
        what.value, self.following = chosen, True
        self.redraw()

    def _preview(self, what: str, style: str) -> Shown:
        self.status.value = ""  # "Wrote" is true only of what was on show
        kind, name = what.split(": ")
        formats = IMAGE_FORMATS if kind == "chart" else TABLE_FORMATS
        if self.format.options != formats:
            self.format.options, self.format.value = formats, formats[0]
        try:
            if kind == "chart":
                return views.chart_of(self.run, CHARTS[name], style=style)
            return views.table_of(self.run, TABLES[name](self.run), TABLES[name].about)
        except NothingToShow as lacking:
            return Nothing(lacking)

    def _save(self) -> None:
        name, style = self.controls["what"].value.split(": ")[1], self.controls["style"].value
        folder, file = Path(self.folder.value).expanduser(), f"{name}.{self.format.value}"
        self.redraw()  # an error may have taken the preview's place
        with self.errors_in_place():
            if isinstance(self.shown, ShownChart):
                written = self.shown.save(folder / file, style)
            elif not isinstance(self.shown, Note):
                written = self.shown.save(folder / "tables" / file)
            else:
                return
            self.status.value = Note(f"Wrote {', '.join(map(str, written))}", "good")._repr_html_()
