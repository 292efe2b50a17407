"""Reproduce CPU optimization studies, and use the fast, exact tokenizer they end in."""

from importlib import import_module
from typing import TYPE_CHECKING

from workbench.errors import WorkbenchError

if TYPE_CHECKING:
    from workbench.drafter import Drafter, StaticCache
    from workbench.harness.run import load_run
    from workbench.running import run
    from workbench.tokenizer import Padding, Tokenizer, Truncation, accelerate

__all__ = [
    "Drafter",
    "Padding",
    "StaticCache",
    "Tokenizer",
    "Truncation",
    "WorkbenchError",
    "accelerate",
    "load_run",
    "run",
]

# Imported on first use, so that the library does not pay for the harness, nor `--help` for either.
_HOMES = {
    "Drafter": "workbench.drafter",
    "StaticCache": "workbench.drafter",
    "Padding": "workbench.tokenizer",
    "Tokenizer": "workbench.tokenizer",
    "Truncation": "workbench.tokenizer",
    "accelerate": "workbench.tokenizer",
    "load_run": "workbench.harness.run",
    "run": "workbench.running",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'workbench' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def import_views() -> None:
    """Fill `report.TABLES` and `report.CHARTS`. It is here so that `report` need know no study."""
    from workbench import studies

    for module in (
        "traced",
        "charts",
        "ratio_charts",
        "call_times",
        "tables",
        "cells",
        "steps",
        "own",
        "claims",
    ):
        import_module(f"workbench.report.{module}")
    studies.import_views()
