"""Progress on standard error: bars on a terminal, a line for each step elsewhere."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from rich import progress as bars
from rich.console import Console

from workbench.harness.runner import RunInterrupted
from workbench.harness.study import OnProgress, Progress


@contextmanager
def showing_progress() -> Iterator[OnProgress]:
    console = Console(stderr=True, highlight=False)
    tasks: dict[str, bars.TaskID] = {}
    display = bars.Progress(
        bars.TextColumn("{task.description:<12}"),
        bars.BarColumn(),
        bars.MofNCompleteColumn(),
        bars.TimeElapsedColumn(),
        bars.TextColumn("{task.fields[detail]}", markup=False),
        console=console,
        auto_refresh=False,  # a thread that redraws would compete with what is being timed
        transient=True,
        disable=not console.is_terminal,
    )

    def show(progress: Progress) -> None:
        if progress.step not in tasks:
            tasks[progress.step] = display.add_task(progress.step, detail="")
            if not console.is_terminal:
                console.print(f"{progress.step}...")
        display.update(
            tasks[progress.step],
            completed=progress.done,
            total=progress.total,
            detail=progress.detail,
            refresh=True,
        )

    try:
        with display:
            yield show
    except RunInterrupted as interrupted:
        print(f"Interrupted. {interrupted}", file=sys.stderr)
        raise
