"""Every notebook runs from a clean kernel, and reads well without one."""

import os
from pathlib import Path

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

from workbench import WorkbenchError
from workbench.lab import execution, notebook_files, reference

# To save time these open the reference run. Their studies are measured by their own tests.
OPENING = ("20", "30", "40")
# These must teach on a machine with only Python and a compiler, from what they measure there.
ON_THEIR_OWN = ("03", "04", "05", "06", "07", "08", "09")
SHORT_TRACES = """
from workbench.harness.probes import trace
trace.QUICK = trace.Budget(warm_up=1e6, replays=0, window=0)
"""
NEEDS = {
    "02": ["Noto fonts"],
    "05": ["Noto fonts", "objdump", "addr2line"],
    "10": ["objdump", "addr2line"],
}


def pictures(notebook):
    outputs = (output for cell in notebook.cells for output in cell.get("outputs", []))
    return sum("image/png" in output.get("data", {}) for output in outputs)


def with_its_needs(path):
    return pytest.param(path, id=path.stem, marks=pytest.mark.needs(*NEEDS.get(path.name[:2], ())))


@pytest.fixture(scope="module")
def bare_machine(tmp_path_factory):
    """The environment of a kernel that finds every program but valgrind and perf."""
    folder = tmp_path_factory.mktemp("bare")
    (folder / "startup.py").write_text(SHORT_TRACES)
    programs = {p.name: p for each in reversed(os.get_exec_path()) for p in Path(each).glob("*")}
    for name, program in programs.items():
        if not name.startswith(("valgrind", "perf")):
            (folder / name).symlink_to(program.absolute())
    return {"PATH": str(folder), "PYTHONSTARTUP": str(folder / "startup.py")}


@pytest.mark.parametrize("path", list(map(with_its_needs, notebook_files.shipped())))
def test_runs_with_its_solutions(path, bare_machine):
    saved = reference.NAME if path.name.startswith(OPENING) else ""
    small = {notebook_files.SMALL: "1", notebook_files.SAVED_RUN: saved}
    ran = execution.execute(path, bare_machine | small, solutions=True)
    assert pictures(ran) >= pictures(nbformat.read(path, 4))
    if path.name.startswith(ON_THEIR_OWN):
        assert "reference run" not in str([cell.get("outputs") for cell in ran.cells]).lower()


@pytest.mark.parametrize("path", notebook_files.shipped(), ids=lambda path: path.stem)
def test_can_be_read_without_running(path):
    notebook = nbformat.read(path, 4)
    nbformat.validate(notebook)
    code = [cell for cell in notebook.cells if cell.cell_type == "code"]
    assert all(cell.execution_count for cell in code), "python tools/refresh.py notebooks"
    assert pictures(notebook)
    assert path.stat().st_size < 400_000
    assert "widget-view" not in path.read_text(encoding="utf-8")
    assert any("<details>" in cell.source for cell in notebook.cells)


def test_stored_outputs_keep_answers_folded_and_claim_no_machine(tmp_path):
    def cell(source, mime, **metadata):
        output = nbformat.v4.new_output("display_data", {mime: "2.18x"})
        return new_code_cell(source, outputs=[output], metadata=metadata)

    cells = [
        cell("lab.doctor()", "text/html", tags=["not-stored"]),
        new_markdown_cell("## Predict\n\n## Measure"),
        cell("table", "text/html"),
        cell("chart", "image/png"),
        new_markdown_cell("## Explain"),
        cell("listing", "text/html"),
    ]
    execution.store(new_notebook(cells=cells), tmp_path / "stored.ipynb")
    doctor, _, table, chart, _, listing = nbformat.read(tmp_path / "stored.ipynb", 4).cells
    assert doctor.outputs == []
    assert table.outputs[0].data["text/html"].startswith("<details>")
    assert chart.metadata.jupyter.outputs_hidden
    assert listing.outputs[0].data["text/html"] == "2.18x"
    first = notebook_files.shipped()[0].read_text(encoding="utf-8")
    assert "<Table: This machine>" not in first
    assert "lab.fetch()" in first


def test_errors_that_nbclient_lets_pass_are_found(tmp_path):
    cells = [
        new_code_cell("import ipywidgets as w\nfrom workbench import lab"),
        new_code_cell("b = w.Button()\nb.on_click(lambda _: {}['in a callback'])\nb.click()"),
        new_code_cell("with w.Output():\n    {}['under an Output']"),
        new_code_cell("lab.lattice_explorer('')"),
        new_code_cell("lab.chart(lab.open_run('reference', 'machine'), 'throughput')"),
        new_markdown_cell("<details>\n\n```python\nlab.open_run('nowhere')\n```\n</details>"),
    ]
    nbformat.write(new_notebook(cells=cells), tmp_path / "broken.ipynb")
    with pytest.raises(WorkbenchError) as raised:
        execution.execute(tmp_path / "broken.ipynb", solutions=True)
    message = str(raised.value)
    for part in ("in a callback", "under an Output", "1 to 60 characters", "Nothing to show"):
        assert part in message
    assert "lab.open_run('nowhere')\n\nCannot read the run nowhere" in message  # with no traceback
