"""`workbench lab --copy` never loses a reader's work."""

import pytest
from typer.testing import CliRunner

from workbench import WorkbenchError
from workbench.cli import build_app
from workbench.lab import notebook_files


def test_copy_gives_every_notebook_and_keeps_edits(tmp_path):
    command = ["lab", "--copy", str(tmp_path / "my lab")]
    assert CliRunner().invoke(build_app(), command).exit_code == 0
    copies = sorted((tmp_path / "my lab").glob("*.ipynb"))
    assert [each.read_bytes() for each in copies] == [
        each.read_bytes() for each in notebook_files.shipped()
    ]
    assert len(copies) >= 11

    copies[0].write_text("my work")
    copies[1].unlink()
    assert f"Kept your {copies[0]}" in CliRunner().invoke(build_app(), command).output
    assert copies[0].read_text() == "my work"
    assert copies[1].exists()


def test_a_new_release_updates_only_untouched_copies(tmp_path, monkeypatch):
    originals, folder = [tmp_path / "a.ipynb", tmp_path / "b.ipynb"], tmp_path / "copies"
    monkeypatch.setattr(notebook_files, "shipped", lambda: originals)

    def release(text):
        for each in originals:
            each.write_text(text)
        notebook_files.copy_notebooks(folder)
        return [(folder / each.name).read_text() for each in originals]

    assert release("1") == ["1", "1"]
    (folder / "a.ipynb").write_text("edited")
    assert release("2") == ["edited", "2"]
    (folder / ".shipped.json").write_text("[damaged")
    assert release("3") == ["edited", "2"]  # in doubt, a copy is the reader's


def test_a_file_in_the_way_is_named(tmp_path):
    (tmp_path / "taken").touch()
    with pytest.raises(WorkbenchError, match=r"Cannot copy the notebooks to .*taken"):
        notebook_files.copy_notebooks(tmp_path / "taken")
