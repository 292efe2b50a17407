"""The library study's declaration."""

from workbench.errors import WorkbenchError
from workbench.harness.study import Plan, Study, refuse
from workbench.studies.options import StudyOptions
from workbench.studies.tokenizing import subjects
from workbench.studies.tokenizing.model import Model
from workbench.studies.tokenizing.tasks import METRICS, QUICK_TASKS, TASKS, task_workloads
from workbench.studies.unigram.published import MODEL


def plan(options: StudyOptions) -> Plan:
    refuse("library", options, "tokens", "document_bytes", "modes")
    model = Model(options.model or MODEL)
    chosen = subjects.chosen(model, options)
    if any(each.role == "user" for each in chosen):
        raise WorkbenchError("The library study takes no C files: use the unigram study.")
    tasks = options.tasks or (QUICK_TASKS if options.quick else TASKS)
    workloads, notices = task_workloads(model, options, tasks)
    if all(each.unavailable for each in workloads):
        raise WorkbenchError(notices[0])
    return Plan(chosen, workloads, model.details, notices)


STUDY = Study(
    "library",
    "The library beside its peers",
    plan,
    metrics=METRICS,
    tasks=TASKS,
    views=("library", "tokenizing"),
    usual={"probes": ["clock"]},
)
