"""The studies' diagrams for a notebook: by a layout's name, and with controls."""

import ipywidgets as widgets

from workbench.lab import listings, runs
from workbench.lab.live import Live
from workbench.report.shown import ShownChart
from workbench.studies.bpe.drawings.bitstreams import draw_streams
from workbench.studies.bpe.drawings.merges import draw_merges
from workbench.studies.layouts import drawings
from workbench.studies.layouts.layout import EXAMPLES
from workbench.studies.unigram.drawings.lattice import lattice
from workbench.studies.unigram.drawings.records import RECORDS
from workbench.studies.unigram.published import MODEL


def draw_walk(layout: str, text: str, model: str = MODEL) -> ShownChart:
    """Every cache line of its tables that a stage, an example or a `%%layout` reads for a text."""
    return drawings.draw_walk(listings.locate(layout).for_model(model), text, model)


def draw_pages(layout: str, text: str, model: str = MODEL) -> ShownChart:
    """The same loads on small pages and on huge ones."""
    return drawings.draw_pages(listings.locate(layout).for_model(model), text, model)


def lattice_explorer(text: str, model: str = MODEL) -> Live:
    return Live(
        lambda text, model: lattice(text, model).chart(),
        text=widgets.Text(text, continuous_update=False, layout={"width": "420px"}),
        model=widgets.Combobox(
            value=model, options=[MODEL, "google-t5/t5-small"], continuous_update=False
        ),
    )


def merge_explorer(text: str) -> Live:
    box = widgets.Text(text, continuous_update=False, layout={"width": "420px"})
    return Live(draw_merges, text=box)


def stream_explorer(text: str) -> Live:
    box = widgets.Text(text, continuous_update=False, layout={"width": "560px"})
    return Live(draw_streams, text=box)


def walk_explorer(layout: str, text: str) -> Live:
    names = list(dict.fromkeys([*RECORDS, *EXAMPLES, *runs.LAYOUTS, layout]))
    return Live(
        draw_walk,
        layout=widgets.Dropdown(options=names, value=layout),
        text=widgets.Text(text, continuous_update=False),
    )
