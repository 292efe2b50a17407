"""A file's pre-tokenizer: word marks for C to put, or splits for it to make."""

from msgspec import Struct

from workbench.tokenizer import schema
from workbench.tokenizer.patterns import Split
from workbench.tokenizer.patterns.charsets import from_table
from workbench.tokenizer.patterns.syntax import Repeat
from workbench.tokenizer.records import Behavior, Prefix, PreTokenizer
from workbench.tokenizer.schema import ModelError, Part

UNMARKED: PreTokenizer = {
    "marking": "KEEP_SPACES",
    "prefix": "PREFIX_NEVER",
    "mark": 0x2581,
    "splits": False,
    "splitter": None,
}
_PREFIXES: dict[schema.Scheme, Prefix] = {
    "always": "PREFIX_ALWAYS",
    "first": "PREFIX_FIRST",
    "never": "PREFIX_NEVER",
}


class _Split(Struct):
    pattern: schema.Pattern
    behavior: Behavior = "Isolated"
    invert: bool = False


def parts_of(file: schema.File) -> list[Part]:
    """The steps of the pre-tokenizer, with word marks as version 1.0 spells them."""
    parts = schema.steps_of(file.pre_tokenizer, "pretokenizers")
    earlier = schema.steps_of(file.piece_normalizer, "piece normalizers")
    if not earlier or earlier[-1]["type"] != "Metaspace":
        return earlier + parts
    # Version 2.0 marks in the piece normalizer, and splits in the pre-tokenizer.
    mark = {"String": earlier[-1].get("replacement")}
    split = {"type": "Split", "pattern": mark, "behavior": "MergedWithNext", "invert": False}
    splits = parts[:1] == [split]
    return [*earlier[:-1], earlier[-1] | {"split": splits}, *parts[splits:]]


def compile_marking(parts: list[Part], family: str) -> PreTokenizer:
    """The fields of `text_pipeline` that say how words are marked."""
    kinds = [part["type"] for part in parts]
    if not kinds:
        return UNMARKED
    if kinds not in (["Metaspace"], ["WhitespaceSplit", "Metaspace"]):
        others = [kind for kind in kinds if kind not in ("WhitespaceSplit", "Metaspace")]
        raise schema.unsupported(f"{family} pre-tokenizer", ", ".join(others or kinds))
    step = schema.read(parts[-1], schema.Metaspace)
    by_words = len(kinds) == 2 or step.whitespace_match == "any_unicode"
    if by_words and (step.scheme != "always" or step.split is False):
        raise ModelError("after WhitespaceSplit, Metaspace must split, and prepend 'always'")
    return {
        "marking": "MARK_WORDS" if by_words else "MARK_SPACES",
        "prefix": _PREFIXES[step.scheme],
        "mark": ord(step.replacement),
        "splits": step.split is not False,
        "splitter": None,
    }


def read_splits(parts: list[Part]) -> list[Split]:
    return [split for part in parts for split in _splits(part)]


def _splits(part: Part) -> list[Split]:
    blanks = Split(r"\s+", "Removed")
    match kind := part["type"]:
        case "Split":
            step = schema.read(part, _Split)
            return [Split.by(step.pattern, step.behavior, step.invert)]
        case "Digits":
            single = schema.read(part.get("individual_digits", False), bool, kind)
            return [Split(from_table("is_digit"), "Isolated" if single else "Contiguous")]
        case "Punctuation":
            behavior = schema.read(part | {"pattern": {"String": ""}}, _Split).behavior
            return [Split(from_table("is_punctuation"), behavior)]
        case "BertPreTokenizer":
            return [blanks, Split(from_table("is_punctuation"))]
        case "Whitespace":
            return [blanks, Split(Repeat(from_table("is_sign"), 1, None))]
        case "WhitespaceSplit":
            return [blanks]
    raise schema.unsupported("pre-tokenizer", kind)
