"""The notebooks that ship, and copying them to where a reader can edit them."""

import hashlib
import json
from pathlib import Path

from workbench.cache import write_whole
from workbench.errors import WorkbenchError

SAVED_RUN = "WORKBENCH_LAB_RUN"  # a run for notebooks to open, wherever it has what they measure
SMALL = "WORKBENCH_LAB_SMALL"  # measure just enough to show that a notebook works

_LEDGER = ".shipped.json"  # the hash of each copy when it was made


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
            present = _hash(copy.read_bytes()) if copy.exists() else None
            if present not in (None, _hash(content), ledger.get(copy.name)):
                edited.append(copy)
            elif present != _hash(content):
                write_whole(copy, content)
                ledger[copy.name] = _hash(content)
        if ledger != before:
            write_whole(folder / _LEDGER, json.dumps(ledger, indent=1).encode())
    except OSError as error:
        raise WorkbenchError(f"Cannot copy the notebooks to {folder}: {error.strerror}.") from error
    return edited


def _read_ledger(folder: Path) -> dict[str, str]:
    """Without one, every copy that differs counts as edited."""
    try:
        return dict(json.loads((folder / _LEDGER).read_bytes()))
    except (FileNotFoundError, ValueError, TypeError):
        return {}


def _hash(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
