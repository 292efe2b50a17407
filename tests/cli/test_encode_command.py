"""`workbench encode`."""

import gzip
import json
import subprocess
import sys

import numpy as np
import pytest
from reference import path_of, tokenizer_of
from samples import documents, edge_cases
from typer.testing import CliRunner

from workbench import WorkbenchError
from workbench.cli import build_app
from workbench.corpus import lines as reading
from workbench.tokenizer import Batch, writers

LINES = [text for text in edge_cases() if not set(text) & {"\n", "\r", "\ufeff"}] + ["a\rb", "end"]


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(reading, "BLOCK_BYTES", 1000)


def encode(*arguments, **options):
    command = ["encode", str(path_of("t5")), *map(str, arguments)]
    return CliRunner().invoke(build_app(), command, catch_exceptions=False, **options).stdout


def rows(texts, *options):
    return [tokenizer_of("t5").encode(text, *options).tolist() for text in texts]


@pytest.mark.parametrize(("start", "newline", "end"), [("", "\n", "\n"), ("\ufeff", "\r\n", "")])
def test_text_as_people_save_it(start, newline, end):
    output = encode(input=(start + newline.join(LINES) + end).encode())
    assert [list(map(int, line.split(" "))) for line in output.splitlines()] == rows(LINES)


def test_json_lines_in_and_out(tmp_path):
    texts = edge_cases()
    lines = [json.dumps(t if i % 3 else {"id": i, "Text": t}) for i, t in enumerate(texts)]
    (tmp_path / "in.JSONL").write_text("\ufeff" + "\r\n\r\n".join(lines) + "\n \n")
    encode(
        tmp_path / "in.JSONL", "-o", tmp_path / "o.jsonl", "--no-special-tokens", "--max-length", 9
    )
    written = (tmp_path / "o.jsonl").read_text().splitlines()
    assert [json.loads(line)["ids"] for line in written] == rows(texts, False, 9)


def test_arrays(tmp_path):
    (tmp_path / "a").write_text("\n".join(json.dumps({"body": text}) for text in documents()))
    (tmp_path / "empty").touch()
    encode(
        tmp_path / "a", tmp_path / "empty", tmp_path / "a", "--field=body", "-o", tmp_path / "i.npy"
    )
    ids, offsets = np.load(tmp_path / "i.npy", mmap_mode="r"), np.load(tmp_path / "i.offsets.npy")
    assert [row.tolist() for row in Batch(ids, offsets)] == rows(documents() * 2)


def test_every_length_of_number(tmp_path):
    ids = np.concatenate([np.arange(20_000), np.arange(0, 10**8, 9973), [10**8 - 1]])
    with writers.lines_writer(tmp_path / "out", "text") as write:
        write(Batch(ids.astype(np.uint32), np.array([0, 0, len(ids)])))
    assert (tmp_path / "out").read_text() == f"\n{' '.join(map(str, ids))}\n"


@pytest.mark.parametrize("out", ["old.txt", "old.npy"])
@pytest.mark.parametrize(
    ("last", "message"),
    [
        (b'"caf\xe9"', r"line 301: not UTF-8 \(byte 0xE9\)"),
        (b'{"text": ', "line 301: Input data was truncated"),
        (b'{"body": "a"}', "line 301: no field 'text' .* 'body'.* --field"),
        (b'{"text": null}', "line 301: the text must be a string, not null"),
        (rb'"\ud800 a"', "line 301: .*surrogate"),
    ],
)
def test_a_failed_run_leaves_the_old_file(last, message, out, tmp_path):
    (tmp_path / "in.jsonl").write_bytes(b'"some good text"\n' * 300 + last)
    (tmp_path / out).write_text("old")
    with pytest.raises(WorkbenchError, match=message):
        encode(tmp_path / "in.jsonl", "--out", tmp_path / out)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["in.jsonl", out]
    assert (tmp_path / out).read_text() == "old"


def test_files_that_cannot_be_used(tmp_path, monkeypatch):
    (text := tmp_path / "text").write_text("a" * 5000)
    for arguments, message in [
        ([text, "-o", text], "would be overwritten"),
        ([tmp_path / "absent"], "absent: No such file"),
        ([text, "-o", tmp_path / "no" / "out"], "out: No such file"),
        ([text, "-o", "/dev/full"], "No space left"),
        ([text, "--format", "npy"], "needs --out"),
    ]:
        with pytest.raises(WorkbenchError, match=message):
            encode(*arguments)
    monkeypatch.setattr(reading, "MAX_LINE_BYTES", 2000)
    with pytest.raises(WorkbenchError, match="line 1: longer than"):
        encode(text)


def test_no_output_is_an_input(tmp_path):
    text, model = tmp_path / "i.txt", tmp_path / "model"
    text.write_text("a\n")
    model.write_bytes(path_of("t5").read_bytes())
    (tmp_path / "link").hardlink_to(model)
    with text.open("rb") as reading_it, text.open("ab") as appending:
        for arguments, streams in [
            (["-o", text], {"stdin": reading_it}),
            ([text], {"stdout": appending}),
            ([text, "-o", tmp_path / "link"], {}),
        ]:
            command = [sys.executable, "-m", "workbench", "encode", model, *arguments]
            result = subprocess.run(command, stderr=subprocess.PIPE, **streams)
            assert result.returncode == 2 and b"both read and written" in result.stderr
    assert text.read_text() == "a\n" and model.read_bytes() == path_of("t5").read_bytes()


def test_the_outputs_name_is_honoured(tmp_path):
    encode("-o", tmp_path / "x.jsonl.gz", input="a b")
    assert [json.loads(gzip.decompress((tmp_path / "x.jsonl.gz").read_bytes()))["ids"]] == rows(
        ["a b"]
    )
    for name, count in (("d.train", 3), ("d.valid", 1)):
        encode("-o", tmp_path / name, "--format=npy", input="a\n" * count)
    assert len(np.load(tmp_path / "d.train.offsets.npy")) == 4
    for name, message in [
        ("d.train.npy", "would take"),
        ("x.npy.gz", "plain file"),
        ("x.jsonl.zst", "Cannot write .zst"),
    ]:
        with pytest.raises(WorkbenchError, match=message):
            encode("-o", tmp_path / name, input="a")


def test_json_lines_without_their_name_need_a_choice():
    line = '{"text": "a"}'
    with pytest.raises(WorkbenchError, match=r"looks like JSON Lines.*--input-format"):
        encode(input=line)
    for format, text in (("jsonl", "a"), ("text", line)):
        assert [list(map(int, encode("--input-format", format, input=line).split()))] == rows(
            [text]
        )


def test_a_closed_pipe_ends_it_quietly(tmp_path):
    (tmp_path / "in").write_text("some words\n" * 300_000)
    command = [sys.executable, "-m", "workbench", "encode", path_of("t5"), tmp_path / "in"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert process.stdout.readline() == b"128 1234 1\n"
        process.stdout.close()
        assert process.stderr.read() == b""
