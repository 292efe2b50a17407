"""Every chart can be read in every style, whatever things are called."""

from contextlib import suppress

import pandas as pd
import pytest
from drawn import STUDIES, faults, hostile, texts_of, with_samples
from matplotlib.colors import to_hex
from msgspec.structs import replace
from typer.testing import CliRunner

from workbench import WorkbenchError, lab
from workbench.cli import build_app
from workbench.harness.run import Run
from workbench.lab import reference, runs
from workbench.report import CHARTS, NothingToShow, compare, export, plot, themes
from workbench.report.looks import Look

FEW = ["baseline", "darts", "packed"]
pytestmark = pytest.mark.filterwarnings("error::UserWarning")  # a layout that collapsed


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    few = runs.narrowed(reference.load("unigram"), FEW)
    return with_samples(few, tmp_path_factory.mktemp("laptop"))


@pytest.fixture(scope="module")
def slower(run, tmp_path_factory):
    def doubled(each):
        if (each.subject, each.metric) != ("packed", "p50_us") or each.value is None:
            return each
        ends = {name: 2 * getattr(each, name) for name in ("value", "low", "high")}
        return replace(each, repeats=[2 * time for time in each.repeats], contended=True, **ends)

    record = replace(run.record, measurements=list(map(doubled, run.record.measurements)))
    return with_samples(Run(record), tmp_path_factory.mktemp("server"))


def readable(chart, style):
    with themes.styled(style) as look:
        figure = export.laid_out(chart.draw())
        assert faults(figure, look.least) == [], figure.get_label()
        assert figure.get_figwidth() == look.width
    return figure


def words(figure):
    return [" ".join(each.get_text().split()) for each in texts_of(figure)]


def rows(figure):
    return [each.get_text() for each in figure.axes[0].get_yticklabels()]


@pytest.mark.parametrize("study", STUDIES)
@pytest.mark.parametrize(
    ("style", "names"), [*((each, "hostile") for each in themes.STYLES), (themes.PHONE, "own")]
)
def test_nothing_is_clipped_overlaps_or_is_alike(study, style, names, tmp_path):
    run = with_samples(hostile(study) if names == "hostile" else reference.load(study), tmp_path)
    drawn = set()
    for name, chart in export.charts(run):
        if style in ("blog", "paper", "slide") and CHARTS[name].function in drawn:
            continue  # where there is room, one chart stands for those that share its code
        with suppress(NothingToShow):
            figure = readable(chart, style)
            drawn.add(CHARTS[name].function)
            if names == "hostile" and any(each.contended for each in plot.canvas_of(figure).drawn):
                footnote = " ".join(figure.get_supxlabel().split())
                assert all(f"{mark} {meaning}" in footnote for mark, meaning in plot.KEY.items())
    assert len(drawn) >= 2


def test_the_check_finds_each_fault(run):
    figure = CHARTS["ladder"](run)
    figure.axes[0].set_yticks([0, 1, 1.01], ["x" * 99, "same", "same"])
    assert {each.split(":")[0] for each in faults(figure, 7)} >= {"clipped", "overlap", "alike"}


@pytest.mark.parametrize("style", ["blog", "column"])
@pytest.mark.parametrize("name", ["ladder", "latency-unseen", "speed-up", "call-times"])
def test_several_runs_share_a_chart(run, slower, name, style):
    both = {"_laptop": run, "a server with a name that is far too long for one line": slower}
    figure = readable(export.chart(both, CHARTS[name]), style)
    assert len(figure.legends[0].texts) == 2
    assert list(plot.data_of(figure)["run"].unique()) == list(both)
    assert "! taken under contention" in " ".join(words(figure))


def test_each_bar_of_several_runs_is_its_runs_figure(run, slower):
    figure = export.chart(
        {"a": run, "b": slower}, CHARTS["ladder"], Look(colours={"b": "red"})
    ).draw()
    bars = sorted(figure.axes[0].patches, key=lambda bar: bar.get_y())
    cell = ("ntrex-eng", "replay", {"tokens": 514}, "p50_us")
    truth = [each.find(name, *cell).value for name in FEW for each in (run, slower)]
    assert [bar.get_width() for bar in bars] == pytest.approx(truth)
    assert [to_hex(bar.get_facecolor()) for bar in bars] == ["#0072b2", "#ff0000"] * 3


def test_speed_up_is_over_the_chosen_baseline(run, slower):
    ours, halved = (
        lab.chart(each, "speed-up", baseline="darts", order=["packed"]).data
        for each in (run, slower)
    )
    assert set(ours["subject"]) == {"packed"} and set(ours["baseline"]) == {"darts"}
    assert list(halved["value"]) == pytest.approx(list(ours["value"] / 2))


def test_call_times_reach_from_the_fastest_call_to_the_slowest(run):
    drawn = lab.chart(run, "call-times").data.query("subject == 'darts'")["value"]
    (times,) = run.samples("darts", "ntrex-eng", "unseen", tokens=514)
    assert [drawn.min(), drawn.max()] == [times.min() / 1000, times.max() / 1000]
    assert "raw samples" in repr(lab.chart(reference.load("unigram"), "call-times"))


def test_ones_own_labels_order_and_colours(run):
    look = Look({"darts": "double array"}, ["packed", "darts"], {"packed": "#56B4E9"})
    figure = export.chart(run, CHARTS["ladder"], look).draw()
    assert rows(figure) == ["packed", "double array"]
    chosen, moved = (to_hex(bar.get_facecolor()) for bar in figure.axes[0].patches)
    assert chosen == "#56b4e9" != moved  # that is the usual colour of darts
    assert "double array" in words(export.chart(run, CHARTS["latency-replay"], look).draw())


@pytest.mark.parametrize(
    ("look", "message"),
    [
        ({"labels": {"darts": "packed"}}, "both be labelled 'packed'"),
        ({"order": ["dart"]}, "Unknown subject 'dart'"),
        ({"colours": {"darts": "blu"}}, "Unknown colour 'blu'"),
    ],
)
def test_a_wrong_look_is_named(run, look, message):
    with pytest.raises(WorkbenchError, match=message):
        lab.chart(run, "ladder", **look)


def test_an_empty_size_gets_no_tick(run):
    kept = [each for each in run.record.measurements if each.parameters.get("tokens") != 4098]
    figure = CHARTS["latency-replay"](Run(replace(run.record, measurements=kept)))
    assert list(figure.axes[0].get_xticks()) == [130, 514, 1026, 16386]


def test_the_posts_engines_are_drawn_apart_from_ours():
    run = reference.load("unigram")
    theirs, ours = (set(plot.data_of(CHARTS[n](run)).subject) for n in ("post-6", "post-6-ours"))
    published = {each.subject for each in run.record.published} & set(run.subjects())
    assert theirs == published | {"tokenizers-0.23"}  # today's release of the post's reference
    assert theirs & ours == {"hugepages"} and "fast" in ours
    assert all(len(axes.get_legend().texts) <= 8 for axes in CHARTS["latency-replay"](run).axes)


@pytest.mark.parametrize("style", ["blog", "column"])
def test_a_comparison_is_drawn_with_its_verdicts(run, slower, style):
    found = compare.compare_runs(run, slower)
    figure = readable(export.comparison(found, {"before": run, "after": slower}), style)
    data = plot.data_of(figure)
    assert list(data["subject"].unique()) == FEW
    assert set(data.query("verdict == 'slower'")["subject"]) == {"packed"}
    assert "after ÷ before" in words(figure)
    pair = compare.compare_subjects(run, "darts", "packed")
    assert "packed ÷ darts" in words(readable(export.comparison(pair, {"": run}), style))


def test_from_the_command_line(run, slower, tmp_path):
    def command(*arguments):
        return CliRunner().invoke(build_app(), list(map(str, arguments)))

    both, file = (run.folder, slower.folder), tmp_path / "change.svg"
    options = ["--charts", "ladder", "--images", "svg", "--names", "a,b", "--order", "packed"]
    assert command("report", *both, "--figures", tmp_path, *options).exit_code == 0
    drawn = pd.read_csv(tmp_path / "ladder.csv")
    assert list(drawn["run"]) == ["a", "b"] and set(drawn["subject"]) == {"packed"}
    assert command("compare", *both, "--chart", file, "--style", "column").exit_code == 1
    shown = lab.chart({"a": run, "b": slower}, "compare").data
    assert list(pd.read_csv(f"{file}.csv")["verdict"]) == list(shown["verdict"])
    assert "--figures" in str(command("report", *both).exception)
