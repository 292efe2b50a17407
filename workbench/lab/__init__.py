"""What notebooks call: `from workbench import lab`. In IPython this also defines its magics."""

import sys
from importlib import import_module
from typing import Any

from workbench.errors import WorkbenchError

# Imported on first use, so that copying the notebooks needs no Jupyter.
_NAMES = {
    "lab.runs": ("measure", "open_run", "list_runs", "join", "fetch"),
    "lab.views": ("chart", "table", "doctor", "our_stages"),
    "lab.changes": ("change", "flattery"),
    "lab.listings": ("source", "diff", "hot_loop"),
    "lab.diagrams": (
        *("draw_walk", "draw_pages"),
        *("lattice_explorer", "merge_explorer", "stream_explorer", "walk_explorer"),
    ),
    "lab.explorer": ("explore",),
    "lab.exporting": ("exporter",),
    "lab.layout_magic": ("sweep",),
    "lab.attempt_table": ("attempts",),
    "lab.lab_magic": ("scorecard", "verdicts"),
    "lab.costs": ("cost_model",),
    "lab.cost_views": ("cost_table", "cost_bars", "cost_errors", "cost_error_table"),
    "lab.explaining": (
        *("explain", "cycles", "data", "fields", "code"),
        *("miss_curve", "what_if", "timeline"),
    ),
    "studies.unigram.drawings.lattice": ("lattice", "best_path"),
    "studies.unigram.drawings.pipeline": ("draw_pipeline",),
    "studies.unigram.drawings.records": ("draw_records",),
    "studies.bpe.drawings.merges": ("merge", "draw_merges"),
    "studies.bpe.drawings.bitstreams": ("streams", "draw_streams"),
}
_HOMES = {name: module for module, names in _NAMES.items() for name in names}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'workbench.lab' has no attribute {name!r}")
    return getattr(import_module(f"workbench.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted(_HOMES)


def load_ipython_extension(shell: Any) -> None:
    from workbench.harness.runner import RunInterrupted
    from workbench.lab.kernel_magic import kernel_magic
    from workbench.lab.lab_magic import lab_magic
    from workbench.lab.layout_magic import layout_magic
    from workbench.lab.stopping import after_cell

    shell.register_magic_function(layout_magic, "cell", "layout")
    shell.register_magic_function(kernel_magic, "cell", "kernel")
    shell.register_magic_function(lab_magic, "cell", "lab")
    shell.events.register("post_run_cell", after_cell)
    for error in (WorkbenchError, RunInterrupted):  # their message says all there is to say
        error._render_traceback_ = lambda self: [str(self)]  # type: ignore[union-attr]


if "IPython" in sys.modules and (_shell := sys.modules["IPython"].get_ipython()):
    load_ipython_extension(_shell)
