"""What notebooks call: `from workbench import lab`. In IPython this also defines `%%layout`."""

import sys
from importlib import import_module
from typing import Any

from workbench.errors import WorkbenchError

# Imported on first use, so that copying the notebooks needs no Jupyter.
_NAMES = {
    "runs": ("measure", "open_run", "join"),
    "views": ("chart", "table", "doctor", "our_stages"),
    "changes": ("change", "flattery"),
    "listings": ("source", "diff", "hot_loop"),
    "lattices": ("lattice", "best_path", "lattice_explorer"),
    "merges": ("merge", "draw_merges", "merge_explorer"),
    "bitstreams": ("streams", "draw_streams", "stream_explorer"),
    "records": ("draw_records",),
    "walks": ("draw_walk", "draw_pages", "walk_explorer"),
    "explorer": ("explore",),
    "exporting": ("exporter",),
    "workshop": ("sweep",),
    "costs": ("cost_model",),
    "cost_views": ("cost_table", "cost_bars", "cost_errors", "cost_error_table", "what_if"),
}
_HOMES = {name: module for module, names in _NAMES.items() for name in names}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'workbench.lab' has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted(_HOMES)


def load_ipython_extension(shell: Any) -> None:
    from workbench.harness.runner import RunInterrupted
    from workbench.lab.workshop import layout_magic

    shell.register_magic_function(layout_magic, "cell", "layout")
    for error in (WorkbenchError, RunInterrupted):  # their message says all there is to say
        error._render_traceback_ = lambda self: [str(self)]  # type: ignore[union-attr]


if "IPython" in sys.modules and (_shell := sys.modules["IPython"].get_ipython()):
    load_ipython_extension(_shell)
