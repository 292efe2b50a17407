"""A file's decoder. Its steps before any Fuse are applied to the vocabulary in advance, so that
C only has to join strings (native/tokenizer/library/decode.h). Those after it see one string.
"""

import itertools
import re
from collections.abc import Callable
from functools import lru_cache
from typing import Annotated

import msgspec
import numpy as np
from msgspec import Meta, Struct

from workbench.tokenizer import schema
from workbench.tokenizer.builder import byte_table, utf8_table
from workbench.tokenizer.records import U8, ByteStrings, DecoderTables
from workbench.tokenizer.schema import Part

Step = Callable[[list[str]], list[str]]
_BYTE = re.compile("<0x[0-9A-Fa-f]{2}>")
_SPACES = "(none)"  # the step of a file without a decoder
SPECIAL_TOKEN, NO_SUCH_TOKEN, BYTE_TOKEN, NEEDS_STEPS = 1, 2, 4, 8  # as in decode_tables.h
_SHORT_TOKEN, _SIZE_BITS = 32, 6  # as in decode.h
_CLEAN_UP = {
    **{f" {ending}": ending for ending in (".", "?", "!", ",")},
    " ' ": "'",
    **{f" {ending}": ending for ending in ("n't", "'m")},
    " do not": " don't",
    **{f" {ending}": ending for ending in ("'s", "'ve", "'re")},
}


class _WordPiece(Struct):
    prefix: str = "##"
    cleanup: bool = True


class Strip(Struct):
    content: schema.Character
    start: Annotated[int, Meta(ge=0)]
    stop: Annotated[int, Meta(ge=0)]


def decoder_tables(
    kinds: U8,
    texts: ByteStrings,
    dropped_if_first: U8 | None = None,
    firsts: ByteStrings | None = None,
) -> DecoderTables:
    starts, sizes = texts["starts"][:-1], np.diff(texts["starts"])
    is_short = (sizes > 0) & (sizes <= _SHORT_TOKEN) & (starts < 1 << 32 - _SIZE_BITS)
    is_copied = is_short & np.isin(kinds, (0, BYTE_TOKEN))
    return {
        "text": texts["text"],
        "starts": texts["starts"],
        "dropped_if_first": dropped_if_first,
        "first_text": firsts["text"] if firsts else None,
        "first_starts": firsts["starts"] if firsts else None,
        "kinds": kinds,
        "places": np.where(is_copied, starts << _SIZE_BITS | sizes, 0).astype(np.uint32),
        "has_byte_tokens": bool((kinds & BYTE_TOKEN).any()),
        "stripped_byte": 0,
        "most_stripped": 0,
    }


def with_text_steps(tables: DecoderTables, steps: list[Part]) -> DecoderTables:
    """C does the one step after Fuse that real files have: Llama 2's Strip of the first space."""
    if [part["type"] for part in steps] == ["Strip"]:
        strip = schema.read(steps[0], Strip)
        if strip.content.isascii() and not strip.stop:
            most = min(strip.start, 1 << 32)
            return {**tables, "stripped_byte": ord(strip.content), "most_stripped": most}
    return tables


def split_at_fuse(decoder: Part | None) -> tuple[list[Part], list[Part]]:
    """The steps that see tokens, and those that see the whole text."""
    if decoder is None:  # tokens are joined with spaces
        return [{"type": _SPACES}], []
    parts = schema.steps_of(decoder, "decoders")
    decoding(parts)  # refuses what it cannot do
    fuse = next((at for at, part in enumerate(parts) if part["type"] == "Fuse"), len(parts))
    return parts[:fuse], parts[fuse + 1 :]


def compile_decoder(steps: list[Part], tokens: list[str], kinds: U8) -> DecoderTables:
    """Each token's text as the first of a row, and as a later one."""
    later, first, kinds = tokens, tokens, kinds.copy()
    raw_bytes: dict[int, bytes] = {}
    for place, part in enumerate(steps):
        if part["type"] != "ByteFallback":
            step = _step(part)
            later, first = step(["", *later])[1:], [step([token])[0] for token in first]
            continue
        found = [
            n
            for n, pair in enumerate(zip(first, later, strict=True))
            if any(map(_BYTE.fullmatch, pair))
        ]
        if (
            place == len(steps) - 1
            and not (kinds & NEEDS_STEPS).any()
            and all(first[n] == later[n] for n in found)
        ):
            raw_bytes = {number: bytes.fromhex(later[number][3:5]) for number in found}
        kinds[found] |= BYTE_TOKEN if raw_bytes else NEEDS_STEPS
    texts = byte_table([raw_bytes.get(n) or token.encode() for n, token in enumerate(later)])
    # A token at the start of the text decodes as it does elsewhere, less a few bytes as a rule.
    pairs = zip(later, first, strict=True)
    prefixes = [a[: len(a) - len(b)] if a.endswith(b) else "\x80" for a, b in pairs]
    if not all(prefix.isascii() and len(prefix) < 256 for prefix in prefixes):
        return decoder_tables(kinds, texts, firsts=utf8_table(first))
    return decoder_tables(kinds, texts, np.fromiter(map(len, prefixes), np.uint8))


def decoding(parts: list[Part]) -> Step:
    """From tokens to the strings that make the text when they are joined."""
    steps = list(map(_step, parts))

    def decode(tokens: list[str]) -> list[str]:
        for step in steps:
            tokens = step(tokens)
        return tokens

    return decode


def _step(part: Part) -> Step:
    match part["type"]:
        case "Metaspace":
            return _metaspace(schema.read(part, schema.Metaspace))
        case "Replace":
            return _replace(schema.read(part, schema.Replace))
        case "Strip":
            return _strip(schema.read(part, Strip))
        case "WordPiece":
            return _wordpiece(schema.read(part, _WordPiece))
        case "ByteFallback":
            return _byte_fallback
        case kind if kind == _SPACES:
            return lambda tokens: [*tokens[:1], *(f" {token}" for token in tokens[1:])]
        case "Fuse":
            return lambda tokens: ["".join(tokens)]
    raise schema.unsupported("decoder", part["type"])


def _metaspace(step: schema.Metaspace) -> Step:
    mark, in_first = step.replacement, " " if step.scheme == "never" else ""
    return lambda tokens: [t.replace(mark, " " if i else in_first) for i, t in enumerate(tokens)]


def _wordpiece(step: _WordPiece) -> Step:
    def decode(token: str, is_first: bool) -> str:
        if not is_first:
            token = token[len(step.prefix) :] if token.startswith(step.prefix) else f" {token}"
        for dirty, clean in _CLEAN_UP.items() if step.cleanup and " " in token else ():
            token = token.replace(dirty, clean)
        return token

    return lambda tokens: [decode(token, i == 0) for i, token in enumerate(tokens)]


def _replace(step: schema.Replace) -> Step:
    if (literal := step.pattern.String) is not None:
        return lambda tokens: [t.replace(literal, step.content) if literal else t for t in tokens]
    return _replace_pattern(msgspec.json.encode(step))


@lru_cache(maxsize=16)  # each stream asks again, and a pattern takes milliseconds to compile
def _replace_pattern(step: bytes) -> Step:
    # Imported here: a load from the cache needs these for nothing else.
    from workbench.tokenizer.builder import Strings
    from workbench.tokenizer.normalizer import replace_step

    replace = replace_step(msgspec.json.decode(step, type=schema.Replace))
    return lambda tokens: Strings.of(tokens).after(replace, at_edges=True).texts()


def _strip(step: Strip) -> Step:
    def strip(token: str) -> str:
        start = min(step.start, len(token) - len(token.lstrip(step.content)))
        return token[start : max(len(token) - step.stop, len(token.rstrip(step.content)))]

    return lambda tokens: list(map(strip, tokens))


def text_of_bytes(data: bytes) -> str:
    """That of a run of `<0xNN>` tokens."""
    try:
        return data.decode()
    except UnicodeDecodeError:
        return "\ufffd" * len(data)


def _byte_fallback(tokens: list[str]) -> list[str]:
    decoded: list[str] = []
    for are_bytes, run in itertools.groupby(tokens, lambda t: bool(_BYTE.fullmatch(t))):
        if not are_bytes:
            decoded += run
            continue
        data = bytes(int(token[3:5], 16) for token in run)
        text = text_of_bytes(data)
        decoded += [text] if text.encode() == data else list(text)  # a token for each U+FFFD
    return decoded
