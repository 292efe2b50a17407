"""A colour and a marker for each subject. No two subjects of a run share a colour.

Colours are from the colour-blind safe sets of Okabe and Ito and of Paul Tol. No palette can keep
twenty subjects apart, so markers differ too, and peers' lines are dashed.
"""

import colorsys
from collections.abc import Iterator, Mapping
from itertools import chain, count

from workbench.errors import WorkbenchError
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
_RUNS = ("blue", "orange", "green", "purple", "sky", "vermilion", "charcoal")
_GOLDEN_RATIO = 0.618034  # hues this far apart stay well spread, however many there are


def colour(run: Run, subject: str) -> str:
    return _looks(run)[subject][0]


def marker(run: Run, subject: str) -> str:
    return _looks(run)[subject][1]


def _looks(run: Run) -> dict[str, tuple[str, str]]:
    return getattr(run, "looks", None) or looks(run, {})  # a `Dressed` run has its own


def looks(run: Run, chosen: Mapping[str, str]) -> dict[str, tuple[str, str]]:
    """The colour chosen; else the one declared, unless another subject has it; else a free one."""
    subjects = run.record.subjects
    found = {
        each.name: (as_hex(chosen[each.name]), _looks(run)[each.name][1])
        for each in subjects
        if each.name in chosen
    }

    def is_free(look: tuple[str, str]) -> bool:
        return all(look[0] != taken for taken, _ in found.values())

    for subject in subjects:
        usual = _looks(run)[subject.name] if chosen else COLOURS.get(subject.colour)
        if subject.name not in found and usual and is_free(usual):
            found[subject.name] = usual
    named = list(COLOURS.values())
    for subject in sorted(subjects, key=lambda each: each.role != "library"):
        if subject.name not in found:
            first = named.index(COLOURS[_FIRST[subject.role]])
            every = chain(named[first:], named[:first], _unnamed())
            found[subject.name] = next(filter(is_free, every))
    return found


def of_runs(names: list[str], chosen: Mapping[str, str]) -> dict[str, str]:
    """Where one chart holds several runs, colour tells the runs apart."""
    own = {name: as_hex(colour) for name, colour in chosen.items()}
    every = chain((COLOURS[name] for name in _RUNS), _unnamed())
    free = (colour for colour, _ in every if colour not in own.values())
    return {name: own.get(name) or next(free) for name in names}


def as_hex(colour: str) -> str:
    """Any of matplotlib's colours, or a name in `COLOURS`."""
    from matplotlib.colors import is_color_like, to_hex

    if is_color_like(colour):
        return to_hex(colour).upper()
    if colour not in COLOURS:
        raise WorkbenchError(f"Unknown colour {colour!r}. Give a name, or digits such as #0072B2.")
    return COLOURS[colour][0]


def _unnamed() -> Iterator[tuple[str, str]]:
    for step in count():
        channels = colorsys.hsv_to_rgb(step * _GOLDEN_RATIO % 1, 0.7, 0.75)
        yield "#" + bytes(round(255 * each) for each in channels).hex().upper(), "hdH8X"[step % 5]
