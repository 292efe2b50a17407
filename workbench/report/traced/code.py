"""Which code: the hot instructions under their source, with what each cost."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from itertools import groupby, pairwise
from typing import Any

import pandas as pd

from workbench.harness.run import Run
from workbench.harness.traces import Instruction, Trace
from workbench.report.registry import TABLES
from workbench.report.traced.choice import Choice, Subjects, count, share, traces_of

MARGIN = ("runs", "cycles", "L1 misses", "L2 misses", "branch misses")

_COSTS: dict[str, Callable[[Instruction], float]] = {
    "cycles": lambda it: it.cycles,
    "L1 misses": lambda it: it.counts.l1_misses,
    "L2 misses": lambda it: it.counts.l2_misses,
    "mispredictions": lambda it: it.mispredictions,
}
_TARGET = re.compile(r",? #?0x[0-9a-f]{10,12}$")  # of a jump: it differs in every process
_HOT_CYCLES, _HOT_COUNT = 0.03, 0.12  # the least shares that are listed
_BRIDGED = 6  # hot instructions with no more than this between them are one passage


@TABLES.add("code", "Why")
def table(run: Run, subjects: Subjects = None, top: int = 8, **where: Any) -> pd.DataFrame:
    """The costliest instructions and their neighbours, the costliest passage first. Counts are for
    one call. An instruction's cycles are those that retirement waited for it, so the cost of a
    misprediction falls on the instruction after the branch.
    """
    chosen = traces_of(run, subjects, 2, **where)
    rows = [
        [trace.subject * (not row), *(margin(trace, it) if it else [""] * len(MARGIN)), text]
        for trace in chosen.traces
        for row, (it, text) in enumerate(listing(trace, top))
    ]
    frame = chosen.table("Which code", ["subject", *MARGIN, "code"], rows, finding(chosen))
    frame.attrs["code"] = ["code"]  # set in a fixed width
    return frame


def listing(trace: Trace, top: int) -> Iterator[tuple[Instruction | None, str]]:
    """Lines of assembly, each with its instruction, under lines of source, which have none."""
    for number, passage in enumerate(passages(trace, top)):
        if number:
            yield None, "    ..."
        for where, instructions in groupby(passage, key=place):
            first, *rest = instructions
            yield None, f"{where}  {trace.source.get(first.file, {}).get(first.line, '')}".strip()
            for it in (first, *rest):
                text = _TARGET.sub("", it.text) or f"(all of {it.function})"
                yield it, f"    {text}"


def passages(trace: Trace, top: int) -> list[list[Instruction]]:
    """The `top` instructions by cycles, the first two by each other cost, and what joins them."""
    code = trace.instructions
    hot = {max(range(len(code)), key=lambda at: code[at].cycles)}
    for name, cost in _COSTS.items():
        most, part = (top, _HOT_CYCLES) if name == "cycles" else (2, _HOT_COUNT)
        least = max(part * sum(map(cost, code)), 0.5)
        ranked = sorted(range(len(code)), key=lambda at: -cost(code[at]))
        hot |= {at for at in ranked[:most] if cost(code[at]) >= least}
    ordered = sorted(hot)
    spans = [[ordered[0], ordered[0]]]
    for last, at in pairwise(ordered):
        if at - last <= _BRIDGED + 1 and code[at].address:
            spans[-1][1] = at
        else:
            spans.append([at, at])
    # The instruction before a hot one often explains it: a comparison, or an address.
    found = [code[start - bool(start and code[start].address) : end + 1] for start, end in spans]
    return sorted(found, key=lambda passage: -sum(it.cycles for it in passage))


def margin(trace: Trace, it: Instruction) -> list[str]:
    """As `MARGIN`. What rounds to nothing is left blank, so that the rest stands out."""
    part = it.cycles / trace.total_cycles
    counts = it.counts.l1_misses, it.counts.l2_misses, it.mispredictions
    rest = (count(each) if each >= 0.05 else "" for each in counts)
    return [count(it.executions), f"{part:.1%}*" if part >= 0.0005 else "", *rest]


def place(it: Instruction) -> str:
    return f"{it.file}:{it.line}" if it.line else it.file


def finding(chosen: Choice) -> str:
    return " ".join(_costliest(chosen.name(each), each) for each in chosen.pair)


def _costliest(subject: str, trace: Trace) -> str:
    claims: dict[str, list[str]] = defaultdict(list)
    for name in ("cycles", "L1 misses", "mispredictions"):
        by_line: dict[str, float] = defaultdict(float)
        for it in trace.instructions:
            by_line[_where(it)] += _COSTS[name](it)
        line, total = max(by_line, key=by_line.__getitem__), sum(by_line.values())
        if total >= 1:
            claims[line].append(f"{name} ({share(by_line[line], total)})")
    parts = (f"{line} has the most {' and '.join(costs)}" for line, costs in claims.items())
    return f"In {subject}, {'; '.join(parts)}."


def _where(it: Instruction) -> str:
    return f"{it.function} at {place(it)}" if it.line else f"{it.function} in {it.file}"
