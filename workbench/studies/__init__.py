"""Studies: declarations of subjects, workloads, published figures and claims."""

import os
import re
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from workbench.errors import WorkbenchError

if TYPE_CHECKING:
    from workbench.harness.study import Study

# Each module has a `STUDY`. Workers import this package, so nothing is imported until asked for.
STUDIES = {
    "unigram": "workbench.studies.unigram.study",
    "bpe": "workbench.studies.bpe.study",
    "wordpiece": "workbench.studies.wordpiece.study",
    "library": "workbench.studies.library.study",
    "lookup": "workbench.studies.lookup.study",
    "drafter": "workbench.studies.lookup.calls",
    "decoding": "workbench.studies.lookup.decoding",
    "serving": "workbench.studies.serving.study",
    "machine": "workbench.studies.machine.study",
}


@cache
def import_views() -> None:
    """Each folder's `views.py` adds its tables and charts to the report's."""
    for file in sorted(Path(__file__).parent.glob("*/views.py")):
        import_module(f"{__name__}.{file.parent.name}.views")


def find_study(name: "str | os.PathLike[str] | Study") -> "Study":
    """One of ours by name, the one in a Python file, or a user's own as it is."""
    if isinstance(name, str) and not name.endswith(".py"):
        if name not in STUDIES:
            known = ", ".join(STUDIES)
            raise WorkbenchError(f"Unknown study {name!r}: choose from {known}, or a .py file.")
        ours: Study = import_module(STUDIES[name]).STUDY
        return ours
    from workbench.studies.own import study_in

    study = study_in(Path(name)) if isinstance(name, str | os.PathLike) else name
    if not re.fullmatch(r"\w[\w .-]*", study.name):  # it names the run's folder
        raise WorkbenchError(f"A study's name is letters, digits and - . _, not {study.name!r}.")
    return study
