"""The post's figures, under our subjects' names.

One pinned core of a Xeon Platinum 8488C replayed one input for each size. Its Hugging Face was
0.22, and it linked SentencePiece and IREE natively. The input text is not public.
"""

from workbench.harness.record import Measurement, Post, Setting

CITATION = (
    "Zaytsev, Brooker, Lee and Shankar (Perplexity), “Improving unigram tokenizer CPU "
    "performance”, 2026. https://www.perplexity.ai/hub/blog/improving-unigram-tokenizer-cpu-performance"
)
MODEL = "FacebookAI/xlm-roberta-base"
SIZES = (130, 514, 1026, 4098, 16386)

REFERENCE, SENTENCEPIECE, IREE = "tokenizers-0.22", "sentencepiece", "iree-tokenizer"
REBUILT = "hashmap"  # the reference's design, compiled and called as our other stages are

POST = Post(
    [REBUILT, "baseline", "darts", "packed", "hugepages"],
    Setting("p50_us", {"tokens": 514}, "replay"),
    references=[REBUILT, REFERENCE, "tokenizers-0.23"],
    model=MODEL,
    caches={"L1d": 48 << 10, "L2": 2 << 20},
)

# fmt: off
_COLUMNS = (
    "p50_us", "p99_us", "instructions", "ipc",
    "l2_accesses", "l2_miss_rate", "l3_miss_rate", "allocations",
)
_AT_514 = {
    REFERENCE:     (327,  3340, 3.66e6, 2.86, 15.0e3, 0.0817, 0.1466, 7295),
    SENTENCEPIECE: (127,  1140, 1.82e6, 3.55,  7.5e3, 0.0474, 0.0407, 1559),
    IREE:          (111,   132, 1.61e6, 3.26,  4.7e3, 0.0582, 0.0387,    1),
    "baseline":    (155,  1170, 1.53e6, 2.62,  6.1e3, 0.0259, 0.1666,    0),
    "darts":       (68,     80, 1.10e6, None,  4.6e3, 0.0645, 0.1142,    0),
    "packed":      (65,     77, 1.06e6, None,  1.8e3, 0.2053, 0.1501,    0),
    "hugepages":   (63.1, None, 1.04e6, None,   None,   None,   None,    0),
}
_BY_SIZE = {
    ("packed", "p50_us"):       (15.7, 65.4,  129.5,  773,   3808),
    ("hugepages", "p50_us"):    (15.2, 63.1,  125.3,  679,   3554),
    (REFERENCE, "allocations"): (None, 7295, 14_542, None, 299_171),
}
# The post's first table is another run of the three peers.
_FIRST_COLUMNS = ("p50_us", "instructions", "ipc")
_FIRST_TABLE = {
    REFERENCE:     (349, 3.60e6, 2.89),
    SENTENCEPIECE: (128, 1.83e6, 3.39),
    IREE:          (112, 2.28e6, 3.06),
}
# fmt: on

_FIGURES: dict[tuple[str, str, int, str], float | None] = {
    **{
        ("post", subject, 514, metric): value
        for subject, row in _AT_514.items()
        for metric, value in zip(_COLUMNS, row, strict=True)
    },
    **{
        ("post", subject, tokens, metric): value
        for (subject, metric), row in _BY_SIZE.items()
        for tokens, value in zip(SIZES, row, strict=True)
    },
    **{
        ("post, first table", subject, 514, metric): value
        for subject, row in _FIRST_TABLE.items()
        for metric, value in zip(_FIRST_COLUMNS, row, strict=True)
    },
}

PUBLISHED = [
    Measurement(subject, table, "replay", {"tokens": tokens}, metric, "published", float(value))
    for (table, subject, tokens, metric), value in _FIGURES.items()
    if value is not None
]
