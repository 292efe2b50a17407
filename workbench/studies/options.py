"""The options of a run that only studies read."""

from collections.abc import Sequence
from dataclasses import dataclass

from workbench.harness.study import Options, PathLike


@dataclass(frozen=True)
class StudyOptions(Options):
    model: PathLike | None = None
    corpus: Sequence[PathLike] = ()
    tokens: Sequence[int] = ()
    document_bytes: Sequence[int] = ()
