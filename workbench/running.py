"""`workbench.run`: what `workbench run` does, from Python."""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from workbench.errors import WorkbenchError
from workbench.harness.run import Run
from workbench.harness.runner import RunFailed, RunInterrupted, run_study
from workbench.harness.study import OnProgress, PathLike, Progress, Study
from workbench.harness.subject import Subject
from workbench.studies import find_study
from workbench.studies.options import StudyOptions

Item = TypeVar("Item")


def run(
    study: PathLike | Study,
    *,
    quick: bool = False,
    model: PathLike | Iterable[PathLike] | None = None,
    corpus: PathLike | Iterable[PathLike] | None = None,
    subjects: str | Iterable[PathLike | Subject] | None = None,
    tokens: int | str | Iterable[int] | None = None,
    document_bytes: int | str | Iterable[int] | None = None,
    modes: str | Iterable[str] | None = None,
    tasks: str | Iterable[str] | None = None,
    probes: str | Iterable[str] | None = None,
    protocol: str | None = None,
    rounds: int | None = None,
    geometry: str | None = None,
    cpu: int | None = None,
    timeout: int | None = None,
    out: PathLike | None = None,
    html: bool = True,
    progress: OnProgress | None = None,
) -> Run:
    """Measure a study and save the run. The options are those of `workbench run`.

    `study` is one of ours by name, a Python file that sets `STUDY`, or a `Study`.
    `library` takes a list of models. Other lists, but for `corpus`, may be given as "a,b".
    `html=False` skips `report.html`. `progress` is called as the run goes.
    A wrong answer from one of our subjects or a full disk raises `RunFailed`, and Ctrl-C
    raises `RunInterrupted`; both carry what was measured as `.run`.
    """
    models = list(dict.fromkeys(_paths(model)))
    options = StudyOptions(
        quick=quick,
        model=models[0] if models else None,
        corpus=_paths(corpus),
        subjects=_listed(subjects),
        tokens=_sizes("--tokens", tokens),
        document_bytes=_sizes("--document-bytes", document_bytes),
        modes=_listed(modes),
        tasks=_listed(tasks),
        probes=_listed(probes),
        protocol=protocol,
        rounds=rounds,
        geometry=geometry,
        cpu=cpu,
        timeout=timeout,
    )

    def report(measured: Run) -> Run:
        if html and measured.folder:
            from workbench.report.html import save_html

            if progress:
                progress(Progress("report", 0, 1))
            try:
                save_html(measured, measured.folder / "report.html")
            except WorkbenchError as error:
                raise RunFailed(f"{error} The run itself is saved.", measured) from error
            if progress:
                progress(Progress("report", 1, 1))
        return measured

    folder = Path(out) if out else None
    try:
        if len(models) > 1:
            from workbench.studies.library.models import run_models

            measured = run_models(find_study(study), options, models, folder, progress)
        else:
            measured = run_study(find_study(study), options, folder, progress)
    except (RunFailed, RunInterrupted) as ended:
        progress = None  # it may be what interrupted us
        with suppress(RunFailed):
            report(ended.run)
        raise
    return report(measured)


def _paths(value: PathLike | Iterable[PathLike] | None) -> list[PathLike]:
    """A path may hold a comma, so none is split."""
    return [value] if isinstance(value, str | os.PathLike) else list(value or ())


def _listed(value: Item | Iterable[Item] | None) -> list[Item]:
    if value is None:
        return []
    if isinstance(value, str):
        return [part.strip() for part in value.split(",") if part.strip()]  # type: ignore[misc]
    return list(value) if isinstance(value, Iterable) else [value]


def _sizes(option: str, value: int | str | Iterable[int] | None) -> list[int]:
    sizes: list[object] = _listed(value)
    try:
        return [int(str(size)) for size in sizes]
    except ValueError:
        raise WorkbenchError(f"{option} takes whole numbers, such as 130,514: {value!r}.") from None
