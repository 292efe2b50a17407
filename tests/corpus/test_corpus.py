"""Reading corpora, and cutting them to size."""

import functools
import hashlib
import http.server
import json
import os
import random
import threading

import pytest

from workbench.corpus import catalog, cut
from workbench.corpus.builtin import BUILT_IN
from workbench.corpus.text import open_corpora
from workbench.errors import WorkbenchError

CLEAN = "first  line \nвторая строка\n\t第三行\u2028still\x0cthe third"


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN + "\n",
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        "\n\n" + CLEAN.replace("\n", "\n  \n"),
        f"{CLEAN}\n{CLEAN}",
    ],
)
def test_how_a_file_was_saved_does_not_matter(tmp_path, saved):
    (tmp_path / "mine.txt").write_bytes(saved.encode())
    (corpus,) = open_corpora([tmp_path / "mine.txt"])
    assert (corpus.name, corpus.text) == ("mine", CLEAN)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("café".encode("latin-1"), "not UTF-8"),
        ("text".encode("utf-16"), "not UTF-8"),
        ("text".encode("utf-16-le"), "not UTF-8"),
        (b"\n \n", "has no text"),
        (None, "neither a file nor one of english"),
    ],
)
def test_a_bad_file_gets_its_cause(tmp_path, content, message):
    if content is not None:
        (tmp_path / "bad.txt").write_bytes(content)
    with pytest.raises(WorkbenchError, match=message):
        open_corpora([str(tmp_path / "bad.txt")])


def test_folders_are_read_and_equal_names_kept_apart(tmp_path):
    for name in ("a/code.txt", "b/code.txt", "b/more.TXT"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(name)
    corpora = open_corpora([tmp_path / "a/code.txt", "code", "code", tmp_path / "b"], limit=999)
    assert [each.name for each in corpora] == [str(tmp_path / "a/code.txt"), "code", "b"]
    assert corpora[2].text == "b/code.txt\nb/more.TXT"


def test_json_lines_give_their_texts(tmp_path):
    first, rest = CLEAN.replace("\n", "\r\n").split("\r\n", 1)
    lines = [json.dumps(first), "", json.dumps({"id": 7, "text": rest})]
    (tmp_path / "mine.JSONL").write_text("\n".join(lines), "utf-8-sig", newline="\r\n")
    assert open_corpora([tmp_path])[0].text == CLEAN
    (tmp_path / "more.jsonl").write_text('"fine"\n{"body": "elsewhere"}')
    with pytest.raises(WorkbenchError, match=r"more\.jsonl, line 2: no field 'text'"):
        open_corpora([tmp_path])


def test_a_huge_line_is_not_read_whole(tmp_path):
    (tmp_path / "line.txt").write_text(" ".join(map(str, range(100_000))))
    (corpus,) = open_corpora([tmp_path / "line.txt"], limit=1000)
    assert len(corpus.text) == 1000 and not corpus.is_whole


def test_built_in_corpora_are_long_enough_and_repeat_no_line():
    for corpus in open_corpora(list(BUILT_IN)):
        lines = corpus.text.split("\n")
        assert len(corpus.text.encode()) > 150_000 and len(set(lines)) == len(lines)


def test_cuts_are_exact_in_order_and_distinct():
    rng = random.Random(0)

    def count(text):  # like a tokenizer, it is not monotonic and can skip a number
        return len(text.split()) + 2 * text.count("語") - text.count("ab")

    for _ in range(50):
        text = "".join(rng.choices("ab é語😀 ", k=3000))
        size = rng.randrange(20, 90)
        documents = list(cut.by_bytes(text, size))
        assert text.startswith("".join(documents))
        assert all(size - 4 < len(each.encode()) <= size for each in documents)
        inputs, at = list(cut.by_tokens(text, size, count)), 0
        assert len(inputs) > 0.6 * count(text) / size
        for each in inputs:
            assert count(each) == size
            at = text.index(each, at) + len(each)
    assert list(cut.by_bytes("ab" * 100, 10)) == ["ababababab"]


def test_the_catalog_is_whole():
    found = catalog.catalog()
    assert len(found.groups["nine"]) == 9
    assert {name for group in found.groups.values() for name in group} <= {*found.corpora, "code"}
    assert {entry.folder for entry in found.corpora.values()} == set(found.folders)


@pytest.mark.parametrize("served", [False, True])
def test_a_mirror_is_used_and_checked(tmp_path, monkeypatch, served):
    (tmp_path / "NTREX-128").mkdir()
    (tmp_path / "NTREX-128/a.txt").write_bytes(b"one\r\ntwo\r\n")
    for name, file, sha256 in (
        ("good", "a.txt", hashlib.sha256(b"one\r\ntwo\r\n").hexdigest()),
        ("changed", "a.txt", "0" * 64),
        ("absent", "b.txt", "0" * 64),
    ):
        entry = catalog.Entry("NTREX-128", {file: sha256})
        monkeypatch.setitem(catalog.catalog().corpora, name, entry)
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setenv("WORKBENCH_MIRROR", address if served else os.fspath(tmp_path))
        monkeypatch.setenv("WORKBENCH_CACHE", os.fspath(tmp_path / "cache"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        try:
            assert open_corpora(["good"])[0].text == "one\ntwo"
            with pytest.raises(WorkbenchError, match="not the catalogued file"):
                open_corpora(["changed"])
            with pytest.raises(WorkbenchError, match="WORKBENCH_MIRROR"):
                open_corpora(["absent"])
        finally:
            server.shutdown()
