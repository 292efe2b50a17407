"""One colour and one marker for each subject, the same in every chart of every run.

Colours are from the colour-blind safe sets of Okabe and Ito and of Paul Tol. No palette can keep
seventeen subjects apart, so markers differ too, and peers' lines are dashed.
"""

import zlib

PUBLISHED = "#222222"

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
_KNOWN = {
    "hashmap": ("#332288", "o"),
    "baseline": ("#0072B2", "s"),
    "darts": ("#56B4E9", "^"),
    "packed": ("#44AA99", "D"),
    "hugepages": ("#117733", "v"),
    "symbols": ("#999933", "<"),
    "cached": ("#CCBB44", ">"),
    "lanes": ("#EE8866", "p"),
    "popcount": ("#EE3377", "h"),
    "compressed": ("#6699CC", "H"),
    "piece_hash": ("#663333", "8"),
    "naive": ("#332288", "o"),
    "scratch": ("#0072B2", "s"),
    "linked": ("#56B4E9", "^"),
    "bitstream": ("#44AA99", "D"),
    "cuts": ("#EE8866", "p"),
    "greedy": ("#999933", "<"),
    "nocopy": ("#56B4E9", "^"),
    "outermap": ("#44AA99", "D"),
    "bisect": ("#117733", "v"),
    "innervector": ("#332288", "o"),
    "constmap": ("#6699CC", "h"),
    "precheck": ("#225555", "d"),
    "tally": ("#999933", "<"),
    "verdicts": ("#CCBB44", ">"),
    "filter": ("#EE8866", "p"),
    "llama.cpp": ("#555555", "o"),
    "transformers": ("#555555", "o"),
    "padded": ("#332288", "o"),
    "tokenizer": ("#0072B2", "s"),
    "ragged": ("#56B4E9", "^"),
    "budget": ("#44AA99", "D"),
    "overlap": ("#117733", "v"),
    "graphs": ("#999933", "<"),
    "int16": ("#E69F00", "P"),
    "infinity": ("#555555", "o"),
    "infinity-bf16": ("#999999", "s"),
    "infinity-onnx": ("#8C6D31", "X"),
    "sentence-transformers": ("#882255", "^"),
    "sentence-transformers-bf16": ("#CC6677", "D"),
    "onnxruntime": ("#AA4499", "v"),
    "fast": ("#E69F00", "P"),
    "workbench": ("#D55E00", "*"),
    "tokenizers-0.23": ("#555555", "o"),
    "tokenizers-1.0": ("#999999", "s"),
    "sentencepiece": ("#882255", "^"),
    "iree-tokenizer": ("#CC6677", "D"),
    "splintr-rs": ("#AA4499", "v"),
    "fastokens": ("#882255", "^"),
    "gigatoken": ("#009988", "h"),
    "tiktoken": ("#6699CC", "d"),
    "tokie": ("#8C6D31", "X"),
}
_OTHER_COLOURS = ("#EE3377", "#6699CC", "#009988", "#CC3311", "#225555", "#99AA00", "#663333")
_OTHER_MARKERS = "hdH8X"

PHASE_COLOURS = {
    "prepare": "#77AADD",
    "cache": "#EEDD88",
    "search": "#EE8866",
    "backtrack": "#44BB99",
    "outside": "#DDDDDD",
}


def _look(subject: str) -> tuple[str, str]:
    digest = zlib.crc32(subject.encode())
    other = (
        _OTHER_COLOURS[digest % len(_OTHER_COLOURS)],
        _OTHER_MARKERS[digest % len(_OTHER_MARKERS)],
    )
    return _KNOWN.get(subject, other)


def colour(subject: str) -> str:
    return _look(subject)[0]


def marker(subject: str) -> str:
    return _look(subject)[1]
