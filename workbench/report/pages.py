"""What huge pages can gain on a run's machine, and on one of its workloads."""

from workbench.harness.microarchitecture import identify
from workbench.harness.record import Measurement
from workbench.harness.run import Run
from workbench.report import formatting, select
from workbench.report.select import Column

_NO_WALK, _NO_GAIN = 0.15, 0.85  # a miss on huge pages, as a share of one on small pages


def on_this_machine(run: Run) -> str:
    """A guest's huge page may lie on small host pages. The TLB then still holds 4 KB at a time."""
    machine = run.record.machine
    small, huge = machine.small_page_walk_ns, machine.huge_page_walk_ns
    if not small or huge is None:
        return ""
    cost = f"missing the TLB costs {small:.0f} ns on 4 KB pages and {huge:.0f} ns on 2 MB ones"
    if huge <= _NO_WALK * small:
        return f"Huge pages remove page walks on this machine: {cost}."
    effect = "shorten page walks on this machine, but do not remove them"
    if huge >= _NO_GAIN * small:
        effect = "do not shorten page walks on this machine"
    why = " This guest's huge pages probably lie on small host pages." * machine.virtual
    return f"Huge pages {effect}: {cost}.{why}"


def huge_bytes(run: Run, subject: str, column: Column) -> float | None:
    found = select.measurement(run, subject, column, "huge_bytes")
    return found.value if found else None


def why_no_gain(run: Run, small: str, huge: str, column: Column) -> str:
    """If `huge` is a subject that asks for huge pages and `small` one that does not."""
    asking = {each.name for each in run.record.subjects if each.huge_pages}
    if small in asking or huge not in asking:
        return ""
    if huge_bytes(run, huge, column) == 0:
        return f"the system gave {huge} no huge pages"
    entries = identify(run.record.machine).tlb_entries[1]
    pages = select.measurement(run, small, column, "pages_touched")
    if column.mode == "replay" and pages and select.value(pages) <= entries:
        return (
            f"{small} touches {formatting.cell(run, pages)} pages and the TLB holds {entries:,}, "
            "so a replay has no walks to save"
        )
    walks = select.measurement(run, small, column, "tlb_walk_cycles")
    cycles = select.measurement(run, small, column, "cycles")
    if walks and cycles and _share(walks, cycles) < 0.03:
        mark = formatting.source_mark(walks.source, cycles.source)
        return f"page walks are only {_share(walks, cycles):.1%}{mark} of {small}'s cycles"
    machine = run.record.machine
    if (machine.huge_page_walk_ns or 0) > _NO_GAIN * (machine.small_page_walk_ns or 0):
        return "huge pages do not shorten page walks on this machine"
    return ""


def _share(part: Measurement, whole: Measurement) -> float:
    return select.value(part) / select.value(whole)
