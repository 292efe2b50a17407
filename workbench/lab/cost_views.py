"""The cost model's tables, charts and sliders."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import ipywidgets as widgets
import pandas as pd
from matplotlib.ticker import LogLocator

from workbench.lab import views
from workbench.lab.costs import EVENTS, CostModel
from workbench.lab.live import Live
from workbench.report import captions, drawing, formatting, palette, plot
from workbench.report.export import Chart
from workbench.report.formatting import binary_size
from workbench.report.machine import cache_sizes
from workbench.report.shown import Note, ShownChart, ShownTable

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_COLOURS = dict(zip(EVENTS, (drawing.PALE[i] for i in (0, 1, 5, 2, 3, 4, 6)), strict=True))
_LEFT_OUT = "Each subject is predicted by a fit that saw neither it nor a twin with the same code."


def cost_table(model: CostModel) -> ShownTable:
    ghz = model.run.record.machine.core_ghz
    rows = [
        [
            event,
            *(f"{formatting.number(ns)}~" for ns in (alone, cost, cost * ghz)),
            f"{cost / alone:.0%}~",
        ]
        for event, alone, cost in zip(EVENTS, model.prices, model.costs, strict=True)
    ]
    headings = ["event", "alone (ns)", "fitted (ns)", "fitted (cycles)", "fitted ÷ alone"]
    about = (
        "An instruction alone is taken as a quarter of a cycle. The rest is the machine study's."
    )
    return views.table_of(
        model.run, formatting.table("What each event costs", headings, rows), about
    )


def cost_bars(
    model: CostModel,
    caches: Mapping[str, int] | None = None,
    factors: Mapping[str, float] | None = None,
    shares: bool = False,
) -> ShownChart:
    """Where the time goes. With `caches` or `factors`: where it would go on another machine."""
    chosen = model.cells["workload"] == _headline(model)
    cells, parts = model.cells[chosen], model.breakdown(caches, factors)[chosen]
    before, after = model.breakdown()[chosen].sum(axis=1), parts.sum(axis=1)
    changed = bool((after / before - 1).abs().max() > 1e-6)

    def draw() -> "Figure":
        title = f"Where the time {'would go' if changed else 'goes'}: {_headline(model)}"
        note = _footnote(model, "Bars are estimated, and times counted.")
        figure = drawing.sheet(title, plot.height_for(len(cells), 0.25) + 0.4, note)
        axes, places = figure.subplots(), range(len(cells))
        scale = cells["p50_us"] if shares else 1
        ends = parts.cumsum(axis=1)
        for event in EVENTS:
            left = (ends[event] - parts[event]) / scale
            axes.barh(places, parts[event] / scale, 0.7, left, color=_COLOURS[event], label=event)
        axes.plot(cells["p50_us"] / scale, places, "D", color="black", ms=5, label="measured p50")
        plot.rows(axes, list(cells["subject"]))
        totals = [f"{formatting.number(us)} µs" for us in after]
        shifts = [f"  {shift:+z.0%}" * changed for shift in after / before - 1]
        plot.beside(axes, [total + shift for total, shift in zip(totals, shifts, strict=True)])
        axes.set_xlabel("predicted time ÷ measured p50" if shares else "time for one call (µs)")
        axes.set_xlim(0, 1.04 * (after.combine(cells["p50_us"], max) / scale).max())
        axes.spines[["top", "right"]].set_visible(False)
        axes.set_axisbelow(True)
        axes.legend(
            loc="lower left", bbox_to_anchor=(0, 1), ncols=4, frameon=False, fontsize="small"
        )
        return figure

    data = pd.concat([cells[["subject", "workload", "p50_us"]], parts.add_suffix(" (µs)")], axis=1)
    about = "Each event's number times its fitted cost. The predicted total is on the right."
    return ShownChart(Chart(draw, model.run, about, data.assign(source="estimated")))


def cost_errors(model: CostModel) -> ShownChart:
    """Predicted against measured, for subjects left out of the fit."""
    errors = model.errors

    def draw() -> "Figure":
        title = f"Subjects left out of the fit: a median error of {model.median_error:.0%}"
        figure = drawing.sheet(title, 4.6, _footnote(model, "Estimated against counted times."))
        axes = figure.subplots()
        times = errors[["p50_us", "predicted_us"]].to_numpy()
        ends = pd.Series([times.min() / 1.5, times.max() * 1.5])
        axes.fill_between(ends, 0.75 * ends, 1.25 * ends, color=drawing.EMPTY, label="within 25%")
        axes.plot(ends, ends, color=drawing.INK, linewidth=0.8)
        for subject, own in errors.groupby("subject", sort=False):
            name = str(subject)
            x, y, colour = own["p50_us"], own["predicted_us"], palette.colour(model.run, name)
            axes.plot(
                x, y, palette.marker(model.run, name), color=colour, label=name.replace("$", r"\$")
            )
        axes.set(xscale="log", yscale="log", xlim=tuple(ends), ylim=tuple(ends))
        axes.set(xlabel="measured p50 (µs)", ylabel="predicted (µs)")
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_locator(LogLocator(subs=(1, 2, 5)))
            axis.set_major_formatter(lambda value, _: plot.tick(value))
            axis.set_minor_formatter(lambda *_: "")
        axes.spines[["top", "right"]].set_visible(False)
        figure.legend(loc="outside right center", frameon=False, fontsize="small")
        return figure

    return ShownChart(Chart(draw, model.run, _LEFT_OUT, errors.assign(source="estimated")))


def cost_error_table(model: CostModel) -> ShownTable:
    errors = model.errors
    shown = errors[errors["workload"] == _headline(model)].itertuples(index=False)
    traced = model.traced_errors
    rows = [
        [subject, formatting.number(measured), f"{formatting.number(predicted)}~", f"{error:+z.0%}"]
        for subject, _, measured, predicted, error in shown
    ]
    headings = ["subject", "measured p50 (µs)", "predicted (µs)", "error"]
    finding = (
        f"Over all {len(errors)} times, the median error is {model.median_error:.0%} and the worst "
        f"is {errors['error'].abs().max():.0%}."
    )
    if len(traced):
        headings += ["model of the core (µs)", "its error"]
        found = traced[traced["workload"] == _headline(model)].set_index("subject")
        for row in rows:
            us, error = (found[each].get(row[0]) for each in ("predicted_us", "error"))
            row += [f"{formatting.number(us)}*", f"{error:+z.0%}"] if us else ["-", "-"]
        sizes = traced["error"].abs()
        finding += f" The model of the core's are {sizes.median():.0%} and {sizes.max():.0%}."
    frame = formatting.table(f"Left out of the fit: {_headline(model)}", headings, rows)
    return views.table_of(model.run, frame, _LEFT_OUT, Note(finding))


def sliders(model: CostModel) -> Live:
    """Sliders for the sizes of L2 and L3, and for the cost of each kind of work."""
    sizes = cache_sizes(model.run)
    look = {"continuous_update": False, "style": {"description_width": "110px"}}

    def size_slider(level: str, steps: range) -> widgets.SelectionSlider:
        choices = [round(sizes[level] * 2.0**step) for step in steps]
        options = [(binary_size(size), size) for size in choices]
        return widgets.SelectionSlider(options=options, value=sizes[level], **look)

    def factor_slider() -> widgets.SelectionSlider:
        options = [(f"× {factor:g}", factor) for factor in (0, 0.25, 0.5, 1, 2, 4, 8)]
        return widgets.SelectionSlider(options=options, value=1, **look)

    def draw(L2: int, L3: int, **factors: float) -> ShownChart:
        scaled = {event.replace("_", " "): factor for event, factor in factors.items()}
        return cost_bars(model, {"L2": L2, "L3": L3}, scaled, shares=True)

    events = ("memory", "misprediction", "instruction", "page_walk", "allocation")
    return Live(
        draw,
        L2=size_slider("L2", range(-4, 6)),
        L3=size_slider("L3", range(-5, 1)),  # nothing is known of a larger one
        **{event: factor_slider() for event in events},
    )


def _headline(model: CostModel) -> str:
    return str(model.cells["workload"].iloc[0])


def _footnote(model: CostModel, sources: str) -> str:
    label = "Reference run. " * model.run.record.is_reference
    return f"{label}{sources} Measured on one core of {captions.machine(model.run)}."
