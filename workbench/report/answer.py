"""The sentences that answer a ladder's question: did it reproduce, what won most, and why."""

from collections import Counter

from workbench.harness.run import Run
from workbench.report import causes, claims, counters, formatting, pages, steps, verdicts
from workbench.report.formatting import listed
from workbench.report.steps import Climb, Step

_SAME_SIZE = 1.5  # a whole ladder's gain within this factor of the published one is like it
_NO_DIFFERENCE = ("reproduced", "undecided")
_LEADS = {
    "reproduced": "The published result reproduces",
    "reproduced, but larger": "The published result reproduces, and is larger here",
    "reproduced, but smaller": "The published result reproduces, but is smaller here",
    "not reproduced": "The published result does not reproduce here",
    "undecided": "This run cannot decide whether the published result reproduces",
}


def of_the_post(run: Run) -> list[str]:
    climb = steps.of_the_post(run)
    found = [_headline(run, climb)]
    if climb and len(climb.steps) > 1:
        found.append(
            f"{_each_step(run, climb)} {_winner(run, climb, 'The step that wins most')}".strip()
        )
    elif climb:
        found.append(_why(run, climb.whole))
    return list(filter(None, found))


def past_the_post(run: Run) -> str:
    climb = steps.ours(run)
    if climb is None:
        return ""
    start = "Past the post, " * bool(run.record.post)
    has_several = len(climb.steps) > 1
    why = _winner(run, climb, "The largest step") if has_several else _why(run, climb.whole)
    return f"{start}{_speed(climb.whole)} ({climb.where}). {why}".strip()


def tally(run: Run) -> str:
    outcomes = Counter(each.outcome for each in claims.judged(run))
    resized = sum(outcomes[each] for each in verdicts.RESIZED)
    counts = {
        "reproduced": outcomes["reproduced"],
        "reproduced at another size": resized,
        "not reproduced": outcomes["not reproduced"],
        "undecided": outcomes["undecided"],
    }
    parts = [f"{count} {name}" for name, count in counts.items() if count]
    return f"The claims, part by part: {', '.join(parts)}." if parts else ""


def _headline(run: Run, climb: Climb | None) -> str:
    for claim in run.record.claims:
        verdict = verdicts.judge(run, claim) if claim.is_headline else None
        if verdict and verdict.outcome != "not tested":
            return (
                f"{_LEADS[verdict.outcome]}: {claim.text} is {verdict.figure}, against "
                f"{claim.published} in the post."
                + f" {_because(verdict.cause)}"
                * (verdict.outcome not in _NO_DIFFERENCE)
            )
    if climb is None or run.record.post is None:
        return ""
    whole, theirs = climb.whole, climb.whole.published
    low, high = (theirs / _SAME_SIZE, theirs * _SAME_SIZE) if theirs else (1, None)
    outcome = "undecided"
    if whole.gain.low is not None:
        outcome = verdicts.decide(whole.gain, low, high, _claimed(whole))
    is_part = len(climb.steps) + 1 < len(run.record.post.stages)
    post = f", against {formatting.quantity(theirs, 'x')} in the post" if theirs else ""
    old, new = (formatting.with_unit(run, each, False) for each in (whole.before, whole.after))
    lead = _LEADS[outcome] + ", as far as this run goes" * is_part
    said = f"{lead}: {_speed(whole)}{post}. That is {new} against {old}."
    if outcome in _NO_DIFFERENCE:
        return said
    is_higher = whole.gain.value > (theirs or 1)
    return (
        f"{said} {_because(causes.of(run, [whole.before, whole.after], whole.column, is_higher))}"
    )


def _because(cause: str) -> str:
    return "This run shows no cause." if cause == causes.UNKNOWN else f"A likely cause: {cause}."


def _speed(step: Step) -> str:
    return f"{step.name} runs at {step.figure()} the speed of {step.before.subject}"


def _claimed(step: Step) -> int:
    return -1 if step.published and step.published < 1 else 1


def _each_step(run: Run, climb: Climb) -> str:
    def named(step: Step) -> str:
        post = f" (post: {formatting.quantity(step.published, 'x')})" if step.published else ""
        return f"{step.name} {step.figure(interval=False)}{post}"

    alike = [each for each in climb.steps if each.direction == _claimed(each)]
    unclear = [each for each in climb.steps if not each.direction]
    contrary = [each for each in climb.steps if each.direction == -_claimed(each)]
    sentences = []
    if alike:
        share = "All" if alike == climb.steps else f"{len(alike)} of the"
        one, many = (
            ("gains", "gain") if all(s.direction > 0 for s in alike) else ("agrees", "agree")
        )
        verb = f"{one if len(alike) == 1 else many} here"
        start = f"{share} {len(climb.steps)} published steps {verb}"
        sentences.append(f"{start}: {listed(map(named, alike))}.")
    if unclear:
        doubt = "No clear change" if unclear[0].gain.low else "One process gives no interval"
        sentences.append(f"{doubt}: {listed(map(named, unclear))}.")
    sentences += [
        f"{'Slower' if each.direction < 0 else 'Faster'} here: {named(each)}." for each in contrary
    ]
    for each in [*unclear, *contrary]:
        if cause := pages.why_no_gain(run, each.before.subject, each.name, each.column):
            sentences.append(f"The likely cause for {each.name}: {cause}.")
    return " ".join(sentences)


def _winner(run: Run, climb: Climb, title: str) -> str:
    gaining = [each for each in climb.steps if each.direction > 0]
    best = max(gaining or climb.steps, key=lambda step: step.gain.value)
    if best.gain.value <= 1:
        return ""
    doubt = "" if gaining else ", though no step is beyond doubt"
    return (
        f"{title} is {best.name} ({best.figure(interval=False)}){doubt}. {_why(run, best)}".strip()
    )


def _why(run: Run, step: Step) -> str:
    if where := step.elsewhere(run):
        return f"Its gain depends on the text: {where}."
    there = f" on {step.column.name}" * (len(step.columns) > 1)
    if moves := step.explaining(run)[:2]:
        return f"With it, {listed(move.in_words(run) for move in moves)}{there}."
    labels = [run.metric(each).label for each in counters.measured(run, step.column)]
    few = f" ({listed(labels)})" * (len(labels) < 3)
    return f"What this run counted{few} does not explain that." * bool(labels)
