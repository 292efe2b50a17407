"""The pre-tokenizer of a BPE model: a pattern that native/bpe/bitstream.c knows, or any other."""

import re
from dataclasses import dataclass

import numpy as np
from msgspec import Struct

from workbench.tokenizer import schema, unicode
from workbench.tokenizer.patterns import Split, compile_splitter
from workbench.tokenizer.pretokenizers import UNMARKED, compile_marking, parts_of, read_splits
from workbench.tokenizer.records import U8, PreTokenizer, SplitPattern, Splitter
from workbench.tokenizer.schema import ModelError, Part
from workbench.tokenizer.unicode import CODE_POINTS, codes_of

GPT2 = r"'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+"
_CL100K = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?LETTERS+|DIGITS| ?[^\sNAMED\p{N}]+[\r\n]*"
    r"|\s*[\r\n]+|\s+(?!\S)|\s+"
)
_DIGITS = re.compile(r"\|(\\p\{N\}(?:\{1,([1-9])\}|(\+))?)\|")

# The classes of pattern.h. Letters of two bytes and of more take the next two.
OTHER_BLANK, PLAIN_SPACE, LINE_BREAK, DIGIT, SIGN, LETTER = range(6)
_NO_PATTERN = SplitPattern(
    kind="SPLIT_NOWHERE", digit_group=0, digits_first=False, has_suffix=False
)


class _ByteLevel(Struct):
    add_prefix_space: bool = False
    use_regex: bool = True


@dataclass(frozen=True)
class Splitting:
    byte_level: bool
    pre_tokenizer: PreTokenizer  # it has a splitter if bitstream.c does not know the pattern
    pattern: SplitPattern
    splitter: Splitter | None  # the same split, for the stages before that
    classes: U8  # of each code point


def compile_splitting(file: schema.File) -> Splitting:
    parts, byte_level, prefixed = _without_byte_level(file)
    if any(part["type"] == "Metaspace" for part in parts):
        marking = compile_marking(parts, "BPE")
        classes = _classes(("L",))
        classes[ord(" ")], classes[marking["mark"]] = OTHER_BLANK, PLAIN_SPACE
        at_marks = {"pattern": {"String": chr(marking["mark"])}, "behavior": "MergedWithNext"}
        steps = read_splits([{"type": "Split", **at_marks}] if marking["splits"] else [])
        pattern: SplitPattern = {**_NO_PATTERN, "kind": "SPLIT_AT_MARKS"} if steps else _NO_PATTERN
        return Splitting(byte_level, marking, pattern, compile_splitter(steps), classes)

    parts = [part for part in parts if prefixed or not _never_splits(part, file)]
    steps = read_splits(parts)
    pattern, letters = _recognize(parts, steps)
    if file.model_field("end_of_word_suffix", str | None, b"null"):
        pattern = {**_NO_PATTERN, "has_suffix": True}
    splitter = compile_splitter(steps)
    marking = {
        **UNMARKED,
        "mark": ord(" "),
        "prefix": "PREFIX_ALWAYS" if prefixed else "PREFIX_NEVER",
        "splitter": splitter if pattern["kind"] == "SPLIT_NOWHERE" else None,
    }
    classes = _classes(letters)
    if pattern["digits_first"]:
        classes[unicode.table("is_digit") > 0] = DIGIT
    return Splitting(byte_level, marking, pattern, splitter, classes)


def _without_byte_level(file: schema.File) -> tuple[list[Part], bool, bool]:
    """The steps as plain splits; whether the model is byte-level; whether a space is prefixed."""
    parts = parts_of(file)
    kinds = [part["type"] for part in parts]
    if "ByteLevel" not in kinds:
        prefixed = kinds[:1] == ["PrefixSpace"]
        return parts[prefixed:], file.model_field("byte_level", bool, b"false"), prefixed
    at = kinds.index("ByteLevel")
    step = schema.read(parts[at], _ByteLevel)
    if step.add_prefix_space and len(parts) > 1:
        raise ModelError("ByteLevel cannot add a prefix space beside another pre-tokenizer")
    own = [{"type": "Split", "pattern": {"Regex": GPT2}}] if step.use_regex else []
    later = [_before_bytes(part, file) for part in parts[at + 1 :]]
    return parts[:at] + own + later, True, step.add_prefix_space


def _before_bytes(part: Part, file: schema.File) -> Part:
    """Falcon splits at digits after ByteLevel has spelled the text in its own characters. This is
    the step that does the same to the text itself, as in the oracle."""
    if part["type"] == "Split":
        pattern = read_splits([part])[0].pattern
        if isinstance(pattern, str) and re.fullmatch(r"(\[0-9\])+", pattern):
            return part
    if part["type"] == "Digits" and not file.model_field("end_of_word_suffix", str | None, b"null"):
        # Six bytes are spelled as numbers. To cut beside them must make no difference.
        behavior = read_splits([part])[0].behavior
        other = "." if behavior == "Isolated" else "[^²³¹¼½¾]"
        spans_a_cut = re.compile(f"[²³¹¼½¾]{other}|{other}[²³¹¼½¾]", re.DOTALL).search
        if not any(map(spans_a_cut, file.model_field("vocab", dict[str, int]))):
            return {"type": "Split", "pattern": {"Regex": "[0-9]"}, "behavior": behavior}
    raise ModelError(f"this pre-tokenizer {part['type']!r} is not supported after ByteLevel")


def _never_splits(part: Part, file: schema.File) -> bool:
    """Gemma splits at spaces, after its normalizer has replaced them all."""
    last = schema.steps_of(file.normalizer, "normalizers")[-1:]
    if part["type"] != "Split" or [step["type"] for step in last] != ["Replace"]:
        return False
    replace = schema.read(last[0], schema.Replace)
    is_gone = replace.pattern.String == " " and " " not in replace.content
    return is_gone and part.get("pattern") == {"String": " "} and not part.get("invert")


def _recognize(parts: list[Part], steps: list[Split]) -> tuple[SplitPattern, tuple[str, ...]]:
    """The rules of a pattern that C knows, and the categories that are letters to it."""
    digits_first = len(parts) == 2 and parts[0] == {"type": "Digits", "individual_digits": True}
    if len(steps) != 1 + digits_first:
        return _NO_PATTERN, ("L",)
    last = steps[-1]
    if not isinstance(last.pattern, str):
        return _NO_PATTERN, ("L",)
    # These patterns match everything, so to keep the matches alone is to isolate them.
    isolates = last.behavior == "Isolated" or (last.behavior == "Removed" and last.invert)
    if isolates and last.pattern == GPT2:
        group = int(digits_first)
        return {
            **_NO_PATTERN,
            "kind": "SPLIT_GPT2",
            "digit_group": group,
            "digits_first": digits_first,
        }, ("L",)
    if isolates and not digits_first and (found := _DIGITS.search(last.pattern)):
        for letters in (("L",), ("L", "M")):
            if last.pattern == _cl100k(letters, found[1]):
                group = 0 if found[3] else int(found[2] or 1)
                return {**_NO_PATTERN, "kind": "SPLIT_CL100K", "digit_group": group}, letters
    return _NO_PATTERN, ("L",)


def _cl100k(letters: tuple[str, ...], digits: str) -> str:
    named = "".join(rf"\p{{{category}}}" for category in letters)
    run = named if len(letters) == 1 else f"[{named}]"
    return _CL100K.replace("LETTERS", run).replace("NAMED", named).replace("DIGITS", digits)


def _classes(letters: tuple[str, ...]) -> U8:
    size = np.digitize(np.arange(CODE_POINTS), [0x80, 0x800])
    classes = np.where(unicode.has_category(*letters), LETTER + size, SIGN).astype(np.uint8)
    classes[unicode.has_category("N")] = DIGIT
    classes[codes_of(unicode.WHITESPACE)] = OTHER_BLANK
    classes[ord(" ")], classes[codes_of("\r\n")] = PLAIN_SPACE, LINE_BREAK
    return classes
