"""Time layouts that have passed their check, beside the stages or as part of a saved run."""

import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from workbench.errors import WorkbenchError
from workbench.harness.metrics import is_time
from workbench.harness.record import Measurement
from workbench.harness.run import Run, new_folder, refuse_used
from workbench.harness.runner import RunInterrupted, run_study
from workbench.harness.study import OnProgress
from workbench.studies.layouts.layout import Layout
from workbench.studies.options import StudyOptions
from workbench.studies.tokenizing.model import Model
from workbench.studies.unigram.study import STUDY

BESIDE = ("darts", "packed", "fast")
# The first timing after an edit: the post's headline size, in both modes.
FIRST_TIMING: dict[str, Any] = {"quick": True, "tokens": [514], "probes": "clock,trace"}

_ON_ANY_CPU = {"mismatches", "table_bytes", "instructions", "allocations", "allocated_bytes"}


def join(
    saved: Run,
    layouts: Sequence[Layout],
    out: Path | None = None,
    progress: OnProgress | None = None,
    probes: Iterable[str] = (),
) -> Run:
    """A new run: the saved one, and the layouts measured now with its options.

    A machine's speed drifts, so one stage of the saved run is measured again, and the layouts'
    times are scaled by how much its time has changed. That makes them estimates.
    """
    anchors = [name for name in (*BESIDE, *saved.subjects("stage")) if name in saved.subjects()]
    if saved.record.study != STUDY.name or not anchors:
        raise WorkbenchError("A layout can only join a Unigram run that has one of the stages.")
    if taken := [each.name for each in layouts if each.name in saved.subjects()]:
        raise WorkbenchError(f"That run has a subject named {taken[0]!r}: rename the layout.")
    if out:
        refuse_used(out)
    model, known = Model(saved.record.details["model"]), StudyOptions.__dataclass_fields__
    options = {name: value for name, value in saved.record.options.items() if name in known}
    options |= {"subjects": [anchors[0], *(each.subject(model) for each in layouts)], "cpu": None}
    options["probes"] = list(probes) or options["probes"]
    with tempfile.TemporaryDirectory() as scratch:
        try:
            fresh = run_study(STUDY, StudyOptions(**options), Path(scratch), progress)
        except RunInterrupted:
            raise KeyboardInterrupt from None  # its folder is about to go
    joined = _merged(saved, fresh, anchors[0])
    joined.save(new_folder(STUDY.name, out))
    return joined


def _merged(saved: Run, fresh: Run, anchor: str) -> Run:
    old, new = saved.record, fresh.record
    texts = {each.sha256 for each in old.workloads if each.inputs}
    same = [(w.name, w.mode, w.parameters) for w in new.workloads if w.sha256 in texts]
    if not same or old.details["model_sha256"] != new.details["model_sha256"]:
        raise WorkbenchError("The run's model or text has changed since, so nothing can join it.")
    same_cpu = (old.machine.cpu, old.machine.caches) == (new.machine.cpu, new.machine.caches)

    def scaled(row: Measurement) -> Measurement | None:
        if not is_time(row.metric) or row.value is None:
            return row if same_cpu or row.metric in _ON_ANY_CPU else None
        key = (anchor, row.workload, row.mode, row.parameters, row.metric)
        then, now = (found and found.value for found in (saved.find(*key), fresh.find(*key)))
        if not (then and now):
            return None
        value, low, high = (each and each * then / now for each in (row.value, row.low, row.high))
        note = "; ".join(filter(None, [row.note, f"measured later, and scaled through {anchor}"]))
        return replace(
            row, value=value, low=low, high=high, source="estimated", note=note, repeats=[]
        )

    def joins(row: Any) -> bool:
        return row.subject != anchor and (row.workload, row.mode, row.parameters) in same

    added = [each for each in new.subjects if each.name != anchor]
    notice = (
        f"{', '.join(each.name for each in added)} joined on {new.started[:10]} from a run on "
        f"{new.machine.cpu}. Its times are scaled through {anchor}, which both runs have."
    )
    rows = filter(None, map(scaled, filter(joins, new.measurements)))
    return Run(
        replace(
            old,
            subjects=[*old.subjects, *added],
            measurements=[*old.measurements, *rows],
            hotspots=[*old.hotspots, *filter(joins, new.hotspots if same_cpu else [])],
            notices=[*old.notices, notice],
        ),
        traces=[*saved.traces, *filter(joins, fresh.traces if same_cpu else [])],
    )
