"""Python's handle on the simulator (`native/trace/simulator.c`)."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from workbench.harness.trace.model import Model
from workbench.harness.trace.program import LONGEST_BLOCK, Block, Instruction
from workbench.harness.trace.tracer import declarations
from workbench.native.build import Kernel, import_binary

KERNEL = Kernel(
    "simulator",
    ("trace/simulator.c",),
    declarations("trace/types.h")
    + """
    simulation *new_simulation(const structures *sizes, const timing *timings, int count);
    const double *cycles_of(simulation *, int core);
    void simulate(simulation *, const uint64_t *trace, const uint64_t *end);
    """,
)
_MOST_BLOCKS = 2**16  # as in shared.h


class Simulator:
    """The first model is the machine. The others may differ from it in timing alone."""

    def __init__(self, binary: Path, models: Sequence[Model]) -> None:
        module = import_binary(binary, binary.stem)
        self._ffi, self.lib = ffi, _ = module.ffi, module.lib
        timings = ffi.new("timing[]", list(map(_timing, models)))
        sizes = ffi.new("structures *", _structures(models[0]))
        self.state = self.lib.new_simulation(sizes, timings, len(models))
        self.instructions: list[Instruction] = []
        self._cores, self._block_count = len(models), 0
        self._branches: dict[int, int] = {}
        self._arrays: dict[str, Any] = {}
        self._provide("blocks", "block", _MOST_BLOCKS)
        self._provide("instructions", "instruction", _MOST_BLOCKS * LONGEST_BLOCK)
        self._provide("code", "code_counts", _MOST_BLOCKS * LONGEST_BLOCK)

    def add_block(self, block: Block) -> None:
        first, count = len(self.instructions), len(block.instructions)
        branch = self._branches.setdefault(block.end, len(self._branches))
        described = first, count, block.value_bytes // 8, branch, block.end
        self._arrays["blocks"][self._block_count] = described
        self._arrays["instructions"][first : first + count] = list(
            map(_instruction, block.instructions)
        )
        self._block_count += 1
        self.instructions += block.instructions

    def play(self, start: int, end: int) -> None:
        cast = self._ffi.cast
        self.lib.simulate(self.state, cast("uint64_t *", start), cast("uint64_t *", end))

    def set_huge_pages(self, ranges: Sequence[tuple[int, int]]) -> None:
        self._provide("huge_regions", "region", len(ranges))[0 : len(ranges)] = ranges
        self.state.huge_region_count = len(ranges)

    def set_regions(self, regions: Sequence[tuple[int, int, int, int]], counters: int) -> None:
        self._provide("regions", "region", len(regions))[0 : len(regions)] = regions
        self.state.region_count = len(regions)
        self._provide("data", "data_counts", counters)

    def start_counting(self) -> None:
        self.state.totals = self._ffi.new("totals *")[0]
        self.state.stage = self.lib.COUNTING

    def record_loads(self, most: int) -> None:
        self._provide("loads", "timed_load", most)
        self.state.most_loads = most

    def cycles(self) -> NDArray[np.float64]:
        """So far: a row for each model, and a column for each cause."""
        rows = (self.lib.cycles_of(self.state, core) for core in range(self._cores))
        return np.array([list(row[0 : self.lib.CAUSES]) for row in rows])

    def code_counts(self) -> NDArray[np.float64]:
        """A row for each instruction: executions, cycles, mispredictions, then `DataCounts`."""
        return self._rows("code", "code_counts")[: len(self.instructions)]

    def data_counts(self) -> NDArray[np.float64]:
        """A row of `DataCounts` for each offset in the record of each table."""
        return self._rows("data", "data_counts")

    def _rows(self, field: str, kind: str) -> NDArray[np.float64]:
        numbers = np.frombuffer(self._ffi.buffer(self._arrays[field]), np.float64)
        return numbers.reshape(-1, self._ffi.sizeof(kind) // 8)

    def _provide(self, field: str, kind: str, count: int) -> Any:
        """Zeroed memory that takes no room until it is touched."""
        memory = np.zeros(max(count, 1) * self._ffi.sizeof(kind), np.uint8)
        self._arrays[field] = self._ffi.from_buffer(f"{kind}[]", memory)
        setattr(self.state, field, self._arrays[field])
        return self._arrays[field]


def _structures(model: Model) -> dict[str, Any]:
    def shapes(*names: str) -> list[tuple[int, int]]:
        caches = (model.caches[name] for name in names)
        return [(each.size // each.line, each.ways) for each in caches]

    return {
        "caches": shapes("L1d", "L2", "L3"),
        "tlbs": shapes("TLB1", "TLB2"),
        "predictor_entries": model.core.predictor_entries,
        "page_tables": 2 if model.is_virtual else 1,
    }


def _timing(model: Model) -> dict[str, Any]:
    core, memory = model.core, model.memory
    other_names = ("l1", "l2", "predictor_entries")
    return {name: value for name, value in vars(core).items() if name not in other_names} | {
        "latency": (core.l1, core.l2, memory.l3, memory.memory),
        "walk": memory.walk,
        "memory_line": memory.line,
        "perfect_predictor": model.perfect_predictor,
        "perfect_tlb": model.perfect_tlb,
    }


def _instruction(it: Instruction) -> tuple[Any, ...]:
    """In the order of its C fields. Each list of registers keeps room for the 0 that ends it."""
    registers = sorted(it.sources)[:7], sorted(it.address_sources)[:3], sorted(it.results)[:5]
    operands = [vars(each) for each in it.operands[:2]]
    line = it.address // 64 % 256
    return *registers, it.updated_base, line, *it.cost, it.branch, len(operands), operands
