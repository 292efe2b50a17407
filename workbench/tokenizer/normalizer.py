"""A file's normalizer, as the steps of native/tokenizer/text/normalize.h."""

import base64
import binascii
from collections.abc import Iterator

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from workbench.tokenizer import patterns, schema, unicode
from workbench.tokenizer.schema import ModelError, Part
from workbench.tokenizer.unicode import Record, char_table, codes_of

_NMT_DROPPED = np.array([*range(0x01, 0x09), 0x0B, *range(0x0E, 0x20), 0x7F, 0x8F, 0x9F])
_NMT_SPACES = "\t\n\f\r\u1680\u200b\u200c\u200d\u200e\u200f\u2028\u2029\u2581\ufeff\ufffd"


class _Bert(Struct):
    clean_text: bool = True
    handle_chinese_chars: bool = True
    strip_accents: bool | None = None
    lowercase: bool = True


def compile_normalizer(normalizer: Part | None) -> list[Record]:
    return [step for part in schema.steps_of(normalizer, "normalizers") for step in _steps(part)]


def _steps(part: Part) -> Iterator[Record]:
    match kind := part["type"]:
        case "Precompiled":
            yield _charsmap(schema.read(part.get("precompiled_charsmap"), str, kind))
        case "Lowercase":
            yield {"kind": "SUBSTITUTE", **unicode.substitutions("lowercase")}
        case "StripAccents":
            yield {"kind": "SUBSTITUTE", **unicode.substitutions("strip_accents")}
        case "NFD" | "NFKD" | "NFC" | "NFKC":
            yield _normal_form(compatible="K" in kind, composed=kind.endswith("C"))
        case "BertNormalizer":
            yield from _bert(schema.read(part, _Bert))
        case "Nmt":
            yield _blanking(_NMT_DROPPED, _NMT_SPACES)
        case "Replace":
            yield from _replace(schema.read(part, schema.Replace))
        case "Strip":
            for side in ("left", "right"):
                if schema.read(part.get(f"strip_{side}"), bool, f"Strip's strip_{side}"):
                    yield {"kind": f"STRIP_{side.upper()}"}
        case "Prepend":
            prefix = schema.read(part.get("prepend"), str, kind)
            yield {"kind": "PREPEND", "content": codes_of(prefix)}
        case _:
            raise schema.unsupported("normalizer", kind)


def _bert(step: _Bert) -> Iterator[Record]:
    if step.clean_text:
        yield _blanking(np.flatnonzero(unicode.table("is_control")), unicode.WHITESPACE)
    if step.handle_chinese_chars:
        yield {"kind": "SURROUND", "table": char_table(unicode.table("is_chinese"))}
    if step.lowercase if step.strip_accents is None else step.strip_accents:
        yield _normal_form(compatible=False, composed=False)
        yield _blanking(np.flatnonzero(unicode.table("is_accent")), "")
    if step.lowercase:
        yield from _steps({"type": "Lowercase"})


def _blanking(dropped: NDArray[np.intp], spaces: str) -> Record:
    """A step that drops some characters, and turns others into a space."""
    places = np.zeros(unicode.CODE_POINTS, np.uint32)
    places[codes_of(spaces)], places[dropped] = 2, 1
    strings = np.array([0, 0, 1, ord(" ")], np.uint32)  # unused; of length 0; of length 1
    return {"kind": "SUBSTITUTE", "table": char_table(places), "data": strings}


def _charsmap(encoded: str) -> Record:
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
    return {
        "kind": "CHARSMAP",
        "table": char_table(unicode.table("graphemes")),
        "data": trie.copy(),
        "strings": np.frombuffer(strings + b"\0", np.uint8),
    }


def _normal_form(compatible: bool, composed: bool) -> Record:
    columns = unicode.table("compositions")
    seconds = np.isin(np.arange(unicode.CODE_POINTS), columns[1])
    return {
        "kind": "NORMAL_FORM",
        **unicode.substitutions(*(("nfd", "nfkd") if compatible else ("nfd",))),
        "classes": char_table(unicode.table("combining_ranks") + 64 * seconds),
        "content": columns.T.ravel() if composed else codes_of(""),
    }


def _replace(step: schema.Replace) -> Iterator[Record]:
    content, expression = codes_of(step.content), step.pattern.expression
    if expression is None:
        if step.pattern.String:
            yield {"kind": "REPLACE", "data": codes_of(step.pattern.String), "content": content}
    elif run := patterns.as_run(expression):
        characters = codes_of(run[0])
        yield {"kind": "REPLACE_RUN", "data": characters, "shortest": run[1], "content": content}
    else:
        patterns.compile_pattern(expression)
        yield {"kind": "REPLACE_PATTERN", "find": expression, "content": content}
