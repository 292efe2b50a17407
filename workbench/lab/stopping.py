"""The Stop button ends a cell's measuring, and yet the cell's variable gets the run so far."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from IPython.core.getipython import get_ipython
from IPython.display import DisplayHandle

from workbench.harness.runner import RunInterrupted
from workbench.report.shown import Note

_RUN_NAMES = ("run", "machine")  # what the notebooks call theirs
_deferred: list[RunInterrupted] = []


@contextmanager
def quietly() -> Iterator[None]:
    """An interrupt that ends this work shows as one line, and not as our traceback."""
    try:
        yield
    except KeyboardInterrupt as stop:
        line = f"Stopped. {stop}".strip()
        stop._render_traceback_ = lambda: [line]  # type: ignore[attr-defined]
        raise


def defer(stop: RunInterrupted) -> None:
    """Until the cell ends. Outside IPython there is no cell, so it is raised now."""
    if get_ipython() is None:
        raise stop
    _deferred.append(stop)


def raise_if_deferred() -> None:
    """A cell that was stopped starts nothing more, even in a loop."""
    if _deferred:
        raise _deferred[-1]


def after_cell(result: Any) -> None:
    """A cell that fails makes the kernel drop those that wait, as Stop should."""
    stop = _deferred.pop() if _deferred else None
    if result is None:  # it was cancelled
        return
    error = result.error_in_exec = result.error_in_exec or stop
    if isinstance(error, NameError) and error.name in _RUN_NAMES:
        hint = (
            f"This kernel has no `{error.name}` yet. Run the cell that measures it: with "
            'saved="last" it opens what you measured before. `lab.list_runs()` lists them all.'
        )
        DisplayHandle().display(Note(hint, "warning"))
