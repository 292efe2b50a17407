"""The widgets' callbacks, driven as plain Python."""

import threading
from pathlib import Path
from unittest.mock import Mock

import pytest
from IPython.core.interactiveshell import InteractiveShell
from IPython.utils.capture import capture_output
from msgspec.structs import replace

from workbench import WorkbenchError, lab
from workbench.harness.run import Run
from workbench.harness.runner import RunInterrupted
from workbench.lab import notebook_files, runs
from workbench.report.shown import Nothing, ShownChart

SMALL_MODEL = "google-t5/t5-small"


@pytest.fixture
def run(tmp_path, monkeypatch):
    (tmp_path / "lab").mkdir()
    monkeypatch.chdir(tmp_path / "lab")
    monkeypatch.setenv("PWD", str(tmp_path))
    monkeypatch.delenv(notebook_files.SAVED_RUN, raising=False)
    return lab.measure(subjects="darts,packed,fast", saved="reference")


def test_each_control_changes_what_is_drawn(run):
    explorer = lab.explore(run)
    controls = explorer.controls

    def drawn(column):
        return set(explorer.shown.data[column].dropna())

    assert (drawn("subject"), drawn("mode"), drawn("tokens")) == (
        {"darts", "packed", "fast"},
        {"unseen"},
        {514},
    )
    picture = bytes(explorer.image.value)
    controls["metric"].value = "mb_per_s"
    assert drawn("metric") == {"mb_per_s"}
    assert bytes(explorer.image.value) != picture
    controls["subjects"].value = ["fast"]
    assert drawn("subject") == {"fast"}
    controls["corpus"].value = "code"  # which has documents, and no sizes in tokens
    assert (drawn("workload"), drawn("document_bytes")) == ({"code"}, {2048})
    controls["mode"].value = "replay"
    controls["size"].value = "tokens"
    assert drawn("mode") == {"replay"}
    assert len(drawn("tokens")) > 2
    controls["subjects"].value = []
    assert isinstance(explorer.shown, Nothing)


def press_measure(explorer, **form):
    for name, value in form.items():
        explorer.form[name].value = value
    explorer.measure_button.click()
    explorer.thread.join()
    assert not explorer.measure_button.disabled


def test_measure_stop_and_open(run):
    explorer = lab.explore(run, rounds=1)
    form = {"corpus": "code", "tokens": "130", "subjects": ["darts"], "modes": ["unseen"]}
    press_measure(explorer, model=SMALL_MODEL, **form)
    row = explorer.shown.data.iloc[0]
    assert (row.subject, row.workload, row.tokens, row["mode"]) == ("darts", "code", 130, "unseen")
    assert explorer.run.record.details["model"] == SMALL_MODEL
    measured = explorer.run.folder

    press_measure(explorer, tokens="many")
    assert "--tokens takes whole numbers" in explorer.message.value

    def stop_after_one(change):
        if change.new.startswith("clock 2/"):
            explorer.stop_button.click()

    explorer.options["rounds"] = 500
    explorer.progress.label.observe(stop_after_one, "value")
    press_measure(explorer, tokens="130")
    assert explorer.run.record.status == "interrupted"
    assert "Stopped" in explorer.status.value
    assert isinstance(explorer.shown, ShownChart)  # of what was measured until then

    assert str(measured) in explorer.saved.options
    explorer.saved.value = str(measured)
    explorer.open_button.click()
    assert explorer.run.record.status == "complete"
    explorer.saved.value = "<b>nowhere"
    explorer.open_button.click()
    assert "Cannot read the run &lt;b&gt;nowhere" in explorer.message.value


def stopped(run, keep):
    rows = list(filter(keep, run.record.measurements))
    return RunInterrupted(Run(replace(run.record, measurements=rows, status="interrupted")))


def test_a_stop_leaves_a_chart_with_something_in_it(run, monkeypatch):
    def stop_with(keep):
        monkeypatch.setattr(runs, "measure_now", Mock(side_effect=stopped(run, keep)))
        press_measure(explorer)
        return explorer.shown.data

    explorer = lab.explore(run)
    assert set(stop_with(lambda row: row.metric == "mismatches")["metric"]) == {"p50_us"}
    assert explorer.run is run
    assert "before anything was timed" in explorer.status.value
    drawn = stop_with(lambda row: row.mode == "replay" and row.parameters.get("tokens") == 130)
    assert drawn[["metric", "mode", "tokens"]].iloc[0].tolist() == ["p50_us", "replay", 130]


def test_a_double_click_measures_once(run, monkeypatch):
    clicked = threading.Event()
    measure = Mock(side_effect=lambda *_: clicked.wait() and run)
    monkeypatch.setattr(runs, "measure_now", measure)
    explorer = lab.explore(run)
    explorer.measure_button.click()
    first = explorer.thread
    explorer.measure_button.click()
    clicked.set()
    explorer.thread.join()
    assert explorer.thread is first
    assert measure.call_count == 1


def save(run, folder, subjects, day):
    own = replace(runs.narrowed(run, subjects).record, started=f"2026-03-{day}T12:00:00+00:00")
    Run(replace(own, is_reference=False, options=own.options | {"corpus": []})).save(Path(folder))


def test_runs_are_found_and_told_apart(run, monkeypatch, tmp_path):
    save(run, "../runs/study", "darts,packed", 10)  # as `make study` leaves it
    save(run, "runs/mine", "fast", 20)
    Path("runs/begun").mkdir()
    Path("runs/begun/run.json").touch()
    monkeypatch.setattr(runs, "measure_now", lambda *_: run)

    assert lab.list_runs().frame["run"].tolist() == ["runs/mine", "../runs/study"]
    assert lab.open_run("last").subjects() == ["fast"]
    assert lab.measure(subjects=["darts"], saved="last").folder == Path("../runs/study")
    assert lab.measure(subjects=["darts"], corpus="code", saved="last") is run
    assert lab.measure(subjects=["darts", "fast"], saved="last") is run
    assert lab.measure(subjects=["darts"], model=SMALL_MODEL, saved="last") is run

    explorer = lab.explore(run)
    label, folder = explorer.listed.options[1]
    assert all(part in label for part in ("Mar", "darts, packed", "xlm-roberta-base"))
    explorer.listed.value = folder
    explorer.open_button.click()
    assert explorer.run.subjects() == ["darts", "packed"]

    monkeypatch.setenv(notebook_files.SAVED_RUN, "runs/study")
    for folder in ("lab", "lab/runs/mine"):
        monkeypatch.chdir(tmp_path / folder)
        assert lab.measure(subjects=["darts"]).folder.resolve() == tmp_path / "runs/study"


def test_stop_gives_the_cell_its_run_and_ends_what_waits(run, monkeypatch):
    measure = Mock(side_effect=stopped(run, lambda row: row.subject == "darts"))
    monkeypatch.setattr(runs, "measure_now", measure)
    shell = InteractiveShell.instance()
    try:
        lab.load_ipython_extension(shell)
        with capture_output() as shown:
            shell.run_cell("from workbench import lab\nrun")
            assert not shell.run_cell("run = lab.measure()").success  # so Jupyter drops its queue
            assert shell.run_cell("run.record.status").result == "interrupted"
            shell.run_cell("for _ in range(3): lab.measure()")
    finally:
        InteractiveShell.clear_instance()
    assert 'saved="last"' in shown.outputs[0].data["text/plain"]
    assert measure.call_count == 2
    with pytest.raises(RunInterrupted):  # a script has no cell to end
        lab.measure()


def test_a_stop_before_anything_is_measured_has_no_traceback(run, monkeypatch):
    monkeypatch.setattr(runs, "measure_now", Mock(side_effect=KeyboardInterrupt))
    with pytest.raises(KeyboardInterrupt) as raised:
        lab.measure()
    assert raised.value._render_traceback_() == ["Stopped."]


def test_exporter_follows_the_explorer(run):
    save(run, "runs/two", "darts,packed", 10)
    explorer = lab.explore(run)
    exporter = lab.exporter(explorer, "ladder")
    explorer.saved.value = "runs/two"
    explorer.open_button.click()
    exporter.save_button.click()
    assert "fast" not in Path("exported/ladder.svg.csv").read_text()
    assert set(exporter.shown.data["subject"]) == {"darts", "packed"}


def test_exporter_saves_what_it_shows(run):
    exporter = lab.exporter(run, "ladder")
    exporter.controls["style"].value = "paper"
    exporter.format.value = "pdf"
    assert not Path("exported").exists()
    exporter.save_button.click()
    assert Path("exported/ladder.pdf").read_bytes().startswith(b"%PDF")
    exporter.controls["what"].value = "table: ladder"
    exporter.save_button.click()
    assert "| darts |" in Path("exported/tables/ladder.md").read_text()
    exporter.folder.value = "exported/ladder.pdf"
    exporter.save_button.click()
    assert "Cannot write" in exporter.message.value
    assert "Wrote" not in exporter.status.value


def test_sliders_scale_their_own_bars(run):
    whole = lab.open_run("reference")
    sliders = lab.what_if(lab.cost_model(whole, lab.open_run("reference", "machine")))
    before = sliders.shown.data
    sliders.controls["memory"].value = 4
    after = sliders.shown.data
    assert list(after["memory (µs)"]) == pytest.approx(list(4 * before["memory (µs)"]))
    assert after["instruction (µs)"].equals(before["instruction (µs)"])
    sliders.controls["L2"].index = 0
    assert (sliders.shown.data["L3 hit (µs)"] > before["L3 hit (µs)"]).all()


def test_counters_are_borrowed_only_where_nothing_can_be_traced(run, monkeypatch):
    times = [each for each in run.record.measurements if each.metric == "p50_us"]
    own = Run(replace(run.record, measurements=times, is_reference=False))
    monkeypatch.setattr(runs.trace, "why_not", lambda: "")
    assert isinstance(lab.table(own, "stalls-unseen"), Nothing)
    monkeypatch.setattr(runs.trace, "why_not", lambda: "tracing needs Linux")
    assert "Reference run" not in lab.table(own, "ladder")._repr_html_()
    assert "Reference run" in lab.table(own, "stalls-unseen")._repr_html_()
    chart = lab.chart(own, "branch-misses")
    assert set(chart.data["subject"]) == {"darts", "packed", "fast"}
    assert "Reference run." in chart.save("borrowed.svg")[0].read_text()  # in a comment


@pytest.mark.parametrize(
    ("options", "details"),
    [
        ({"geometry": "L2=128K"}, {}),
        ({"corpus": ["mine.txt"]}, {}),
        ({"model": "other"}, {"model_sha256": "other"}),
    ],
)
def test_figures_taken_with_other_options_are_never_borrowed(run, options, details):
    record = run.record
    times = [each for each in record.measurements if each.metric == "p50_us"]
    asked = {"options": record.options | options, "details": record.details | details}
    own = Run(replace(record, measurements=times, is_reference=False, **asked))
    assert isinstance(lab.table(own, "stalls-unseen"), Nothing)
    with pytest.raises(WorkbenchError, match="needs 4 subjects"):
        lab.cost_model(own, lab.open_run("reference", "machine"))


def test_only_the_sizes_and_modes_that_were_named_are_borrowed(run):
    record, first = run.record, run.record.workloads[:1]
    own = Run(replace(record, workloads=first, options=record.options | {"tokens": [130]}))
    assert runs.stand_in(own).record.workloads == first


def test_a_standing_run_is_opened_only_where_it_suits(run, monkeypatch):
    monkeypatch.setenv(notebook_files.SAVED_RUN, "reference")
    monkeypatch.setattr(
        runs, "measure_now", lambda *_: Run(replace(run.record, is_reference=False))
    )
    assert lab.measure(subjects=["darts"]).record.is_reference
    assert not lab.measure(subjects=["darts"], corpus="code").record.is_reference
    assert not lab.measure(subjects=["darts"], tokens=300).record.is_reference
    assert lab.measure(subjects=["darts"], tokens=[514], modes="replay").record.is_reference
    assert not lab.measure(subjects=["darts", "other.c"]).record.is_reference
