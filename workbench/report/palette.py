"""A colour and a marker for each subject. No two subjects of a run share a colour.

Colours are from the colour-blind safe sets of Okabe and Ito and of Paul Tol. No palette can keep
twenty subjects apart, so markers differ too, and peers' lines are dashed.
"""

import colorsys
from collections.abc import Iterator
from itertools import chain, count

from workbench.harness.run import Run
from workbench.harness.subject import Role

PUBLISHED = "#222222"
PHASES = ("#77AADD", "#EEDD88", "#EE8866", "#44BB99", "#FFAABB", "#99DDFF", "#BBCC33", "#AAAA00")
OUTSIDE = "#DDDDDD"

COLOURS = {
    "indigo": ("#332288", "o"),
    "blue": ("#0072B2", "s"),
    "sky": ("#56B4E9", "^"),
    "teal": ("#44AA99", "D"),
    "green": ("#117733", "v"),
    "steel": ("#6699CC", "h"),
    "pine": ("#225555", "d"),
    "olive": ("#999933", "<"),
    "sand": ("#CCBB44", ">"),
    "salmon": ("#EE8866", "p"),
    "lime": ("#99AA00", "X"),
    "orange": ("#E69F00", "P"),
    "vermilion": ("#D55E00", "*"),
    "magenta": ("#EE3377", "h"),
    "maroon": ("#663333", "8"),
    "red": ("#CC3311", "H"),
    "charcoal": ("#555555", "o"),
    "grey": ("#999999", "s"),
    "wine": ("#882255", "^"),
    "rose": ("#CC6677", "D"),
    "purple": ("#AA4499", "v"),
    "jade": ("#009988", "h"),
    "brown": ("#8C6D31", "X"),
    "navy": ("#004488", "d"),
}
# Where the search for a free colour starts.
_FIRST: dict[Role, str] = {
    "stage": "indigo",
    "library": "vermilion",
    "user": "magenta",
    "peer": "charcoal",
}
_GOLDEN_RATIO = 0.618034  # hues this far apart stay well spread, however many there are


def colour(run: Run, subject: str) -> str:
    return _looks(run)[subject][0]


def marker(run: Run, subject: str) -> str:
    return _looks(run)[subject][1]


def _looks(run: Run) -> dict[str, tuple[str, str]]:
    """The colour that a subject declares, unless an earlier one has it; else a free one."""
    looks: dict[str, tuple[str, str]] = {}
    for subject in run.record.subjects:
        if subject.colour in COLOURS and COLOURS[subject.colour] not in looks.values():
            looks[subject.name] = COLOURS[subject.colour]
    named = list(COLOURS.values())
    for subject in sorted(run.record.subjects, key=lambda each: each.role != "library"):
        if subject.name not in looks:
            first = named.index(COLOURS[_FIRST[subject.role]])
            every = chain(named[first:], named[:first], _unnamed())
            looks[subject.name] = next(look for look in every if look not in looks.values())
    return looks


def _unnamed() -> Iterator[tuple[str, str]]:
    for step in count():
        channels = colorsys.hsv_to_rgb(step * _GOLDEN_RATIO % 1, 0.7, 0.75)
        yield "#" + bytes(round(255 * each) for each in channels).hex(), "hdH8X"[step % 5]
