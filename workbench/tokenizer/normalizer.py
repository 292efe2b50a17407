"""A file's normalizer, as the steps of native/tokenizer/text/normalize.h."""

import base64
import binascii
from collections.abc import Iterator

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from workbench.tokenizer import patterns, schema, unicode
from workbench.tokenizer.records import U8, U32, CharTable, NormalizerStep, Splitter, StepKind
from workbench.tokenizer.schema import ModelError, Part
from workbench.tokenizer.unicode import char_table, codes_of

_NOTHING = codes_of("")
_NMT_DROPPED = np.array([*range(0x01, 0x09), 0x0B, *range(0x0E, 0x20), 0x7F, 0x8F, 0x9F])
_NMT_SPACES = "\t\n\f\r\u1680\u200b\u200c\u200d\u200e\u200f\u2028\u2029\u2581\ufeff\ufffd"


class _Bert(Struct):
    clean_text: bool = True
    handle_chinese_chars: bool = True
    strip_accents: bool | None = None
    lowercase: bool = True


def compile_normalizer(normalizer: Part | None) -> list[NormalizerStep]:
    return [step for part in schema.steps_of(normalizer, "normalizers") for step in _steps(part)]


def _step(
    kind: StepKind,
    table: CharTable | None = None,
    data: U32 = _NOTHING,
    content: U32 = _NOTHING,
    *,
    classes: CharTable | None = None,
    strings: U8 | None = None,
    finder: Splitter | None = None,
) -> NormalizerStep:
    """`step_kind` in pipeline.h says which fields each kind reads."""
    return NormalizerStep(
        kind=kind, table=table, data=data, content=content,
        classes=classes, strings=strings, finder=finder,
    )  # fmt: skip


def _steps(part: Part) -> Iterator[NormalizerStep]:
    match kind := part["type"]:
        case "Precompiled":
            yield _charsmap(schema.read(part.get("precompiled_charsmap"), str, kind))
        case "Lowercase":
            yield _step("SUBSTITUTE", *unicode.substitutions("lowercase"))
        case "StripAccents":
            yield _step("SUBSTITUTE", *unicode.substitutions("strip_accents"))
        case "NFD" | "NFKD" | "NFC" | "NFKC":
            yield _normal_form(compatible="K" in kind, composed=kind.endswith("C"))
        case "BertNormalizer":
            yield from _bert(schema.read(part, _Bert))
        case "Nmt":
            yield _drop_or_space(_NMT_DROPPED, _NMT_SPACES)
        case "Replace":
            if (replace := schema.read(part, schema.Replace)).pattern.String != "":
                yield replace_step(replace)
        case "Strip":
            for side in ("left", "right"):
                if schema.read(part.get(f"strip_{side}"), bool, f"Strip's strip_{side}"):
                    yield _step("STRIP_LEFT" if side == "left" else "STRIP_RIGHT")
        case "Prepend":
            prefix = schema.read(part.get("prepend"), str, kind)
            yield _step("PREPEND", content=codes_of(prefix))
        case _:
            raise schema.unsupported("normalizer", kind)


def _bert(step: _Bert) -> Iterator[NormalizerStep]:
    if step.clean_text:
        yield _drop_or_space(np.flatnonzero(unicode.table("is_control")), unicode.WHITESPACE)
    if step.handle_chinese_chars:
        yield _step("SURROUND", char_table(unicode.table("is_chinese")))
    if step.lowercase if step.strip_accents is None else step.strip_accents:
        yield _normal_form(compatible=False, composed=False)
        yield _drop_or_space(np.flatnonzero(unicode.table("is_accent")), "")
    if step.lowercase:
        yield from _steps({"type": "Lowercase"})


def _drop_or_space(dropped: NDArray[np.intp], spaces: str) -> NormalizerStep:
    """A step that drops some characters, and turns others into a space."""
    places = np.zeros(unicode.CODE_POINTS, np.uint32)
    places[codes_of(spaces)], places[dropped] = 2, 1
    strings = np.array([0, 0, 1, ord(" ")], np.uint32)  # unused; of length 0; of length 1
    return _step("SUBSTITUTE", char_table(places), strings)


def _charsmap(encoded: str) -> NormalizerStep:
    """A size, a trie of that many bytes, then the replacements."""
    try:
        blob = base64.b64decode(encoded, validate=True)
        size = int.from_bytes(blob[:4], "little")
        trie, strings = np.frombuffer(blob, "<u4", size // 4, 4), blob[4 + size :]
        strings.decode()
    except (binascii.Error, ValueError) as error:
        raise ModelError(f"the Precompiled character map is malformed: {error}") from None
    if size == 0 or size % 4:
        raise ModelError(f"the Precompiled character map is malformed: its trie has {size} bytes")
    graphemes = char_table(unicode.table("graphemes"))
    return _step(
        "CHARSMAP", graphemes, trie.copy(), strings=np.frombuffer(strings + b"\0", np.uint8)
    )


def _normal_form(compatible: bool, composed: bool) -> NormalizerStep:
    columns = unicode.table("compositions")
    seconds = np.isin(np.arange(unicode.CODE_POINTS), columns[1])
    table, data = unicode.substitutions(*(("nfd", "nfkd") if compatible else ("nfd",)))
    classes = char_table(unicode.table("combining_ranks") + 64 * seconds)
    compositions = columns.T.ravel() if composed else _NOTHING
    return _step("NORMAL_FORM", table, data, compositions, classes=classes)


def replace_step(step: schema.Replace) -> NormalizerStep:
    content = codes_of(step.content)
    if step.pattern.String is not None:
        return _step("REPLACE", data=codes_of(step.pattern.String), content=content)
    return _step("REPLACE_PATTERN", content=content, finder=patterns.compile_finder(step.pattern))
