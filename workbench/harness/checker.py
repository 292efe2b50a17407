"""Hold each subject's answers against the oracle's, once, before any measurement counts."""

from workbench.harness import cell
from workbench.harness.launcher import CellFailed
from workbench.harness.results import Results
from workbench.harness.scheduler import Scheduler, Session
from workbench.harness.study import Plan
from workbench.harness.subject import Subject


class Checker:
    def __init__(self, plan: Plan, scheduler: Scheduler, results: Results) -> None:
        self._plan, self._scheduler, self._results = plan, scheduler, results
        self._checked: set[str] = set()
        self.failures: dict[str, str] = {}  # the subjects whose wrong answers fail the run

    def check(self, session: Session) -> None:
        subject, results = session.subject, self._results
        if subject.name in self._checked:
            return
        self._checked.add(subject.name)
        for workload in results.workloads(subject):
            try:
                checked = session.perform(cell.check, workload)
            except CellFailed as failure:
                results.give_up(subject, [workload], str(failure))
                continue
            if checked is None:
                continue
            wrong, own = checked
            results.add(subject, workload, "mismatches", [len(wrong)])
            for metric, value in own.items():
                results.add(subject, workload, metric, [value])
            if not wrong:
                continue
            differs = f"differs from the oracle on {len(wrong)} of {len(workload.inputs)} inputs"
            results.mark_differing(subject, workload, differs)
            if subject.role != "peer":
                example = repr(workload.inputs[wrong[0]])[:80]
                message = f"{subject.name} {differs} ({workload}), first on {example}"
                self.failures.setdefault(subject.name, message)
        if subject.name in self.failures:
            results.give_up(
                subject, self._plan.workloads, "differs from the oracle, so was not timed"
            )

    def check_all(self) -> None:
        """For probes whose workers run another build than the one that users get."""

        def check_one(subject: Subject, cpu: int) -> None:
            with self._scheduler.session(subject, cpu) as session:
                self.check(session)

        subjects = [each for each in self._plan.subjects if each.name not in self._checked]
        if unchecked := list(filter(self._results.workloads, subjects)):
            self._scheduler.side_by_side("check", unchecked, check_one)
