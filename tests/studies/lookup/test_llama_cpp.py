"""Against the real llama.cpp, where its tools are on PATH."""

import random
import subprocess
from array import array

import pytest
from drafting import from_file, stream
from replaying import open_stage

from workbench import Drafter
from workbench.drafter import StaticCache
from workbench.studies.lookup import llama
from workbench.studies.lookup.replay import chunk_starts

pytestmark = pytest.mark.skipif(not llama.is_installed(), reason=f"needs {llama.INSTALL}")

TOKENS = stream(random.Random(0), range(2000), 20_000)


@pytest.fixture
def model(tmp_path):
    return llama.write_model(tmp_path / "dummy.gguf", 2000)


def test_we_read_its_static_cache(model, tmp_path):
    llama.run_tool("create", model, TOKENS, "-c", 256, "-lcs", tmp_path / "theirs")
    assert StaticCache.load(tmp_path / "theirs").packed == StaticCache.build(TOKENS).packed


def test_it_merges_our_dynamic_caches_as_we_do(tmp_path):
    both, paths = Drafter(), [tmp_path / name for name in ("a", "b", "merged")]
    for path, tokens in zip(paths, (TOKENS[:3000], TOKENS[2000:5000]), strict=False):
        alone = Drafter()
        for drafter in (alone, both):
            drafter.feed(tokens)
            drafter.finish()
        alone.save(path)
    subprocess.run(["llama-lookup-merge", *paths], check=True, capture_output=True)
    for drafter, path in zip((both, Drafter.load(paths[2])), paths, strict=False):
        drafter.save(path)
    ours, reloaded, theirs = (from_file(path.read_bytes()) for path in paths)
    assert ours == theirs == reloaded


@pytest.mark.parametrize("option", ["-lcs", "-lcd"])
def test_it_drafts_from_our_files(model, tmp_path, option):
    """No token repeats, so every draft comes from the file, and no tie is left to break."""
    tokens, path = random.Random(1).sample(range(2000), 513), tmp_path / "ours"
    corpus = tokens[:400] * 3
    if option == "-lcs":
        StaticCache.build(corpus).save(path)
        stage = open_stage("fast", from_file(path.read_bytes()), {})
    else:
        drafter = Drafter()
        drafter.feed(corpus)
        drafter.save(path)
        stage = open_stage("fast", None, from_file(path.read_bytes()))
    for start in chunk_starts(len(tokens), 256):
        stage.replay(array("i", tokens[start : start + 256]).tobytes(), 8)
    theirs = llama.replay(model, tokens, 256, 8, option, path)
    assert (theirs["drafted"], theirs["accepted"]) == (stage.totals.drafted, stage.totals.accepted)
    assert theirs["accepted"] > 300
