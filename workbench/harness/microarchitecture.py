"""What Linux does not say about a CPU: its TLBs, its core, and which perf events mean what.

Event codes are from the kernel's `tools/perf/pmu-events`. AMD's and Arm's are given raw, since an
older perf has no names for newer cores, or the wrong ones. Intel's are given by name, since its
codes move between generations, with the raw code to fall back on where we know the generation.
"""

from dataclasses import dataclass

from workbench.harness.record import Machine
from workbench.harness.trace.model import Core

Events = dict[str, tuple[str, ...]]  # what to count -> the spellings to try, in order


@dataclass(frozen=True)
class Microarchitecture:
    name: str
    events: Events
    tlb_entries: tuple[int, int] = (64, 2048)  # first and second level, for data
    second_tlb_ways: int = 8

    @property
    def core(self) -> Core:
        return _CORES.get(self.name, Core())


# From AMD's and Intel's optimization guides, and Agner Fog's "The microarchitecture of Intel, AMD
# and VIA CPUs". Zen forwards a store to a load by renaming, at little or no cost. Predictors
# are not published: Zen 3's is sized by the machine study's branch patterns, and the rest guessed.
_CORES = {
    "Zen 2": Core(
        5, 224, 18, (4, 1, 4, 2, 2, 1), l2=12, forwarding=1, store_queue=48, miss_buffers=22
    ),
    "Zen 3": Core(6, 256, 15, l2=12, forwarding=1, miss_buffers=24, predictor_entries=8192),
    "Zen 4": Core(6, 320, 15, forwarding=1, predictor_entries=8192, miss_buffers=24),
    "Zen 5": Core(
        8,
        448,
        18,
        (6, 3, 4, 3, 4, 2),
        forwarding=1,
        scheduler=144,
        fetch_width=12,
        predictor_entries=8192,
        store_queue=104,
        miss_buffers=64,
    ),
    "Skylake": Core(
        4,
        224,
        16,
        (4, 1, 3, 2, 2, 1),
        l1=5,
        store_queue=56,
        fetch_width=6,
        miss_buffers=10,
        predictor_entries=1024,
    ),
    "Ice Lake": Core(
        5,
        352,
        16,
        (4, 1, 3, 2, 2, 2),
        l1=5,
        scheduler=160,
        store_queue=72,
        miss_buffers=12,
        predictor_entries=2048,
    ),
    "Golden Cove": Core(
        6,
        512,
        17,
        (5, 1, 3, 2, 3, 2),
        l1=5,
        l2=16,
        forwarding=1,
        scheduler=205,
        store_queue=112,
        predictor_entries=2048,
    ),
}


_EVERYWHERE: Events = {
    "instructions": ("instructions",),
    "cycles": ("cycles",),
    "branch_misses": ("branch-misses",),
    "l1_accesses": ("L1-dcache-loads",),
    "l1_misses": ("L1-dcache-load-misses",),
}


def _intel(walk_code: str = "") -> Events:
    spellings = {
        "l2_accesses": ("l2_rqsts.all_demand_data_rd", "re124"),
        "l2_misses": ("l2_rqsts.demand_data_rd_miss", "r2124"),
        "l3_accesses": ("mem_load_retired.l2_miss", "r10d1"),
        "l3_misses": ("mem_load_retired.l3_miss", "r20d1"),
        "tlb_walks": ("dtlb_load_misses.walk_completed", f"r0e{walk_code}"),
        "tlb_walk_cycles": ("dtlb_load_misses.walk_active", f"r010010{walk_code}"),  # cmask 1
    }
    return _EVERYWHERE | {name: both if walk_code else both[:1] for name, both in spellings.items()}


def _zen(l2_mask: str) -> Events:
    """AMD's L3 counters cannot follow a process, so demand fills by source stand in for them."""
    return _EVERYWHERE | {
        "l2_accesses": (f"r{l2_mask}60",),
        "l2_misses": ("r0864",),
        "l3_accesses": ("r4a43",),  # from this core complex's L3, or from memory
        "l3_misses": ("r4843",),  # from memory, near or far
        "tlb_walks": ("rf045",),
    }


_ARM = _EVERYWHERE | {
    "branch_misses": ("br_mis_pred_retired", "branch-misses"),
    # By name, the kernel offers only those of the architecture's events that this core has.
    "l2_accesses": ("l2d_cache",),
    "l2_misses": ("l2d_cache_refill",),
    "l3_accesses": ("ll_cache_rd", "l3d_cache"),
    "l3_misses": ("ll_cache_miss_rd", "l3d_cache_refill"),
    "tlb_walks": ("dtlb_walk",),
    "tlb_walk_cycles": ("dtlb_walk_percyc",),
}

_SKYLAKE = {0x4E, 0x55, 0x5E, 0x8E, 0x9E, 0xA5, 0xA6}
_ICE_LAKE = {0x6A, 0x6C, 0x7D, 0x7E, 0x8C, 0x8D, 0xA7}
_GOLDEN_COVE_SERVER = {0x8F, 0xCF, 0xAD, 0xAE}
_GOLDEN_COVE_HYBRID = {0x97, 0x9A, 0xB7, 0xBA, 0xBF, 0xAA, 0xAC}


def identify(machine: Machine) -> Microarchitecture:
    family, model = machine.family, machine.model
    if machine.vendor == "AuthenticAMD":
        if family == 0x17 and model >= 0x30:
            return Microarchitecture("Zen 2", _zen("c8"), (64, 2048), 16)
        if family == 0x19 and (0x10 <= model <= 0x1F or model >= 0x60):
            return Microarchitecture("Zen 4", _zen("e8"), (72, 3072), 24)
        if family == 0x19:
            return Microarchitecture("Zen 3", _zen("e8"), (64, 2048), 16)
        if family == 0x1A:
            return Microarchitecture("Zen 5", _zen("e0"), (96, 4096), 16)
    if machine.vendor == "GenuineIntel":
        if family == 6 and model in _SKYLAKE:
            return Microarchitecture("Skylake", _intel("08"), (64, 1536), 12)
        if family == 6 and model in _ICE_LAKE:
            return Microarchitecture("Ice Lake", _intel("08"), (64, 2048), 16)
        if family == 6 and model in _GOLDEN_COVE_SERVER:
            return Microarchitecture("Golden Cove", _intel("12"), (96, 2048), 16)
        if family == 6 and model in _GOLDEN_COVE_HYBRID:  # a raw code would misread an E-core
            return Microarchitecture("Golden Cove", _intel(), (96, 2048), 16)
        return Microarchitecture("", _intel())
    return Microarchitecture("", _ARM if machine.architecture == "aarch64" else _EVERYWHERE)
