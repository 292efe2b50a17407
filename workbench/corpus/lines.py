"""A file's bytes as blocks of whole lines, so that memory stays constant whatever its size."""

import codecs
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import BinaryIO

import numpy as np

BLOCK_BYTES = 1 << 20
MAX_LINE_BYTES = 256 << 20


class BadLine(Exception):
    def __init__(self, number: int, cause: object) -> None:
        super().__init__(f"line {number}: {cause}")


@dataclass(frozen=True)
class Block:
    first: int  # the number of its first line
    data: bytes
    line_end: bytes

    def text(self) -> str:
        try:
            return self.data.decode()
        except UnicodeDecodeError as error:
            number = self.first + self.data.count(self.line_end, 0, error.start)
            cause = f"not UTF-8 (byte 0x{self.data[error.start]:02X}). Save the file as UTF-8"
            raise BadLine(number, cause) from None

    def lines(self) -> list[str]:
        text = self.text()
        lines = (text.replace("\r\n", "\n") if "\r" in text else text).split(self.line_end.decode())
        if not lines[-1]:
            lines.pop()
        return lines


def read_blocks(stream: BinaryIO, break_after: int | None = None) -> Iterator[Block]:
    """LF or CRLF ends a line. CR alone does so in a file without LF, and is otherwise text.

    A line of more than `break_after` bytes may be broken, and is then never refused as too long.
    """
    head = stream.read(BLOCK_BYTES) + stream.readline(16 * BLOCK_BYTES)
    if _is_utf16(head):
        raise BadLine(1, "not UTF-8 but, it seems, UTF-16 or UTF-32. Save the file as UTF-8")
    line_end = b"\r" if b"\r" in head and b"\n" not in head else b"\n"
    chunks = iter(partial(stream.read, BLOCK_BYTES), b"")
    number, unfinished = 1, bytearray()
    for chunk in chain([head.removeprefix(codecs.BOM_UTF8)], chunks):
        if line_end == b"\r" and b"\n" in chunk:
            cause = "until here lines ended in CR, and now in LF. Save the file with one kind"
            raise BadLine(number + chunk.count(b"\r", 0, chunk.index(b"\n")), cause)
        end = chunk.rfind(line_end) + 1
        if not end and break_after and len(unfinished) > break_after:
            end = _last_character(chunk)
        if end:
            data = b"".join([unfinished, memoryview(chunk)[:end]])
            unfinished.clear()
            yield Block(number, data, line_end)
            # Ten times as fast as `bytes.count`.
            number += int(np.count_nonzero(np.frombuffer(data, np.uint8) == line_end[0]))
        unfinished += chunk[end:]
        if not break_after and len(unfinished) > MAX_LINE_BYTES:
            raise BadLine(number, f"longer than {MAX_LINE_BYTES >> 20} MiB")
    if unfinished:
        yield Block(number, bytes(unfinished), line_end)


def _is_utf16(head: bytes) -> bool:
    """Without a mark it is often valid UTF-8, with a NUL beside each space and each line end."""
    if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return True
    if b"\0" not in head or (b"\n" in head and b"\n\0" not in head and b"\0\n" not in head):
        return False
    return 2 * head.count(0) > (head.count(b"\n") or head.count(b" "))


def _last_character(data: bytes) -> int:
    """Where it starts: UTF-8's other bytes are 10xxxxxx."""
    return next((at for at in reversed(range(len(data))) if data[at] >> 6 != 0b10), 0)
