"""Test the harness itself: how often does it see a difference that is not there, or miss one?

Each trial is an ordinary run of five copies of one subject and a sixth that is slowed on purpose.
The five give ten comparisons, each made by `workbench compare`'s own test.
"""

import tempfile
from dataclasses import dataclass, replace
from itertools import combinations
from pathlib import Path

from workbench.errors import WorkbenchError
from workbench.harness import known_kernels
from workbench.harness.runner import run_study
from workbench.harness.slowdown import stretched
from workbench.harness.study import OnProgress, Plan, Progress, Study
from workbench.harness.workload import Workload
from workbench.report.compare import Test, compare_subjects
from workbench.studies import find_study
from workbench.studies.options import StudyOptions

_COPIES = [f"copy-{number}" for number in range(1, 6)]
_PAIRS = list(combinations(_COPIES, 2))
TEST = Test(level=0.01, threshold=0)  # a threshold would hide false verdicts


@dataclass(frozen=True)
class Calibration:
    comparisons: int
    false_verdicts: int
    planted: int
    found: int

    @property
    def passes(self) -> bool:
        return self.false_verdicts <= 0.05 * self.comparisons and self.found >= 0.9 * self.planted


def calibrate(
    comparisons: int = 200,
    slowdown: float = 0.05,
    subject: str | None = None,
    rounds: int | None = None,
    progress: OnProgress = lambda _: None,
) -> Calibration:
    """`subject` is one of the Unigram study's. The default, a pointer chase, loads much faster."""
    if comparisons < 1 or not 0 < slowdown < 100:
        raise WorkbenchError("Calibration needs at least one comparison and a positive slowdown.")
    plan = _plan(subject)
    copies = [stretched(plan.subjects[0], name, 0) for name in _COPIES]
    plan = replace(plan, subjects=[*copies, stretched(plan.subjects[0], "slowed", slowdown)])
    study = Study("calibration", "Calibration", lambda _: plan)

    trials, false_verdicts, found = -(-comparisons // len(_PAIRS)), 0, 0
    for trial in range(trials):
        progress(Progress("calibrate", trial, trials, f"{false_verdicts} false, {found} found"))
        with tempfile.TemporaryDirectory() as folder:
            run = run_study(study, StudyOptions(probes=["clock"], rounds=rounds), Path(folder))
        outcomes = [
            compare_subjects(run, *pair, TEST).changes[0].outcome
            for pair in [(_COPIES[0], "slowed"), *_PAIRS]
        ]
        found += outcomes[0] == "slower"
        false_verdicts += sum(outcome != "no clear difference" for outcome in outcomes[1:])
    return Calibration(trials * len(_PAIRS), false_verdicts, trials, found)


def _plan(subject: str | None) -> Plan:
    if subject:
        return find_study("unigram").plan(
            StudyOptions(subjects=[subject], tokens=[514], modes=["replay"])
        )
    chase = known_kernels.subject(
        "chase", ring=(4096, 64)
    )  # 256 KB: out of L1 and within L2, like a trie
    return Plan([chase], [Workload("ring", "replay", {"steps": 16_384}, inputs=[16_384])])
