"""Add functions, files and lines to a trace's instructions, from the debugging data."""

import os
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from workbench.errors import WorkbenchError
from workbench.harness import binutils
from workbench.harness.record import Hotspot
from workbench.harness.traces import Instruction, Trace
from workbench.native.build import SOURCES

_KEPT = 8  # the costliest functions and lines, by each cost


def with_source(trace: Trace, binaries: Mapping[str, Path]) -> Trace:
    frames = {}
    for name, binary in binaries.items():
        addresses = [each.address for each in trace.instructions if each.file == name]
        with suppress(WorkbenchError):  # without binutils there is still the assembly
            frames[name] = binutils.frames(binary, addresses)
    source: dict[str, dict[int, str]] = defaultdict(dict)
    names: dict[Path, str] = {}

    def located(it: Instruction) -> Instruction:
        chain = frames.get(it.file, {}).get(it.address, [])
        # An intrinsic is a function in the compiler's headers: the line that calls it says more.
        frame = next((each for each in chain if not _is_installed(each.file)), None)
        if frame is None:
            return it
        file = names.get(frame.file) or names.setdefault(frame.file, short_name(frame.file))
        if frame.line not in source[file]:
            source[file][frame.line] = frame.code()
        return replace(it, function=frame.function, file=file, line=frame.line)

    return replace(trace, instructions=list(map(located, trace.instructions)), source=dict(source))


def _is_installed(file: Path) -> bool:
    return "include" in file.parts and file.parts[1:2] == ("usr",)


def short_name(file: Path) -> str:
    """Ours from `native/` on, and any other by its name alone."""
    whole, ours = file.resolve(), SOURCES.resolve()
    is_ours = file.is_absolute() and whole.is_relative_to(ours)
    name = os.fsencode(whole.relative_to(ours) if is_ours else file.name)
    return name.decode(errors="backslashreplace")  # it is saved as JSON


def hotspots(trace: Trace) -> Iterator[Hotspot]:
    """The costliest functions and lines, as valgrind gives them for peers."""
    cell = trace.subject, trace.workload, trace.mode, trace.parameters
    for by_line in (False, True):
        costs: dict[tuple[str, str, int], np.ndarray] = defaultdict(lambda: np.zeros(4))
        for it in trace.instructions:
            if it.line or not by_line:
                row = it.executions, it.counts.l1_misses, it.counts.l2_misses, it.mispredictions
                costs[it.function, it.file, it.line * by_line] += row
        ranked = [sorted(costs, key=lambda place: -costs[place][by])[:_KEPT] for by in range(4)]
        for function, file, line in dict.fromkeys(place for top in ranked for place in top):
            code = trace.source.get(file, {}).get(line, "")
            counts = costs[function, file, line].round(3).tolist()
            yield Hotspot(*cell, function, file, line or None, code, *counts)
