"""Controls above a chart that follows them, with errors shown in place."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import ipywidgets as widgets
from IPython.display import HTML, DisplayHandle

from workbench.errors import WorkbenchError
from workbench.report.shown import FAILED, WIDTH, Note, Shown, ShownChart, aside

_NEEDS_A_KERNEL = (
    "Controls last as long as their kernel. If they are missing or do nothing, run this cell "
    'again, after those above it. saved="last" in lab.measure opens your run without measuring.'
)


def row(controls: Sequence[widgets.Widget]) -> widgets.HBox:
    return widgets.HBox(list(controls), layout={"flex_flow": "row wrap"})


class Live(widgets.VBox):  # type: ignore[misc]
    """Calls `draw` with the controls' values whenever one changes. `shown` is its last result."""

    def __init__(self, draw: Callable[..., Shown], **controls: widgets.ValueWidget) -> None:
        self.draw, self.controls, self.following = draw, controls, True
        self.image = widgets.Image(
            format="png", layout={"width": f"{WIDTH}px", "max_width": "100%"}
        )
        self.message = widgets.HTML().add_class("jp-RenderedHTMLCommon")
        self.shown: Shown = Note("")
        super().__init__([row(list(controls.values())), self.message, self.image])
        for name, control in controls.items():
            control.description = control.description or name.replace("_", " ")
            control.observe(lambda _: self.redraw() if self.following else None, "value")
        self.redraw()

    def redraw(self) -> None:
        with self.errors_in_place():
            self.show(self.draw(**{name: each.value for name, each in self.controls.items()}))

    def show(self, shown: Shown) -> None:
        self.shown = shown
        self.image.layout.display = None if isinstance(shown, ShownChart) else "none"
        if isinstance(shown, ShownChart):
            self.image.value, self.message.value = shown.png, ""
        else:
            self.message.value = shown._repr_html_()

    @contextmanager
    def errors_in_place(self) -> Iterator[None]:
        """What a callback raises goes only to JupyterLab's log, where nobody looks."""
        try:
            yield
        except WorkbenchError as error:
            self.show(Note(f"{FAILED} {error}", "bad"))
        except Exception as error:
            self.show(Note(f"{FAILED} {type(error).__name__}: {error}", "bad"))
            raise

    def _ipython_display_(self) -> None:
        """The hint is an output of its own, so that it shows where the widget cannot."""
        bundle, metadata = self._repr_mimebundle_()
        DisplayHandle().display(bundle, metadata=metadata, raw=True)
        DisplayHandle().display(HTML(aside(_NEEDS_A_KERNEL)))

    def _repr_mimebundle_(self, **options: Any) -> tuple[dict[str, Any], dict[str, Any]]:
        """With a still picture, for wherever there is no kernel."""
        bundle = super()._repr_mimebundle_(**options) | {"text/plain": repr(self.shown)}
        if isinstance(self.shown, ShownChart):
            still, metadata = self.shown._repr_mimebundle_()
            return bundle | still, metadata
        return bundle | {"text/html": self.shown._repr_html_()}, {}
