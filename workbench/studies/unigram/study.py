"""The Unigram study's declaration."""

from dataclasses import replace

from workbench.harness.study import Options, Plan, Study
from workbench.studies.staged import TASKS, Staged
from workbench.studies.unigram.claims import CLAIMS
from workbench.studies.unigram.published import CITATION, MODEL, PUBLISHED, SIZES
from workbench.studies.workloads import Sizes
from workbench.tokenizer.stages import STAGES

_FULL = Sizes(SIZES, detailed_tokens=(514,), most_inputs=400)
_QUICK = Sizes((130, 514), detailed_tokens=(514,), most_inputs=134, most_documents=80)


def plan(options: Options) -> Plan:
    planned = Staged("Unigram", MODEL, STAGES, _FULL, _QUICK, ["documents"]).plan(options)
    if planned.details["model"] == MODEL:
        return planned
    notice = f"The published figures and claims are about {MODEL}."
    return replace(planned, notices=[*planned.notices, notice])


STUDY = Study(
    "unigram", "A faster Unigram tokenizer", plan, CITATION, PUBLISHED, CLAIMS, tasks=TASKS
)
