"""What the names of its files mean to `workbench encode`."""

import gzip

from manual import command

T5 = "google-t5/t5-small"


def test_a_gzipped_file_is_read_and_a_damaged_one_loses_nothing(tmp_path):
    plain, packed, out = (tmp_path / name for name in ("a.txt", "a.JSONL.gz", "ids.txt"))
    plain.write_text("déjà\nvu\n", encoding="utf-8")
    packed.write_bytes(gzip.compress(b'{"text": "d\\u00e9j\\u00e0"}\n"vu"\n'))
    assert command("encode", T5, plain, packed, "--out", out).returncode == 0
    rows = out.read_text().splitlines()
    assert rows[:2] == rows[2:] and len(rows) == 4

    packed.write_bytes(packed.read_bytes()[:-12])
    result = command("encode", T5, packed, "--out", out)
    assert result.returncode == 2 and "a.JSONL.gz: Compressed file ended" in result.stderr
    assert out.read_text().splitlines() == rows


def test_an_output_is_never_text_under_the_name_of_another_format(tmp_path):
    result = command("encode", T5, __file__, "--out", tmp_path / "ids.parquet")
    assert result.returncode == 2 and "Cannot write .parquet" in result.stderr
    assert not list(tmp_path.iterdir())
