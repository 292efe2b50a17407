"""The Unigram study's declaration."""

from workbench.harness.study import Options, Plan, Study
from workbench.studies import subjects
from workbench.studies.model import Model
from workbench.studies.unigram.claims import CLAIMS
from workbench.studies.unigram.published import CITATION, MODEL, PUBLISHED, SIZES
from workbench.studies.workloads import Sizes, text_workloads
from workbench.tokenizer.stages import STAGES

_FULL = Sizes(SIZES, detailed_tokens=(514,), most_inputs=400)
_QUICK = Sizes((130, 514), detailed_tokens=(514,), most_inputs=134, most_documents=80)


def plan(options: Options) -> Plan:
    model = Model(options.model or MODEL)
    stages = [subjects.stage(name, model, about=about) for name, about in STAGES.items()]
    chosen = subjects.chosen(model, options, stages)
    workloads, notices = text_workloads(model, options, _QUICK if options.quick else _FULL)
    if model.name != MODEL:
        notices.append(f"The published figures and claims are about {MODEL}.")
    return Plan(chosen, workloads, model.details, notices)


STUDY = Study("unigram", "A faster Unigram tokenizer", plan, CITATION, PUBLISHED, CLAIMS)
