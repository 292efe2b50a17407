"""The notebooks that ship, and copying them to where a reader can edit them."""

import hashlib
import json
from pathlib import Path
from typing import Any

from workbench.cache import write_whole
from workbench.errors import WorkbenchError

SAVED_RUN = "WORKBENCH_LAB_RUN"  # a run for notebooks to open, wherever it has what they measure
SMALL = "WORKBENCH_LAB_SMALL"  # measure just enough to show that a notebook works

_LEDGER = ".shipped.json"  # the fingerprint of each copy when it was made
_WIDGET = "application/vnd.jupyter.widget-view+json"


def shipped() -> list[Path]:
    """A wheel has them in the package, and a checkout at its top."""
    packaged = Path(__file__).with_name("notebooks")
    folder = packaged if packaged.is_dir() else Path(__file__).parents[2] / "notebooks"
    return sorted(folder.glob("*.ipynb"))


def copy_notebooks(folder: Path) -> list[Path]:
    """Add missing notebooks and update untouched ones. Returns the edited ones, which it keeps."""
    edited = []
    try:
        folder.mkdir(parents=True, exist_ok=True)
        ledger = _read_ledger(folder)
        before = dict(ledger)
        for original in shipped():
            copy, content = folder / original.name, original.read_bytes()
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
