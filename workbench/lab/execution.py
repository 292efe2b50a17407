"""Run a notebook from a clean kernel: to test it, or to store its outputs."""

import os
import re
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import nbformat
from nbclient import NotebookClient
from traitlets.config import Config

from workbench.cache import cache_folder
from workbench.errors import WorkbenchError
from workbench.lab.notebook_files import keep_stills
from workbench.report.shown import FAILED, NOTHING

_READERS_OWN = "not-stored"  # the tag of a cell whose output is true only where it ran
_FOLD = "<details><summary>A stored result. Predict before you open it.</summary>"
_HEADING = re.compile(r"^## (.*)", re.MULTILINE)
_SOLUTION = re.compile(r"<details>.*?</details>", re.DOTALL)
_CODE = re.compile(r"```python\n(.*?)```", re.DOTALL)
_WARNING = re.compile(r"\wWarning: ")  # Python's own, such as that of a missing glyph
_CELL_TIMEOUT_S = 600


def execute(
    path: Path, environment: Mapping[str, str] | None = None, solutions: bool = False
) -> Any:
    """The notebook with fresh outputs. It runs in an empty folder, and must show no problem.

    With `solutions`, the Python in each hidden solution runs too, where it stands.
    """
    notebook = nbformat.read(path, as_version=4)
    if solutions:
        notebook.cells = [each for cell in notebook.cells for each in (cell, *_solutions(cell))]
    with tempfile.TemporaryDirectory() as folder:
        NotebookClient(
            notebook,
            timeout=_CELL_TIMEOUT_S,
            kernel_name="python3",
            allow_errors=True,
            record_timing=False,
            config=Config(KernelManager={"transport": "ipc", "ip": f"{folder}/kernel"}),  # no port
        ).execute(cwd=folder, env={**os.environ, **(environment or {})})
    if problems := list(_problems(notebook)):
        raise WorkbenchError(f"{path.name}: " + "\n\n".join(problems))
    return notebook


def store(notebook: Any, path: Path) -> None:
    """Save it for reading without a kernel: each widget becomes its still picture, and the
    answers to its predictions are folded away.
    """
    notebook.metadata.pop("widgets", None)
    notebook.metadata.language_info = {"name": "python"}
    keep_stills(notebook)
    for cell in _answers(notebook):
        _fold(cell)
    for cell in notebook.cells:
        if _READERS_OWN in cell.metadata.get("tags", []):
            cell.outputs = []
    text = nbformat.writes(notebook)
    for folder in (Path.home(), Path(__file__).parents[2], cache_folder(""), tempfile.gettempdir()):
        if len(Path(folder).parts) > 1 and f"{folder}/" in text:
            raise WorkbenchError(f"An output of {path.name} names the folder {folder}.")
    path.write_text(text + "\n", encoding="utf-8")


def _answers(notebook: Any) -> Iterator[Any]:
    """The cells in the section after a "Predict", those with a guess, and those tagged "answer"."""
    headings = ["", ""]
    for cell in notebook.cells:
        if cell.cell_type == "markdown":
            headings += _HEADING.findall(cell.source)
        elif cell.get("outputs") and (
            headings[-2].startswith("Predict")
            or re.search(r"\bguess\b", cell.source)
            or "answer" in cell.metadata.get("tags", [])
        ):
            yield cell


def _fold(cell: Any) -> None:
    """HTML folds in any viewer, and the rest in Jupyter, which unfolds a cell when it runs."""
    for output in cell.outputs:
        data = output.get("data", {})
        if data.get("text/plain", "").startswith(("Opened", "Saved in")):
            continue  # it says whose run this is, and no result
        if "text/html" not in data:
            cell.metadata.update(collapsed=True, jupyter={"outputs_hidden": True})
        elif not data["text/html"].startswith(_FOLD):
            data["text/html"] = f"{_FOLD}{data['text/html']}</details>"


def _solutions(cell: Any) -> Iterator[Any]:
    for solution in _SOLUTION.findall(cell.source) if cell.cell_type == "markdown" else []:
        yield from map(nbformat.v4.new_code_cell, _CODE.findall(solution))


def _problems(notebook: Any) -> Iterator[str]:
    """nbclient passes a notebook whose callback raised, so look everywhere an error can land."""
    widgets = notebook.metadata.get("widgets", {})
    models = [model for each in widgets.values() for model in each["state"].values()]
    outputs = [("a widget", each) for model in models for each in model["state"].get("outputs", [])]
    outputs += [(cell.source, each) for cell in notebook.cells for each in cell.get("outputs", [])]
    for where, output in outputs:
        text = output.get("data", {}).get("text/plain", "")
        if output["output_type"] == "error":
            yield "\n".join([where, *output["traceback"]])
        elif output.get("name") == "stderr" and _WARNING.search(output["text"]):
            yield f"{where}\n{output['text']}"
        elif text.startswith((NOTHING, FAILED)):
            yield f"{where}\n{text}"
