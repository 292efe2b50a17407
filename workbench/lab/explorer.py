"""Controls to look at any figure of a run, to measure another run, or to open a saved one."""

import threading
from collections.abc import Callable
from typing import Any

import ipywidgets as widgets

from workbench.corpus.text import known_names
from workbench.harness.run import Run
from workbench.harness.runner import PROBES, RunFailed, RunInterrupted
from workbench.harness.study import Progress
from workbench.lab import reference, runs, saved_runs, views
from workbench.lab.live import Live, row
from workbench.report import NothingToShow, charts, formatting, select
from workbench.report.shown import Note, Nothing, Shown

_MODELS = {"unigram": ["FacebookAI/xlm-roberta-base", "google-t5/t5-small"]}
_STOPPED_EARLY = Note("Stopped before anything was timed. This is still the run from before.")


def explore(run: Run, metric: str = "p50_us", **options: Any) -> "Explorer":
    """`options` go to every run that it measures. Its `run` is the one on show."""
    return Explorer(run, metric, options)


class Explorer(Live):
    def __init__(self, run: Run, metric: str, options: dict[str, Any]) -> None:
        self.run, self.options = run, options
        self.followers: list[Callable[[Run], None]] = []  # told of each run that it takes
        self.thread: threading.Thread | None = None
        self._stopping = threading.Event()
        self.controls = {name: widgets.Dropdown() for name in ("metric", "mode", "corpus", "size")}
        self.controls["subjects"] = widgets.SelectMultiple(rows=5)
        self._offer(metric)
        super().__init__(self._chart, **self.controls)

        self.form = self._form()
        self.measure_button = widgets.Button(description="Measure", button_style="primary")
        self.stop_button = widgets.Button(description="Stop", disabled=True)
        self.saved = widgets.Combobox(description="run", placeholder="a folder, or reference")
        self.listed = widgets.Select(rows=6, layout={"width": "98%"})
        self.listed.observe(self._pick, "value")
        self.open_button = widgets.Button(description="Open")
        self.progress, self.status = runs.ProgressBar(), widgets.HTML()
        self.measure_button.on_click(lambda _: self._start())
        self.stop_button.on_click(lambda _: self._stopping.set())
        self.open_button.on_click(lambda _: self._open())
        self._list_saved()

        buttons = row([self.measure_button, self.stop_button, self.progress])
        pages = {
            "Show": self.children[0],
            "Measure": widgets.VBox([row(list(self.form.values())), buttons]),
            "Open a saved run": widgets.VBox([self.listed, row([self.saved, self.open_button])]),
        }
        tabs = widgets.Tab(list(pages.values()), titles=list(pages))
        tabs.observe(lambda _: self._list_saved(), "selected_index")
        self.children: Any = [tabs, self.status, self.message, self.image]

    def _chart(self, metric: str, mode: str, corpus: str, size: Any, subjects: Any) -> Shown:
        self._offer(metric)  # a mode or a corpus may not have every size
        chosen = {name: control.value for name, control in self.controls.items()}
        if None in chosen.values():
            return Nothing("The run has no figures.")
        common = {
            "mode": chosen["mode"],
            "subjects": chosen["subjects"],
            "workload": chosen["corpus"],
        }
        try:
            if isinstance(size := chosen["size"], str):
                return views.chart_of(
                    self.run, charts.by_size, metrics=[metric], parameter=size, **common
                )
            return views.chart_of(
                self.run, charts.by_subject, metric=metric, **common, **dict(size)
            )
        except NothingToShow as lacking:
            return Nothing(lacking)

    def _offer(self, metric: str | None) -> None:
        """Let each control choose among what the run has, given the controls before it."""
        run, was_following, self.following = self.run, getattr(self, "following", True), False

        def offer(name: str, choices: dict[str, Any], preferred: Any = None) -> Any:
            control = self.controls[name]
            wanted = (each for each in (control.value, preferred) if each in choices.values())
            value = next(wanted, next(iter(choices.values()), None))
            if tuple(control.options) != tuple(choices.items()):
                control.options = tuple(choices.items())
            control.value = value
            return value

        rows = [each for each in run.record.measurements if each.value is not None]
        found = sorted(dict.fromkeys(each.metric for each in rows), key="mismatches".__eq__)
        metric = offer("metric", {formatting.heading(run, name): name for name in found}, metric)
        columns = [each for each in run.record.workloads if each.inputs]
        if run.record.status != "complete":  # it did not get to them all
            done = [(r.workload, r.mode, r.parameters) for r in rows if r.metric == metric]
            columns = [c for c in columns if (c.name, c.mode, c.parameters) in done] or columns
        mode = offer("mode", {each.mode: each.mode for each in columns}, "unseen")
        columns = [each for each in columns if each.mode == mode]
        corpus = offer("corpus", {each.name: each.name for each in columns})
        columns = [each for each in columns if each.name == corpus]
        sizes: dict[str, Any] = {select.size_name(c): tuple(c.parameters.items()) for c in columns}
        for parameter in dict.fromkeys(name for each in columns for name in each.parameters):
            values = {each.parameters.get(parameter) for each in columns} - {None}
            if len(values) > 1 and all(isinstance(value, int) for value in values):
                sizes[f"every number of {parameter.replace('_', ' ')}"] = parameter
        headline = select.one(run, mode, corpus).parameters if columns else {}
        offer("size", sizes, tuple(headline.items()))
        subjects = self.controls["subjects"]
        if list(subjects.options) != run.subjects():
            subjects.options = run.subjects()
            subjects.value = run.subjects()
        self.following = was_following

    def _form(self) -> dict[str, Any]:
        record, asked = self.run.record, self.run.record.options
        study = record.study
        usual = reference.load(study).subjects() if reference.exists(study) else []
        subjects = list(dict.fromkeys([*usual, *self.run.subjects(), *runs.LAYOUTS]))
        modes = list(dict.fromkeys(each.mode for each in record.workloads))
        form = {
            "model": widgets.Combobox(value=asked["model"] or "", options=_MODELS.get(study, [])),
            "corpus": widgets.Combobox(options=known_names()),
            "tokens": widgets.Text(",".join(map(str, asked["tokens"]))),
            "subjects": widgets.SelectMultiple(options=subjects, value=self.run.subjects()),
            "modes": widgets.SelectMultiple(options=["replay", "unseen"], value=modes),
            "probes": widgets.SelectMultiple(options=list(PROBES), value=["clock"]),
        }
        for name, control in form.items():
            control.description = name
            if control.has_trait("placeholder"):
                control.placeholder = "the study's own"
        return form

    def _start(self) -> None:
        """On a thread, so that the kernel is free to hear the Stop button."""
        if self.measure_button.disabled:  # a second click was sent before the browser knew
            return
        asked = {name: control.value for name, control in self.form.items() if control.value}
        self._stopping.clear()
        self.measure_button.disabled, self.stop_button.disabled = True, False
        self.status.value = ""
        self.thread = threading.Thread(target=self._measure, args=[self.options | asked])
        self.thread.start()

    def _measure(self, options: dict[str, Any]) -> None:
        def progress(step: Progress) -> None:
            self.progress.show(step)
            if self._stopping.is_set():
                raise KeyboardInterrupt

        try:
            with self.errors_in_place():
                try:
                    run = runs.measure_now(self.run.record.study, options, progress)
                    self._take(run, runs.describe(run, f"Saved in {run.folder}"))
                except (RunInterrupted, RunFailed) as ended:
                    if runs.has_figures(ended.run):
                        self._take(ended.run, Note(f"Stopped. {ended}", "warning"))
                    elif isinstance(ended, RunFailed):
                        raise
                    else:
                        self.status.value = _STOPPED_EARLY._repr_html_()
                except KeyboardInterrupt:
                    self.status.value = _STOPPED_EARLY._repr_html_()
        finally:
            self.progress.bar.value, self.progress.label.value = 0, ""
            self.measure_button.disabled, self.stop_button.disabled = False, True

    def _open(self) -> None:
        self.status.value = ""
        with self.errors_in_place():
            run = runs.open_run(self.saved.value.strip(), self.run.record.study)
            self._take(run, runs.describe(run, "Opened"))

    def _take(self, run: Run, status: Note) -> None:
        self.run, self.status.value = run, status._repr_html_()
        self._offer("p50_us")
        self._list_saved()
        self.redraw()
        for follower in self.followers:
            follower(run)

    def _pick(self, change: Any) -> None:
        self.saved.value = change.new or self.saved.value

    def _list_saved(self) -> None:
        study = self.run.record.study
        found = [(f"{e.about}; {e.folder}", str(e.folder)) for e in saved_runs.newest_first(study)]
        found += [("The reference run that ships", reference.NAME)] * reference.exists(study)
        self.saved.options = [folder for _, folder in found]
        if list(self.listed.options) != found:
            self.listed.options = found
