"""What changed between two subjects, or between the two modes, in the run's own numbers."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from workbench.harness.run import Run
from workbench.harness.statistics import Estimate
from workbench.lab import views
from workbench.report import NothingToShow, formatting, palette, plot, ratios, select
from workbench.report.plot import Canvas
from workbench.report.shown import Note, Nothing, ShownChart, ShownTable

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_COUNTERS = (
    "instructions",
    "branch_misses",
    "l2_accesses",
    "l2_misses",
    "tlb_misses",
    "tlb_walks",
    "allocations",
)
_METRICS = (
    "p50_us",
    "p99_us",
    "predicted_us",
    "ipc",
    *_COUNTERS,
    "lines_touched",
    "pages_touched",
    "table_bytes",
)


def change(
    run: Run,
    before: str,
    after: str,
    guess: float | None = None,
    mode: str = "unseen",
    **size: int,
) -> ShownTable | Nothing:
    """Two subjects metric by metric. `guess` is the speed-up that you expected of `after`."""

    def make(run: Run) -> ShownTable:
        column = select.one(run, mode, None, **size)
        pairs = {
            metric: (old, new)
            for metric in _METRICS
            if (old := select.measurement(run, before, column, metric))
            and (new := select.measurement(run, after, column, metric))
        }
        if "p50_us" not in pairs or not (speed_up := ratios.ratio(*pairs["p50_us"])):
            raise NothingToShow(f"The run has not timed both {before} and {after}.")
        rows = [
            [
                formatting.heading(run, metric),
                *(formatting.cell(run, each) for each in (old, new)),
                f"{select.value(new) / old.value - 1:+z.0%}" if old.value else formatting.MISSING,
            ]
            for metric, (old, new) in pairs.items()
        ]
        title = f"From {before} to {after}: {select.column_name(column)}"
        frame = formatting.table(title, ["for one call", before, after, "change"], rows)
        return views.table_of(run, frame, finding=Note(_finding(before, after, speed_up, guess)))

    return views.or_reference(run, make)


def _finding(before: str, after: str, speed_up: Estimate, guess: float | None) -> str:
    """
    >>> _finding("a", "b", Estimate(1.02, 0.97, 1.07), guess=1.5)
    'b runs at 1.02x (0.970x to 1.07x) the speed of a, which is within noise. You guessed 1.50x: too high.'
    """  # noqa: E501
    low, high = speed_up.low or speed_up.value, speed_up.high or speed_up.value
    text = f"{after} runs at {formatting.ratio(speed_up)} the speed of {before}"
    if speed_up.low is None:
        text += ", by one process, which says nothing of the noise"
    elif low <= 1 <= high:
        text += ", which is within noise"
    if guess is None:
        return f"{text}."
    is_opposite = (guess - 1) * (speed_up.value - 1) < 0
    if 1 / 1.1 <= guess / speed_up.value <= 1.1 and not is_opposite:
        how = "close"
    elif low <= guess <= high:
        how = "the interval is too wide to tell"
    else:
        how = "too high" if guess > speed_up.value else "too low"
    return f"{text}. You guessed {formatting.quantity(guess, 'x')}: {how}."


def flattery(run: Run, subjects: Iterable[str] | None = None, **size: Any) -> ShownChart | Nothing:
    """How many times faster each subject looks when one input is replayed."""
    return views.chart(run, _flattery, subjects=subjects, **size)


def _flattery(run: Run, subjects: Iterable[str] | None, **size: int) -> "Figure":
    """A subject's p50 on unseen text, divided by its p50 on one input replayed. The inputs have
    as many tokens, but the replayed one may be easier or harder than the median.
    """
    replay = select.one(run, "replay", None, **size)
    unseen = select.one(run, "unseen", replay.name, **replay.parameters)
    found = {}
    for name in select.having(run, subjects, [replay], "p50_us"):
        measurements = [select.measurement(run, name, each, "p50_us") for each in (unseen, replay)]
        if ratio := ratios.ratio(*measurements):
            found[name] = ratio, measurements
    if not found:
        raise NothingToShow("The run has no subject timed in both modes.")
    title = f"How much replay flatters: {select.size_name(replay)}, {replay.name}"
    canvas = Canvas(run, title, height=plot.height_for(len(found)))
    axes, estimates = canvas.panels[0], [ratio for ratio, _ in found.values()]
    values, colours = (
        [each.value for each in estimates],
        [palette.colour(run, name) for name in found],
    )
    axes.barh(range(len(found)), values, 0.7, xerr=plot.errors(estimates), color=colours)
    axes.axvline(1, color=palette.PUBLISHED, linewidth=1)
    plot.rows(axes, list(found))
    plot.beside(axes, [formatting.quantity(value, "x") for value in values])
    axes.set(xlabel="unseen p50 ÷ replay p50", xlim=(0, 1.25 * max(values)))
    canvas.drawn += [each for _, measurements in found.values() for each in measurements if each]
    return canvas.finish(legend=False)
