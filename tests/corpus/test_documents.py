"""The reader behind `workbench encode` and `--corpus`."""

import bz2
import csv
import gzip
import io
import json
import lzma
from pathlib import Path

import pytest

from workbench.corpus import lines
from workbench.corpus.documents import Reader
from workbench.errors import WorkbenchError

TEXTS = ['She said "no", twice; ok', " вторая\tстрока ", "第三行", "a\0b"] * 20
JSON_LINES = "\n".join(json.dumps({"id": 1, "Text": text}) for text in TEXTS).encode()


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(lines, "BLOCK_BYTES", 37)


def read(name, content, **options):
    blocks = Reader("Choose", "Name it", **options).read(io.BytesIO(content), Path(name))
    return [text for block in blocks for text in block]


def table(texts, **dialect):
    csv.writer(out := io.StringIO(), **dialect).writerows([("id", "Text"), *enumerate(texts)])
    return out.getvalue().encode()


SAVED = {
    "cr.txt": "\r".join(TEXTS).encode(),
    "crlf.txt.bz2": bz2.compress("\r\n".join(TEXTS).encode("utf-8-sig")),
    "c4.json.gz": gzip.compress(JSON_LINES),
    "cr.NDJSON.xz": lzma.compress(JSON_LINES.replace(b"\n", b"\r")),
    "plain.csv": table(TEXTS),
    "titled.csv": b"My texts;\r\n\r\n" + table(TEXTS, delimiter=";") + b";\r\n  \r\n",
    "cr.tsv": table(TEXTS, delimiter="\t", lineterminator="\r"),
}


@pytest.mark.parametrize("name", SAVED)
def test_each_gives_the_clean_files_texts(name):
    assert read(name, SAVED[name]) == TEXTS


def test_line_ends_inside_a_text_stay():
    texts = ["a\r\nb\n\nc", "", "d\re"]
    assert read("a.csv", table(texts)) == texts
    assert read("a.txt", b"d\re\n\nf") == ["d\re", "", "f"]


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-16-be", "utf-32-le"])
@pytest.mark.parametrize("text", ["one\r\ntwo", "word", "привет мир\n", "ภาษาไทย\n"])
def test_wide_encodings_are_named(text, encoding):
    with pytest.raises(WorkbenchError, match="UTF-16 or UTF-32"):
        read("a.txt", text.encode(encoding))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.txt", JSON_LINES, "looks like JSON Lines. Choose"),
        ("a.json", b'[\n "a",\n "b"\n]', "line 1: not JSON Lines"),
        ("a.csv", b"id,body\n1,text\n", r"no field 'text' \(it has 'id', 'body'\). Name it"),
        ("a.csv", b"text\none, two\n", "line 2: 2 cells, where the header has 1"),
        ("a.csv", b'text\n"open\nmore\n', "line 3: unexpected end of data"),
        ("a.txt", b"a\r" * 999 + b"b\n", "line 1000: .* CR, and now in LF"),
        ("a.txt.xz", b"plain text, in fact", "a.txt.xz: Input format not supported"),
        ("a.parquet", b"PAR1", "cannot read .parquet"),
    ],
    ids=range(8),
)
def test_a_refusal_names_its_cause(name, content, message):
    with pytest.raises(WorkbenchError, match=message):
        read(name, content)


def test_a_long_line_is_broken_between_characters():
    pieces = read("a.txt", "語".encode() * 2000, break_after=100)
    assert len(pieces) > 1 and "".join(pieces) == "語" * 2000
