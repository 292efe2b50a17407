"""Every subject of the user's in a folder of runs, in one table."""

import hashlib
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from workbench.errors import WorkbenchError
from workbench.harness.record import SubjectRecord
from workbench.harness.run import Run, load_run
from workbench.harness.statistics import Estimate
from workbench.report import formatting, ratios, select
from workbench.report.select import Column

ABOUT = (
    "Each gain is over a subject of the same run, so runs of different days compare. It counts "
    "only if its whole interval is above 1. Counts are for one call."
)
_COUNTS = ("instructions", "branch_misses", "l2_misses", "tlb_walks", "table_bytes")
_USUAL_BASELINES = ("packed", "darts")


@dataclass(frozen=True)
class Attempt:
    run: Run
    subject: SubjectRecord
    column: Column
    baseline: str
    gain: Estimate | None

    @property
    def sources(self) -> dict[str, str]:
        """Each file's text, by its name."""
        name, details = self.subject.about.rpartition(" in ")[2], self.subject.details
        kept = (key for key in details if key.partition(":")[0] == "source")
        return {key.partition(":")[2] or name: details[key] for key in kept}

    @property
    def digest(self) -> str:
        """Tells one edit from another."""
        ours = hashlib.sha256(repr(list(self.sources.values())).encode()).hexdigest()
        return self.subject.details.get("library_sha256", ours)[:7]

    def listing(self) -> str:
        if library := self.subject.details.get("library"):
            return f"{library}: a ready library, SHA-256 {self.subject.details['library_sha256']}\n"
        if len(self.sources) == 1:
            return "".join(self.sources.values())
        return "\n".join(f"==> {name} <==\n{text}" for name, text in self.sources.items())

    @property
    def setting(self) -> str:
        model = self.run.record.details.get("model", self.run.record.study).rpartition("/")[2]
        return f"{model}, {select.column_name(self.column)}"


def find(folder: Path, over: str | None = None) -> list[Attempt]:
    """Best first. Those with another baseline, or none, follow the most usual one's."""
    found = []
    for file in sorted(folder.rglob("run.json")):
        with suppress(WorkbenchError):  # damaged, only just begun, or with no timed input
            found += _attempts_in(load_run(file), over)
    if not found:
        raise WorkbenchError(f"No run under {folder} has a layout or a kernel of yours.")
    baselines = [each.baseline for each in found]

    def rank(each: Attempt) -> tuple[bool, int, str, float]:
        gain = each.gain.value if each.gain else 0
        return not gain, -baselines.count(each.baseline), each.baseline, -gain

    return sorted(found, key=rank)


def numbered(attempts: list[Attempt], number: int) -> Attempt:
    if not 1 <= number <= len(attempts):
        raise WorkbenchError(f"The attempts are numbered from 1 to {len(attempts)}, not {number}.")
    return attempts[number - 1]


def table(attempts: list[Attempt]) -> pd.DataFrame:
    rows = []
    for number, each in enumerate(attempts, 1):
        run, name = each.run, each.subject.name
        theirs, ours = (
            select.measurement(run, n, each.column, "p50_us") for n in (each.baseline, name)
        )
        counts = {m: select.measurement(run, name, each.column, m) for m in _COUNTS}
        rows.append(
            {
                "#": str(number),
                "attempt": name,
                "source": f"{each.subject.about.rpartition(' in ')[2]} {each.digest}",
                "gain": formatting.marked_ratio(each.gain, *filter(None, [theirs, ours])),
                "over": each.baseline,
                "p50 (µs)": formatting.cell(run, ours),
                **{
                    formatting.heading(run, m): formatting.cell(run, x, False)
                    for m, x in counts.items()
                },
                "on": each.setting,
                "run": run.folder.name if run.folder else "",
            }
        )
    frame = pd.DataFrame(rows).fillna(formatting.MISSING)
    title = "Attempts, best first"
    for name in ("over", "on"):  # what all have in common is said once
        if frame[name].nunique() == 1:
            title += f", {name} {frame.pop(name).iloc[0]}"
    kept = [name for name in frame if name == "gain" or (frame[name] != formatting.MISSING).any()]
    return formatting.table(title, list(map(str, kept)), frame[kept].to_numpy().tolist())


def _attempts_in(run: Run, over: str | None) -> list[Attempt]:
    names = run.subjects()
    column = select.one(run, select.usual_mode(run))
    baseline = over or next((each for each in _USUAL_BASELINES if each in names), names[0])

    def attempt(subject: SubjectRecord) -> Attempt:
        times = (select.measurement(run, n, column, "p50_us") for n in (baseline, subject.name))
        return Attempt(run, subject, column, baseline, ratios.ratio(*times))

    return [attempt(each) for each in run.record.subjects if each.role == "user"]
