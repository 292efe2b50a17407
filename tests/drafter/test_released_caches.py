"""Files that the first release wrote open whole and draft as they did. Never write them anew."""

import json
from pathlib import Path

import pytest
from drafting import from_file

from workbench import Drafter, StaticCache
from workbench.drafter import rules

FILES = Path(__file__).parents[1] / "data/drafter-format-1"
EXPECTED = json.loads((FILES / "expected.json").read_bytes())


@pytest.mark.parametrize("name", ["static.packed", "static.bin"])
def test_they_open_whole_and_draft_the_same(name, tmp_path):
    drafter = Drafter.load(FILES / "dynamic.bin", FILES / name)
    drafter.static.save(tmp_path / "static")
    drafter.save(tmp_path / "dynamic")
    assert from_file((tmp_path / "static").read_bytes()) == rules.count(EXPECTED["corpus"], [2])
    assert from_file((tmp_path / "dynamic").read_bytes()) == rules.count(EXPECTED["earlier"])
    for token, draft in zip(EXPECTED["text"], EXPECTED["drafts"], strict=True):
        drafter.feed(token)
        assert drafter.draft(4) == draft


def test_the_packed_format_is_still_written_as_it_was():
    assert StaticCache.build(EXPECTED["corpus"]).packed == (FILES / "static.packed").read_bytes()
