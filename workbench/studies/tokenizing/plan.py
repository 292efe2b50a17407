"""The plan that the Unigram, BPE and WordPiece studies share: stages, the library and its peers."""

from collections.abc import Sequence
from dataclasses import dataclass

from workbench.errors import WorkbenchError
from workbench.harness.record import Setting
from workbench.harness.study import Plan
from workbench.harness.workload import Workload
from workbench.studies.options import StudyOptions
from workbench.studies.tokenizing import subjects
from workbench.studies.tokenizing.model import Model
from workbench.studies.tokenizing.repeats import repeat_workloads
from workbench.studies.tokenizing.stages import TokenizerStage
from workbench.studies.tokenizing.tasks import task_workloads
from workbench.studies.tokenizing.workloads import (
    DOCUMENT_BYTES,
    Sizes,
    many_scripts,
    text_workloads,
)

TASKS = ("documents", "repeats", "threads")
STEPS = Setting("mb_per_s", {"document_bytes": DOCUMENT_BYTES})


@dataclass(frozen=True)
class Planner:
    family: str
    model: str  # the default
    stages: Sequence[TokenizerStage]
    full: Sizes = Sizes((514,), detailed_tokens=(514,), most_inputs=400)  # noqa: RUF009 (frozen)
    quick: Sizes = Sizes((514,), (514,), most_inputs=134, most_documents=80)  # noqa: RUF009
    tasks: Sequence[str] = TASKS  # those measured when the user names no task, size or mode

    def plan(self, options: StudyOptions) -> Plan:
        model = Model(options.model or self.model)
        if model.family != self.family:
            raise WorkbenchError(
                f"{model.name} is a {model.family} model, and this study is of {self.family}: "
                f"use `workbench run {model.family.lower()}`."
            )
        stages = [subjects.stage(each, model) for each in self.stages]
        chosen = subjects.chosen(model, options, stages)
        is_narrowed = options.tokens or options.document_bytes or options.modes
        tasks = options.tasks or (["documents"] if is_narrowed else self.tasks)

        workloads: list[Workload] = []
        notices: list[str] = []
        if "documents" in tasks:
            sizes = self.quick if options.quick else self.full
            workloads, notices = text_workloads(model, options, sizes)
        if "scripts" in tasks:
            workloads += many_scripts(model, options)
        if "repeats" in tasks:
            workloads += repeat_workloads(model, options.quick)
        if "threads" in tasks:
            batches, about_batches = task_workloads(model, options, ["threads"])
            workloads, notices = workloads + batches, notices + about_batches
        if all(each.unavailable for each in workloads):
            raise WorkbenchError(notices[0])
        return Plan(chosen, workloads, model.details, notices)
