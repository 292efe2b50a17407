"""Which bytes of its tables a layout reads for one text: recorded from its own C, not modelled."""

import hashlib
import os
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from workbench.cache import cache_folder, write_whole
from workbench.errors import WorkbenchError
from workbench.harness import binutils
from workbench.harness.machine import tool_version
from workbench.harness.workload import Workload
from workbench.native.build import NATIVE, Toolchain
from workbench.studies.layouts import isolated
from workbench.studies.layouts.isolated_cell import trace_loads
from workbench.studies.tokenizing.model import Model
from workbench.studies.tokenizing.stages import compile_stage

# Without optimization every load in the source is made, even one that was made just before.
_GCC = ("-O0", "-fsanitize=kernel-address", "-U__SANITIZE_ADDRESS__")
_CLANG = ("-O0", "-fsanitize-coverage=func,trace-pc,trace-loads")
MOST_LOADS = 2**20  # as in trace.h


@dataclass(frozen=True)
class Trace:
    loads: pd.DataFrame  # in order: offset in the tables, bytes, file, line and code
    table_bytes: int


def trace(stage: Path, text: str, model: Path, toolchain: Toolchain = NATIVE) -> Trace:
    Model(model).require("Unigram", "A walk through a trie")
    hooks = _CLANG if "clang" in tool_version(toolchain.command()) else _GCC
    toolchain = replace(toolchain, flags=(*toolchain.flags, *hooks))
    source = _with_hooks(stage)
    workload = Workload("trace", "replay", {}, [text])
    try:
        loads, size = isolated.perform(source, toolchain, model, workload, trace_loads)
    except isolated.Died as died:
        raise WorkbenchError(f"{stage.name} {died.how} while it was traced.") from None
    if not loads:
        raise WorkbenchError(f"For {text!r}, {stage.name} read no table that it had built.")
    if len(loads) >= MOST_LOADS:
        raise WorkbenchError(
            f"For this text {stage.name} makes more loads than a trace holds ({MOST_LOADS:,}). "
            "Take a shorter text."
        )
    frames = binutils.frames(compile_stage(source, toolchain), {code for *_, code in loads})
    places = {
        code: (chain[0].file.name, chain[0].line, chain[0].code()) if chain else ("?", 0, "")
        for code, chain in frames.items()
    }
    rows = [(offset, width, *places[code]) for offset, width, code in loads]
    return Trace(pd.DataFrame(rows, columns=["offset", "bytes", "file", "line", "code"]), size)


def _with_hooks(source: Path) -> Path:
    names = ("layouts/trace.h", source, "layouts/trace_end.h")
    unit = os.fsencode("".join(f'#include "{name}"\n' for name in names))
    path = cache_folder("layouts") / hashlib.sha256(unit).hexdigest()[:16] / "traced.c"
    write_whole(path, unit)
    return path
