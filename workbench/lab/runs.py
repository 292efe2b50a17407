"""Where a notebook gets its run: measured now in pinned workers, or saved earlier."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import ipywidgets as widgets
from IPython.display import DisplayHandle
from msgspec.structs import replace

from workbench import running
from workbench.errors import WorkbenchError
from workbench.harness.probes import trace
from workbench.harness.run import Run, load_run
from workbench.harness.runner import RunInterrupted
from workbench.harness.study import OnProgress, PathLike, Progress, Study
from workbench.harness.traces import Trace
from workbench.lab import notebook_files, reference, saved_runs, stopping
from workbench.report import formatting, summary
from workbench.report.shown import Note, ShownTable
from workbench.studies.layouts import trial
from workbench.studies.layouts.layout import ALL_EXAMPLES, Layout, open_layout
from workbench.studies.tokenizing.model import Model
from workbench.studies.tokenizing.oracle import oracle_ids
from workbench.studies.unigram.published import MODEL

LAYOUTS: dict[str, Layout] = {}  # those of this kernel that have passed their check

_NEVER_SAVED = ("model", "corpus", "geometry", "rounds")  # a cell that names one means to measure
_SELECTING = ("tokens", "document_bytes", "modes", "tasks")  # among a study's workloads
_SMALLEST: dict[str, dict[str, Any]] = {
    "decoding": {"tokens": 12, "tasks": ["edit"], "subjects": "workbench"},
}


class ProgressBar(widgets.HBox):  # type: ignore[misc]
    def __init__(self) -> None:
        self.bar, self.label = widgets.FloatProgress(max=1), widgets.Label()
        super().__init__([self.bar, self.label])

    def show(self, progress: Progress) -> None:
        self.bar.value = progress.done / max(progress.total, 1)
        self.label.value = f"{progress.step} {progress.done}/{progress.total} {progress.detail}"

    def _repr_mimebundle_(self, **options: Any) -> dict[str, Any]:
        """What a saved notebook shows if its kernel ended before the measuring did."""
        still = Note('The measuring was cut short. saved="last" opens what it got.', "warning")
        return {**super()._repr_mimebundle_(**options), "text/html": still._repr_html_()}


@contextmanager
def progress_in_cell() -> Iterator[tuple[OnProgress, list[Note]]]:
    """A progress bar, whose place the last of the notes takes when the work ends."""
    stopping.raise_if_deferred()
    bar, place, notes = ProgressBar(), DisplayHandle(), [Note("Stopped.", "warning")]
    place.display(bar)
    try:
        with stopping.quietly():
            yield bar.show, notes
    finally:
        place.update(notes[-1])
        bar.close()


def measure(study: str | Study = "unigram", saved: PathLike | None = None, **options: Any) -> Run:
    """Measure with the options of `workbench.run`, quickly unless told `quick=False`.

    `saved` opens a run instead: its folder, "reference", or "last" for the newest that has what
    this call would measure. Interrupting the kernel stops the measuring and returns what was
    measured. Subjects may be `%%layout` names or worked examples.
    """
    with progress_in_cell() as (progress, notes):
        name = study if isinstance(study, str) else study.name
        if saved == saved_runs.LAST:
            run = _last_run(name, options)
        elif saved:
            run = open_run(saved, name)
        else:  # a `Study` is the user's own, which may have been edited since any saved run
            run = _preselected_run(study, options) if isinstance(study, str) else None
        if run:
            run = narrowed(run, options.get("subjects"))
            notes.append(describe(run, "Opened" + f" {run.folder}" * (not run.record.is_reference)))
            return run
        try:
            run = measure_now(study, options, progress)
        except RunInterrupted as stop:
            stopping.defer(stop)
            run = stop.run
        way_back = f'After a restart, saved="{run.folder}" or saved="last" opens it again.'
        notes.append(Note(f"{describe(run, f'Saved in {run.folder}')}\n{way_back}"))
    return run


def measure_now(study: str | Study, options: dict[str, Any], progress: OnProgress) -> Run:
    options = {"quick": True, "html": False} | options
    if os.environ.get(notebook_files.SMALL):
        options = _reduced(options) | (_SMALLEST.get(study, {}) if isinstance(study, str) else {})
    if options.get("subjects"):
        options["subjects"] = with_layouts(study, options["subjects"], options.get("model"))
    return running.run(study, **options, progress=progress)


def with_layouts(study: object, subjects: Any, model: str | None) -> list[Any]:
    """The subjects, with one made for each name of a layout."""
    chosen = [(study == "unigram" and find_layout(each)) or each for each in listed(subjects)]
    return [s.subject(Model(model or MODEL)) if isinstance(s, Layout) else s for s in chosen]


def open_run(saved: PathLike, study: str = "unigram") -> Run:
    """A run's folder, "last" for the study's newest, or "reference" for the one that ships."""
    if saved == saved_runs.LAST:
        if run := _last_run(study, {}):
            return run
        raise WorkbenchError(f"No run of the {study} study has been saved in runs/.")
    return reference.load(study) if saved == reference.NAME else load_run(saved_runs.locate(saved))


def list_runs(study: str | None = None) -> ShownTable:
    """The runs saved beside the notebooks, and where the lab was started."""
    rows = [[str(each.folder), each.study, each.about] for each in saved_runs.newest_first(study)]
    return ShownTable(formatting.table("Saved runs, newest first", ["run", "study", "of"], rows))


def fetch(model: str = MODEL) -> Note:
    """Download a model and the oracle now, so that measuring needs no network."""
    oracle_ids(Model(model).path, ["ready"])
    return Note(f"{model} and the oracle are downloaded.", "good")


def join(run: Run, *names: str, probes: Iterable[str] = ("clock",)) -> Run:
    """A copy of a run with these layouts added. Their times are scaled through a common stage."""
    layouts = [find_layout(name) or open_layout(name) for name in names]
    with progress_in_cell() as (progress, notes):
        joined = trial.join(run, layouts, None, progress, listed(probes))
        notes.append(describe(joined, f"Saved in {joined.folder}"))
    return joined


def find_layout(name: object) -> Layout | None:
    if not isinstance(name, str):
        return name if isinstance(name, Layout) else None
    return LAYOUTS.get(name) or (open_layout(ALL_EXAMPLES[name]) if name in ALL_EXAMPLES else None)


def narrowed(run: Run, subjects: Iterable[object] | None) -> Run:
    """The run with only these subjects, or the whole run if it has none of them."""
    names = {getattr(each, "name", each) for each in listed(subjects or [])} & set(run.subjects())
    if not names:
        return run
    record = run.record
    kept = replace(
        record,
        subjects=[each for each in record.subjects if each.name in names],
        measurements=[each for each in record.measurements if each.subject in names],
        hotspots=[each for each in record.hotspots if each.subject in names],
    )
    return _Part(kept, run)


def stand_in(run: Run) -> Run | None:
    """As much of the reference run as was measured with this run's options, if any was.

    What this machine could have traced is left out: only peers' counters are borrowed.
    """
    if not reference.can_stand_in(run):
        return None
    shipped = reference.load(run.record.study)
    names = [name for name in run.subjects() if name not in run.subjects("user")]
    columns = shipped.record.workloads
    if any(map(run.record.options.get, _SELECTING)):
        own = [(each.mode, each.parameters) for each in run.record.workloads]
        columns = [each for each in columns if (each.mode, each.parameters) in own]
    if not (columns and set(names) & set(shipped.subjects())):
        return None
    record = replace(narrowed(shipped, names).record, workloads=columns)
    if trace.why_not():
        return _Part(record, shipped)
    peers = shipped.subjects("peer")
    traceable = {m.metric for m in record.measurements if m.source == "simulated"}
    traceable |= {*trace.METRICS, "cycles"}
    kept = [m for m in record.measurements if m.metric not in traceable or m.subject in peers]
    spots = [each for each in record.hotspots if each.subject in peers]
    return Run(replace(record, measurements=kept, hotspots=spots))


class _Part(Run):
    def __init__(self, record: Any, whole: Run) -> None:
        super().__init__(record, whole.folder)
        self._whole = whole

    @property
    def traces(self) -> Sequence[Trace]:
        return [each for each in self._whole.traces if each.subject in self.subjects()]

    def samples(self, subject: str, workload: str, mode: str, **parameters: int | str) -> Any:
        """They are filed by a subject's place in the whole run."""
        return self._whole.samples(subject, workload, mode, **parameters)


def describe(run: Run, where: str) -> Note:
    notices = summary.notices(run)
    return Note("\n".join([f"{where}: {summary.setting(run)}.", *notices]))


def listed(value: Any) -> list[Any]:
    return [each.strip() for each in value.split(",")] if isinstance(value, str) else list(value)


def _preselected_run(study: str, options: dict[str, Any]) -> Run | None:
    """The run that `workbench lab --run` named, if it has what this cell would measure."""
    saved = os.environ.get(notebook_files.SAVED_RUN)
    if not saved or (saved == reference.NAME and not reference.exists(study)):
        return None
    if saved == saved_runs.LAST:
        return _last_run(study, options)
    run, wanted = open_run(saved, study), listed(options.get("subjects") or [])
    is_special = any(map(options.get, _NEVER_SAVED)) or LAYOUTS.keys() & set(wanted)
    suits = run.record.study == study and _has_the_subjects(run, options)
    return run if suits and not is_special and _has_the_workloads(run, options) else None


def _last_run(study: str, options: dict[str, Any]) -> Run | None:
    """The newest with these subjects, workloads, model and text, and something measured."""
    for saved in saved_runs.newest_first(study):
        run = load_run(saved.folder)
        suits = _has_the_subjects(run, options) and _has_the_workloads(run, options)
        if suits and has_figures(run) and (not options or _has_the_setting(run, options)):
            return run
    return None


def has_figures(run: Run) -> bool:
    """A run that was stopped early has only what loading and checking its subjects gave."""
    measured = {each.metric for each in run.record.measurements if each.value is not None}
    return run.record.status == "complete" or "p50_us" in measured


def _has_the_subjects(run: Run, options: dict[str, Any]) -> bool:
    """A layout's name is not enough: it may have been edited since."""
    sources = {each.name: each.details.get("source") for each in run.record.subjects}
    return all(
        name in run.subjects()
        and (name not in LAYOUTS or sources[name] == LAYOUTS[name].path.read_text("utf-8-sig"))
        for name in listed(options.get("subjects") or [])
    )


def _has_the_setting(run: Run, options: dict[str, Any]) -> bool:
    def names(value: Any) -> list[str]:
        return [str(value)] if isinstance(value, str | os.PathLike) else list(map(str, value or []))

    had = run.record.options
    if had.get("subjects") and not options.get("subjects"):
        return False  # it has only some of the study's
    # The slowest probe tells a run that asked for all of them.
    probes = {"valgrind" if each == "all" else each for each in listed(options.get("probes") or [])}
    return probes <= set(had["probes"]) and all(
        names(options.get(each)) == names(had.get(each)) for each in ("model", "corpus", "geometry")
    )


def _has_the_workloads(run: Run, options: dict[str, Any]) -> bool:
    def asked(option: str) -> set[str]:
        value = options.get(option) or []
        return set(map(str, [value] if isinstance(value, int) else listed(value)))

    columns, tasks = run.record.workloads, run.record.options.get("tasks")
    return (
        all(
            asked(size) <= {str(each.parameters.get(size)) for each in columns}
            for size in ("tokens", "document_bytes")
        )
        and asked("modes") <= {each.mode for each in columns}
        and (not tasks or asked("tasks") <= set(tasks))
    )


def _reduced(options: dict[str, Any]) -> dict[str, Any]:
    """One process a subject, two sizes, and only the probes that need no other program: enough
    to show that a notebook works.
    """
    asked = set(listed(options.get("probes") or ["allocations"]))
    probes = ["clock", *(p for p in ("allocations", "phases", "trace") if {"all", p} & asked)]
    sizes = {"tokens": options["tokens"][:2]} if isinstance(options.get("tokens"), list) else {}
    return options | sizes | {"quick": True, "protocol": None, "rounds": 1, "probes": probes}
