"""The pre-tokenizer of a BPE model: a pattern that native/bpe/bitstream.h knows, or any other."""

import re
from dataclasses import dataclass

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from workbench.tokenizer import schema, unicode
from workbench.tokenizer.pretokenizers import UNMARKED, compile_marking, compile_splits, parts_of
from workbench.tokenizer.schema import ModelError, Part
from workbench.tokenizer.unicode import CODE_POINTS, Record, codes_of

GPT2 = r"'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+"
_CL100K = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?LETTERS+|DIGITS| ?[^\sNAMED\p{N}]+[\r\n]*"
    r"|\s*[\r\n]+|\s+(?!\S)|\s+"
)
_DIGITS = re.compile(r"\|(\\p\{N\}(?:\{1,([1-9])\}|(\+))?)\|")

# The classes of bitstream.h. Letters of two bytes and of more take the next two.
OTHER_BLANK, PLAIN_SPACE, LINE_BREAK, DIGIT, SIGN, LETTER = range(6)


class _ByteLevel(Struct):
    add_prefix_space: bool = False
    use_regex: bool = True


@dataclass(frozen=True)
class Splitting:
    byte_level: bool
    pipeline: Record  # its fields for word marks, and `find_words` if the pattern is unknown
    rules: Record  # a `split_rules`, so far
    steps: list[Record]  # the same split for `regex`
    classes: NDArray[np.uint8]  # of each code point


def compile_splitting(file: schema.File) -> Splitting:
    parts, byte_level, prefixed = _without_byte_level(file)
    if any(part["type"] == "Metaspace" for part in parts):
        marking = compile_marking(parts, "BPE")
        classes = _classes(("L",))
        classes[ord(" ")], classes[marking["mark"]] = OTHER_BLANK, PLAIN_SPACE
        at_marks = {"pattern": {"String": chr(marking["mark"])}, "behavior": "MergedWithNext"}
        steps = compile_splits([{"type": "Split", **at_marks}] if marking["splits"] else [])
        kind = "SPLIT_AT_MARKS" if steps else "SPLIT_NOWHERE"
        return Splitting(byte_level, marking, {"kind": kind}, steps, classes)

    pipeline = UNMARKED | {"mark": ord(" ")} | ({"prefix": "PREFIX_ALWAYS"} if prefixed else {})
    steps = compile_splits(parts)
    rules, letters = _recognize(parts, steps)
    if steps and rules["kind"] == "SPLIT_NOWHERE":
        pipeline["find_words"] = steps
    classes = _classes(letters)
    if rules.get("digits_first"):
        classes[unicode.table("is_digit") > 0] = DIGIT
    return Splitting(byte_level, pipeline, rules, steps, classes)


def _without_byte_level(file: schema.File) -> tuple[list[Part], bool, bool]:
    """The steps as plain splits; whether the model is byte-level; whether a space is prefixed."""
    parts = parts_of(file)
    kinds = [part["type"] for part in parts]
    if "ByteLevel" not in kinds:
        prefixed = kinds[:1] == ["PrefixSpace"]
        return parts[prefixed:], file.model_field("byte_level", bool, b"false"), prefixed
    if later := kinds[kinds.index("ByteLevel") + 1 :]:
        raise ModelError(f"the pre-tokenizer {later[0]!r} is not supported after ByteLevel")
    step = schema.read(parts[-1], _ByteLevel)
    if step.add_prefix_space and len(parts) > 1:
        raise ModelError("ByteLevel cannot add a prefix space after another pre-tokenizer")
    own = [{"type": "Split", "pattern": {"Regex": GPT2}}] if step.use_regex else []
    return parts[:-1] + own, True, step.add_prefix_space


def _recognize(parts: list[Part], steps: list[Record]) -> tuple[Record, tuple[str, ...]]:
    """The rules of a pattern that C knows, and the categories that are letters to it."""
    digits_first = len(parts) == 2 and parts[0] == {"type": "Digits", "individual_digits": True}
    last = steps[-1] if len(steps) == 1 + digits_first else {}
    # These patterns match everything, so to keep the matches alone is to isolate them.
    isolates = last.get("behavior") in ("Isolated", "Removed" if last.get("invert") else "")
    if isolates and last["pattern"] == GPT2:
        digits = {"digits_first": digits_first, "digit_group": int(digits_first)}
        return {"kind": "SPLIT_GPT2", **digits}, ("L",)
    if isolates and not digits_first and (found := _DIGITS.search(last["pattern"])):
        for letters in (("L",), ("L", "M")):
            if last["pattern"] == _cl100k(letters, found[1]):
                group = 0 if found[3] else int(found[2] or 1)
                return {"kind": "SPLIT_CL100K", "digit_group": group}, letters
    return {"kind": "SPLIT_NOWHERE"}, ("L",)


def _cl100k(letters: tuple[str, ...], digits: str) -> str:
    named = "".join(rf"\p{{{category}}}" for category in letters)
    run = named if len(letters) == 1 else f"[{named}]"
    return _CL100K.replace("LETTERS", run).replace("NAMED", named).replace("DIGITS", digits)


def _classes(letters: tuple[str, ...]) -> NDArray[np.uint8]:
    size = np.digitize(np.arange(CODE_POINTS), [0x80, 0x800])
    classes = np.where(unicode.has_category(*letters), LETTER + size, SIGN).astype(np.uint8)
    classes[unicode.has_category("N")] = DIGIT
    classes[codes_of(unicode.WHITESPACE)] = OTHER_BLANK
    classes[ord(" ")], classes[codes_of("\r\n")] = PLAIN_SPACE, LINE_BREAK
    return classes
