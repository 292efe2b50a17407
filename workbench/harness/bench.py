"""What a probe works with."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from workbench.harness.checker import Checker
from workbench.harness.launcher import Setup
from workbench.harness.protocol import Protocol
from workbench.harness.record import Machine
from workbench.harness.results import Results
from workbench.harness.scheduler import PLAIN, Scheduler, Session
from workbench.harness.study import OnProgress, Options, Plan
from workbench.harness.subject import Subject


@dataclass(frozen=True)
class Bench:
    plan: Plan
    options: Options
    protocol: Protocol
    phases: Mapping[str, str]  # as `Study.phases`
    machine: Machine
    scratch: Path
    scheduler: Scheduler
    checker: Checker
    results: Results
    progress: OnProgress
    checkpoint: Callable[[], None]  # saves the results so far

    def timed_in_turn(self, subjects: Sequence[Subject], setup: Setup = PLAIN) -> Iterator[Session]:
        """A checked worker for each subject that is left, alone on the first core."""
        for session in self.scheduler.in_turn(
            list(filter(self.results.workloads, subjects)), setup
        ):
            self.checker.check(session)
            session.is_timed = True
            yield session
