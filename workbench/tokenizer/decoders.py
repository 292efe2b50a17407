"""A file's decoder. Steps that see one token at a time are applied to the vocabulary in advance,
so that C only has to join strings (native/tokenizer/library/decode.h). Others run here, on the
token list.
"""

import itertools
import re
from collections.abc import Callable
from typing import Annotated

import numpy as np
from msgspec import Meta, Struct

from workbench.tokenizer import patterns, schema
from workbench.tokenizer.builder import utf8_table
from workbench.tokenizer.records import U8, ByteStrings, DecoderTables
from workbench.tokenizer.schema import Part
from workbench.tokenizer.unicode import codes_of

Step = Callable[[list[str]], list[str]]
_BYTE_TOKEN = re.compile("<0x[0-9A-Fa-f]{2}>")
_PER_TOKEN = ("Metaspace", "Replace", "Strip", "WordPiece")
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


class _Strip(Struct):
    content: schema.Character
    start: Annotated[int, Meta(ge=0)]
    stop: Annotated[int, Meta(ge=0)]


def decoder_tables(
    special: U8,
    texts: ByteStrings | None = None,
    dropped_if_first: U8 | None = None,
    firsts: ByteStrings | None = None,
) -> DecoderTables:
    return {
        "text": texts["text"] if texts else None,
        "starts": texts["starts"] if texts else None,
        "dropped_if_first": dropped_if_first,
        "first_text": firsts["text"] if firsts else None,
        "first_starts": firsts["starts"] if firsts else None,
        "special": special,
    }


def compile_decoder(
    decoder: Part | None, tokens: list[str], special: U8
) -> tuple[DecoderTables, list[Part] | None]:
    """The tables, which have no text where C cannot do the work, and the decoder's steps."""
    parts = None if decoder is None else schema.steps_of(decoder, "decoders")
    decode = decoding(parts)
    if parts is None:
        later, first = [f" {token}" for token in tokens], tokens
    elif all(part["type"] in _PER_TOKEN for part in parts):
        later, first = decode(["", *tokens])[1:], [decode([token])[0] for token in tokens]
    else:
        return decoder_tables(special), parts
    # A token at the start of the text decodes as it does elsewhere, less a few bytes as a rule.
    pairs = zip(later, first, strict=True)
    prefixes = [a[: len(a) - len(b)] if a.endswith(b) else "\x80" for a, b in pairs]
    if not all(prefix.isascii() and len(prefix) < 256 for prefix in prefixes):
        return decoder_tables(special, utf8_table(later), firsts=utf8_table(first)), parts
    drops = np.fromiter(map(len, prefixes), np.uint8)
    return decoder_tables(special, utf8_table(later), drops), parts


def decoding(parts: list[Part] | None) -> Step:
    """From tokens to the strings that make the text when they are joined."""
    steps = [lambda tokens: [" ".join(tokens)]] if parts is None else [*map(_step, parts)]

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
            return _strip(schema.read(part, _Strip))
        case "WordPiece":
            return _wordpiece(schema.read(part, _WordPiece))
        case "ByteFallback":
            return _byte_fallback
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
    literal, expression = step.pattern.String, step.pattern.expression
    if expression is None:
        return lambda tokens: [t.replace(literal, step.content) if literal else t for t in tokens]
    patterns.compile_pattern(expression)

    def replace(token: str) -> str:
        spans = patterns.find_spans(expression, patterns.text_for(expression, codes_of(token)))
        edges = [0, *itertools.chain(*spans), len(token)]
        return step.content.join(token[a:b] for a, b in zip(edges[::2], edges[1::2], strict=True))

    return lambda tokens: [replace(token) if token else token for token in tokens]


def _strip(step: _Strip) -> Step:
    def strip(token: str) -> str:
        start = min(step.start, len(token) - len(token.lstrip(step.content)))
        return token[start : max(len(token) - step.stop, len(token.rstrip(step.content)))]

    return lambda tokens: list(map(strip, tokens))


def _byte_fallback(tokens: list[str]) -> list[str]:
    decoded: list[str] = []
    for are_bytes, run in itertools.groupby(tokens, lambda t: bool(_BYTE_TOKEN.fullmatch(t))):
        if not are_bytes:
            decoded += run
            continue
        data = bytes(int(token[3:5], 16) for token in run)
        try:
            decoded.append(data.decode())
        except UnicodeDecodeError:
            decoded += "\ufffd" * len(data)
    return decoded
