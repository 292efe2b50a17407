"""Why a figure differs from the published one, as far as the run can show it."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from workbench.harness.metrics import is_time
from workbench.harness.probes import geometry
from workbench.harness.record import Cache, Measurement
from workbench.harness.run import Run
from workbench.report import counters, formatting, pages, ratios, select, steps
from workbench.report.select import Column

UNKNOWN = "this run shows no cause"
_MUCH = 1.25  # two figures further apart than this differ
_MOST_SHOWN = 2
_L2_FILL = 0.75  # past this share of its size, a cache's sets begin to overflow

# For each metric of misses: the level that is missed, and the metric of what must fit in it.
_L2, _TLB = ("L2", "lines_touched"), ("TLB2", "pages_touched")
_MISSES = {"l2_misses": _L2, "l2_miss_rate": _L2, "tlb_walks": _TLB, "tlb_walk_cycles": _TLB}
_LEVELS = {"l1_miss_rate": "L1d", "l2_accesses": "L1d", "l2_misses": "L2", "l2_miss_rate": "L2"}


@dataclass(frozen=True)
class _Difference:
    run: Run
    measurements: Sequence[Measurement]  # one figure, or a ratio's numerator and denominator
    column: Column
    is_higher: bool  # ours, than the published

    @property
    def metric(self) -> str:
        return self.measurements[0].metric

    @property
    def subjects(self) -> list[str]:
        return list(dict.fromkeys(each.subject for each in self.measurements))


def of(run: Run, measurements: Sequence[Measurement], column: Column, is_higher: bool) -> str:
    difference = _Difference(run, measurements, column, is_higher)
    found = [cause for find in _FINDERS for cause in find(difference) if cause]
    return "; ".join(found[:_MOST_SHOWN]) or UNKNOWN


def by_construction(run: Run, found: Measurement, column: Column) -> str:
    """A simulator has no other tenant, so a replay that fits a cache hardly misses it."""
    if found.metric not in _MISSES or column.mode != "replay":
        return ""
    level, size = _MISSES[found.metric]
    events = "tlb_walks" if level == "TLB2" else found.metric
    misses, touched = (select.measurement(run, found.subject, column, m) for m in (events, size))
    if not (misses and misses.source == "simulated" and touched):
        return ""
    cache = _caches(run, misses)[level]
    room = cache.size // cache.line
    if select.value(touched) > room:
        return ""
    unit, name = ("pages", "TLB") if level == "TLB2" else ("lines", level)
    return (
        f"{found.subject}'s {formatting.cell(run, touched)} {unit} fit the simulated {name}'s "
        f"{room:,}, so a replay cannot miss: no evidence against the post"
    )


def _caches(run: Run, found: Measurement) -> dict[str, Cache]:
    record = run.record
    if found.source == "simulated":
        return geometry.choose(record.options.get("geometry"), record.machine).caches
    return record.machine.caches


def _another_model(it: _Difference) -> Iterator[str]:
    post, model = it.run.record.post, it.run.record.details.get("model")
    if post and post.model and model != post.model:
        yield f"the model is {model}, and the post's was {post.model}"


def _idle_huge_pages(it: _Difference) -> Iterator[str]:
    if len(it.subjects) == 2 and is_time(it.metric) and not it.is_higher:
        yield pages.why_no_gain(it.run, it.subjects[0], it.subjects[1], it.column)


def _constant_phase(it: _Difference) -> Iterator[str]:
    """A phase that no stage speeds up is a growing share of what is left."""
    run, (subject, *_) = it.run, it.subjects
    phase = next((name for name in run.record.phases if it.metric == f"{name}_share"), None)
    first = run.subjects("stage")[:1]
    if not (phase and first and it.is_higher):
        return
    then, now = (select.measurement(run, s, it.column, f"{phase}_us") for s in (*first, subject))
    share = select.measurement(run, first[0], it.column, it.metric)
    if then and now and share and _MUCH * select.value(share) < select.value(it.measurements[0]):
        yield (
            f"the other phases shrank: it takes {formatting.with_unit(run, now, False)} here and "
            f"{formatting.with_unit(run, then, False)} in {first[0]}, where that is "
            f"{formatting.cell(run, share, False)} of the time"
        )


def _other_work(it: _Difference) -> Iterator[str]:
    """A subject that runs more or fewer instructions than the post's is not the same program."""
    run = it.run
    if it.metric in _LEVELS or run.metric(it.metric).better == "higher":
        return
    # Instructions were published at few sizes, and grow in proportion.
    text = (it.column.name, it.column.mode)
    columns = [it.column, *(c for c in run.record.workloads if (c.name, c.mode) == text)]
    pushes = {}  # how far each subject's instructions push the figure the way that it differs
    for way, subject in zip((1, -1) if it.is_higher else (-1, 1), it.subjects, strict=False):
        pairs = (_with_published(run, subject, each, "instructions") for each in columns)
        for ours, theirs in list(filter(None, pairs))[:1]:
            said = (
                f"{_who(run, subject)} runs {formatting.cell(run, ours, False)} instructions "
                f"where the post's ran {formatting.cell(run, theirs)}"
                + " at another size"
                * (ours.parameters != it.column.parameters)
            )
            pushes[said] = (select.value(ours) / select.value(theirs)) ** way
    if math.prod(pushes.values()) > _MUCH:
        yield from (said for said, push in pushes.items() if push > math.sqrt(_MUCH))


def _who(run: Run, subject: str) -> str:
    """The post linked its peers natively, at the versions of its day."""
    record = next(each for each in run.record.subjects if each.name == subject)
    version = record.details.get("version", "")
    return f"{subject} ({version}, called from Python)" if record.role == "peer" else subject


def _other_tables(it: _Difference) -> Iterator[str]:
    for subject in it.subjects[:1]:
        if pair := _with_published(it.run, subject, it.column, "table_bytes"):
            ours, theirs = map(select.value, pair)
            if not 1 / _MUCH < ours / theirs < _MUCH:
                sizes = (formatting.number(round(size / 1e6, 1)) for size in (ours, theirs))
                label = it.run.metric("table_bytes").label
                yield "{}'s {} has {} MB, and the post's had {} MB".format(subject, label, *sizes)


def _other_caches(it: _Difference) -> Iterator[str]:
    post, level = it.run.record.post, _LEVELS.get(it.metric, "")
    ours = _caches(it.run, it.measurements[0]).get(level)
    if not (post and ours and level in post.caches):
        return
    theirs = post.caches[level]
    if ours.size != theirs and (len(it.subjects) == 2 or (ours.size < theirs) == it.is_higher):
        yield (
            f"{level} has {formatting.binary_size(ours.size)} here, and had "
            f"{formatting.binary_size(theirs)} in the post"
        )


def _outgrown_cache(it: _Difference) -> Iterator[str]:
    """A subject that fitted the post's L2 and does not fit ours is slower here than there."""
    run, post = it.run, it.run.record.post
    ours = run.record.machine.caches.get("L2")
    if not (post and "L2" in post.caches and ours and is_time(it.metric)):
        return
    slowed, *others = it.subjects if it.is_higher else it.subjects[::-1]

    def outgrows(subject: str) -> Measurement | None:
        lines = select.measurement(run, subject, it.column, "lines_touched")
        size = ours.line * select.value(lines) if lines else 0
        return lines if _L2_FILL * ours.size < size <= _L2_FILL * post.caches["L2"] else None

    if (lines := outgrows(slowed)) and others and not outgrows(others[0]):
        sizes = (ours.line * select.value(lines), ours.size, post.caches["L2"])
        yield "{} touches {}*, which crowds this L2 ({}) and not the post's ({})".format(
            slowed, *map(formatting.binary_size, sizes)
        )


def _one_step(it: _Difference) -> Iterator[str]:
    """A gain over several steps differs because one of them does."""
    climb = steps.of_the_post(it.run)
    if not climb or (climb.whole.column, climb.whole.after.metric) != (it.column, it.metric):
        return
    names = [climb.whole.before.subject, *(step.name for step in climb.steps)]
    if len(it.subjects) < 2 or not set(it.subjects) <= set(names):
        return
    between = climb.steps[names.index(it.subjects[0]) : names.index(it.subjects[1])]
    way = 1 if it.is_higher else -1
    pushes = [((s.gain.value / s.published) ** way, s) for s in between if s.published]
    if len(pushes) > 1:
        push, step = max(pushes, key=lambda each: each[0])
        if push > _MUCH and step.published:
            theirs = formatting.quantity(step.published, "x")
            yield f"the step to {step.name} gains {step.figure(False)}, not the post's {theirs}"


def _other_counts(it: _Difference) -> Iterator[str]:
    """The counter behind a step, if the post has it too."""
    if not (len(it.subjects) == 2 and is_time(it.metric)):
        return
    run, (before, after) = it.run, it.subjects
    gain = ratios.ratio(*it.measurements)
    if not gain or run.metric(it.metric).better == "higher":
        return
    if (gain.value > 1) == it.is_higher:
        for move in counters.explaining(run, before, after, it.column, it.is_higher)[:1]:
            old, new = (steps.published(run, s, it.column, move.after.metric) for s in it.subjects)
            ours, theirs = ratios.ratio(move.before, move.after), ratios.ratio(old, new)
            if ours and theirs and (ours.value > theirs.value) == it.is_higher:
                figures = (formatting.cell(run, each) for each in (old, new))
                yield "{}, and in the post from {} to {}".format(move.in_words(run), *figures)


def _with_published(
    run: Run, subject: str, column: Column, metric: str
) -> tuple[Measurement, Measurement] | None:
    ours = select.measurement(run, subject, column, metric)
    theirs = steps.published(run, subject, column, metric)
    return (ours, theirs) if ours and ours.value and theirs and theirs.value else None


_FINDERS: Sequence[Callable[[_Difference], Iterator[str]]] = (
    _another_model,
    _idle_huge_pages,
    _constant_phase,
    _other_work,
    _other_tables,
    _other_caches,
    _outgrown_cache,
    _other_counts,
    _one_step,
)
