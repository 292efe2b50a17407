"""How the times of single calls are spread, which a median hides."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from workbench.harness.run import Run
from workbench.report import formatting, palette, plot, select
from workbench.report.plot import Canvas
from workbench.report.registry import CHARTS, NothingToShow

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_QUANTILES = np.arange(1001) / 1000  # they stand for any number of calls, the extremes included


@CHARTS.add("call-times", "Why")
def call_times(
    run: Run,
    mode: str | None = None,
    subjects: Iterable[str] | None = None,
    workload: str | None = None,
    **size: int,
) -> "Figure":
    """Every timed call of every process, from the fastest to the slowest. A shape is widest where
    most calls lie, and its lines are the quartiles. On unseen text the inputs differ too.
    """
    if run.folder is None or not (run.folder / "samples.npz").is_file():
        raise NothingToShow("The run was kept without its raw samples (samples.npz).")
    column = select.one(run, mode or select.usual_mode(run), workload, **size)
    parts, medians = [], []
    for name in select.having(run, subjects, [column], "p50_us"):
        processes = run.samples(name, column.name, column.mode, **column.parameters)
        if sum(map(len, processes)):
            times = np.quantile(np.concatenate(processes).clip(1), _QUANTILES) / 1000
            cell = {"subject": name, "workload": column.name, **column.parameters}
            rest = {"mode": column.mode, "metric": "call_us", "quantile": _QUANTILES}
            parts.append(pd.DataFrame(cell | rest | {"value": times, "source": "counted"}))
            medians.append(select.measurement(run, name, column, "p50_us"))
    if not parts:
        raise NothingToShow("The run has no raw samples of these subjects.")
    canvas = violins(run, f"Times of single calls: {select.column_name(column)}", pd.concat(parts))
    canvas.drawn += filter(None, medians)
    return canvas.finish(legend=False)


def violins(
    run: Run, title: str, data: pd.DataFrame, runs: Mapping[str, str] | None = None
) -> Canvas:
    """`runs` gives the colour of each, if `data` has several."""
    import seaborn

    data = data.reset_index(drop=True)
    names = list(data["subject"].unique())
    colours = dict(runs or {name: palette.colour(run, name) for name in names})
    height = plot.height_for(len(names), 0.36 * len(runs or "1"))
    canvas = Canvas(run, title, height=height)
    axes, canvas.data = canvas.panels[0], data
    seaborn.violinplot(
        data,
        x="value",
        y="subject",
        hue="run" if runs else "subject",
        hue_order=list(colours),
        order=names,
        palette=colours,
        dodge=bool(runs),
        orient="y",
        log_scale=True,
        cut=0,
        gridsize=200,
        density_norm="width",
        inner="quart",
        saturation=1,
        linewidth=0.6,
        legend=False,
        ax=axes,
    )
    plot.rows(axes, names)
    if runs:
        for name, colour in runs.items():
            canvas.keys[name] = axes.plot([], [], "s", color=colour)[0]
    else:
        times = data.pivot(index="subject", columns="quantile", values="value").loc[names]
        pairs = zip(times[0.5], times[0.99], strict=True)
        plot.beside(axes, [" / ".join(map(formatting.number, pair)) for pair in pairs])
    plot.ticks(axes.xaxis, "", log=True)
    axes.set(xlabel="one call (µs)" + "; on the right, p50 / p99" * (not runs), ylabel="")
    return canvas
