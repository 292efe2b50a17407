"""One field of each record, from JSON Lines or from a table."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cache
from itertools import chain, islice
from typing import Any

import msgspec

from workbench.corpus import lines
from workbench.corpus.lines import BadLine, Block

_LONE_SURROGATE = re.compile(r"\\ud[89ab]..(?!\\ud[c-f])", re.IGNORECASE)
_MOST_TITLE_LINES = 20


class NoField(BadLine):
    def __init__(self, number: int, field: str, names: Iterable[str]) -> None:
        found = ", ".join(repr(name[:40]) for name in islice(names, 10)) or "none"
        super().__init__(number, f"no field {field!r} (it has {found})")


def spelling(field: str, names: Iterable[str]) -> str | None:
    """The one name that is `field`, be it in other case or with spaces around it."""
    names = list(names)
    alike = [name for name in names if name.strip().lower() == field.lower()]
    found = [name for name in names if name == field] or alike
    return found[0] if len(found) == 1 else None


def first_object(block: Block) -> dict[str, Any]:
    """The JSON object on the first line that is not blank. Empty if there is none."""
    line = block.data.lstrip().partition(block.line_end)[0]
    with suppress(msgspec.DecodeError, ValueError, RecursionError):
        return msgspec.json.decode(line, type=dict[str, Any])
    return {}


def from_json_lines(blocks: Iterable[Block], field: str) -> Iterator[list[str]]:
    """Each line that is not blank is a string, or an object with the text in `field`."""
    for block in blocks:
        if block.first == 1:
            field = spelling(field, first_object(block)) or field
        try:
            records = _block_decoder(field)(block.data)
            texts = [each if type(each) is str else each.text for each in records]
        except (msgspec.DecodeError, ValueError, RecursionError):  # it does not say which line
            numbered = enumerate(block.lines(), block.first)
            texts = [_text_in(line, number, field) for number, line in numbered if line.strip()]
        yield texts


@cache
def _block_decoder(field: str) -> Callable[[bytes], list[Any]]:
    """One call for a whole block, which builds no dicts and skips the other fields."""
    record = msgspec.defstruct("Record", [("text", str)], rename={"text": field}, gc=False)
    return msgspec.json.Decoder(str | record).decode_lines


def _text_in(line: str, number: int, field: str) -> str:
    try:
        text = msgspec.json.decode(line)
    except (msgspec.DecodeError, RecursionError) as error:
        if line.strip() in ("[", "{") or line.lstrip().startswith("["):
            raise _not_json_lines(number) from None
        cause = "a lone surrogate" if _LONE_SURROGATE.search(line) else error
        raise BadLine(number, cause) from None
    if isinstance(text, list):
        raise _not_json_lines(number)
    if isinstance(text, dict):
        if (key := spelling(field, text)) is None:
            raise NoField(number, field, text)
        text = text[key]
    if not isinstance(text, str):
        shown = msgspec.json.encode(text)[:40].decode(errors="ignore")
        raise BadLine(number, f"the text must be a string, not {shown}")
    return text


def _not_json_lines(number: int) -> BadLine:
    cause = "not JSON Lines, which have a string or an object on each line"
    return BadLine(number, f"{cause}. `jq -c '.[]'` makes them of a JSON array")


def from_table(blocks: Iterable[Block], field: str, delimiters: str) -> Iterator[list[str]]:
    """The column headed `field`, with quotes as spreadsheets write them. Blank rows are skipped."""
    source = (line for block in blocks for line in io.StringIO(block.text(), newline=""))
    if not (top := list(islice(source, _MOST_TITLE_LINES))):
        return
    csv.field_size_limit(max(csv.field_size_limit(), lines.MAX_LINE_BYTES))
    above, delimiter, header = _header(top, field, delimiters)
    column = header.index(spelling(field, header) or field)
    rows = csv.reader(chain(top[above:], source), delimiter=delimiter, strict=True)
    texts, size = [], 0
    try:
        for row in rows:
            if not row or (len(header) > 1 and not any(map(str.strip, row))):
                continue
            if len(row) <= column or any(row[len(header) :]):
                raise csv.Error(f"{len(row)} cells, where the header has {len(header)}")
            texts.append(row[column])
            size += len(row[column]) + 1
            if size >= lines.BLOCK_BYTES:
                yield texts
                texts, size = [], 0
    except csv.Error as error:
        raise BadLine(above + rows.line_num, f"{error}. Check its quotes") from None
    yield texts


def _header(top: list[str], field: str, delimiters: str) -> tuple[int, str, list[str]]:
    """The number of its line, the delimiter, and its names. A title may stand above it."""
    tables = {
        each: [next(csv.reader([line], delimiter=each)) for line in top] for each in delimiters
    }
    for delimiter, rows in tables.items():
        widest = 0
        for number, names in enumerate(rows, 1):
            # Below a row that is as wide, it is data that happens to hold the word.
            if (width := sum(map(bool, names))) > widest and spelling(field, names) is not None:
                return number, delimiter, names
            widest = max(widest, width)
    first_row = max((rows[0] for rows in tables.values()), key=len)
    raise NoField(1, field, first_row)
