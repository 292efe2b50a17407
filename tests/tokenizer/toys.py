"""Small tokenizers, trained on the spot, with every part that the real ones lack."""

import copy
import json
from functools import cache

from reference import path_of
from samples import TOUCHY, documents
from tokenizers import Tokenizer, models, pre_tokenizers, trainers


def sequence(*steps):
    return {
        "type": "Sequence",
        "normalizers": [{"type": s} if isinstance(s, str) else s for s in steps],
    }


def replace(content, **pattern):
    return {"type": "Replace", "pattern": pattern, "content": content}


def metaspace(scheme="always", split=True, mark="▁"):
    return {"type": "Metaspace", "replacement": mark, "prepend_scheme": scheme, "split": split}


def added(content, **flags):
    names = ("single_word", "lstrip", "rstrip", "normalized", "special")
    return {"content": content, **dict.fromkeys(names, False), **flags}


def strip(left, right):
    return {"type": "Strip", "strip_left": left, "strip_right": right}


@cache
def _trained(split):
    tokenizer = Tokenizer(models.Unigram())
    tokenizer.pre_tokenizer = pre_tokenizers.Metaspace(split=split)
    trainer = trainers.UnigramTrainer(
        vocab_size=2500,
        special_tokens=["<unk>", "<s>", "</s>", "<pad>"],
        unk_token="<unk>",
        max_piece_length=24,
        show_progress=False,
    )
    lines = "".join(documents()[:30] + documents()[-12:-3]).split("\n")
    tokenizer.train_from_iterator([*lines, TOUCHY[::2]], trainer)
    return json.loads(tokenizer.to_str())


def charsmap():
    return json.loads(path_of("t5").read_bytes())["normalizer"]


def unigram(split=True, tokens=(), pieces=(), model=(), rescore=None, **parts):
    file = copy.deepcopy(_trained(split))
    vocabulary = file["model"]["vocab"]
    vocabulary += pieces
    for entry in vocabulary if rescore else ():
        entry[1] = rescore(*entry)
    file["model"].update(model)
    file["added_tokens"] += [{"id": len(vocabulary) + i, **t} for i, t in enumerate(tokens)]
    post_processor = {"type": "BertProcessing", "cls": ["<s>", 1], "sep": ["</s>", 2]}
    return {**file, "post_processor": post_processor, "decoder": metaspace(), **parts}


WORDS = {"type": "Sequence", "pretokenizers": [{"type": "WhitespaceSplit"}, metaspace()]}
BYTES = [[f"<0x{byte:02X}>", 0.0] for byte in range(256)]
LLAMA_DECODER = {
    "type": "Sequence",
    "decoders": [
        replace(" ", String="▁"),
        {"type": "ByteFallback"},
        {"type": "Fuse"},
        {"type": "Strip", "content": " ", "start": 1, "stop": 0},
    ],
}

TOYS = {
    "e5": lambda: unigram(normalizer=sequence(charsmap(), replace(" ", Regex=" {2,}"))),
    "strip-then-mark": lambda: unigram(
        normalizer=sequence(charsmap(), strip(False, True), replace("▁", Regex=" {2,}")),
        pre_tokenizer=metaspace("first"),
    ),
    "map-alone": lambda: unigram(normalizer=charsmap(), pre_tokenizer=metaspace("never")),
    "nfc": lambda: unigram(normalizer={"type": "NFC"}, pre_tokenizer=WORDS, decoder=None),
    "nfkc": lambda: unigram(
        normalizer=sequence(strip(True, True), "NFKC", "Lowercase", replace(" ", Regex=r"\s+")),
        decoder=metaspace("never"),
    ),
    "chain": lambda: unigram(
        normalizer=sequence(
            charsmap(),
            "NFD",
            replace("", String="\u0301"),
            replace("a\u0308", String="ea"),
            "NFC",
            replace("<", String="ää"),
            charsmap(),
        ),
        pre_tokenizer=WORDS,
    ),
    "llama": lambda: unigram(
        split=False,
        normalizer=sequence({"type": "Prepend", "prepend": "▁"}, replace("▁", String=" ")),
        pre_tokenizer=None,
        pieces=BYTES,
        model={"byte_fallback": True},
        decoder=LLAMA_DECODER,
    ),
    "some-bytes": lambda: unigram(
        normalizer=charsmap(), pieces=BYTES[:0xE3], model={"byte_fallback": True}
    ),
    "unsplit": lambda: unigram(split=False, pre_tokenizer=metaspace("first", split=False)),
    "other-mark": lambda: unigram(
        pre_tokenizer=metaspace(mark="\u2603"), decoder=metaspace(mark="e")
    ),
    "patterns": lambda: unigram(
        normalizer=sequence(
            replace(" ", Regex=r"\s{2,}|[\n\r\t]"),
            replace("#", Regex=r"\b\d+\b|\x{301}"),
            replace("_", Regex=r"(?<!\n)^|[^\w\s<>]$"),
            replace("-", Regex=r"(?i)st*(?=\W)"),
        )
    ),
    "raw-tokens": lambda: unigram(
        normalizer=charsmap(),
        tokens=[
            added("the", single_word=True),
            added("<s>s", rstrip=True),
            added("  ", special=True),
            added("e ", lstrip=True),
            added("´", lstrip=True, rstrip=True),
        ],
    ),
    "normalized-tokens": lambda: unigram(
        normalizer=sequence("NFKC", "Lowercase"),
        pre_tokenizer=metaspace("first"),
        tokens=[added("THE", normalized=True), added("ﬁ", normalized=True, lstrip=True)],
    ),
    "all-ties": lambda: unigram(rescore=lambda piece, _: -0.1 * len(piece), pre_tokenizer=WORDS),
    "near-ties": lambda: unigram(rescore=lambda piece, score: score * 1e-5 - 3.3 * len(piece)),
    "positive": lambda: unigram(rescore=lambda _, score: score + 9, pieces=[["the", -1], ["", -2]]),
    "outlier": lambda: unigram(pieces=[["zq", -1e9], ["x" * 40, -3.5]]),
}


def write(folder, file):
    path = folder / "tokenizer.json"
    path.write_text(json.dumps(file))
    return path
