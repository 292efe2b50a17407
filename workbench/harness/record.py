"""The format of `run.json`. Saved runs must open in every later release.

A new field needs a default. Any other change needs a new `FORMAT` and a step in `migrations.py`.
"""

from typing import Any, Literal

from msgspec import Struct

from workbench.harness.subject import Role
from workbench.harness.workload import Mode

FORMAT = 2

Source = Literal["counted", "simulated", "estimated", "published", "unavailable"]
Status = Literal["complete", "interrupted", "failed"]


class Metric(Struct, frozen=True):
    label: str
    unit: str = ""  # "%" is a fraction in the table, and a percentage only when shown
    better: Literal["lower", "higher"] = "lower"


class Measurement(Struct, frozen=True, omit_defaults=True):
    """One row of the tidy table. Counts are per call."""

    subject: str
    workload: str
    mode: Mode
    parameters: dict[str, int | str]
    metric: str
    source: Source
    value: float | None = None
    low: float | None = None
    high: float | None = None
    note: str = ""
    repeats: list[float | None] = []  # each round's value
    contended: bool = False  # something else had the core while it was timed
    differs: bool = False  # in this cell, the subject's answers are not the oracle's
    interrupted: bool = False  # it has no value only because the run was stopped


class Hotspot(Struct, frozen=True):
    """A function's simulated cost per call, or with `line` that of one line in it."""

    subject: str
    workload: str
    mode: Mode
    parameters: dict[str, int | str]
    function: str
    file: str
    line: int | None
    code: str
    instructions: float
    l1_misses: float
    l2_misses: float
    branch_misses: float


class Cache(Struct, frozen=True):
    """A cache, or with pages for lines a TLB."""

    size: int
    ways: int
    line: int = 64


class Machine(Struct, frozen=True):
    cpu: str
    architecture: str
    system: str
    python: str
    compiler: str
    vendor: str = ""
    family: int = 0
    model: int = 0
    cpu_count: int = 0
    virtual: bool = False
    caches: dict[str, Cache] = {}  # L1i, L1d, L2, L3
    governor: str = ""
    transparent_huge_pages: str = ""
    reserved_huge_pages: int = 0
    core_ghz: float = 0.0  # measured
    # What a load past the TLB's reach waits, on each size of page, if a subject uses huge ones.
    small_page_walk_ns: float | None = None
    huge_page_walk_ns: float | None = None


class SubjectRecord(Struct, frozen=True):
    name: str
    role: Role
    about: str
    details: dict[str, str] = {}
    colour: str = ""
    huge_pages: bool = False  # it asks for them; the metric `huge_bytes` is what it got


class WorkloadRecord(Struct, frozen=True):
    name: str
    mode: Mode
    parameters: dict[str, int | str]
    inputs: int
    warm_up_inputs: int
    input_bytes: int
    sha256: str
    details: dict[str, str] = {}


class Term(Struct, frozen=True):
    """Names one measurement of a run, on the study's first corpus."""

    subject: str
    metric: str
    parameters: dict[str, int | str] = {}
    mode: Mode = "replay"


class Claim(Struct, frozen=True, omit_defaults=True):
    """A published statement: `numerator`, or its ratio to `denominator`, lies within a range."""

    number: str
    text: str
    published: str
    numerator: Term | None = None
    denominator: Term | float | None = None
    low: float | None = None
    high: float | None = None
    unit: str = "x"
    note: str = ""  # without a numerator, why no run can test it
    is_headline: bool = False  # it is the publication's result, in place of its ladder's gain


class Setting(Struct, frozen=True):
    """How stages are compared: by one metric, over every corpus of one size and mode."""

    metric: str = "p50_us"
    parameters: dict[str, int | str] = {}
    mode: Mode = "unseen"


class Post(Struct, frozen=True):
    """The publication that a study reproduces."""

    stages: list[str]  # those that it has. The study's others go past it
    setting: Setting | None = None  # how it compared them, if not as the study compares its own
    # The subjects that stand for its reference, of which it measured one. A claim about one is
    # judged on a later one if the run lacks it, and the others are shown beside it.
    references: list[str] = []
    model: str = ""
    caches: dict[str, int] = {}  # its machine's, in bytes


class Record(Struct, kw_only=True):
    format: int
    version: str
    study: str
    title: str
    citation: str = ""
    started: str
    seconds: float
    status: Status
    options: dict[str, Any]
    machine: Machine
    cpus: list[int]
    details: dict[str, str] = {}  # the plan's, the simulated geometry, and tools' versions
    notices: list[str] = []
    metrics: dict[str, Metric]
    subjects: list[SubjectRecord]
    workloads: list[WorkloadRecord]
    measurements: list[Measurement]
    hotspots: list[Hotspot] = []
    published: list[Measurement] = []
    claims: list[Claim] = []
    steps: Setting | None = None  # if its stages are a ladder
    post: Post | None = None
    views: list[str] = []  # as `Study.views`
    phases: list[str] = []  # each has the metrics NAME_share and NAME_us
    is_reference: bool = False  # it ships with the package, and is not of the reader's machine
