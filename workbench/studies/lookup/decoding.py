"""The `decoding` study: what drafts are worth to a real model, which the replays leave out."""

from functools import partial
from importlib import metadata

from workbench.drafter.compiled import compile_library
from workbench.errors import WorkbenchError
from workbench.harness.record import Metric
from workbench.harness.study import Plan, Study
from workbench.harness.subject import Launch, Role, Subject
from workbench.harness.workload import Workload
from workbench.studies.lookup import speculation
from workbench.studies.lookup.calls import require_serve_extra
from workbench.studies.lookup.options import chosen_subjects, sizes
from workbench.studies.lookup.published import MAX_DRAFT
from workbench.studies.options import StudyOptions

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"

PROMPTS = {
    "edit": (
        "Fix the spelling in this text.\n\n"
        "The lighthouse stands on a narow rock at the mouth of the harbour. Its lamp was first lit "
        "in 1857, and it has warned ships away from the reef evry night since then. The last "
        "keeper left in 1994."
    ),
    "story": "Write a short story about a lighthouse keeper.",
}

METRICS = {
    "tokens_per_s": Metric("tokens a second", better="higher"),
    "tokens_per_pass": Metric("tokens a pass", better="higher"),
    "acceptance": Metric("acceptance", "%", better="higher"),
    "same_output": Metric("same as generate()", "%", better="higher"),
}


_SUBJECTS: dict[str, tuple[Role, str]] = {
    "workbench": ("library", "a greedy loop of our own, with drafts from Drafter"),
    "generate": ("library", "Drafter.generate"),
    "transformers": ("peer", "generate(), with prompt_lookup_num_tokens"),
}


def _is_repeated(subject: str, workload: Workload) -> str:
    is_plain = subject == "generate" and not workload.parameters["draft"]
    return "without drafts it is the generate() of transformers" if is_plain else ""


def plan(options: StudyOptions) -> Plan:
    if options.corpus:
        raise WorkbenchError("This study has its own prompts, and takes no --corpus.")
    lengths, model = sizes(options, [48], minimum=1), str(options.model or MODEL)
    names = chosen_subjects(options, list(_SUBJECTS))
    prompts = {task: PROMPTS[task] for task in options.tasks or PROMPTS}

    def launch(name: str, _: object) -> Launch:
        require_serve_extra()
        compile_library()
        return Launch(
            speculation.load,
            {"subject": name, "name": model, "prompts": prompts, "lengths": lengths},
            environment={"OMP_NUM_THREADS": "1"},
            details={"version": metadata.version("transformers")},
        )

    workloads = [
        Workload(task, "unseen", {"tokens": length, "draft": max_draft}, [text])
        for task, text in prompts.items()
        for length in lengths
        for max_draft in (0, MAX_DRAFT)
    ]
    subjects = [
        Subject(name, *_SUBJECTS[name], partial(launch, name), cannot=partial(_is_repeated, name))
        for name in names
    ]
    return Plan(subjects, workloads, {"model": model})


STUDY = Study(
    "decoding",
    "Speculative decoding with a real model",
    plan,
    metrics=METRICS,
    tasks=tuple(PROMPTS),
    # Loading may have to download the model.
    usual={"probes": ["clock"], "protocol": "quick", "timeout": 600},
    views=("decoding",),
)
