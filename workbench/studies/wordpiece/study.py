"""The WordPiece study's declaration."""

from functools import partial

from workbench.harness.study import Study
from workbench.studies.tokenizing.plan import STEPS, TASKS, Planner
from workbench.studies.tokenizing.stages import PHASES, TokenizerStage

MODEL = "google-bert/bert-base-uncased"

_stage = partial(TokenizerStage, family="WordPiece", huge_pages=True, reads=("prebuilt.nodes",))
STAGES = (
    _stage("greedy", "one look-up and one trie step per character", "olive", "wordpiece/greedy.c"),
    _stage("cached", "a cache of words", "sand", "wordpiece/cached.c"),
    _stage(
        "fast",
        "a table of the words that are one token",
        "orange",
        "wordpiece/fast.c",
        reads=("prebuilt.nodes", "prebuilt.whole_words"),
    ),
)

_PLAN = Planner("WordPiece", MODEL, STAGES).plan
STUDY = Study(
    "wordpiece",
    "A faster WordPiece tokenizer",
    _PLAN,
    tasks=TASKS,
    stages=STAGES,
    views=("stages", "tokenizing"),
    phases=PHASES,
    steps=STEPS,
)
