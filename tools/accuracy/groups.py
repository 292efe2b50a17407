"""What the accuracy benchmark measures: each group is a plan, and pairs that differ in one way."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from workbench.harness.study import Plan
from workbench.studies import find_study, kernels
from workbench.studies.layouts.layout import EXAMPLES, open_layout, variants
from workbench.studies.options import StudyOptions
from workbench.studies.tokenizing.model import Model
from workbench.studies.unigram.published import MODEL

CORPORA = ("ntrex-eng", "ntrex-rus", "ntrex-zho", "code")
DOCUMENTS = 60  # timed, after as many of warm-up

# A change, and the subjects before and after it.
PAIRS = {
    "huge pages": ("packed", "hugepages"),
    "a padded node": ("popcount", "popcount ALIGN=64"),
    "a branch made branchless": ("branchy", "branchless"),
}


def tokenizers(name, corpora, layouts=()):
    study = find_study(name)
    subjects = [*(stage.name for stage in study.stages), *layouts]
    plan = study.plan(StudyOptions(subjects=subjects, corpus=corpora, document_bytes=[2048]))
    return replace(plan, workloads=list(map(shortened, plan.workloads)))


def shortened(workload):
    lists = ("warm_up", "inputs", "input_bytes", "expected")
    return replace(workload, **{name: getattr(workload, name)[:DOCUMENTS] for name in lists})


def unigram(corpora, files):
    layouts = list(map(open_layout, files or EXAMPLES))
    layouts += [] if files else variants(open_layout("popcount"), {"ALIGN": [64]})
    return tokenizers("unigram", corpora, [each.subject(Model(MODEL)) for each in layouts])


def machine():
    plan = find_study("machine").plan(StudyOptions())
    # The simulator would need minutes for one lap of the largest rings.
    small = [each for each in plan.workloads if each.parameters.get("bytes", 0) <= 2**22]
    kept = [each for each in small if "malloc" not in each.name]
    return replace(plan, workloads=[replace(each, detailed=True) for each in kept])


def branches():
    file = Path(__file__).with_name("branches.c")
    prototype = "uint64_t ranks(const uint32_t *values, uint32_t, const uint32_t *keys, uint32_t)"
    subjects = [
        kernels.c_function(file, prototype, "branchy"),
        kernels.c_function(file, prototype, "branchless", ["-DBRANCHLESS"]),
    ]

    def oracle(values, _size, keys, _count):
        return np.searchsorted(values, keys).sum()

    def workload(size):
        random = np.random.default_rng(size)
        values = np.sort(random.integers(2**32, size=size, dtype=np.uint32))
        keys = random.integers(2**32, size=(80, 1000), dtype=np.uint32)
        return kernels.cases(f"{size:,} values", [(values, size, k, len(k)) for k in keys], oracle)

    return Plan(subjects, [workload(2**power) for power in (10, 14, 18)])


GROUPS = {
    "unigram": unigram,
    "bpe": lambda corpora, _: tokenizers("bpe", corpora),
    "wordpiece": lambda corpora, _: tokenizers("wordpiece", corpora),
    "machine": lambda *_: machine(),
    "branches": lambda *_: branches(),
}
