"""`workbench doctor`."""

from workbench.cli import options


def command(cpu: options.Cpu = None) -> None:
    """Show what this machine can measure, and what would improve it. Changes no setting."""
    from workbench.harness.doctor import examine
    from workbench.report import formatting
    from workbench.report.terminal import show_table

    rows = [
        [each.topic, "fix" if each.fix else "ok", each.found, each.fix] for each in examine(cpu)
    ]
    show_table(formatting.table("This machine", ["topic", "", "found", "to fix it"], rows))
