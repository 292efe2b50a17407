"""The Unigram study's declaration."""

from collections import Counter
from pathlib import Path

from workbench.errors import WorkbenchError
from workbench.harness.study import Options, Plan, Study, choose
from workbench.harness.subject import Subject
from workbench.studies import peers
from workbench.studies.model import Model
from workbench.studies.unigram import subjects
from workbench.studies.unigram.claims import CLAIMS
from workbench.studies.unigram.published import CITATION, MODEL, PUBLISHED, SIZES
from workbench.studies.workloads import Sizes, text_workloads
from workbench.tokenizer.stages import STAGES

_FULL = Sizes(SIZES, detailed_tokens=(514,), most_inputs=400)
_QUICK = Sizes((130, 514), detailed_tokens=(514,), most_inputs=134, most_documents=80)


def plan(options: Options) -> Plan:
    model = Model(options.model or MODEL)
    chosen = _subjects(model, options)
    workloads, notices = text_workloads(model, options, _QUICK if options.quick else _FULL)
    if model.name != MODEL:
        notices.append(f"The published figures and claims are about {MODEL}.")
    return Plan(chosen, workloads, {"model": model.name, "model_sha256": model.sha256}, notices)


def _subjects(model: Model, options: Options) -> list[Subject]:
    ours = [*(subjects.stage(name, model) for name in STAGES), subjects.library(model)]
    known = {each.name: each for each in [*ours, *peers.peers(model)]}
    if not options.subjects:
        standing = [*ours, *(known[name] for name in peers.STANDING)]
        return standing if options.quick else list(known.values())

    named, added = [], []
    for each in options.subjects:
        if isinstance(each, Subject):
            added.append(each)
        elif str(each).lower().endswith(".c"):
            added.append(subjects.stage(Path(each), model))
        else:
            named.append(str(each))
    choose("subject", named, known)
    chosen = [*(subject for name, subject in known.items() if name in named), *added]
    name, uses = Counter(each.name for each in chosen).most_common(1)[0]
    if uses > 1:
        raise WorkbenchError(f"Two subjects are named {name!r}: rename one of them.")
    return chosen


STUDY = Study("unigram", "A faster Unigram tokenizer", plan, CITATION, PUBLISHED, CLAIMS)
