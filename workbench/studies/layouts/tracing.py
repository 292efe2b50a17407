"""Which bytes of its tables a layout reads for one text, from a trace of the code that is timed."""

from collections import defaultdict
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import pandas as pd

from workbench.errors import WorkbenchError
from workbench.harness.probes import geometry
from workbench.harness.probes import trace as probe
from workbench.harness.trace import source
from workbench.harness.trace.model import Core, Memory, Model
from workbench.harness.traces import Load
from workbench.harness.traces import Trace as WholeTrace
from workbench.harness.workload import Workload
from workbench.native.build import NATIVE, Toolchain
from workbench.report.traced.data import is_named
from workbench.studies.layouts import isolated
from workbench.studies.layouts.isolated_cell import trace_loads
from workbench.studies.tokenizing import model as models

# Only addresses are wanted, so any machine will do, and none need be measured.
_MACHINE = Model(1.0, geometry.PRESETS["xeon-8488c"], Core(), Memory(50, 300, 30, 10, True))
_PATIENCE_S = 20
_PAGE = 4096


@dataclass(frozen=True)
class Trace:
    loads: pd.DataFrame  # in order: offset in the tables, bytes, file, line and code
    table_bytes: int


def trace(stage: Path, text: str, model: Path, toolchain: Toolchain = NATIVE) -> Trace:
    models.Model(model).require("Unigram", "A walk through a trie")
    if reason := probe.why_not():
        raise WorkbenchError(f"Cannot follow {stage.name}: {reason}.")
    job = probe.job_for(_MACHINE, probe.ONE_CALL, has_what_ifs=False, is_one_call=True)
    workload, action = Workload("one call", "unseen", {}, [text]), partial(trace_loads, job=job)
    try:
        outcome, arena = isolated.perform(stage, toolchain, model, workload, action, _PATIENCE_S)
    except isolated.Died as died:
        raise WorkbenchError(f"{stage.name} {died.how} while it was traced.") from None
    if len(outcome.trace.timeline) >= job.budget.loads:
        raise WorkbenchError(
            f"For this text {stage.name} makes more loads than a trace holds "
            f"({job.budget.loads:,}). Take a shorter text."
        )
    whole, span = source.with_source(outcome.trace, outcome.binaries), 0
    offsets: dict[int, int] = {}
    for mapping in arena:  # they count as one range, each from a page of its own
        inside = (load.address for load in whole.timeline if load.address in mapping)
        offsets |= {address: span + address - mapping.start for address in inside}
        span += -(-len(mapping) // _PAGE) * _PAGE
    loads = [load for load in whole.timeline if load.address in offsets]
    if not loads:
        raise WorkbenchError(f"For {text!r}, {stage.name} read no table that it had built.")
    readers = _readers(whole, loads)
    rows = [(offsets[load.address], load.bytes, *readers[load.instruction]) for load in loads]
    return Trace(pd.DataFrame(rows, columns=["offset", "bytes", "file", "line", "code"]), span)


def _readers(whole: WholeTrace, loads: list[Load]) -> dict[int, tuple[str, int, str]]:
    """By instruction: its file, line and code. The compiler moves a load to where its value is
    used, so the code follows the name of what is read, if that is always the same.
    """
    tables, read = {each.name: each for each in whole.tables}, defaultdict(set)
    for load in loads:
        table = tables[load.table]
        within = load.offset % table.record_bytes
        field = next((f.name for f in table.fields if 0 <= within - f.offset < f.bytes), "")
        read[load.instruction].add(f"{table.name}.{field}".rstrip("."))
    readers = {}
    for place, (name, *others) in read.items():
        it = whole.instructions[place]
        code = whole.source.get(it.file, {}).get(it.line) or it.text or it.function
        is_known = is_named(name) and not others
        readers[place] = Path(it.file).name, it.line, f"{name}: {code}" if is_known else code
    return readers
