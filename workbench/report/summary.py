"""The few sentences that head a report."""

from workbench.harness.protocol import PROTOCOLS
from workbench.harness.run import Run
from workbench.report import answer, captions, counters, formatting, own, ratios, select
from workbench.report.registry import FINDINGS, NothingToShow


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
    """The answer, as a few short paragraphs. The tables of the section "Answer" follow it."""
    if run.is_trial:
        return own.sentences(run)
    ladder = list(filter(None, [*answer.of_the_post(run), answer.past_the_post(run)]))
    others = [_lead(run), *(text for _, text in FINDINGS.of(run))]
    is_led = ladder or (any(others) and not run.record.steps)
    first = [] if is_led and not run.subjects("user") else own.sentences(run)
    last = " ".join([answer.tally(run), _what_is_missing(run, bool(ladder))]).strip()
    return list(filter(None, [*first, *ladder, *others, last]))


def _lead(run: Run) -> str:
    try:
        leads = ratios.leads(run)
    except NothingToShow:
        return ""
    where = leads[0].column.name if len(leads) == 1 else f"{len(leads)} corpora"
    compared = [each for lead in leads for each in (lead.ours, lead.peer)]
    about = [select.size_name(leads[0].column), where, formatting.marks(*compared)]
    return (
        f"The library runs at {formatting.ratio(ratios.overall(leads))} the best peer's speed on "
        f"unseen text ({'; '.join(filter(None, about))})."
    )


def _what_is_missing(run: Run, has_ladder: bool) -> str:
    options, adds = run.record.options, []
    has_counters = any(counters.measured(run, column) for column in run.record.workloads)
    lacks = "The run has no counters to explain its steps. " * (has_ladder and not has_counters)
    if not options.get("quick"):
        return lacks
    if options["rounds"] < PROTOCOLS["full"].rounds:
        adds.append("narrower intervals")
    if "valgrind" not in options["probes"] and has_counters and run.subjects("peer"):
        adds.append("counters for peers")
    is_narrowed = any(options.get(each) for each in ("subjects", "tokens", "modes", "tasks"))
    if run.record.post and not is_narrowed:
        adds.append("the claims on other sizes and peers")
    return lacks + f"This was a quick run: a full one adds {formatting.listed(adds)}." * bool(adds)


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
