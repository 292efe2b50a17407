"""`workbench lab --copy` never loses a reader's work."""

import hashlib
import importlib.util
import json
import shlex
import sys
from types import SimpleNamespace

import nbformat
import pytest
from IPython.core.inputtransformer2 import TransformerManager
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


def test_opening_a_notebook_is_no_edit(tmp_path, monkeypatch):
    source, original = notebook_files.shipped()[1], tmp_path / "a.ipynb"
    monkeypatch.setattr(notebook_files, "shipped", lambda: [original])

    def is_updated(change, name):
        original.write_bytes(source.read_bytes())
        notebook_files.copy_notebooks(tmp_path / name)
        notebook = nbformat.read(copy := tmp_path / name / "a.ipynb", 4)
        change(notebook)
        nbformat.write(notebook, copy)
        original.write_bytes(source.read_bytes().replace(b"Viterbi", b"Dijkstra"))
        notebook_files.copy_notebooks(tmp_path / name)
        return b"Dijkstra" in copy.read_bytes()

    assert is_updated(lambda each: each.metadata.language_info.update(version="3.12"), "opened")
    assert not is_updated(lambda each: each.cells[0].update(source="mine"), "typed")
    assert not is_updated(lambda each: each.cells[2].outputs[0].data.clear(), "run")

    copy = tmp_path / "run/a.ipynb"  # as the first release noted it
    ledger = {copy.name: hashlib.sha256(copy.read_bytes()).hexdigest()}
    copy.with_name(".shipped.json").write_text(json.dumps(ledger))
    assert notebook_files.copy_notebooks(copy.parent) == []
    assert b"Dijkstra" in copy.read_bytes()


def test_a_file_in_the_way_is_named(tmp_path):
    (tmp_path / "taken").touch()
    with pytest.raises(WorkbenchError, match=r"Cannot copy the notebooks to .*taken"):
        notebook_files.copy_notebooks(tmp_path / "taken")


def test_a_student_edition_has_no_answers_and_stays_so(tmp_path):
    for options in (["--student"], []):
        result = CliRunner().invoke(build_app(), ["lab", "--copy", str(tmp_path), *options])
        assert result.exit_code == 0 and "Kept" not in result.output
        for original in notebook_files.shipped():
            whole, copy = (nbformat.read(each, 4) for each in (original, tmp_path / original.name))
            nbformat.validate(copy)
            code = [cell for cell in copy.cells if cell.cell_type == "code"]
            assert not any(cell.outputs or cell.execution_count for cell in code)
            assert [each.source for each in code] == [
                each.source for each in whole.cells if each.cell_type == "code"
            ]
            text = "".join(cell.source for cell in copy.cells)
            assert text.count("<details") == text.count("<summary>Hint")
            assert text.count("<summary>Hint") == original.read_text("utf-8").count("<summary>Hint")


def test_the_first_cell_sets_up_colab_and_does_nothing_elsewhere(monkeypatch):
    (source,) = {nbformat.read(each, 4).cells[0].source for each in notebook_files.shipped()}
    commands, names = [], {}

    def magic(name, line):
        commands.append([name, *shlex.split(line.format(**names))])

    def run():
        names["get_ipython"] = lambda: SimpleNamespace(run_line_magic=magic)
        exec(TransformerManager().transform_cell(source), names)
        return commands

    assert run() == []
    colab = SimpleNamespace(files=SimpleNamespace(upload=lambda: {"ours.whl": b""}))
    monkeypatch.setitem(sys.modules, "google.colab", colab)
    assert run() == []  # it is installed already
    monkeypatch.setattr(importlib.util, "find_spec", lambda _: None)
    assert run() == [["pip", "install", "--quiet", "ours.whl[lab]"]]
