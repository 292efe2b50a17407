"""Captions that let a chart or a table stand alone: what it shows, on which machine, and how."""

from workbench.harness.metrics import is_time
from workbench.harness.run import Run


def machine(run: Run) -> str:
    facts = run.record.machine
    return f"{facts.cpu}{' (virtual)' * facts.virtual} at {facts.core_ghz:.1f} GHz"


def processes(run: Run) -> str:
    """How many really timed each subject: a stopped run has fewer than its options asked for."""
    counts: dict[str, int] = {}
    for each in run.record.measurements:
        if is_time(each.metric) and each.source == "counted":
            rounds = sum(value is not None for value in each.repeats) or 1
            counts[each.subject] = max(rounds, counts.get(each.subject, 0))
    if not counts:
        return "nothing timed"
    least, most = min(counts.values()), max(counts.values())
    return f"{f'{least} to ' * (least < most)}{most} process{'es' * (most > 1)} a subject"


def method(run: Run) -> str:
    record = run.record
    model = f"Model: {record.details['model']}. " if "model" in record.details else ""
    geometry = record.details.get("simulated geometry")
    is_traced = "simulated core" in record.details
    whose = "the trace probe's, and callgrind's for peers" if is_traced else "callgrind's"
    simulator = f"Simulated figures are {whose} ({geometry}). " if geometry else ""
    has_spread = any(len(each.repeats) and each.low is not None for each in record.measurements)
    intervals = "95% intervals between processes" if has_spread else "no intervals"
    pinned = "" if record.machine.system.startswith(("Darwin", "macOS")) else " pinned,"
    stopped = "The run was stopped early. " if record.status == "interrupted" else ""
    return (
        f"{model}Measured on {machine(run)},{pinned} with {record.machine.compiler}; "
        f"{record.options['protocol']} protocol, {processes(run)}, and {intervals}. "
        f"{stopped}{simulator}"
        f"tokenizer-workbench {record.version}, {record.started[:10]}."
    )


def caption(run: Run | None, title: str, *remarks: str) -> str:
    sentences = [title.rstrip(".") + ".", *remarks, method(run) if run else ""]
    return " ".join(" ".join(sentences).split())
