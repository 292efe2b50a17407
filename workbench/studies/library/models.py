"""Several models in one run. Each is measured in turn, as a run of its own in a subfolder, so no
worker holds two. The run above them has all their cells, with the parameter `model`.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from msgspec import structs

from workbench.errors import WorkbenchError
from workbench.harness.record import Record
from workbench.harness.run import Run, legible, new_folder, refuse_used
from workbench.harness.runner import RunFailed, RunInterrupted, run_study
from workbench.harness.study import OnProgress, PathLike, Progress, Study
from workbench.studies.options import StudyOptions
from workbench.studies.tokenizing import peers
from workbench.studies.tokenizing.model import Model


def run_models(
    study: Study,
    options: StudyOptions,
    names: Sequence[PathLike],
    out: Path | None,
    progress: OnProgress | None,
) -> Run:
    if study.name != "library":
        raise WorkbenchError(f"The {study.name} study takes one --model; `library` takes several.")
    if out:
        refuse_used(out)
    report = progress or (lambda _: None)
    asked = {}
    for done, (label, name) in enumerate(labelled(names).items()):
        report(Progress("models", done, len(names), label))
        asked[label] = _for_model(options, Model(name))  # a bad model is refused before any timing
    report(Progress("models", len(names), len(names)))

    folder = new_folder(study.name, out)
    records: dict[str, Record] = {}
    failures = []

    def save() -> Run:
        run = Run(legible(_joined(records, names, is_whole=len(records) == len(asked))))
        run.save(folder)
        return run

    try:
        for label, own in asked.items():
            try:
                subfolder = folder / f"{len(records) + 1}-{Path(label).name}"
                records[label] = run_study(study, own, subfolder, _naming(label, report)).record
            except RunFailed as failed:  # the other models are still worth measuring
                records[label] = failed.run.record
                failures.append(f"{label}: {failed}")
            except RunInterrupted as interrupted:
                records[label] = interrupted.run.record
                raise
            run = save()
    except KeyboardInterrupt:
        if not records:
            raise
        raise RunInterrupted(save()) from None
    finally:
        if not records:  # it is still empty, and in the way of another try
            (folder / "run.json").unlink()
    if failures:
        raise RunFailed(" ".join(failures), run)
    return run


def labelled(names: Sequence[PathLike]) -> dict[str, PathLike]:
    """A short name for each model, unless another has the same.

    >>> list(labelled(["org/gpt2", "a/qwen.json", "b/bert/tokenizer.json", "x/t5", "y/t5"]))
    ['gpt2', 'qwen', 'bert', 'x/t5', 'y/t5']
    """
    paths = [Path(name).absolute() for name in names]
    short = [p.parent.name if p.name == "tokenizer.json" else p.name for p in paths]
    short = [each.removesuffix(".json") for each in short]
    uses = Counter(short)
    pairs = zip(short, names, strict=True)
    return {label if uses[label] == 1 else str(name): name for label, name in pairs}


def _for_model(options: StudyOptions, model: Model) -> StudyOptions:
    """A peer that was named is measured on those of the models whose family it reads."""
    others = set(peers.NAMES) - {each.name for each in peers.peers(model)}
    subjects = [each for each in options.subjects if not (isinstance(each, str) and each in others)]
    if options.subjects and not subjects:
        raise WorkbenchError(f"None of the subjects reads {model.name}, a {model.family} model.")
    return replace(options, model=model.name, subjects=subjects)


def _naming(label: str, report: OnProgress) -> OnProgress:
    return lambda event: report(replace(event, detail=f"{label} {event.detail}".strip()))


def _joined(records: Mapping[str, Record], names: Sequence[PathLike], is_whole: bool) -> Record:
    every = list(records.values())
    statuses = {each.status for each in every}
    is_cut_short = "interrupted" in statuses or not is_whole
    subjects = {each.name: each for record in every for each in record.subjects}
    named = [name for each in every for name in each.options["subjects"]]
    hashes = {f"model_sha256 ({k})": each.details["model_sha256"] for k, each in records.items()}
    return structs.replace(
        every[0],
        seconds=round(sum(each.seconds for each in every), 1),
        status="failed" if "failed" in statuses else "interrupted" if is_cut_short else "complete",
        options=every[0].options
        | {"model": list(map(str, names)), "subjects": list(dict.fromkeys(named))},
        details={"model": ", ".join(records), **hashes},
        notices=[f"{label}: {text}" for label, each in records.items() for text in each.notices],
        subjects=list(subjects.values()),
        workloads=[
            structs.replace(each, parameters={**each.parameters, "model": label})
            for label, record in records.items()
            for each in record.workloads
        ],
        measurements=[
            structs.replace(each, parameters={**each.parameters, "model": label})
            for label, record in records.items()
            for each in record.measurements
        ],
        hotspots=[],
        views=["models"],
    )
