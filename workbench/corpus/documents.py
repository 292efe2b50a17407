"""The documents in a user's file. `workbench encode` and `--corpus` both read through here."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import BinaryIO

from workbench.corpus import compression, records
from workbench.corpus.lines import BadLine, Block, read_blocks
from workbench.errors import WorkbenchError

FORMATS = {
    ".txt": "text",
    **dict.fromkeys([".jsonl", ".ndjson", ".jsonlines", ".json"], "jsonl"),
    ".csv": "csv",
    ".tsv": "tsv",
}
BINARY = {".arrow", ".docx", ".feather", ".npy", ".npz", ".parquet", ".pdf", ".pt", ".xls", ".xlsx"}
_DELIMITERS = {"csv": ",;\t|", "tsv": "\t"}


@dataclass(frozen=True)
class Reader:
    """Nothing is dropped from a document. An empty line of text is one, so rows match lines."""

    to_choose_format: str  # what a refusal tells the user to do
    to_choose_field: str
    format: str | None = None  # else by the file's name
    field: str | None = None
    break_after: int | None = None  # bytes, after which a line of plain text may be broken

    def check_name(self, path: Path) -> None:
        suffix = compression.inner_suffix(path)
        if suffix in BINARY | compression.UNSUPPORTED:
            raise WorkbenchError(
                f"{path}: cannot read {suffix} files. Unpack or convert it to text, JSON Lines or "
                "CSV, which may be compressed as .gz, .bz2 or .xz."
            )

    def read(self, stream: BinaryIO, path: Path) -> Iterator[list[str]]:
        """The documents of the file `path`, which is open as `stream`, a megabyte at a time."""
        self.check_name(path)
        try:
            with compression.through(stream, path, "rb") as plain:
                yield from self._read(plain, FORMATS.get(compression.inner_suffix(path)))
        except BadLine as error:
            cure = f". {self.to_choose_field}" if isinstance(error, records.NoField) else ""
            raise WorkbenchError(f"{path}, {error}{cure}.") from None
        except (OSError, *compression.DAMAGE) as error:
            raise WorkbenchError(f"{path}: {getattr(error, 'strerror', None) or error}.") from error

    def _read(self, stream: BinaryIO, by_name: str | None) -> Iterator[list[str]]:
        format, field = self.format or by_name, self.field or "text"
        if format in _DELIMITERS:
            yield from records.from_table(read_blocks(stream), field, _DELIMITERS[format])
        elif format == "jsonl" or (self.field and not self.format):
            yield from records.from_json_lines(read_blocks(stream), field)
        elif first := next(blocks := read_blocks(stream, self.break_after), None):
            # Its markup would be tokenized. JSON in a *.txt may be meant so, if it has no text.
            keys = {} if self.format else records.first_object(first)
            if records.spelling(field, keys) or (keys and not by_name):
                raise BadLine(1, f"this looks like JSON Lines. {self.to_choose_format}")
            yield from map(Block.lines, chain([first], blocks))
