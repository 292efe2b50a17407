"""Facts about this machine, saved in every run."""

import os
import platform
import re
import subprocess
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from workbench.harness import known_kernels
from workbench.harness.cores import CPUS, read
from workbench.harness.microarchitecture import identify
from workbench.harness.record import Cache, Machine
from workbench.native import cpu as features
from workbench.native.build import NATIVE

THP = Path("/sys/kernel/mm/transparent_hugepage/enabled")
_UNITS = {"K": 2**10, "M": 2**20, "G": 2**30}


def describe(cpu: int, measure_clock: bool = True) -> Machine:
    """The machine as seen from one CPU, since a hybrid's cores differ."""
    info = cpuinfo(cpu)
    chosen = re.search(r"\[(\w+)\]", read(THP))
    arm_part = f"Arm part {info['CPU part']}" if "CPU part" in info else ""
    return Machine(
        cpu=info.get("model name") or arm_part or platform.processor() or platform.machine(),
        architecture=platform.machine(),
        system=f"{platform.system()} {platform.release()}",
        python=platform.python_version(),
        compiler=tool_version(NATIVE.command()),
        vendor=info.get("vendor_id", ""),
        family=int(info.get("cpu family", 0)),
        model=int(info["model"]) if info.get("model", "").isdigit() else 0,
        cpu_count=os.cpu_count() or 0,
        virtual="hypervisor" in features.features(),
        caches=_caches(cpu),
        governor=read(CPUS / f"cpu{cpu}/cpufreq/scaling_governor"),
        transparent_huge_pages=chosen[1] if chosen else "",
        reserved_huge_pages=int(fields(read(Path("/proc/meminfo"))).get("HugePages_Total", 0)),
        core_ghz=round(known_kernels.core_ghz(cpu), 3) if measure_clock else 0.0,
    )


def with_page_walks(machine: Machine, cpu: int) -> Machine:
    entries = identify(machine).tlb_entries[1]
    small, huge = (round(known_kernels.walk_ns(cpu, entries, each), 1) for each in (False, True))
    return replace(machine, small_page_walk_ns=small, huge_page_walk_ns=huge)


def fields(text: str) -> dict[str, str]:
    """The `name: value` lines of a file in /proc."""
    pairs = (line.partition(":") for line in text.splitlines())
    return {name.strip(): value.strip() for name, _, value in pairs}


def cpuinfo(cpu: int) -> dict[str, str]:
    blocks = map(fields, read(Path("/proc/cpuinfo")).split("\n\n"))
    return next((block for block in blocks if block.get("processor") == str(cpu)), {})


def tool_version(command: Sequence[str]) -> str:
    """The first line of `--version`, or nothing if the tool is missing or broken."""
    try:
        result = subprocess.run(
            [*command, "--version"], capture_output=True, errors="replace", timeout=30, check=True
        )
    except (OSError, subprocess.SubprocessError):
        return ""
    return result.stdout.partition("\n")[0].strip()


def parse_size(text: str) -> int:
    """
    >>> parse_size("48K"), parse_size("2m"), parse_size("512")
    (49152, 2097152, 512)
    """
    unit = _UNITS.get(text[-1:].upper())
    return int(float(text[:-1]) * unit) if unit else int(text)


def _caches(cpu: int) -> dict[str, Cache]:
    caches = {}
    for folder in sorted((CPUS / f"cpu{cpu}/cache").glob("index*")):
        size, ways = read(folder / "size"), read(folder / "ways_of_associativity")
        if size and ways:
            kind = {"Data": "d", "Instruction": "i"}.get(read(folder / "type"), "")
            line = int(read(folder / "coherency_line_size") or 64)
            caches[f"L{read(folder / 'level')}{kind}"] = Cache(parse_size(size), int(ways), line)
    return caches
