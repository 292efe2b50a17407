"""The parameters of the simulated machine: from a table of cores, or measured by pointer chases.

Nothing here is fitted to a subject.
"""

from dataclasses import dataclass, replace
from typing import Any

from workbench.harness.record import Cache


@dataclass(frozen=True)
class Core:
    """What vendors' manuals and published microbenchmarks say of a core. Times are in cycles."""

    width: float = 6  # instructions dispatched in a cycle
    window: int = 320  # the reorder buffer
    penalty: float = 15  # from a mispredicted branch to the dispatch of what really follows
    # In a cycle: integer operations, multiplies, vector operations, branches, loads, stores.
    per_cycle: tuple[int, ...] = (4, 1, 4, 2, 3, 2)
    fetch_width: int = 8  # instructions in one fetch
    correction: float = 3  # lost when the slow predictor overrules the quick one
    scheduler: int = 96  # integer and memory operations that can wait to start
    l1: float = 4
    l2: float = 14
    forwarding: float = 4  # from a store to a load of the same address
    second_tlb: float = 7
    store_queue: int = 64
    miss_buffers: int = 16
    predictor_entries: int = 4096  # in each of eight tables


@dataclass(frozen=True)
class Memory:
    """What only measuring can tell, in cycles: see `known_kernels.measure_memory`."""

    l3: float
    memory: float
    walk: float  # with the page tables in L2
    line: float  # between one line from memory and the next, at best
    has_huge_tlb_entries: bool  # a host may back a guest's huge pages with small ones


@dataclass(frozen=True)
class Model:
    ghz: float
    caches: dict[str, Cache]  # as `Geometry.caches`
    core: Core
    memory: Memory
    is_virtual: bool = False
    pages: str = "actual"  # or "small" or "huge", for all memory
    perfect_predictor: bool = False
    perfect_tlb: bool = False

    def changed(self, **changes: Any) -> "Model":
        """With other values for any fields of its own, its core's or its memory's."""

        def some(of: Any) -> Any:
            nested = {"core", "memory"} if of is self else set()
            names = (changes.keys() & vars(of).keys()) - nested
            return replace(of, **{name: changes[name] for name in names})

        model: Model = some(self)
        return replace(model, core=some(self.core), memory=some(self.memory))

    def what_ifs(self) -> dict[str, "Model"]:
        """Changes of timing alone, which cost little to simulate beside the machine itself."""
        core, hit = self.core, self.core.l1
        return {
            "a perfect predictor": self.changed(perfect_predictor=True),
            "no TLB misses": self.changed(perfect_tlb=True),
            "memory as fast as L3": self.changed(memory=self.memory.l3, line=0),
            "every load hits L1": self.changed(l2=hit, l3=hit, memory=hit, line=0),
            "twice the window": self.changed(window=2 * core.window),
        }

    def __str__(self) -> str:
        core, memory = self.core, self.memory
        return (
            f"width {core.width:g}, window {core.window}, penalty {core.penalty:g}; cycles to L1 "
            f"{core.l1:g}, L2 {core.l2:g}, L3 {memory.l3:.0f}, memory {memory.memory:.0f}, "
            f"a walk {memory.walk:.0f}; {self.ghz:.2f} GHz"
            + f"; all pages {self.pages}" * (self.pages != "actual")
            + "; huge pages split by the host" * (not memory.has_huge_tlb_entries)
            + "; a perfect predictor" * self.perfect_predictor
        )
