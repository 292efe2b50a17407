"""The recipes of docs/scaling.md give the ids that one process does."""

from itertools import pairwise

import numpy as np
import pytest
from manual import examples, python

from workbench import Tokenizer
from workbench.corpus.text import open_corpora

ON_DASK, IN_DATASETS = examples("scaling.md", "python")


@pytest.fixture
def expected(tmp_path):
    lines = open_corpora(["multilingual"], limit=60_000)[0].text.split("\n")
    tokenizer, ids = Tokenizer.load("FacebookAI/xlm-roberta-base"), {}
    for index, name in enumerate(["a", "b.c", "b.d", "más text/a", "más text/b"]):
        file = tmp_path / f"corpus/{name}.txt"
        file.parent.mkdir(exist_ok=True)
        file.write_text("\n".join(lines[index::5]) + "\n", encoding="utf-8")
        ids[name] = [tokenizer.encode(line).tolist() for line in lines[index::5]]
    return ids


def test_on_dask_and_again_after_a_failure(tmp_path, expected):
    (tmp_path / "encode_corpus.py").write_text(ON_DASK)
    (tmp_path / "ids/a.npy").parent.mkdir()
    (tmp_path / "ids/a.npy").write_text("done earlier")
    result = python("encode_corpus.py", "corpus", "ids", cwd=tmp_path)
    assert result.stdout == "4 files encoded, 1 already done\n", result.stderr
    assert (tmp_path / "ids/a.npy").read_text() == "done earlier"
    for name in list(expected)[1:]:
        ids, offsets = (np.load(tmp_path / f"ids/{name}{end}.npy") for end in ("", ".offsets"))
        assert [ids[start:end].tolist() for start, end in pairwise(offsets)] == expected[name]


def test_in_datasets_map(tmp_path, expected):
    import pyarrow

    (tmp_path / "encode.py").write_text(IN_DATASETS)
    cache = {"HF_DATASETS_CACHE": str(tmp_path / "cache"), "HF_DATASETS_OFFLINE": "1"}
    result = python("encode.py", cwd=tmp_path, **cache)
    assert result.returncode == 0, result.stderr
    mapped = sorted((tmp_path / "cache").rglob("cache-*.arrow"))
    assert python("encode.py", cwd=tmp_path, **cache).returncode == 0
    assert sorted((tmp_path / "cache").rglob("cache-*.arrow")) == mapped != []
    (file,) = (tmp_path / "encoded").glob("*.arrow")
    rows = pyarrow.ipc.open_stream(file).read_all()["input_ids"].to_pylist()
    assert rows == [row for name in sorted(expected) for row in expected[name]]
