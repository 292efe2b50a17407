"""A study is a declaration. Adding one changes nothing in the harness."""

import os
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from workbench.errors import WorkbenchError
from workbench.harness.record import Claim, Measurement, Metric, Post, Setting
from workbench.harness.subject import Subject
from workbench.harness.workload import Workload

PathLike = str | os.PathLike[str]


@dataclass(frozen=True)
class Options:
    """What the user asked for. Whatever is empty or None, the study or the protocol decides.

    These are the harness's own. A plan gets a subclass, with those that only studies read.
    """

    quick: bool = False
    subjects: Sequence[PathLike | Subject] = ()  # names, C files, or ready-made subjects
    modes: Sequence[str] = ()
    tasks: Sequence[str] = ()
    probes: Sequence[str] = ()
    protocol: str | None = None
    rounds: int | None = None
    geometry: str | None = None
    cpu: int | None = None
    timeout: int | None = None


@dataclass(frozen=True)
class Plan:
    subjects: Sequence[Subject]
    workloads: Sequence[Workload]
    details: Mapping[str, str] = field(default_factory=dict)  # saved in the run
    notices: Sequence[str] = ()

    def __post_init__(self) -> None:
        """Measurements are filed by name."""
        for kind, every in (("subject", self.subjects), ("workload", self.workloads)):
            names = [each.name if isinstance(each, Subject) else str(each) for each in every]
            if not names:
                raise WorkbenchError(f"The study has no {kind}.")
            name, uses = Counter(names).most_common(1)[0]
            if uses > 1:
                raise WorkbenchError(f"Two {kind}s are named {name!r}: rename one of them.")


@dataclass(frozen=True)
class Stage:
    """One step of a study's ladder. It adds one idea to the stage before it."""

    name: str
    about: str  # that idea, in one line
    colour: str  # a name in `report.palette.COLOURS`
    file: str = ""  # its C, under `native/`
    huge_pages: bool = False  # whether the tables that are built for it lie on 2 MB pages


@dataclass(frozen=True)
class Study:
    name: str
    title: str
    plan: Callable[[Any], Plan]  # given the options
    citation: str = ""
    published: Sequence[Measurement] = ()
    claims: Sequence[Claim] = ()
    metrics: Mapping[str, Metric] = field(default_factory=dict)  # those its subjects bring
    tasks: Sequence[str] = ()  # the groups of workloads that a user can choose among
    usual: Mapping[str, Any] = field(default_factory=dict)  # options, where the user gave none
    stages: Sequence[Stage] = ()
    # The groups of tables and charts that its runs get, besides those that suit every run.
    views: Sequence[str] = ("cells",)
    # The name and label of each phase that its C marks with `enter_phase`, numbered from 1.
    phases: Mapping[str, str] = field(default_factory=dict)
    steps: Setting | None = None  # how its stages are compared; by default, on unseen inputs' p50
    post: Post | None = None


@dataclass(frozen=True)
class Progress:
    """Sent on the caller's thread. Raising KeyboardInterrupt from the callback stops the run."""

    step: str
    done: int
    total: int
    detail: str = ""


OnProgress = Callable[[Progress], None]


def choose(what: str, names: Iterable[str], known: Iterable[str]) -> None:
    """Refuse a name that is not known."""
    known = list(known)
    for name in names:
        if name not in known:
            raise WorkbenchError(f"Unknown {what} {name!r}: choose from {', '.join(known)}.")


def refuse(study: str, options: Options, *unused: str) -> None:
    """Refuse options that the study would ignore."""
    for option in unused:
        if getattr(options, option):
            raise WorkbenchError(f"The {study} study takes no --{option.replace('_', '-')}.")
