"""Run a layout in a worker of its own, so that whatever it does, the caller survives."""

import pickle
import tempfile
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from workbench.harness import cores, loop
from workbench.harness.launcher import CellFailed, Lifeline, Setup, Worker
from workbench.harness.subject import Launch
from workbench.harness.workload import Workload
from workbench.native.build import Toolchain, compile_kernel
from workbench.studies.layouts import isolated_cell
from workbench.studies.tokenizing.stages import compile_stage

PATIENCE_S = 3  # for one text, which takes a sanitized build a few milliseconds
BUILD_PATIENCE = 4  # times as long, for `build`
_CELL_PATIENCE = 100  # times as long, for all the texts


@dataclass
class Died(Exception):
    how: str
    text: str | None  # what it was encoding; None while it built its tables
    log: str  # the end of what it printed


def perform(
    source: Path,
    toolchain: Toolchain,
    model: Path,
    workload: Workload,
    action: Callable[..., Any],
    patience_s: int = PATIENCE_S,
    environment: Mapping[str, str] | None = None,
    lifeline: Lifeline | None = None,
    on_printed: Callable[[str], None] = lambda _: None,
) -> Any:
    """The result of `action(cell, watch)`. Raises `BuildError` or `Died`.

    If it lives, `on_printed` gets the start of its standard output and error.
    """
    compile_stage(source, toolchain)
    cpus = cores.allowed()
    with tempfile.TemporaryDirectory() as scratch:
        watch = isolated_cell.Watch(Path(scratch), model, patience_s)
        watch.log.touch()
        inputs = Path(scratch) / "workload"
        inputs.write_bytes(pickle.dumps(workload))
        arguments = {"source": source, "toolchain": toolchain, "watch": watch}
        launch = Launch(isolated_cell.load, arguments | {"patience_s": BUILD_PATIENCE * patience_s})
        # That unbuffers C's streams too, so a crash loses no `printf`.
        setup = Setup(
            environment={**(environment or {}), "PYTHONUNBUFFERED": "1"}, lifeline=lifeline
        )
        timeout_s = _CELL_PATIENCE * patience_s
        worker = Worker(launch, setup, compile_kernel(loop.KERNEL), cpus[-1], timeout_s)
        try:
            result = worker.perform(action, inputs, cpus, unshare=False, arguments={"watch": watch})
        except CellFailed as failure:
            text, how = watch.last_text(), str(failure)
            if "SIGALRM" in how or how.startswith("timed out"):
                how = f"timed out after {patience_s * (BUILD_PATIENCE if text is None else 1)} s"
            raise Died(how, text, _read(watch.log, from_end=True)) from None
        finally:
            worker.close()
        on_printed(_read(watch.log))
        return result


def _read(log: Path, from_end: bool = False) -> str:
    with log.open("rb") as file:
        file.seek(max(log.stat().st_size - isolated_cell.LOG_BYTES, 0) if from_end else 0)
        return file.read(isolated_cell.LOG_BYTES).decode(errors="replace")
