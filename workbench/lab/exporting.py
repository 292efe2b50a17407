"""Controls to preview any chart or table of a run, and to save it."""

from pathlib import Path

import ipywidgets as widgets

from workbench.harness.run import Run
from workbench.lab import views
from workbench.lab.live import Live, row
from workbench.report import CHARTS, TABLES, NothingToShow
from workbench.report.export import IMAGE_FORMATS, TABLE_FORMATS
from workbench.report.shown import Note, Nothing, Shown, ShownChart
from workbench.report.themes import STYLES


def exporter(run: Run, chart: str | None = None, folder: str = "exported") -> "Exporter":
    """Files are written only by its Save button."""
    return Exporter(run, chart, folder)


class Exporter(Live):
    def __init__(self, run: Run, chart: str | None, folder: str) -> None:
        self.run = run
        names = [
            f"{kind}: {name}"
            for kind, known in (("chart", CHARTS), ("table", TABLES))
            for name, view in known.items()
            if view.suits(run)
        ]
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

    def _preview(self, what: str, style: str) -> Shown:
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
