"""The WordPiece study: BERT's tokenizer, stage by stage. It has no published figures."""

from workbench.harness.study import Study
from workbench.studies.staged import TASKS, Staged
from workbench.tokenizer.stages import WORDPIECE_STAGES

MODEL = "google-bert/bert-base-uncased"

_PLAN = Staged("WordPiece", MODEL, WORDPIECE_STAGES).plan
STUDY = Study("wordpiece", "A faster WordPiece tokenizer", _PLAN, tasks=TASKS)
