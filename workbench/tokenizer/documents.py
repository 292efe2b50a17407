"""Read documents from text or JSON Lines, a block at a time, so that memory stays constant."""

import codecs
import re
from collections.abc import Iterator
from typing import Any, BinaryIO

import msgspec

from workbench.errors import WorkbenchError

BLOCK_BYTES = 1 << 20
MAX_LINE_BYTES = 256 << 20
_LONE_SURROGATE = re.compile(r"\\ud[89ab]..(?!\\ud[c-f])", re.IGNORECASE)


def read_lines(stream: BinaryIO, name: str) -> Iterator[tuple[int, list[str]]]:
    """Blocks of lines, each with the number of its first. Only LF and CRLF end a line, and
    nothing is dropped but those and a byte-order mark."""
    number = 1
    while block := stream.read(BLOCK_BYTES):
        rest = stream.readline(MAX_LINE_BYTES)
        block = (block + rest).removeprefix(codecs.BOM_UTF8 if number == 1 else b"")
        if len(rest) == MAX_LINE_BYTES:
            line = number + block.count(b"\n")
            raise WorkbenchError(f"{name}, line {line}: longer than {MAX_LINE_BYTES >> 20} MiB.")
        try:
            text = block.decode()
        except UnicodeDecodeError as error:
            line = number + block.count(b"\n", 0, error.start)
            problem = f"not UTF-8 (byte 0x{block[error.start]:02X}). Save the file as UTF-8"
            raise WorkbenchError(f"{name}, line {line}: {problem}.") from None
        lines = (text.replace("\r\n", "\n") if "\r" in text else text).split("\n")
        if not lines[-1]:
            lines.pop()
        yield number, lines
        number += len(lines)


def read_text(stream: BinaryIO, name: str) -> Iterator[list[str]]:
    """Each line is a document, an empty one too, so that rows and lines correspond."""
    return (lines for _, lines in read_lines(stream, name))


def read_json_lines(stream: BinaryIO, name: str, field: str) -> Iterator[list[str]]:
    """Each line that is not blank is a string, or an object with the text in `field`."""
    decode = msgspec.json.Decoder().decode
    for first, lines in read_lines(stream, name):
        texts = []
        for number, line in enumerate(lines, first):
            try:
                if line and not line.isspace():
                    texts.append(_text_in(decode(line), field))
            except (msgspec.DecodeError, RecursionError) as error:
                cause = "a lone surrogate" if _LONE_SURROGATE.search(line) else error
                raise WorkbenchError(f"{name}, line {number}: {cause}.") from None
        yield texts


def _text_in(record: Any, field: str) -> str:
    text = record
    if isinstance(record, dict):
        keys = [field] if field in record else [k for k in record if k.lower() == field.lower()]
        if len(keys) != 1:
            found = ", ".join(map(repr, list(record)[:10])) or "none"
            raise msgspec.DecodeError(f"no field {field!r} (it has {found}); name one with --field")
        text = record[keys[0]]
    if not isinstance(text, str):
        shown = msgspec.json.encode(text)[:40].decode(errors="ignore")
        raise msgspec.DecodeError(f"the text must be a string, not {shown}")
    return text
