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
from itertools import chain
from pathlib import Path

from workbench.corpus import catalog, compression
from workbench.corpus.builtin import BUILT_IN
from workbench.corpus.documents import FORMATS, Reader
from workbench.errors import WorkbenchError

USUAL_LIMIT = 1_000_000  # characters; more would lengthen a run and not change its figures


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
    corpus = corpus_of(lines, name, origin, limit, distinct)
    if not corpus.text:
        raise WorkbenchError(f"The corpus {source} has no text.")
    return corpus


def corpus_of(
    lines: Iterable[str], name: str, origin: str, limit: int, distinct: bool = True
) -> Corpus:
    kept: dict[str | int, str] = {}
    size = 0
    for line in lines:
        line = line.removesuffix("\n")
        if line.strip() and line not in kept:
            if size >= limit:
                return Corpus(name, "\n".join(kept.values()), origin, is_whole=False)
            kept[line if distinct else size] = line
            size += len(line) + 1
    return Corpus(name, "\n".join(kept.values()), origin, is_whole=True)


def _files_at(path: Path) -> list[Path]:
    if not path.exists():
        names = ", ".join(known_names())
        raise WorkbenchError(f"The corpus {str(path)!r} is neither a file nor one of {names}.")
    if path.is_dir():
        if found := sorted(file for file in path.rglob("*") if _is_text(file) and file.is_file()):
            return found
        raise WorkbenchError(f"The folder {path} has no *.txt or *.jsonl file.")
    return [path]


def _is_text(file: Path) -> bool:
    """A folder's *.csv and *.json mostly describe its data, but C4's parts are *.json.gz."""
    suffix = compression.inner_suffix(file)
    if suffix == ".json":
        return compression.is_compressed(file)
    return FORMATS.get(suffix) in ("text", "jsonl")


def _lines_of(files: Iterable[Path], longest: int) -> Iterator[str]:
    reader = Reader(
        to_choose_format="Name it *.jsonl to measure its texts",
        to_choose_field="A corpus must have its text under that name",
        break_after=4 * longest,
    )
    for file in files:
        try:
            with file.open("rb") as stream:
                for document in chain.from_iterable(reader.read(stream, file)):
                    if len(document) > longest or "\n" in document or "\r" in document:
                        lines = io.StringIO(document, newline=None)
                        yield from iter(partial(lines.readline, longest), "")
                    else:
                        yield document
        except OSError as error:
            raise WorkbenchError(f"Cannot read the corpus {file}: {error.strerror}.") from error
