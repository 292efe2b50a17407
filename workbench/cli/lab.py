"""`workbench lab`."""

import os
import sys
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from workbench.errors import WorkbenchError


def command(
    jupyter: Annotated[
        list[str] | None,
        Argument(metavar="[-- OPTION...]", help="For JupyterLab, such as: -- --no-browser"),
    ] = None,
    folder: Annotated[
        Path, Option(metavar="DIR", help="Where your copies of the notebooks are kept.")
    ] = Path("workbench-lab"),
    copy: Annotated[
        Path | None, Option(metavar="DIR", help="Only copy the notebooks, for a hub or Colab.")
    ] = None,
    student: Annotated[
        bool, Option("--student", help="Leave out solutions and stored outputs, from now on.")
    ] = False,
    run: Annotated[
        str | None,
        Option(metavar="RUN", help="Open this run, `last` or `reference`, instead of measuring."),
    ] = None,
) -> None:
    """Open the notebooks in JupyterLab. A copy that you have edited is never overwritten."""
    from workbench.lab import notebook_files

    if not copy and not (find_spec("jupyterlab") and find_spec("ipywidgets")):
        raise WorkbenchError("This needs JupyterLab: pip install '.[lab]' in the project's folder.")
    run = run or (None if copy else os.environ.get(notebook_files.SAVED_RUN))
    if run and run not in ("reference", "last"):
        from workbench.harness.run import load_run

        run = str(Path(run).expanduser().absolute())  # kernels run in another folder
        load_run(run)  # refuse it here, and not in every notebook
    for edited in notebook_files.copy_notebooks(copy or folder, student):
        print(f"Kept your {edited}. Delete it to get the original back.", flush=True)
    if copy:
        print(f"The notebooks are in {copy}.")
        return
    settings = {
        "--ServerApp.root_dir": folder.absolute(),
        "--LabApp.default_url": f"/lab/tree/{notebook_files.shipped()[0].name}",
        "--ContentsManager.pre_save_hook": f"{notebook_files.__name__}.before_saving",
    }
    theirs = {each.partition("=")[0] for each in jupyter or []}
    ours = [f"{name}={value}" for name, value in settings.items() if name not in theirs]
    environment = os.environ | {"PWD": str(Path.cwd()), notebook_files.SAVED_RUN: run or ""}
    start = [sys.executable, "-m", "jupyterlab", *ours, *(jupyter or [])]
    os.execve(sys.executable, start, environment)
