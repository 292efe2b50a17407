"""A subject is something to measure. Workers import this file, so it imports little."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

if TYPE_CHECKING:
    from workbench.harness.installs import Package
    from workbench.harness.workload import Workload
    from workbench.native.build import Toolchain

# A peer's wrong answer or failed install is noted. That of any other subject fails the run.
Role = Literal["stage", "library", "user", "peer"]


@dataclass(frozen=True)
class Launch:
    """How a worker loads a subject: by calling `loader(**arguments)`, which returns `Loaded`."""

    loader: Callable[..., "Loaded"]  # a module-level function, since it travels by name
    arguments: Mapping[str, Any] = field(default_factory=dict)
    imports: tuple[str, ...] = ()  # modules to import before the load is timed
    packages: tuple["Package", ...] = ()
    environment: Mapping[str, str] = field(default_factory=dict)
    # Saved in the run. `version` must change whenever the measured code does.
    details: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Subject:
    name: str
    role: Role
    about: str
    # Runs in the parent and compiles what is needed. Some probes ask for a build of their own.
    launch: Callable[["Toolchain"], Launch]
    marks_phases: bool = False  # its C calls `enter_phase`
    cannot: Callable[["Workload"], str] | None = None  # why a workload is beyond it, if it is
    colour: str = ""  # a name in `report.palette.COLOURS`; else it gets one that is free
    huge_pages: bool = False  # it asks for them, so the run measures what they gain on its machine


@dataclass(frozen=True)
class Data:
    """Memory for the trace probe to name: a C object, whose pointers it follows, or an array."""

    name: str
    address: int
    type: str = ""  # of the object or of each record, as the subject's binary names it
    bytes: int = 0  # of an array
    record_bytes: int = 1  # if the binary does not know the type


@dataclass(frozen=True)
class Loaded:
    """A subject inside its worker. All but `call` is optional.

    A command or a service, which times itself, has no `call` and does its work in `figures`.
    """

    call: Callable[[Any], Any] | None
    answer: Callable[[Any], bytes] | None = None  # a call's result, written as the oracle's is
    configure: Callable[["Workload"], None] | None = None  # first thing in each cell
    figures: Callable[["Workload"], Mapping[str, float]] | None = None  # own metrics, after timing
    facts: Callable[[], Mapping[str, str]] | None = None  # what it found out about itself
    binary: Path | None = None
    # For a subject whose call depends on the workload: what the cell measures instead, and on what.
    adapt: Callable[["Workload"], tuple["Loaded", "Workload"]] | None = None
    data: Callable[[], Sequence[Data]] | None = None  # where its state is, besides C's globals
