"""The Unigram study's declaration."""

from dataclasses import replace
from functools import partial

from workbench.harness.study import Plan, Study
from workbench.studies.options import StudyOptions
from workbench.studies.tokenizing.plan import STEPS, TASKS, Planner
from workbench.studies.tokenizing.stages import PHASES, TokenizerStage
from workbench.studies.tokenizing.workloads import Sizes
from workbench.studies.unigram.claims import CLAIMS
from workbench.studies.unigram.published import CITATION, MODEL, POST, PUBLISHED, SIZES

_SYMBOL_TRIE = ("prebuilt.nodes", "model.all_scores")
_on_symbols = partial(TokenizerStage, huge_pages=True, reads=_SYMBOL_TRIE)
STAGES = (
    TokenizerStage(
        "hashmap", "a hash map per node, and a string per match", "indigo", "unigram/hashmap.c"
    ),
    TokenizerStage(
        "baseline", "id and score in the node; no allocation", "blue", "unigram/baseline.c"
    ),
    TokenizerStage("darts", "a double array", "sky", "unigram/darts.c"),
    TokenizerStage("packed", "one cache line per node", "teal", "unigram/packed.c"),
    TokenizerStage(
        "hugepages", "the nodes on 2 MB pages", "green", "unigram/hugepages.c", builds_huge=True
    ),
    _on_symbols("chartrie", "one trie step per character", "pine", "unigram/chartrie.c"),
    _on_symbols("symbols", "one look-up prepares a character", "olive", "unigram/symbols.c"),
    _on_symbols("cached", "a cache of words", "sand", "unigram/cached.c"),
    _on_symbols("lanes", "a search without branches, in vector lanes", "salmon", "unigram/lanes.c"),
    _on_symbols("fast", "cuts wherever no piece can span", "orange", "unigram/fast.c"),
)
BY_NAME = {stage.name: stage for stage in STAGES}

_USUAL_TASKS = ("documents", "scripts")
_FULL = Sizes(SIZES, detailed_tokens=(514,), most_inputs=400)
_QUICK = Sizes((130, 514), detailed_tokens=(514,), most_inputs=134, most_documents=80)


def plan(options: StudyOptions) -> Plan:
    planned = Planner("Unigram", MODEL, STAGES, _FULL, _QUICK, _USUAL_TASKS).plan(options)
    if planned.details["model"] == MODEL:
        return planned
    notice = f"The published figures and claims are about {MODEL}."
    return replace(planned, notices=[*planned.notices, notice])


STUDY = Study(
    "unigram",
    "A faster Unigram tokenizer",
    plan,
    CITATION,
    PUBLISHED,
    CLAIMS,
    tasks=(*TASKS, "scripts"),
    stages=STAGES,
    views=("unigram", "layouts", "tokenizing"),
    phases=PHASES,
    steps=STEPS,
    post=POST,
)
