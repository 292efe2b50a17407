"""What the options of `workbench run` mean for drafting."""

from collections.abc import Sequence

from workbench.errors import WorkbenchError
from workbench.harness.study import choose
from workbench.studies.options import StudyOptions

_MAX_TOKENS = 2**20


def sizes(options: StudyOptions, usual: Sequence[int], minimum: int) -> list[int]:
    if options.document_bytes:
        raise WorkbenchError("This study sizes its inputs with --tokens, not --document-bytes.")
    if options.modes and "unseen" not in options.modes:
        raise WorkbenchError("A drafter learns from what it is fed, so the only mode is unseen.")
    for size in options.tokens:
        if not minimum <= size <= _MAX_TOKENS:
            raise WorkbenchError(
                f"--tokens takes sizes from {minimum} to {_MAX_TOKENS:,}, not {size}."
            )
    return list(dict.fromkeys(options.tokens or usual))


def chosen_subjects(options: StudyOptions, known: Sequence[str]) -> list[str]:
    """In the study's order."""
    asked = list(map(str, options.subjects))
    choose("subject", asked, known)
    return [name for name in known if name in (asked or known)]
