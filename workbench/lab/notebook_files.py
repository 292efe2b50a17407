"""The notebooks that ship, and copying them to where a reader can edit them."""

import hashlib
import json
import re
from pathlib import Path
from typing import Any

from workbench.cache import write_whole
from workbench.errors import WorkbenchError

SAVED_RUN = "WORKBENCH_LAB_RUN"  # a run for notebooks to open, wherever it has what they measure
SMALL = "WORKBENCH_LAB_SMALL"  # measure just enough to show that a notebook works

_LEDGER = ".shipped.json"  # the fingerprint of each copy when it was made
_EDITION = "edition"  # its key there
_WIDGET = "application/vnd.jupyter.widget-view+json"
_SOLUTION = re.compile(r"\s*<details><summary>Solution.*?</details>", re.DOTALL)


def shipped() -> list[Path]:
    """A wheel has them in the package, and a checkout at its top."""
    packaged = Path(__file__).with_name("notebooks")
    folder = packaged if packaged.is_dir() else Path(__file__).parents[2] / "notebooks"
    return sorted(folder.glob("*.ipynb"))


def copy_notebooks(folder: Path, for_students: bool = False) -> list[Path]:
    """Add missing notebooks and update untouched ones. Returns the edited ones, which it keeps."""
    edited = []
    try:
        folder.mkdir(parents=True, exist_ok=True)
        ledger = _read_ledger(folder)
        before = dict(ledger)
        if for_students:  # the folder stays so: a plain `workbench lab` must not fill in answers
            ledger[_EDITION] = "student"
        for original in shipped():
            copy, content = folder / original.name, original.read_bytes()
            if ledger.get(_EDITION) == "student":
                content = student_edition(content)
            held, fresh = copy.read_bytes() if copy.exists() else None, _fingerprint(content)
            present = None if held is None else _fingerprint(held)
            if present != fresh:
                # The first release noted the hash of the whole file.
                if held is not None and ledger.get(copy.name) not in (present, _hash(held)):
                    edited.append(copy)
                    continue
                write_whole(copy, content)
            ledger[copy.name] = fresh
        if ledger != before:
            write_whole(folder / _LEDGER, json.dumps(ledger, indent=1).encode())
    except OSError as error:
        raise WorkbenchError(f"Cannot copy the notebooks to {folder}: {error.strerror}.") from error
    return edited


def student_edition(content: bytes) -> bytes:
    """Without solutions or stored outputs. Hints stay."""
    notebook = json.loads(content)
    for cell in notebook["cells"]:
        if cell["cell_type"] == "code":
            cell.update(outputs=[], execution_count=None)
            for folded in ("collapsed", "jupyter"):
                cell["metadata"].pop(folded, None)
        else:
            cell["source"] = _SOLUTION.sub("", "".join(cell["source"])).splitlines(keepends=True)
    kept = (each for each in notebook["cells"] if each["source"] or each["cell_type"] == "code")
    notebook["cells"] = list(kept)
    return json.dumps(notebook, indent=1, ensure_ascii=False).encode() + b"\n"


def keep_stills(notebook: Any) -> None:
    """A widget ends with its kernel, so where one has a still picture, only that is saved."""
    for cell in notebook["cells"]:
        for output in cell.get("outputs", []):
            if output.get("data", {}).keys() & {"image/png", "text/html"}:
                output["data"].pop(_WIDGET, None)


def before_saving(model: dict[str, Any], **_: Any) -> None:
    """Jupyter Server's `pre_save_hook`."""
    if model["type"] == "notebook":
        keep_stills(model["content"])


def _fingerprint(content: bytes) -> str:
    """Of what a reader types or runs. Jupyter rewrites the rest of a notebook that it opens."""

    def shown(output: Any) -> list[str]:
        data = output.get("data", {})
        parts = output.get("text"), *map(data.get, ("text/plain", "image/png"))
        return ["".join(each or "").strip() for each in parts]

    try:
        cells = [
            [cell["cell_type"], "".join(cell["source"]), *map(shown, cell.get("outputs", []))]
            for cell in json.loads(content)["cells"]
        ]
    except (ValueError, KeyError, TypeError, AttributeError):  # no notebook any more
        return _hash(content)
    return _hash(json.dumps(cells).encode())


def _read_ledger(folder: Path) -> dict[str, str]:
    """Without one, every copy that differs counts as edited."""
    try:
        return dict(json.loads((folder / _LEDGER).read_bytes()))
    except (FileNotFoundError, ValueError, TypeError):
        return {}


def _hash(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
