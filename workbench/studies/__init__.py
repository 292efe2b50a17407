"""Studies: declarations of subjects, workloads, published figures and claims."""

from importlib import import_module
from typing import TYPE_CHECKING

from workbench.errors import WorkbenchError

if TYPE_CHECKING:
    from workbench.harness.study import Study

# Each module has a `STUDY`. Workers import this package, so nothing is imported until asked for.
STUDIES = {
    "unigram": "workbench.studies.unigram.study",
    "library": "workbench.studies.library",
    "lookup": "workbench.studies.lookup.study",
    "drafter": "workbench.studies.lookup.calls",
    "decoding": "workbench.studies.lookup.decoding",
    "machine": "workbench.studies.machine",
}


def find_study(name: str) -> "Study":
    if name not in STUDIES:
        raise WorkbenchError(f"Unknown study {name!r}: choose from {', '.join(STUDIES)}.")
    study: Study = import_module(STUDIES[name]).STUDY
    return study
