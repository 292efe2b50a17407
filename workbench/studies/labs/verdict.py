"""What a submission is told, as text and as JSON."""

from typing import Any

import msgspec

from workbench.harness.traces import CAUSES
from workbench.studies.labs.catalog import LABS, METRICS

PASSED, TOO_SLOW = "passed", "too slow"


class CostlyLine(msgspec.Struct, frozen=True):
    line: int
    code: str
    share: float  # of the simulated cycles


class Verdict(msgspec.Struct, frozen=True):
    """Counts are per item. Only a right answer has them."""

    lab: str
    # Or "wrong answer", "does not compile", "not allowed", "crashed", "timed out", "unreadable".
    status: str
    cause: str = ""
    counts: dict[str, float] = {}  # by `METRICS`
    targets: dict[str, float] = {}
    cycles: dict[str, float] = {}  # by `CAUSES`
    lines: list[CostlyLine] = []
    clock_ns: float | None = None  # on this computer; it is not graded
    printed: str = ""
    sha256: str = ""  # of the source, with Unix line ends

    @property
    def passed(self) -> bool:
        return self.status == PASSED

    def as_dict(self) -> dict[str, Any]:
        return {"passed": self.passed, **msgspec.to_builtins(self)}

    def headline(self) -> str:
        return ": ".join(filter(None, [self.lab, self.status, self.short_cause()]))

    def short_cause(self) -> str:
        """Of a compiler's messages, the first error."""
        lines = self.cause.splitlines() or [""]
        return next((each for each in lines if "error" in each), lines[0])

    def __str__(self) -> str:
        parts = [self.headline(), *[self.cause] * ("\n" in self.cause)]
        if self.counts:
            parts += [self._table(), self._where()]
        if self.printed:
            parts.append(f"It printed:\n{self.printed}")
        return "\n\n".join(parts)

    def _table(self) -> str:
        rows = [f"{'per ' + LABS[self.lab].item:<17}{'yours':>9}{'target':>9}"]
        for name, count in self.counts.items():
            row = f"  {METRICS[name]:<15}{number(count):>9}"
            if name in self.targets:
                is_met = count <= self.targets[name]
                row += f"{self.targets[name]:>9,g}  {'met' if is_met else 'MISSED'}"
            rows.append(row)
        rows.append("Allocations are counted, and the rest simulated.")
        rows.append(f"By this computer's clock, which is not graded: {number(self.clock_ns)} ns.")
        return "\n".join(rows)

    def _where(self) -> str:
        total = sum(self.cycles.values())
        causes = sorted(self.cycles.items(), key=lambda each: -each[1])
        rows = [f"{n / total:6.0%}  {CAUSES[cause]}" for cause, n in causes if n > total / 20]
        lines = [f"{each.share:6.0%}  line {each.line}: {each.code}" for each in self.lines]
        return "\n".join(["Where the cycles go", *rows, *["Which lines"] * bool(lines), *lines])


def number(value: float | None) -> str:
    """
    >>> number(31234.5), number(14.26), number(0.25012), number(0.00001)
    ('31,234', '14.3', '0.250', '0.000')
    """
    value = value or 0
    return f"{value:,.{0 if value >= 100 else 1 if value >= 10 else 2 if value >= 1 else 3}f}"
