"""Which data: misses and stalls by table, and by field of a table's records."""

from collections import Counter
from typing import TYPE_CHECKING, Any

import pandas as pd

from workbench.harness.run import Run
from workbench.harness.traces import DataCounts, Table, Trace
from workbench.report import formatting, palette, plot
from workbench.report.formatting import binary_size
from workbench.report.registry import CHARTS, TABLES, NothingToShow
from workbench.report.traced import code
from workbench.report.traced.choice import Choice, Subjects, count, share, traces_of

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_SUBJECTS = 8
_MOST_TABLES = 5  # for each subject
_MATTERS = 0.04  # of a subject's stalls, and three times that of its misses
_MOST_FIELDS = 12


@TABLES.add("data", "Why")
def table(run: Run, subjects: Subjects = None, **where: Any) -> pd.DataFrame:
    """Counts are for one call. A stall is a cycle in which nothing retired for want of this data.
    "Line used" is the share of each fetched cache line that was read or written before it left L1.
    """
    chosen = traces_of(run, subjects, _MOST_SUBJECTS, **where)
    rows = [
        [
            trace.subject * (not place),
            each.name,
            binary_size(each.bytes) if is_named(each.name) else "",
            *_counts(each.counts),
            count(each.counts.l3_misses),
            count(each.counts.tlb_misses),
            count(each.counts.stall_cycles),
            share(each.counts.stall_cycles, trace.total_cycles) + "*",
            formatting.MISSING if each.counts.line_use is None else f"{each.counts.line_use:.0%}*",
        ]
        for trace in chosen.traces
        for place, each in enumerate(main_tables(trace))
    ]
    headings = ["subject", "table", "size", "accesses", "L1 misses", "L2 misses", "L3 misses"]
    headings += ["TLB misses", "stall cycles", "of the call", "line used"]
    return chosen.table("Which data", headings, rows, finding(chosen))


@CHARTS.add("data", "Why")
def chart(run: Run, subjects: Subjects = None, **where: Any) -> "Figure":
    """The cycles of one call in which nothing retired for want of each table. Many misses can cost
    little, if the core has other work to do meanwhile.
    """
    chosen = traces_of(run, subjects, _MOST_SUBJECTS, **where)
    shown = [(trace, each) for trace in chosen.traces for each in main_tables(trace)]
    data = [
        {"subject": trace.subject, "table": each.name, "line_use": each.counts.line_use}
        | {name: getattr(each.counts, name) for name in DataCounts.__struct_fields__}
        for trace, each in shown
    ]
    height = plot.height_for(len(shown), 0.26) - 0.3
    canvas = chosen.canvas("Which data", data, finding(chosen), height=height)
    axes, stalls = canvas.panels[0], [each.counts.stall_cycles for _, each in shown]
    colours = [palette.colour(run, trace.subject) for trace, _ in shown]
    axes.barh(range(len(shown)), stalls, 0.7, color=colours)
    plot.rows(axes, [f"{chosen.name(trace)}: {each.name}" for trace, each in shown])
    plot.beside(axes, [_misses(each.counts) for _, each in shown])
    plot.ticks(axes.xaxis, "", log=False)
    axes.set(xlabel="stall cycles in one call", xlim=(0, 1.03 * max(stalls) or 1))
    return canvas.finish(legend=False)


@TABLES.add("fields", "Why")
def fields(run: Run, subjects: Subjects = None, **where: Any) -> pd.DataFrame:
    """A miss is charged to the field that is touched first, and the rest of its line comes free."""
    chosen = traces_of(run, subjects, 2, **where)
    rows, sentences = [], []
    for trace in chosen.traces:
        structs = [each for each in main_tables(trace) if any(f.name for f in each.fields)]
        for each in structs:
            most = sorted(each.fields, key=lambda f: (-f.counts.l1_misses, -f.counts.accesses))
            for place, field in enumerate(sorted(most[:_MOST_FIELDS], key=lambda f: f.offset)):
                owner = [trace.subject, each.name] if not place else ["", ""]
                sizes = str(field.offset), str(field.bytes)
                counts = *_counts(field.counts), count(field.counts.stall_cycles)
                rows.append([*owner, field.name or "(no name)", *sizes, *counts])
        sentences += [_about_fields(chosen.name(trace), each) for each in structs[:1]]
    if not rows:
        raise NothingToShow("The tables that miss the caches hold plain numbers, with no fields.")
    headings = ["subject", "table", "field", "offset", "bytes", "accesses", "L1 misses"]
    headings += ["L2 misses", "stall cycles"]
    return chosen.table("Which fields", headings, rows, " ".join(sentences))


def finding(chosen: Choice) -> str:
    """About each of the user's subjects, since each has tables of its own."""
    users, pair = chosen.run.subjects("user"), [each.subject for each in chosen.pair]
    about = [each for each in chosen.traces if each.subject in (*users, *pair)]
    return " ".join(_about_tables(chosen.name(each), each, each.subject in pair) for each in about)


def is_named(table_name: str) -> bool:
    """Whether the C has a name for it, as it has none for the stack or for Python's objects."""
    return not table_name.startswith("[")


def main_tables(trace: Trace) -> list[Table]:
    """Those that stall most, and always the one that misses most."""
    misses = sum(each.counts.l1_misses for each in trace.tables)
    stalls = sum(each.counts.stall_cycles for each in trace.tables)
    if not stalls:
        return sorted(trace.tables, key=lambda each: -each.counts.accesses)[:1]

    def weight(each: Table) -> float:
        return max(each.counts.l1_misses / (misses or 1) / 3, each.counts.stall_cycles / stalls)

    ranked = sorted(trace.tables, key=weight, reverse=True)[:_MOST_TABLES]
    kept = {each.name for each in ranked if weight(each) >= min(_MATTERS, weight(ranked[0]))}
    kept.add(max(trace.tables, key=lambda each: each.counts.l1_misses).name)
    return [each for each in trace.tables if each.name in kept]


def _counts(counts: DataCounts) -> list[str]:
    return [count(each) for each in (counts.accesses, counts.l1_misses, counts.l2_misses)]


def _misses(counts: DataCounts) -> str:
    use = "" if counts.line_use is None else f", {counts.line_use:.0%} of a line used"
    return f"{count(counts.l1_misses)} L1 misses{use}"


def _about_tables(name: str, trace: Trace, is_in_full: bool) -> str:
    misses, total = sum(each.counts.l1_misses for each in trace.tables), trace.total_cycles
    if misses < 1:
        return f"The data of {name} stays in L1."
    worst = max(trace.tables, key=lambda each: each.counts.stall_cycles)
    most = max(trace.tables, key=lambda each: each.counts.l1_misses)
    if worst.counts.stall_cycles < 0.01 * total:
        return f"{name} misses most on {most.name}, and hardly waits for it."
    counts = worst.counts
    cost = share(counts.stall_cycles, total)
    said = f"{name} waits most for {_described(trace, worst)}: {cost} of its cycles"
    if not is_in_full:
        return f"{said}."
    said += f", for {count(counts.l1_misses)} of its {count(misses)} L1 misses"
    if counts.line_use is not None:
        said += f", and it uses {counts.line_use:.0%} of each line that they fetch"
    if most is not worst:
        cost = share(most.counts.stall_cycles, total)
        said += (
            f". It misses {most.name} more ({count(most.counts.l1_misses)}), at a cost of {cost}"
        )
    return f"{said}."


def _described(trace: Trace, table: Table) -> str:
    """Memory with no name, such as what each node points to, is known by the code that reads it."""
    misses = (load for load in trace.timeline if load.table == table.name and load.level != "L1")
    readers = (trace.instructions[load.instruction] for load in misses)
    places = Counter(code.place(it) for it in readers if it.line)
    if is_named(table.name) or not places:
        return table.name
    return f"{table.name}, which {places.most_common(1)[0][0]} reads"


def _about_fields(name: str, table: Table) -> str:
    first = max(table.fields, key=lambda field: field.counts.l1_misses)
    part = share(first.counts.l1_misses, table.counts.l1_misses)
    said = (
        f"In {name}, {part} of the misses on {table.name} come at {first.name or 'the byte'} "
        f"(offset {first.offset} of {table.record_bytes} bytes)"
    )
    lines = (table.record_bytes + 63) // 64
    crosses = 64 % table.record_bytes and table.record_bytes % 64
    if crosses or lines > 1:
        said += f", and a record {'can straddle' if lines == 1 else 'spans several'} cache lines"
    return f"{said}."
