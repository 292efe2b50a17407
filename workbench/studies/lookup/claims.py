"""The post's claims, each as one ratio. "About N" is read as N give or take a quarter.

Its static corpus had 541 MB and ours has a few at most. So a figure that grows with that corpus
is held against the post's whole range, from no static cache to the largest.
"""

from workbench.harness.record import Claim, Term
from workbench.studies.lookup.published import parameters

_SLACK = 1.25


def _term(subject: str, metric: str, percent: int = 100) -> Term:
    return Term(subject, metric, parameters(percent), "unseen")


def _claim(
    number: str,
    text: str,
    subjects: tuple[str, str],
    published: float | tuple[float, float],
    percent: int = 100,
    metric: str = "draft_us",
) -> Claim:
    above, below = (_term(each, metric, percent) for each in subjects)
    if isinstance(published, tuple):
        low, high = published
        return Claim(number, text, f"{low}x to {high}x", above, below, low, high)
    low, high = published / _SLACK, published * _SLACK
    return Claim(number, text, f"about {published}x", above, below, low, high)


def _step(
    number: str, text: str, subjects: tuple[str, str], alone: float, weighted: tuple[float, float]
) -> list[Claim]:
    return [
        _claim(number, f"{text}, without a static cache", subjects, alone, percent=0),
        _claim(number, f"{text}, with one", subjects, weighted),
    ]


def _slower(number: str, text: str, subjects: tuple[str, str], published: str) -> Claim:
    above, below = (_term(each, "draft_us") for each in subjects)
    return Claim(number, text, published, above, below, low=1)


_LOAD, _MEMORY = "load_ms", "table_bytes"

CLAIMS = [
    *_step("1", "Not copying rows is faster", ("baseline", "nocopy"), 4.5, (4.5, 25.6)),
    *_step("2", "A flat outer map is faster", ("nocopy", "outermap"), 1.1, (1.02, 1.13)),
    _claim("2", "It loads faster", ("nocopy", "outermap"), 1.5, metric=_LOAD),
    _claim(
        "3", "Sorted rows are faster, without a static cache", ("outermap", "innervector"), 2.09, 0
    ),
    _slower(
        "3", "With one, the usual binary search loses to hash maps", ("bisect", "outermap"), "1.12x"
    ),
    _slower(
        "3", "A search of fixed length beats the usual one", ("bisect", "innervector"), "1.36x"
    ),
    _slower("3", "It also beats hash maps", ("outermap", "innervector"), "1.22x"),
    _claim(
        "3", "Sorted rows shrink the static cache", ("outermap", "innervector"), 2.9, metric=_MEMORY
    ),
    _claim("4", "A constmap loads faster", ("innervector", "constmap"), 11.6, metric=_LOAD),
    _claim("4", "It shrinks the static cache", ("innervector", "constmap"), 1.86, metric=_MEMORY),
    *_step("4", "constmap is faster than baseline", ("baseline", "constmap"), 9.7, (9.7, 42)),
    *_step("5", "The pre-check is faster", ("constmap", "precheck"), 1.96, (1.96, 4.2)),
    *_step("5", "precheck is faster than baseline", ("baseline", "precheck"), 19, (19, 140)),
    *(
        Claim(
            "6",
            f"Only ties change the result: tokens {metric}, against llama.cpp",
            "within 1.5%",
            _term("precheck", metric),
            _term("llama.cpp", metric),
            low=0.985,
            high=1.015,
        )
        for metric in ("drafted", "accepted")
    ),
]
