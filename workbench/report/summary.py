"""The few sentences that head a report."""

from collections import Counter
from contextlib import suppress

from workbench.harness.run import Run
from workbench.report import captions, formatting, ratios, select, verdicts
from workbench.report.registry import NothingToShow


def setting(run: Run) -> str:
    record = run.record
    parts = [
        record.details.get("model", ""),
        f"{record.machine.cpu} at {record.machine.core_ghz:.1f} GHz",
        f"{record.options['protocol']} protocol, {captions.processes(run)}",
        f"{record.seconds:.0f} s",
    ]
    return "; ".join(filter(None, parts))


def findings(run: Run) -> list[str]:
    found = []
    with suppress(NothingToShow):
        leads = ratios.leads(run)
        where = leads[0].column.name if len(leads) == 1 else f"{len(leads)} corpora"
        found.append(
            f"{leads[0].ours.subject} runs at {formatting.ratio(ratios.overall(leads))} the best "
            f"peer's speed on unseen text ({select.size_name(leads[0].column)}; {where})."
        )
    outcomes = Counter(verdicts.judge(run, claim).outcome for claim in run.record.claims)
    if outcomes["holds"] or outcomes["differs"]:
        found.append(
            f"Of the {len(run.record.claims)} parts of the published claims, {outcomes['holds']} "
            f"hold, {outcomes['differs']} differ, and {outcomes['cannot be tested here']} cannot "
            "be tested by this run."
        )
    return found


def notices(run: Run) -> list[str]:
    record = run.record
    found = [] if record.status == "complete" else [f"This run is incomplete ({record.status})."]
    if record.is_reference:
        found.append(
            "This is the reference run that ships with the workbench, and not a run of this "
            "machine."
        )
    differing = (
        each.subject for each in record.measurements if each.metric == "mismatches" and each.value
    )
    if names := ", ".join(dict.fromkeys(differing)):
        found.append(f"On some inputs the output differs from the oracle's: {names}.")
    timed = [each for each in record.measurements if each.metric == "p50_us"]
    if contended := sum(each.contended for each in timed):
        found.append(
            f"{contended} of {len(timed)} cells were timed under contention. "
            "`workbench doctor` shows what else is running."
        )
    return [*found, *record.notices]
