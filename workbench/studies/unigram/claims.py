"""The post's claims, each split into parts that one figure or one ratio can decide.

"About N" is read as N give or take a quarter. A stated range is taken as it stands, widened by
half its last digit. The ladder's gains are judged against `hashmap`, which like the post's
reference is native code with no Python around it. Claims about the library are judged on it.
"""

from functools import partial

from msgspec.structs import replace

from workbench.harness.record import Claim, Term
from workbench.studies.unigram.published import IREE, REBUILT, REFERENCE, SENTENCEPIECE, SIZES

_SLACK = 1.25


def _at(metric: str, subject: str, tokens: int = 514) -> Term:
    return Term(subject, metric, {"tokens": tokens})


_p50 = partial(_at, "p50_us")
_instructions = partial(_at, "instructions")
_l2_misses = partial(_at, "l2_miss_rate")


def _about(
    number: str, text: str, value: float, above: Term, below: Term | float | None, unit: str = "x"
) -> Claim:
    shown = f"{value:.1%}" if unit == "%" else f"{value:,}{unit if unit == 'x' else ''}"
    return Claim(number, text, f"about {shown}", above, below, value / _SLACK, value * _SLACK, unit)


def _gain(number: str, slow: str, fast: str, tokens: int, low: float, high: float) -> Claim:
    text = f"Time that {fast} saves over {slow} at {tokens:,} tokens"
    stated = f"{low}%" if low == high else f"{low}-{high}%"
    # A gain of g% leaves 1 - g/100 of the time.
    least, most = (low / _SLACK, high * _SLACK) if low == high else (low - 0.5, high + 0.5)
    above, below = _p50(slow, tokens), _p50(fast, tokens)
    return Claim(
        number, text, stated, above, below, 100 / (100 - least), 100 / (100 - most), "gain"
    )


CLAIMS = [
    *(
        _about("1", f"hugepages' speed-up over {name}", ratio, _p50(peer), _p50("hugepages"))
        for name, peer, ratio in (
            ("the reference", REBUILT, 5),
            ("SentencePiece", SENTENCEPIECE, 2),
            ("IREE", IREE, 1.5),
        )
    ),
    *(
        replace(
            _about(
                "2",
                f"The fall in instructions from the reference to {stage}",
                ratio,
                _instructions(REBUILT),
                _instructions(stage),
            ),
            note="our preparation of the text is probably leaner than the post's",
        )
        for stage, ratio in (("hugepages", 3.5), ("baseline", 2.4))
    ),
    Claim(
        "2",
        "baseline has a lower IPC than the reference",
        "0.92x",
        _at("ipc", "baseline"),
        _at("ipc", REBUILT),
        high=1,
    ),
    *(
        Claim(
            "3",
            f"baseline's speed-up over the reference at {tokens:,} tokens",
            "2-3x",
            _p50(REBUILT, tokens),
            _p50("baseline", tokens),
            low=1.5,
            high=3.5,
        )
        for tokens in SIZES
    ),
    _about("3", "The speed-up of darts over baseline", 2.3, _p50("baseline"), _p50("darts")),
    *(
        Claim(
            "4",
            f"The reference's allocations per token at {tokens:,} tokens",
            "about 18 (14 in its table)",
            _at("allocations", REFERENCE, tokens),
            float(tokens),
            low=14 / _SLACK,
            high=18 * _SLACK,
            unit="",
        )
        for tokens in (514, 16386)
    ),
    *(
        _about(
            "4",
            f"The reference's allocated bytes per token at {tokens:,} tokens",
            2048,
            _at("allocated_bytes", REFERENCE, tokens),
            float(tokens),
            unit="",
        )
        for tokens in (514, 16386)
    ),
    _about(
        "4",
        "The reference's instructions at 1,026 tokens",
        7_000_000,
        _instructions(REFERENCE, 1026),
        None,
        unit="",
    ),
    _about(
        "4",
        "The reference's L1 miss rate at 1,026 tokens",
        0.025,
        _at("l1_miss_rate", REFERENCE, 1026),
        None,
        unit="%",
    ),
    Claim(
        "5",
        "The reference's L2 miss rate at 514 tokens",
        "8-12%",
        _l2_misses(REFERENCE),
        low=0.075,
        high=0.125,
        unit="%",
    ),
    _about(
        "5",
        "The reference's L2 miss rate at 16,386 tokens",
        0.5,
        _l2_misses(REFERENCE, 16386),
        None,
        unit="%",
    ),
    *(
        Claim(
            "5",
            f"baseline's L2 miss rate at {tokens:,} tokens",
            "2-3%",
            _l2_misses("baseline", tokens),
            low=0.015,
            high=0.035,
            unit="%",
        )
        for tokens in (514, 1026)
    ),
    _about(
        "6",
        "The fall in L2 accesses from darts to packed",
        2.5,
        _at("l2_accesses", "darts"),
        _at("l2_accesses", "packed"),
    ),
    Claim(
        "6",
        "packed has a higher L2 miss rate than darts",
        "3.2x",
        _l2_misses("packed"),
        _l2_misses("darts"),
        low=1,
    ),
    _gain("6", "darts", "packed", 514, 4.5, 4.5),
    *(_gain("6", "darts", "packed", tokens, 6, 7) for tokens in (4098, 16386)),
    _about("7", "packed's page-walk cycles", 9000, _at("tlb_walk_cycles", "packed"), None, unit=""),
    _about(
        "7",
        "Page walks' share of packed's cycles",
        0.03,
        _at("tlb_walk_cycles", "packed"),
        _at("cycles", "packed"),
        unit="%",
    ),
    *(_gain("7", "packed", "hugepages", tokens, 3, 12) for tokens in (514, 4098, 16386)),
    _gain("7", "darts", "hugepages", 4098, 10, 20),
    Claim(
        "8",
        "Preprocessing's share of hugepages' time",
        "under 5%",
        _at("prepare_share", "hugepages"),
        high=0.05,
        unit="%",
    ),
    Claim(
        "9",
        "Inputs on which hugepages' ids differ from the oracle's",
        "0",
        Term("hugepages", "mismatches", {"tokens": 514}, "unseen"),
        high=0,
        unit="",
    ),
    Claim(
        "10",
        "In production, preprocessing CPU and reranker latency fell",
        "5-6x; tens of ms",
        note="it is about the authors' production service",
    ),
]
