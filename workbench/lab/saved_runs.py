"""Find the runs that were saved earlier, by a notebook or from a terminal."""

import os
from contextlib import suppress
from datetime import datetime
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from workbench.errors import WorkbenchError
from workbench.harness.run import load_run
from workbench.harness.study import PathLike

LAST = "last"
_MOST_NAMES = 6


class SavedRun(NamedTuple):
    started: datetime
    written_ns: int  # orders the runs of one second
    study: str
    about: str
    folder: Path


def locate(saved: PathLike) -> Path:
    """A relative path is looked for wherever `runs/` is."""
    path = Path(saved).expanduser()
    return next((place / path for place in _places() if (place / path).exists()), path)


def newest_first(study: str | None = None) -> list[SavedRun]:
    files = [file for place in _places() for file in place.glob("runs/*/run.json")]
    found = []
    for real, file in {file.resolve(): file for file in reversed(files)}.items():
        with suppress(WorkbenchError, OSError):  # damaged, or only just begun
            found.append(_read(real, real.stat().st_mtime_ns)._replace(folder=file.parent))
    return sorted((each for each in found if study in (None, each.study)), reverse=True)


def _places() -> list[Path]:
    """A kernel runs in its notebook's folder. It inherits PWD from where Jupyter was started."""
    return [Path(), Path(".."), Path(os.environ.get("PWD", "."))]


@lru_cache(maxsize=1024)
def _read(file: Path, written_ns: int) -> SavedRun:
    run = load_run(file)
    record, started = run.record, datetime.fromisoformat(run.record.started).astimezone()
    parts = [
        f"{started:%a %d %b %H:%M:%S}" + f" ({record.status})" * (record.status != "complete"),
        _some([*run.subjects("user"), *run.subjects()]),
        record.details.get("model", "").rpartition("/")[2],
        _some([each.name for each in record.workloads]),
        f"{record.options['protocol']} protocol",
    ]
    return SavedRun(started, written_ns, record.study, "; ".join(filter(None, parts)), file.parent)


def _some(names: list[str]) -> str:
    names = list(dict.fromkeys(names))
    more = len(names) - _MOST_NAMES
    return ", ".join(names[:_MOST_NAMES]) + f" and {more} more" * (more > 0)
