"""The BPE study's declaration."""

from functools import partial

from workbench.harness.study import Study
from workbench.studies.bpe.claims import CITATION, CLAIMS, POST
from workbench.studies.tokenizing.plan import STEPS, TASKS, Planner
from workbench.studies.tokenizing.stages import PHASES, TokenizerStage

MODEL = "openai-community/gpt2"

_MERGES = ("model.pairs.buckets", "model.pairs.slots", "model.merged", "model.token_trie")
_stage = partial(TokenizerStage, family="BPE", reads=_MERGES)
_on_huge_pages = partial(_stage, huge_pages=True)
_with_words = partial(_on_huge_pages, reads=(*_MERGES, "prebuilt.whole_words"))
STAGES = (
    _stage("naive", "a regular expression, and a new queue for each word", "indigo", "bpe/naive.c"),
    _stage("scratch", "merges in memory that the caller owns", "blue", "bpe/scratch.c"),
    _stage("linked", "small records, and candidates that are integers", "sky", "bpe/linked.c"),
    _stage("bitstream", "the pattern as Boolean operations on masks", "teal", "bpe/bitstream.c"),
    _stage("cached", "a cache of words", "sand", "bpe/cached.c"),
    _on_huge_pages("hugepages", "the tables on 2 MB pages", "green", "bpe/hugepages.c"),
    _on_huge_pages("blocks", "the cache probed a block at a time", "lime", "bpe/blocks.c"),
    _on_huge_pages("symbols", "one look-up prepares a character", "olive", "bpe/symbols.c"),
    _on_huge_pages("cuts", "cuts wherever no merge can span", "salmon", "bpe/cuts.c"),
    _on_huge_pages("rounds", "new words merge in rounds, with no queue", "pine", "bpe/rounds.c"),
    _with_words("words", "a table of the words that are one token", "maroon", "bpe/words.c"),
    _with_words("junctions", "cuts between any two characters", "red", "bpe/junctions.c"),
    _with_words("fast", "characters merged in advance", "orange", "bpe/fast.c"),
)

_PLAN = Planner("BPE", MODEL, STAGES).plan
STUDY = Study(
    "bpe",
    "A faster BPE tokenizer",
    _PLAN,
    CITATION,
    claims=CLAIMS,
    tasks=TASKS,
    stages=STAGES,
    views=("stages", "tokenizing"),
    phases=PHASES,
    steps=STEPS,
    post=POST,
)
