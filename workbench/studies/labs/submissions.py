"""Find what students handed in, and make one table of their verdicts."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from workbench.errors import WorkbenchError
from workbench.studies.labs.catalog import LABS, METRICS, Lab
from workbench.studies.labs.verdict import Verdict

MOST_BYTES = 32 << 20  # of one file: a notebook's pictures count

_MARK = re.compile(r"\A\s*(?:/\*|//)\s*lab:\s*(\w+)", re.IGNORECASE)
_MAGIC = re.compile(r"\A\s*%%lab[ \t]+(\w+)")
_SUFFIXES = (".c", ".ipynb")
_UNNAMED = "no lab is named: start the file with /* lab: NAME */, as the starter does"


@dataclass(frozen=True)
class Submission:
    student: str
    file: Path
    lab: Lab | None
    source: str = ""
    problem: str = ""  # why it cannot be graded


def in_folder(folder: Path, lab: Lab | None = None) -> list[Submission]:
    """A student is a file in the folder, or a folder in it. `lab` chooses one lab's."""
    found = []
    for file in sorted(folder.rglob("*")):
        parts = file.relative_to(folder).parts
        is_hidden = any(part.startswith(".") for part in parts)  # checkpoints, and macOS's `._`
        if file.suffix.lower() in _SUFFIXES and not is_hidden and not file.is_dir():
            found += in_file(file, lab, parts[0] if len(parts) > 1 else file.stem)
    if not found:
        wanted = f"submission for {lab.name}" if lab else ".c file and no notebook"
        raise WorkbenchError(f"{folder} has no {wanted}.")
    return found


def in_file(file: Path, lab: Lab | None = None, student: str = "") -> list[Submission]:
    """A C file is one submission. A notebook has one for each lab: its last `%%lab` cell."""
    student = student or file.stem
    try:
        text = _read(file)
        is_notebook = file.suffix.lower() == ".ipynb"
        named = dict(_cells(text)) if is_notebook else {_name_in(file, text, lab): text}
    except OSError as error:
        return [Submission(student, file, None, problem=str(error.strerror))]
    except ValueError as error:
        return [Submission(student, file, None, problem=str(error))]
    return [
        Submission(student, file, LABS[name], source)
        if name in LABS
        else Submission(student, file, None, problem=f"there is no lab {name!r}")
        for name, source in named.items()
        if not (lab and name in LABS and name != lab.name)
    ]


def cell_as_file(name: str, cell: str) -> str:
    """Its first line stands for the magic's, so that line numbers are the cell's."""
    return f"/* lab: {name} */\n{cell.rstrip()}\n"


def rows(graded: Sequence[tuple[Submission, Verdict]]) -> list[dict[str, Any]]:
    return [
        {"student": _printable(each.student), "file": _printable(str(each.file))}
        | verdict.as_dict()
        for each, verdict in graded
    ]


def table(graded: Sequence[tuple[Submission, Verdict]]) -> pd.DataFrame:
    """One row for each submission. `passed` is 1 or 0, so that a spreadsheet can add it up."""
    return pd.DataFrame(
        {
            "student": _printable(each.student),
            "lab": verdict.lab,
            "passed": int(verdict.passed),
            "status": verdict.status,
            "cause": verdict.short_cause(),
            "target": each.lab.goal() if each.lab else "",
            **{name: verdict.counts.get(name) for name in METRICS},
            "file": _printable(str(each.file)),
            "sha256": verdict.sha256,
        }
        for each, verdict in graded
    )


def _read(file: Path) -> str:
    if file.exists() and not file.is_file():
        raise ValueError("it is not a plain file")
    if file.stat().st_size > MOST_BYTES:
        raise ValueError(f"it has over {MOST_BYTES >> 20} MiB")
    content = file.read_bytes()
    is_wide = content.startswith((b"\xff\xfe", b"\xfe\xff"))  # as PowerShell's `>` writes
    return content.decode("utf-16" if is_wide else "utf-8-sig", errors="replace")


def _name_in(file: Path, text: str, asked: Lab | None) -> str:
    """By the starter's first line, else by the function that it has."""
    if mark := _MARK.search(text):
        return mark[1].lower()
    named = [each for each in LABS.values() if re.search(rf"\b{each.function}\s*\(", text)]
    lab = named[0] if len(named) == 1 else asked or LABS.get(file.stem.lower())
    if not lab:
        raise ValueError(_UNNAMED)
    return lab.name


def _cells(text: str) -> Iterator[tuple[str, str]]:
    try:
        cells = json.loads(text)["cells"]
        code = ["".join(each["source"]) for each in cells if each["cell_type"] == "code"]
    except (ValueError, KeyError, TypeError, RecursionError):
        raise ValueError("it is not a notebook") from None
    labs = [(found[1].lower(), each) for each in code if (found := _MAGIC.search(each))]
    if not labs:
        raise ValueError("it has no %%lab cell")
    for name, cell in labs:
        yield name, cell_as_file(name, cell.lstrip().partition("\n")[2])


def _printable(name: str) -> str:
    """A file's name need not be UTF-8."""
    return name.encode(errors="surrogateescape").decode(errors="replace")
