"""Runs to draw, and what is wrong with a figure, judged by its artists' bounding boxes."""

from functools import cache

import msgspec
import numpy as np
from matplotlib.text import Text

from workbench.harness.run import Run, load_run, sample_name
from workbench.lab import reference

_SHIPPED = {each.name.split(".")[0] for each in reference.FOLDER.glob("*.json.xz")}
STUDIES = sorted(_SHIPPED - {"library"})  # a run of several models has tables alone
FLAGS = " -O3 -march=native -funroll-loops"
CORPUS = "support_tickets_2026_exported_from_the_$old$_system_and_deduplicated_FINAL_v2.jsonl"


@cache
def hostile(study):
    """Long names that differ only at one end, and figures that need both marks."""
    record = reference.load(study).record
    text = msgspec.json.encode(record)
    movable = [each.name for each in record.subjects if each.name not in ("cached", "padded")]
    names = [f"ALIGN=16{FLAGS}", f"ALIGN=64{FLAGS}", "_$\\bad$", "W" * 45 + "1", "W" * 45 + "2"]
    renamed = dict(zip(movable[:0:-1], names, strict=False))
    if study != "machine":  # whose workloads are its curves
        renamed[record.workloads[0].name] = CORPUS
    for old, new in renamed.items():
        text = text.replace(msgspec.json.encode(old), msgspec.json.encode(new))
    record = msgspec.json.decode(text, type=type(record))
    record.measurements = [
        msgspec.structs.replace(each, contended=True, differs=True) for each in record.measurements
    ]
    return Run(record)


def with_samples(run, folder):
    """Saved with made-up call times around each median, since a reference run has none."""
    random, samples = np.random.default_rng(0), {}
    for row, name in enumerate(run.subjects()):
        for place, column in enumerate(run.record.workloads):
            found = run.find(name, column.name, column.mode, column.parameters, "p50_us")
            if found and found.value:
                times = 1000 * found.value * random.lognormal(0, 0.2, 50)
                samples[sample_name(row, place, 0)] = times
    Run(run.record).save(folder, samples)
    return load_run(folder)


def texts_of(figure):
    """Each text that is really drawn."""
    found, draw = {}, Text.draw

    def spy(text, renderer):
        if text.get_visible() and text.get_text().strip():
            found[text] = text.get_window_extent(renderer)

    Text.draw = spy
    try:
        figure.draw_without_rendering()
    finally:
        Text.draw = draw
    return found


def faults(figure, least):
    boxes, found = texts_of(figure), []
    page = figure.bbox.padded(0.5)
    for text, box in boxes.items():
        if not (page.contains(box.x0, box.y0) and page.contains(box.x1, box.y1)):
            found.append(f"clipped: {text.get_text()!r}")
        if text.get_fontsize() < least or "…" in text.get_text():
            found.append(f"shrunk or cut: {text.get_text()!r}")
    words = [text.get_text() for text in boxes]
    corners = np.sort([box.padded(-0.5).get_points() for box in boxes.values()], axis=1)
    starts_before_the_end = (corners[:, None, 0] <= corners[None, :, 1]).all(axis=2)
    for a, b in np.argwhere(np.triu(starts_before_the_end & starts_before_the_end.T, 1)):
        found.append(f"overlap: {words[a]!r}, {words[b]!r}")
    legends = [*figure.legends, *filter(None, (each.get_legend() for each in figure.axes))]
    for axes in figure.axes:
        outside = boxes.keys() - set(axes.texts)
        found += [f"on a panel: {t.get_text()!r}" for t in outside if boxes[t].overlaps(axes.bbox)]
        if min(axes.bbox.size) < 0.3 * figure.dpi:
            found.append(f"a panel of {axes.bbox.size / figure.dpi} inches")
    lists = [axis.get_ticklabels() for each in figure.axes for axis in (each.xaxis, each.yaxis)]
    for texts in [*lists, *(legend.texts for legend in legends)]:
        labels = [text.get_text() for text in texts if text in boxes]
        found += [f"alike: {each!r}" for each in set(labels) if labels.count(each) > 1]
    return found
