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
    log: str  # its standard error


def perform(
    source: Path,
    toolchain: Toolchain,
    model: Path,
    workload: Workload,
    action: Callable[..., Any],
    patience_s: int = PATIENCE_S,
    environment: Mapping[str, str] | None = None,
    lifeline: Lifeline | None = None,
) -> Any:
    """The result of `action(cell, watch)`. Raises `BuildError` or `Died`."""
    compile_stage(source, toolchain)
    cpus = cores.allowed()
    with tempfile.TemporaryDirectory() as scratch:
        watch = isolated_cell.Watch(Path(scratch), model, patience_s)
        watch.log.touch()
        inputs = Path(scratch) / "workload"
        inputs.write_bytes(pickle.dumps(workload))
        arguments = {"source": source, "toolchain": toolchain, "watch": watch}
        launch = Launch(isolated_cell.load, arguments | {"patience_s": BUILD_PATIENCE * patience_s})
        setup = Setup(environment=environment or {}, lifeline=lifeline)
        timeout_s = _CELL_PATIENCE * patience_s
        worker = Worker(launch, setup, compile_kernel(loop.KERNEL), cpus[-1], timeout_s)
        try:
            return worker.perform(action, inputs, cpus, unshare=False, arguments={"watch": watch})
        except CellFailed as failure:
            text, how = watch.last_text(), str(failure)
            if "SIGALRM" in how or how.startswith("timed out"):
                how = f"timed out after {patience_s * (BUILD_PATIENCE if text is None else 1)} s"
            with watch.log.open(errors="replace") as log:
                raise Died(how, text, log.read(2**20)) from None
        finally:
            worker.close()
