"""Small tokenizers, trained on the spot, with every part that the real ones lack."""

import copy
import json
import math
import random
from functools import cache

from reference import path_of
from samples import SPLIT_PARTS, TOUCHY, documents
from tokenizers import Tokenizer, models, pre_tokenizers, trainers

from workbench.tokenizer.models.bpe_splits import GPT2

SPECIAL = ["<unk>", "<s>", "</s>", "<pad>"]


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
def _lines():
    return [*"".join(documents()[:30] + documents()[-12:-3]).split("\n"), TOUCHY[::2]]


def _file(model, pre_tokenizer):
    tokenizer = Tokenizer(model)
    tokenizer.pre_tokenizer = pre_tokenizer
    tokenizer.add_special_tokens(SPECIAL)
    return json.loads(tokenizer.to_str())


def _train_bpe(pre_tokenizer, lines, **options):
    """The only trainer used. Those of Unigram and WordPiece take no seed and follow the order of
    a hash table, so they give another model each time."""
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = pre_tokenizer
    trainer = trainers.BpeTrainer(special_tokens=SPECIAL, show_progress=False, **options)
    tokenizer.train_from_iterator(lines, trainer)
    return json.loads(tokenizer.to_str())


def _common_pieces(pre_tokenizer, count):
    file = _train_bpe(pre_tokenizer, _lines(), vocab_size=count, max_token_length=24)
    return list(file["model"]["vocab"])[len(SPECIAL) :]


@cache
def _trained(split):
    pre_tokenizer = pre_tokenizers.Metaspace(split=split)
    text = "".join(f" {line}\n" for line in _lines()).replace(" ", "▁")
    pieces = _common_pieces(pre_tokenizer, 2500)
    scored = [(piece, math.log(text.count(piece) / len(text))) for piece in pieces]
    return _file(models.Unigram([(token, 0.0) for token in SPECIAL] + scored, 0), pre_tokenizer)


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

UNIGRAM_TOYS = {
    "e5": lambda: unigram(normalizer=sequence(charsmap(), replace(" ", Regex=" {2,}"))),
    "strip-then-mark": lambda: unigram(
        normalizer=sequence(charsmap(), strip(False, True), replace("▁", Regex=" {2,}")),
        pre_tokenizer=metaspace("first"),
    ),
    "map-alone": lambda: unigram(normalizer=charsmap(), pre_tokenizer=metaspace("never")),
    "nfc": lambda: unigram(normalizer={"type": "NFC"}, pre_tokenizer=WORDS, decoder=None),
    "nfkc": lambda: unigram(
        normalizer=sequence(
            strip(True, True), "Nmt", "NFKC", "Lowercase", replace(" ", Regex=r"\s+")
        ),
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


@cache
def _trained_bpe(byte_level, every_byte):
    """Trained on whole stretches of text, so that merges span what any pattern would split."""
    pre_tokenizer = (
        pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False)
        if byte_level
        else pre_tokenizers.Metaspace(split=False)
    )
    alphabet = pre_tokenizers.ByteLevel.alphabet() if every_byte else []
    # Every rule of a pattern has to show in the ids, so its characters must merge.
    rng = random.Random(0)
    rules = ["".join(rng.choices(SPLIT_PARTS, k=12)) for _ in range(3000 if every_byte else 100)]
    options = {"vocab_size": 3500, "initial_alphabet": alphabet, "max_token_length": 12}
    return _train_bpe(pre_tokenizer, _lines() + rules, **options)


def bpe(*splits, byte_level=True, every_byte=True, pieces=(), tokens=(), model=(), **parts):
    file = copy.deepcopy(_trained_bpe(byte_level, byte_level and every_byte))
    vocabulary = file["model"]["vocab"]
    for piece in pieces:
        vocabulary.setdefault(piece, len(vocabulary))
    file["model"].update(model)
    file["added_tokens"] += [{"id": len(vocabulary) + i, **t} for i, t in enumerate(tokens)]
    if splits:
        steps = [*splits, *[file["pre_tokenizer"]] * byte_level]
        file["pre_tokenizer"] = {"type": "Sequence", "pretokenizers": steps}
    return {**file, "decoder": bytes_step() if byte_level else metaspace(), **parts}


def split(pattern, behavior="Isolated", invert=False, kind="Regex"):
    return {"type": "Split", "pattern": {kind: pattern}, "behavior": behavior, "invert": invert}


def bytes_step(prefix=False):
    return {"type": "ByteLevel", "add_prefix_space": prefix, "trim_offsets": True}


CONTRACTIONS = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)"
BLANKS = r"\s*[\r\n]+|\s+(?!\S)|\s+"
CL100K = CONTRACTIONS + r"|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*|" + BLANKS
QWEN35 = (
    CONTRACTIONS
    + r"|[^\r\n\p{L}\p{N}]?[\p{L}\p{M}]+|\p{N}| ?[^\s\p{L}\p{M}\p{N}]+[\r\n]*|"
    + BLANKS
)
_UPPER, _LOWER = r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]", r"[\p{Ll}\p{Lm}\p{Lo}\p{M}]"
O200K = (
    rf"[^\r\n\p{{L}}\p{{N}}]?{_UPPER}*{_LOWER}+{CONTRACTIONS}?|"
    rf"[^\r\n\p{{L}}\p{{N}}]?{_UPPER}+{_LOWER}*{CONTRACTIONS}?|"
    r"\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n/]*|" + BLANKS
)
FALLBACK = {"byte_fallback": True, "unk_token": "<unk>", "fuse_unk": True}
BYTE_PIECES = [piece for piece, _ in BYTES]


def falcon():
    """No token of its vocabulary holds a byte that ByteLevel spells as a number."""
    file = bpe()
    model, numbers = file["model"], set("²³¹¼½¾")
    model["merges"] = [pair for pair in model["merges"] if not numbers & set("".join(pair))]
    kept = [piece for piece in model["vocab"] if len(piece) == 1 or not numbers & set(piece)]
    model["vocab"] = {piece: number for number, piece in enumerate(kept)}
    steps = [{"type": "Punctuation", "behavior": "Contiguous"}, bytes_step()]
    steps += [{"type": "Digits", "individual_digits": False}, split("[0-9][0-9][0-9]")]
    return {**file, "pre_tokenizer": {"type": "Sequence", "pretokenizers": steps}}


def clip():
    pattern = r"<\|endoftext\|>|'s|'t|'re|'ve|'m|'ll|'d|[\p{L}]+|[\p{N}]|[^\s\p{L}\p{N}]+"
    file = bpe(
        split(pattern, "Removed", invert=True),
        normalizer=sequence("NFC", replace(" ", Regex=r"\s+"), "Lowercase"),
        model={"end_of_word_suffix": "</w>", "continuing_subword_prefix": ""},
    )
    model = file["model"]
    pieces = [*model["vocab"], *(piece + "</w>" for piece in model["vocab"])]
    model["vocab"] = {piece: number for number, piece in enumerate(pieces)}
    model["merges"] = [[a, b + end] for a, b in model["merges"] for end in ("", "</w>")]
    file["added_tokens"].append({"id": len(pieces), **added("<|endoftext|>", normalized=True)})
    return file


BPE_TOYS = {
    "bpe-gpt2": lambda: bpe(
        pre_tokenizer=bytes_step(prefix=True),
        post_processor=bytes_step(prefix=True),
        tokens=[added("  ", normalized=True), added("é Ġx"), added("xĠé", normalized=True)],
    ),
    "bpe-digits": lambda: bpe(
        {"type": "Digits", "individual_digits": True},
        split(GPT2),
        tokens=[added("s>", normalized=True)],
    ),
    "bpe-llama3": lambda: bpe(
        split(CL100K), model={"ignore_merges": True}, pieces=["xxx", "Ġstatement", "'ll", "111"]
    ),
    "bpe-cl100k": lambda: bpe(split(CL100K, "Removed", invert=True)),
    "bpe-qwen2": lambda: bpe(split(CL100K.replace("{1,3}", "")), normalizer={"type": "NFC"}),
    "bpe-qwen35": lambda: bpe(split(QWEN35), normalizer={"type": "NFKC"}),
    "bpe-o200k": lambda: bpe(split(O200K), model={"ignore_merges": True}),
    "bpe-several": lambda: bpe(
        split(r"\d{2}", "MergedWithPrevious"),
        split("e", "MergedWithNext", kind="String"),
        {"type": "Punctuation", "behavior": "Contiguous"},
        split(r"\s\s|x*", "Removed"),
    ),
    "bpe-falcon": falcon,
    "bpe-clip": clip,
    "bpe-gemma": lambda: bpe(
        split(" ", "MergedWithPrevious", kind="String"),
        byte_level=False,
        normalizer=replace("▁", String=" "),
        pieces=BYTE_PIECES,
        model=FALLBACK,
    ),
    "bpe-modernbert": lambda: bpe(
        pre_tokenizer=bytes_step(),
        normalizer={"type": "NFC"},
        tokens=[
            *(added(text, normalized=True) for text in ("  ", "    ", "é", "|||A|||")),
            added("[MASK]", lstrip=True),
            added("of", normalized=True, single_word=True, rstrip=True),
        ],
    ),
    "bpe-unsplit": lambda: bpe(),
    "bpe-dropping": lambda: bpe(split(CL100K), every_byte=False),
    "bpe-unknown-bytes": lambda: bpe(
        split(GPT2), every_byte=False, model={"unk_token": "<unk>", "fuse_unk": True}
    ),
    "bpe-llama2": lambda: bpe(
        byte_level=False,
        normalizer=sequence({"type": "Prepend", "prepend": "▁"}, replace("▁", String=" ")),
        pre_tokenizer=None,
        pieces=BYTE_PIECES,
        model=FALLBACK,
        decoder=LLAMA_DECODER,
    ),
    "bpe-mistral": lambda: bpe(
        byte_level=False,
        pre_tokenizer=metaspace("first", split=False),
        pieces=BYTE_PIECES,
        model=FALLBACK,
    ),
    "bpe-marks": lambda: bpe(byte_level=False, pre_tokenizer=metaspace(), model=FALLBACK),
    "bpe-words": lambda: bpe(byte_level=False, pre_tokenizer=WORDS, model={"unk_token": "<unk>"}),
    "bpe-whitespace": lambda: bpe(
        {"type": "Whitespace"}, byte_level=False, decoder=None, model={"unk_token": "<unk>"}
    ),
}


@cache
def _trained_wordpiece(prefix):
    marked = pre_tokenizers.Sequence([pre_tokenizers.WhitespaceSplit(), pre_tokenizers.Metaspace()])
    common = [piece for piece in _common_pieces(marked, 3000) if piece != "▁"]
    pieces = [piece for piece in common if len(piece) == 1]
    pieces += [piece[1:] if piece[0] == "▁" else prefix + piece for piece in common]
    vocabulary = {piece: i for i, piece in enumerate(dict.fromkeys(SPECIAL + pieces))}
    model = models.WordPiece(vocabulary, unk_token="<unk>", continuing_subword_prefix=prefix)
    return _file(model, pre_tokenizers.WhitespaceSplit())


def wordpiece(pre_tokenizer, prefix="##", model=(), without=(), **parts):
    file = copy.deepcopy(_trained_wordpiece(prefix))
    file["model"].update(model)
    for piece in without:
        del file["model"]["vocab"][piece]
    decoder = {"type": "WordPiece", "prefix": prefix, "cleanup": True}
    return {**file, "pre_tokenizer": pre_tokenizer, "decoder": decoder, **parts}


def bert(*flags):
    names = ("clean_text", "handle_chinese_chars", "strip_accents", "lowercase")
    return {"type": "BertNormalizer", **{name: name in flags for name in names}}


WORDPIECE_TOYS = {
    "wordpiece-whitespace": lambda: wordpiece(
        {"type": "Whitespace"}, normalizer=sequence("NFD", "Lowercase", "StripAccents")
    ),
    "wordpiece-short": lambda: wordpiece(
        {"type": "WhitespaceSplit"},
        model={"max_input_chars_per_word": 7},
        normalizer=bert("handle_chinese_chars", "strip_accents"),
    ),
    "wordpiece-pattern": lambda: wordpiece(
        split(r"[\s\p{P}]", "Removed"), prefix="", normalizer=bert("clean_text", "lowercase")
    ),
    "wordpiece-gaps": lambda: wordpiece({"type": "BertPreTokenizer"}, without=["the", "##q"]),
}

TOYS = {**UNIGRAM_TOYS, **BPE_TOYS, **WORDPIECE_TOYS}


def write(folder, file):
    path = folder / "tokenizer.json"
    path.write_text(json.dumps(file))
    return path
