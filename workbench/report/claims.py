"""The tables of a study's claims: those that the run tests, and apart from them the rest."""

from collections import defaultdict

import pandas as pd

from workbench.harness.run import Run
from workbench.report import formatting, verdicts
from workbench.report.registry import TABLES, NothingToShow


def judged(run: Run) -> list[verdicts.Verdict]:
    return [verdicts.judge(run, claim) for claim in run.record.claims]


@TABLES.add("claims", "Claims")
def tested(run: Run) -> pd.DataFrame:
    """Direction and size are judged apart. An effect is reproduced if our whole interval shows it,
    and is larger or smaller if that interval also misses the published range. Verdicts and causes
    are computed from this run.
    """
    if not run.record.claims:
        raise NothingToShow("The study has no claims.")
    rows = [
        [
            each.claim.number,
            each.outcome,
            each.claim.text,
            each.claim.published,
            each.figure,
            "; ".join(filter(None, [each.cause, each.claim.note])),
            each.beside,
        ]
        for each in judged(run)
        if each.outcome != "not tested"
    ]
    headings = ["#", "verdict", "claim", "published", "here", "note", "other references"]
    frame = formatting.table("Published claims", headings, rows)
    return frame if any(row[-1] for row in rows) else frame.iloc[:, :-1]


@TABLES.add("claims-untested", "Method")
def untested(run: Run) -> pd.DataFrame:
    """These count neither for the publication nor against it."""
    by_reason = defaultdict(list)
    for each in judged(run):
        if each.outcome == "not tested":
            by_reason[each.cause].append(each.claim)
    if not by_reason or run.is_trial:
        raise NothingToShow("The run leaves no claim untested.")
    rows = [
        [
            ", ".join(dict.fromkeys(claim.number for claim in claims)),
            claims[0].text if len(claims) == 1 else f"{len(claims)} parts",
            reason,
        ]
        for reason, claims in by_reason.items()
    ]
    return formatting.table("Claims that this run does not test", ["#", "claim", "reason"], rows)
