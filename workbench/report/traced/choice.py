"""Which traces a view shows, and what the views share."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from workbench.harness.record import Measurement
from workbench.harness.run import Run
from workbench.harness.study import choose
from workbench.harness.traces import Trace
from workbench.report import captions, formatting, looks, select
from workbench.report.plot import Canvas
from workbench.report.registry import NothingToShow
from workbench.report.select import Column

Subjects = Iterable[str] | str | None


@dataclass(frozen=True)
class Choice:
    """Some subjects' traces on one workload."""

    run: Run
    column: Column
    traces: Sequence[Trace]

    @property
    def pair(self) -> Sequence[Trace]:
        """The one or two that a sentence is about.

        Of more, it is the user's fastest after the stage that is nearest to it in time, or else
        the fastest after the first.
        """
        if len(self.traces) <= 2:
            return self.traces
        own = [each for each in self.traces if each.subject in self.run.subjects("user")]
        best = min(own or self.traces, key=self._time)
        rest = [each for each in self.traces if each is not best]
        stages = [each for each in rest if own and each.subject not in self.run.subjects("user")]
        distance = lambda each: abs(self._time(each) - self._time(best))  # noqa: E731
        return min(stages or rest[:1], key=distance), best

    def measured(self, trace: Trace) -> Measurement | None:
        return select.measurement(self.run, trace.subject, self.column, "p50_us")

    def name(self, trace: Trace) -> str:
        return looks.label(self.run, trace.subject)

    def table(
        self, title: str, headings: Sequence[str], rows: Sequence[Sequence[str]], finding: str
    ) -> pd.DataFrame:
        frame = formatting.table(f"{title}: {select.column_name(self.column)}", headings, rows)
        frame.attrs["finding"] = finding
        return frame

    def canvas(
        self, title: str, data: Iterable[dict[str, Any]], finding: str, **shape: Any
    ) -> Canvas:
        run = self.run
        canvas = Canvas(run, f"{title}: {select.column_name(self.column)}", **shape)
        canvas.data, canvas.finding = pd.DataFrame(data).assign(source="simulated"), finding
        geometry = run.record.options.get("geometry") or "host"
        canvas.footnote = (
            f"{'Reference run. ' * run.record.is_reference}Simulated (*) from a trace, for one "
            f"core of {captions.machine(run)}{f', with {geometry}' * (geometry != 'host')}."
        )
        return canvas

    def _time(self, trace: Trace) -> float:
        found = self.measured(trace)
        return select.value(found) if found else microseconds(trace, trace.total_cycles)


def traces_of(
    run: Run,
    subjects: Subjects = None,
    most: int | None = None,
    mode: str | None = None,
    workload: str | None = None,
    **size: int | str,
) -> Choice:
    """Those of the subjects named. If none is, all, or the `pair` if there are over `most`."""
    named = [subjects] if isinstance(subjects, str) else list(dict.fromkeys(subjects or []))
    choose("subject", named, looks.whole(run).subjects())
    column = _column(run, mode, workload, size)
    here = {each.subject: each for each in run.traces if is_of(each, column)}
    for name in named:
        if name not in here:
            why = run.find(name, column.name, column.mode, column.parameters, "predicted_us")
            raise NothingToShow(
                f"{name} has no trace{f': {why.note}' if why and why.note else ''}."
            )
    found = Choice(run, column, [here[name] for name in named or run.subjects() if name in here])
    return (
        replace(found, traces=found.pair)
        if not named and most and len(found.traces) > most
        else found
    )


def is_of(trace: Trace, column: Column) -> bool:
    cell = trace.workload, trace.mode, trace.parameters
    return cell == (column.name, column.mode, column.parameters)


def _column(run: Run, mode: str | None, workload: str | None, size: dict[str, Any]) -> Column:
    """Unseen inputs before a replay, at the size that the other tables have."""
    ours = [each for each in run.traces if each.subject in run.subjects()]
    if not ours:
        notes = (m.note for m in run.record.measurements if m.metric == "predicted_us" and m.note)
        why = next(notes, 'measure with the probe "trace"')
        raise NothingToShow(f"The run has no traces: {why}.")
    columns = [
        each
        for each in run.record.workloads
        if mode in (None, each.mode)
        and workload in (None, each.name)
        and size.items() <= each.parameters.items()
        and any(is_of(trace, each) for trace in ours)
    ]
    if not columns:
        asked = ", ".join(map(str, filter(None, [mode, workload, size])))
        raise NothingToShow(f"The run has no traces for {asked}.")
    first = min(columns, key=lambda each: each.mode != "unseen")
    usual = select.one(run, first.mode, workload, **size)
    return usual if usual in columns else first


def microseconds(trace: Trace, cycles: float) -> float:
    return cycles / trace.ghz / 1e3


def count(value: float) -> str:
    """A simulated count. Tenths matter only where there is little else.

    >>> count(1655.25), count(25.75), count(2.54), count(0.01)
    ('1,655*', '26*', '2.5*', '0*')
    """
    rounded = round(value) if value >= 9.95 else round(value, 1)
    return f"{formatting.number(rounded) if rounded >= 10 else f'{rounded:g}'}*"


def share(part: float, whole: float) -> str:
    return f"{part / whole if whole else 0:z.0%}"
