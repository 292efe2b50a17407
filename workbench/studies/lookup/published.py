"""The post's figures, under our subjects' names.

An Apple M4 Pro replayed WikiText-103's test set in Qwen2.5's tokens. The static caches came from
the first 25, 50, 100 and 200 MB of its training set, and from all 541 MB.
"""

from workbench.harness.record import Measurement, Post, Setting

CITATION = (
    "Tirmazi, “42x faster prompt lookup drafting in llama.cpp”, 2026; the pre-check is Daniel "
    "Lemire's. https://jadidbourbaki.github.io/blog/prompt-lookup-llama-cpp/"
)
CHUNK = 4096
MAX_DRAFT = 8
PERCENTS = (0, 5, 9, 18, 37, 100)  # of the static corpus

# fmt: off
_DRAFT_US = {
    "baseline":    (8.54, 45.61, 59.73, 83.46, 113.46, 165.48),
    "nocopy":      (1.89,  4.12,  4.42,  4.64,   5.62,   6.47),
    "outermap":    (1.72,  3.94,  4.11,  4.55,   4.96,   5.81),
    "bisect":      (0.76,  4.16,  4.51,  5.31,   5.30,   6.50),
    "innervector": (0.82,  3.31,  3.46,  3.68,   3.95,   4.78),
    "constmap":    (0.88,  3.05,  3.28,  3.53,   3.67,   4.29),
    "precheck":    (0.45,  0.76,  0.78,  0.90,   1.06,   1.18),
}
_LOAD_MS = {
    "baseline":    (None, 438, 904, 1327, 2464, 5485),
    "nocopy":      (None, 474, 845, 1297, 2517, 5283),
    "outermap":    (None, 288, 528,  922, 1648, 3508),
    "innervector": (None, 234, 482,  874, 1650, 3756),
    "constmap":    (None,  32,  65,  103,  165,  324),
    "precheck":    (None,  39,  62,   81,  155,  298),
}
_STATIC_MB = {
    "baseline":    (None, 215, 399, 705, 1215, 2573),
    "nocopy":      (None, 249, 451, 743, 1284, 2652),
    "outermap":    (None, 225, 409, 680, 1190, 2481),
    "innervector": (None,  90, 168, 250,  456,  861),
    "constmap":    (None,  46,  78, 133,  228,  464),
    "precheck":    (None,  47,  82, 139,  231,  467),
}
# fmt: on


def parameters(percent: int, chunk: int = CHUNK) -> dict[str, int | str]:
    return {"chunk": chunk, "static_percent": percent}


POST = Post(list(_DRAFT_US))
STEPS = Setting("draft_us", parameters(100))
PUBLISHED = [
    Measurement(subject, "post", "unseen", parameters(percent), metric, "published", value * scale)
    for metric, scale, table in (
        ("draft_us", 1.0, _DRAFT_US),
        ("load_ms", 1.0, _LOAD_MS),
        ("table_bytes", 1e6, _STATIC_MB),
    )
    for subject, row in table.items()
    for percent, value in zip(PERCENTS, row, strict=True)
    if value is not None
]
