"""The `Study` of some functions on some cases."""

import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from workbench.errors import WorkbenchError
from workbench.harness import cores
from workbench.harness.launcher import CellFailed
from workbench.harness.protocol import PROTOCOLS
from workbench.harness.scheduler import Scheduler
from workbench.harness.study import Plan, Study, choose, refuse
from workbench.harness.subject import Subject
from workbench.harness.workload import Workload
from workbench.studies.kernels import calling
from workbench.studies.options import StudyOptions

# Far apart, since a sweep's lines cross. Further subjects get whichever are free.
_COLOURS = ("blue", "orange", "green", "purple", "sky", "vermilion", "charcoal")


def study(
    name: str, title: str, subjects: Sequence[Subject], workloads: Sequence[Workload]
) -> Study:
    """Speed-ups are over the first subject, which is also the oracle of cases that have none."""
    colours = dict(enumerate(_COLOURS))
    subjects = [replace(s, colour=s.colour or colours.get(at, "")) for at, s in enumerate(subjects)]

    def plan(options: StudyOptions) -> Plan:
        refuse(name, options, "model", "corpus", "tokens", "document_bytes", "modes")
        names = list(map(str, options.subjects))
        choose("subject", names, [each.name for each in subjects])
        chosen = Plan([each for each in subjects if each.name in names or not names], workloads)
        unsolved = [each for each in workloads if calling.lacks_outcomes(each)]
        if not unsolved:
            return chosen
        solved = _solved_by(subjects[0], unsolved, options.timeout)
        return replace(
            chosen,
            workloads=[solved.get(each, each) for each in workloads],
            details={"oracle": subjects[0].name},
            notices=[f"No oracle was given, so answers are checked against {subjects[0].name}'s."],
        )

    return Study(name, title, plan)


def _solved_by(
    subject: Subject, workloads: Sequence[Workload], timeout_s: int | None
) -> dict[Workload, Workload]:
    """In a worker, since it may crash or hang."""
    cpu, protocol, solved = cores.allowed()[-1], PROTOCOLS["quick"], {}
    protocol = replace(protocol, timeout_s=timeout_s or protocol.timeout_s)
    with tempfile.TemporaryDirectory() as scratch:
        scheduler = Scheduler(workloads, protocol, [cpu], Path(scratch), lambda _: None)
        with scheduler.session(subject, cpu) as session:
            for workload in workloads:
                try:
                    outcomes = session.perform(calling.outcomes, workload)
                except CellFailed as failure:
                    raise WorkbenchError(f"{subject.name} ({workload}): {failure}.") from None
                pairs = zip(workload.inputs, outcomes, strict=True)
                inputs = [replace(case, outcome=outcome) for case, outcome in pairs]
                solved[workload] = replace(workload, inputs=inputs)
    return solved
