"""What Hugging Face's announcement of `tokenizers` 1.0 claims."""

from workbench.harness.record import Claim, Post, Term
from workbench.studies.tokenizing.workloads import DOCUMENT_BYTES

CITATION = "Hugging Face's announcement of tokenizers v1, measured on an Apple M4 Max"
POST = Post(["naive", "scratch", "linked", "bitstream", "cached"])

_OLD, _NEW = "tokenizers-0.23", "tokenizers-1.0"
_OF_LINEAR = 0.76
_SLACK = 1.25  # "about N" is N give or take a quarter


def _documents(subject: str, metric: str) -> Term:
    return Term(subject, metric, {"document_bytes": DOCUMENT_BYTES}, "unseen")


def _threads(count: int) -> Term:
    return Term(_NEW, "mb_per_s", {"task": "threads", "threads": count}, "unseen")


def _new_words(subject: str) -> Term:
    return Term(subject, "p50_us", {"percent_repeated": 0}, "unseen")


CLAIMS = [
    Claim(
        "1",
        "tokenizers 1.0's speed-up over 0.23",
        "3-30x",
        _documents(_NEW, "mb_per_s"),
        _documents(_OLD, "mb_per_s"),
        2.5,
        30.5,
        is_headline=True,
    ),
    Claim(
        "1",
        "The speed-up is least for T5 and most for GPT-2",
        "of ten families",
        note="a run has one model; `workbench run library --model` times both releases on any",
    ),
    Claim(
        "2",
        "Documents on which the ids of 0.23 differ from those of 1.0",
        "none",
        _documents(_OLD, "mismatches"),
        high=0,
        unit="",
    ),
    Claim(
        "3",
        "1.0's gain from 8 threads",
        f"about {8 * _OF_LINEAR:.1f}x",
        _threads(8),
        _threads(1),
        8 * _OF_LINEAR / _SLACK,
        8 * _OF_LINEAR * _SLACK,
    ),
    Claim(
        "3",
        "1.0's gain from 2 threads is as near to linear",
        f"over {2 * _OF_LINEAR}x",
        _threads(2),
        _threads(1),
        low=2 * _OF_LINEAR,
        note="published for 8 threads only",
    ),
    Claim(
        "4",
        "1.0's allocations for each token",
        "none in the merge loop",
        Term(_NEW, "allocations", {"tokens": 514}, "unseen"),
        514,
        high=0.05,
        unit="",
        note="read as under 0.05, since the call's result is allocated",
    ),
    Claim(
        "4",
        "Allocations in a document, with 1.0's design as we rebuilt it (cached)",
        "none",
        _documents("cached", "allocations"),
        high=0.1,
        unit="",
    ),
    Claim(
        "5",
        "Time with the word cache over time without, where no word repeats",
        "over 1x",
        _new_words("cached"),
        _new_words("bitstream"),
        low=1,
    ),
]
