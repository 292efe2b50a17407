"""The stages of the three tokenizer studies, by names like "darts" and "bpe/naive"."""

from workbench.studies import find_study

UNIGRAM, BPE, WORDPIECE = (
    {prefix + stage.name: stage for stage in find_study(study).stages}
    for study, prefix in (("unigram", ""), ("bpe", "bpe/"), ("wordpiece", "wordpiece/"))
)
STAGES = UNIGRAM | BPE | WORDPIECE
