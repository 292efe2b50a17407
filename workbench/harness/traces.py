"""What the trace probe saves of each cell, in `traces.json.gz` beside `run.json`.

All of it is simulated. Counts and cycles are per call, except in `Load`. docs/trace.md has the
method. A new field needs a default, and goes last.
"""

from msgspec import Struct

from workbench.harness.workload import Mode

# Where cycles go, in the order of `cause` in native/trace/types.h.
CAUSES = {
    "issue": "issuing instructions",
    "mispredictions": "mispredicted branches",
    "l2": "waiting on L2",
    "l3": "waiting on L3",
    "memory": "waiting on memory",
    "walks": "TLB misses and page walks",
    "chains": "chains of dependent instructions",
}
LEVELS = ("L1", "L2", "L3", "memory")


class DataCounts(Struct, frozen=True, array_like=True):
    accesses: float = 0
    l1_misses: float = 0
    l2_misses: float = 0
    l3_misses: float = 0
    tlb_misses: float = 0  # of the first level
    tlb_walks: float = 0
    stall_cycles: float = 0  # that retirement waited for L2, L3, memory or a translation
    used_bytes: float = 0  # touched in fetched lines, while they stayed in L1

    @property
    def line_use(self) -> float | None:
        """The share of each fetched line that was used. Tables that share lines blur it."""
        return min(self.used_bytes / (64 * self.l1_misses), 1.0) if self.l1_misses else None


class Field(Struct, frozen=True, array_like=True):
    """The accesses that start in one field of a table's records."""

    name: str  # empty if the record has no fields
    offset: int
    bytes: int
    counts: DataCounts


class Table(Struct, frozen=True):
    """Named as the C names it, such as `scores`. Other memory has a name in brackets: `[stack]`."""

    name: str
    bytes: int
    record_bytes: int
    counts: DataCounts
    fields: list[Field]


class Instruction(Struct, frozen=True, array_like=True):
    """One of the subject's own. Code in other libraries has one row for each function."""

    address: int  # in its binary, as objdump shows it; 0 for a whole function
    text: str
    function: str  # where it was written, though that may have been inlined
    file: str  # a source file, or else a library
    line: int  # 0 if unknown
    executions: float
    cycles: float  # from the retirement before to its own, so they add up to the prediction
    mispredictions: float
    counts: DataCounts


class Load(Struct, frozen=True, array_like=True):
    """One load or prefetch of the timeline. Times are in cycles, from the first load."""

    address: int
    bytes: int
    table: str
    offset: int  # in that table
    instruction: int  # its place in `Trace.instructions`
    start: float  # when its address was known
    end: float  # when its line was there
    level: str  # of `LEVELS`. A hit on a line that is still on its way says L1, and is slow
    walked: bool


class Trace(Struct, frozen=True, kw_only=True):
    subject: str = ""
    workload: str = ""
    mode: Mode = "replay"
    parameters: dict[str, int | str] = {}
    calls: int  # in the window
    ghz: float
    cycles: dict[str, float]  # by `CAUSES`; their sum over `ghz` is `predicted_us`
    what_ifs: dict[str, float]  # the cycles of a call, with one thing changed
    tables: list[Table]  # most stall cycles first
    instructions: list[Instruction]  # in order of address, then the other libraries
    source: dict[str, dict[int, str]] = {}  # the lines that they name, by file and number
    cache_curve: dict[int, float]  # misses of an 8-way cache, by its bytes
    tlb_curve: dict[int, float]  # misses of an 8-way TLB of 4 KB pages, by the bytes that it maps
    sizes: dict[str, int]  # to mark on the curves: bytes of L1d, L2, L3, TLB1 and TLB2
    timeline: list[Load]  # in program order
    timeline_input: str  # if it was a text

    @property
    def total_cycles(self) -> float:
        return sum(self.cycles.values())
