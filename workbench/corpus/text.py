"""A corpus is a text's distinct lines, in order.

Repeated lines are dropped, since a word cache would make text that is not unseen look fast. So
are blank lines, a byte-order mark and the kind of line ending, which say how a file was saved.
"""

import hashlib
import io
import os
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import msgspec

from workbench.corpus import catalog
from workbench.corpus.builtin import BUILT_IN
from workbench.errors import WorkbenchError

USUAL_LIMIT = 1_000_000  # characters; more would lengthen a run and not change its figures
_JSON_LINES = (".jsonl", ".ndjson")


class _Document(msgspec.Struct):
    text: str


@dataclass(frozen=True)
class Corpus:
    name: str
    text: str
    origin: str
    is_whole: bool  # false if the limit cut it short

    @property
    def sha256(self) -> str:
        return hashlib.sha256(self.text.encode()).hexdigest()


def known_names() -> list[str]:
    return [*BUILT_IN, *catalog.catalog().groups, *catalog.catalog().corpora]


def open_corpora(
    names: Sequence[str | os.PathLike[str]], limit: int = USUAL_LIMIT, distinct: bool = True
) -> list[Corpus]:
    """Open built-in and catalogued corpora, groups of them, files, and folders of files.

    With `distinct=False`, repeated lines are kept.
    """
    groups, named = catalog.catalog().groups, known_names()
    sources: list[str | Path] = []
    for name in names:
        is_named = isinstance(name, str) and name in named
        sources += groups.get(str(name), [str(name)]) if is_named else [Path(name).expanduser()]
    sources = list(dict.fromkeys(sources))
    short = [each.stem or str(each) if isinstance(each, Path) else each for each in sources]
    uses = Counter(short)
    return [
        _open(source, name if uses[name] == 1 else _full_name(source), limit, distinct)
        for source, name in zip(sources, short, strict=True)
    ]


def _full_name(source: str | Path) -> str:
    return str(source.absolute() if isinstance(source, Path) else source)


def _open(source: str | Path, name: str, limit: int, distinct: bool) -> Corpus:
    if isinstance(source, Path):
        lines, origin = _lines_of(_files_at(source), limit), source.name
    elif name in BUILT_IN:
        lines, origin = BUILT_IN[name](), "built in"
    else:
        lines, origin = _lines_of(catalog.fetch(name), limit), catalog.credit(name)
    kept: dict[str | int, str] = {}
    size = 0
    for line in lines:
        line = line.removesuffix("\n")
        if line.strip() and line not in kept:
            if size >= limit:
                return Corpus(name, "\n".join(kept.values()), origin, is_whole=False)
            kept[line if distinct else size] = line
            size += len(line) + 1
    if not kept:
        raise WorkbenchError(f"The corpus {source} has no text.")
    return Corpus(name, "\n".join(kept.values()), origin, is_whole=True)


def _files_at(path: Path) -> list[Path]:
    if not path.exists():
        names = ", ".join(known_names())
        raise WorkbenchError(f"The corpus {str(path)!r} is neither a file nor one of {names}.")
    if path.is_dir():
        files = (file for file in path.rglob("*") if file.suffix.lower() in (".txt", *_JSON_LINES))
        if found := sorted(filter(Path.is_file, files)):
            return found
        raise WorkbenchError(f"The folder {path} has no *.txt or *.jsonl file.")
    return [path]


def _lines_of(files: Iterable[Path], longest: int) -> Iterator[str]:
    for file in files:
        not_text = f"The corpus {file} is not UTF-8 text"
        try:
            with file.open(encoding="utf-8-sig") as stream:
                is_json = file.suffix.lower() in _JSON_LINES
                pieces = iter(partial(stream.readline, longest), "")
                for line in _texts_in(stream, file) if is_json else pieces:
                    if "\0" in line and not is_json:  # as UTF-16 without a mark does
                        raise WorkbenchError(f"{not_text}: it holds NUL bytes. Save it as UTF-8.")
                    yield line
        except UnicodeDecodeError as error:
            byte = error.object[error.start]
            raise WorkbenchError(f"{not_text}: byte 0x{byte:02X}. Save it as UTF-8.") from error
        except OSError as error:
            raise WorkbenchError(f"Cannot read the corpus {file}: {error.strerror}.") from error


def _texts_in(json_lines: Iterable[str], file: Path) -> Iterator[str]:
    """The markup and its escapes would otherwise be measured as if they were the text."""
    for number, line in enumerate(json_lines, 1):
        try:
            record = msgspec.json.decode(line, type=str | _Document) if line.strip() else ""
        except (msgspec.DecodeError, RecursionError) as error:
            raise WorkbenchError(f"The corpus {file}, line {number}: {error}.") from error
        text = record if isinstance(record, str) else record.text
        yield from io.StringIO(text, newline=None)
