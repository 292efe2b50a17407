"""Which instruction sets to compile for, and which of them this CPU can run."""

import platform
from functools import cache
from pathlib import Path

from workbench.errors import WorkbenchError

_V2 = frozenset({"cx16", "lahf_lm", "popcnt", "sse4_1", "sse4_2", "ssse3"})
_V3 = _V2 | {"abm", "avx", "avx2", "bmi1", "bmi2", "f16c", "fma", "movbe", "xsave"}
_V4 = _V3 | {"avx512f", "avx512bw", "avx512cd", "avx512dq", "avx512vl"}

# The x86-64 psABI levels, best first, with the features that each needs as Linux spells them.
_LEVELS = {"x86-64-v4": _V4, "x86-64-v3": _V3, "x86-64-v2": _V2}
TARGETS = ("native", *_LEVELS, "portable")


@cache
def features() -> frozenset[str]:
    """This CPU's feature flags; empty where there is no /proc to ask."""
    try:
        with Path("/proc/cpuinfo").open() as lines:
            listed = next((line for line in lines if line.startswith(("flags", "Features"))), "")
    except OSError:
        return frozenset()
    return frozenset(listed.partition(":")[2].split())


def runnable_targets() -> list[str]:
    """The targets that run on this CPU, fastest first."""
    return ["native", *(name for name, needs in _LEVELS.items() if needs <= features()), "portable"]


def target_flags(target: str) -> list[str]:
    if target not in TARGETS:
        raise WorkbenchError(f"Unknown target {target!r}: choose one of {', '.join(TARGETS)}.")
    if target == "portable":
        return ["-DWORKBENCH_PORTABLE"]
    if target == "native" and platform.machine() != "x86_64":
        return []  # every 64-bit Arm has NEON, and compilers spell "native" differently there
    return [f"-march={target}"]
