"""Captions that let a chart or a table stand alone: what it shows, on which machine, and how."""

from workbench.harness.run import Run


def machine(run: Run) -> str:
    facts = run.record.machine
    return f"{facts.cpu}{' (virtual)' * facts.virtual} at {facts.core_ghz:.1f} GHz"


def method(run: Run) -> str:
    record = run.record
    model = f"Model: {record.details['model']}. " if "model" in record.details else ""
    geometry = record.details.get("simulated geometry")
    simulator = f"Simulated figures are callgrind's ({geometry}). " if geometry else ""
    return (
        f"{model}Measured on {machine(run)}, pinned, with {record.machine.compiler}; "
        f"{record.options['protocol']} protocol, {record.options['rounds']} fresh processes a "
        f"subject, and 95% intervals between them. {simulator}"
        f"tokenizer-workbench {record.version}, {record.started[:10]}."
    )


def caption(run: Run | None, title: str, *remarks: str) -> str:
    sentences = [title.rstrip(".") + ".", *remarks, method(run) if run else ""]
    return " ".join(" ".join(sentences).split())
