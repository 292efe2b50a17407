"""Bring a saved run of an earlier format up to date, one format at a time.

A step states what its format meant when it was released, so it imports nothing that may change.
"""

from collections.abc import Callable
from typing import Any

Saved = dict[str, Any]

# Format 1 chose a run's views by the name of its study.
_VIEWS_BY_STUDY = {
    ("unigram", "A faster Unigram tokenizer"): ["unigram", "layouts", "tokenizing"],
    ("bpe", "A faster BPE tokenizer"): ["stages", "tokenizing"],
    ("wordpiece", "A faster WordPiece tokenizer"): ["stages", "tokenizing"],
    ("library", "The library beside its peers"): ["library", "tokenizing"],
    ("lookup", "Faster prompt-lookup drafting"): ["lookup"],
    ("drafter", "Drafting from Python"): ["drafter"],
    ("decoding", "Speculative decoding with a real model"): ["decoding"],
    ("serving", "Serving embeddings"): ["serving"],
    ("machine", "What a stall costs on this machine"): ["machine"],
}
_DOCUMENTS = {"metric": "mb_per_s", "parameters": {"document_bytes": 2048}}
_LIBRARY, _REBUILT = "tokenizers-0.23", "hashmap"
# It did not say how stages are compared, nor which were published. By study:
_LADDERS: dict[str, Saved] = {
    "unigram": {
        "steps": _DOCUMENTS,
        "post": {
            "stages": ["hashmap", "baseline", "darts", "packed", "hugepages"],
            "setting": {"metric": "p50_us", "parameters": {"tokens": 514}, "mode": "replay"},
            "references": [_REBUILT, _LIBRARY],
            "model": "FacebookAI/xlm-roberta-base",
            "caches": {"L1d": 48 << 10, "L2": 2 << 20},
        },
    },
    "bpe": {
        "steps": _DOCUMENTS,
        "post": {"stages": ["naive", "scratch", "linked", "bitstream", "cached"]},
    },
    "wordpiece": {"steps": _DOCUMENTS},
    "lookup": {
        "steps": {"metric": "draft_us", "parameters": {"chunk": 4096, "static_percent": 100}},
        "post": {
            "stages": [
                *("baseline", "nocopy", "outermap", "bisect"),
                *("innervector", "constmap", "precheck"),
            ]
        },
    },
    "serving": {
        "steps": {"metric": "inputs_per_s", "parameters": {"task": "mixed", "clients": 4}},
        "post": {"stages": ["padded", "tokenizer", "ragged", "budget", "overlap", "graphs"]},
    },
}
_REFERENCE_NOTICE = (
    "This is the reference run that ships with the workbench, and not a run of this machine."
)


def _from_format_1(run: Saved) -> None:
    """It kept its marks as words in notes."""
    for row in run["measurements"]:
        note, has_value = row.get("note", ""), row.get("value") is not None
        row["contended"] = has_value and "under contention" in note
        row["differs"] = has_value and "differs from the oracle" in note
        row["interrupted"] = not has_value and "the run was interrupted" in note
    for claim in run.get("claims", []):
        claim["numerator"], claim["denominator"] = claim.get("above"), claim.get("below")
    for subject in run["subjects"]:
        if subject["about"].startswith("in process: "):
            subject.setdefault("details", {})["transport"] = "none"
    notices = run.get("notices", [])
    run["is_reference"] = _REFERENCE_NOTICE in notices
    run["notices"] = [each for each in notices if each != _REFERENCE_NOTICE]
    run["views"] = _VIEWS_BY_STUDY.get((run["study"], run["title"]), ["cells"])
    run["phases"] = ["prepare", "cache", "search", "backtrack", "outside"]
    if (run["study"], run["title"]) in _VIEWS_BY_STUDY:
        _add_ladder(run)


def _add_ladder(run: Saved) -> None:
    run |= _LADDERS.get(run["study"], {})
    for subject in run["subjects"]:
        got = subject.get("details", {}).get("pages", "small")
        subject["huge_pages"] = got != "small" or subject["name"] == "hugepages"
    claims = run.get("claims", [])
    if run["study"] == "bpe" and claims:
        claims[0]["is_headline"] = True
    # Unigram's claims 1 to 3 are about the ladder, which starts at our rebuilding of the library.
    for claim in claims if run["study"] == "unigram" else []:
        for side in ("numerator", "denominator") if claim["number"] in ("1", "2", "3") else ():
            if claim[side]["subject"] == _LIBRARY:
                claim[side] = claim[side] | {"subject": _REBUILT}
                claim["text"] = claim["text"].replace(_LIBRARY, "the reference")


_STEPS: dict[int, Callable[[Saved], None]] = {1: _from_format_1}


def migrate(run: Saved) -> Saved:
    while run["format"] <= max(_STEPS):
        _STEPS[run["format"]](run)
        run["format"] += 1
    return run
