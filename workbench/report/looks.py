"""One's own labels, order and colours for a chart's subjects."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from msgspec.structs import replace

from workbench.errors import WorkbenchError
from workbench.harness.run import Run
from workbench.harness.study import choose
from workbench.harness.traces import Trace
from workbench.report import palette


@dataclass(frozen=True)
class Look:
    labels: Mapping[str, str] = field(default_factory=dict)
    order: Sequence[str] = ()  # as in seaborn, only these are drawn
    colours: Mapping[str, str] = field(default_factory=dict)

    def check(self, runs: Iterable[Run], run_names: Iterable[str] = ()) -> None:
        subjects = list(dict.fromkeys(name for run in runs for name in run.subjects()))
        choose("subject", [*self.labels, *self.order], subjects)
        choose("run" if run_names else "subject", self.colours, list(run_names) or subjects)
        for colour in self.colours.values():
            palette.as_hex(colour)
        shown = [" ".join(self.labels.get(name, name).split()) for name in self.order or subjects]
        if twice := next((each for each in shown if shown.count(each) > 1), None):
            raise WorkbenchError(f"Two subjects would both be labelled {twice!r}.")

    def within(self, run: Run) -> "Look":
        """For a run that may lack some of the subjects."""
        known = run.subjects()
        labels, colours = (
            {name: each[name] for name in each if name in known}
            for each in (self.labels, self.colours)
        )
        return Look(labels, [name for name in self.order if name in known], colours)


class Dressed(Run):
    """A run as a chart should show it. Its subjects keep their names, for views to find them by."""

    def __init__(self, run: Run, look: Look) -> None:
        by_name = {each.name: each for each in run.record.subjects}
        kept = [by_name[name] for name in look.order or by_name if name in by_name]
        super().__init__(replace(run.record, subjects=kept), run.folder)
        self.labels, self.whole = look.labels, run
        self.looks = palette.looks(run, look.colours)

    @property
    def traces(self) -> Sequence[Trace]:
        return self.whole.traces

    def find(self, subject: str, *cell: Any, **more: Any) -> Any:
        return self.whole.find(subject, *cell, **more) if subject in self.subjects() else None

    def samples(self, subject: str, workload: str, mode: str, **parameters: int | str) -> Any:
        return self.whole.samples(subject, workload, mode, **parameters)


def whole(run: Run) -> Run:
    """With the subjects that are not drawn."""
    return run.whole if isinstance(run, Dressed) else run


def label(run: Run, subject: str) -> str:
    return run.labels.get(subject, subject) if isinstance(run, Dressed) else subject
