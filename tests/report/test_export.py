"""Exports hold what the run holds, whatever its subjects and corpora are named."""

import io
import os
import re
import subprocess
import sys

import msgspec
import pandas as pd
import pytest
from drawn import STUDIES, hostile
from markdown_it import MarkdownIt
from PIL import Image
from typer.testing import CliRunner

from workbench import WorkbenchError, lab, load_run
from workbench.cli import build_app
from workbench.lab import runs
from workbench.report import TABLES, export, formatting, latex, markdown, palette, tables_of
from workbench.report.themes import STYLES

SUBJECT = r"[a]_b & 50% #1 $x^2$ {\end} ~<i>|`*"
CORPUS = 'né -- "中文" мир ไทย'


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    small = runs.narrowed(lab.open_run("reference"), ["darts", "packed", "workbench", "tokie"])
    text = msgspec.json.encode(small.record)
    for old, new in (("packed", SUBJECT), (small.record.workloads[0].name, CORPUS)):
        text = text.replace(msgspec.json.encode(old), msgspec.json.encode(new))
    folder = tmp_path_factory.mktemp("run")
    (folder / "run.json").write_bytes(text)
    return load_run(folder)


def report(run, *options):
    result = CliRunner().invoke(build_app(), ["report", str(run.folder), *options])
    assert result.exit_code == 0, result.exception
    return result.stdout


def compile_latex(text, folder):
    (folder / "paper.tex").write_text(text, encoding="utf-8")
    command = [
        "pdflatex",
        "-interaction=nonstopmode",
        "-halt-on-error",
        "-no-shell-escape",
        "paper",
    ]
    result = subprocess.run(command, cwd=folder, capture_output=True, errors="replace")
    assert result.returncode == 0, result.stdout[-2000:]


@pytest.mark.needs("pdflatex")
def test_the_latex_report_compiles(run, tmp_path):
    text = report(run, "--format", "latex")
    whole = text.replace(r"\allowbreak{}", "")
    assert latex.escape(SUBJECT) in whole
    assert latex.escape(CORPUS) in whole
    assert "resizebox" not in text and r"\toprule" in text
    compile_latex(text, tmp_path)
    log = (tmp_path / "paper.log").read_text(errors="replace")
    assert "Overfull" not in log and "too large" not in log


@pytest.mark.needs("pdflatex")
@pytest.mark.parametrize("columns", ["onecolumn", "twocolumn"])
def test_every_table_fits_a_plain_article_unshrunk(columns, tmp_path):
    tables = [table for study in STUDIES for _, table in tables_of(hostile(study))]
    body = "\\clearpage\n".join(map(latex.as_latex, tables))
    start = rf"\documentclass[{columns}]{{article}}\usepackage{{booktabs}}\begin{{document}}"
    compile_latex(f"{start}{body}\\end{{document}}", tmp_path)
    log = (tmp_path / "paper.log").read_text(errors="replace")
    assert re.findall(r"Overfull.*\n.*|Float too large.*", log) == []


@pytest.mark.needs("pdflatex")
def test_any_character_compiles_in_a_cell_and_in_a_caption(tmp_path):
    codes = [*range(0x250), 0x301, 0x2028, 0x202E, 0x4E2D, 0xFEFF, 0x1F600]
    rows = [[chr(code), f"a{chr(code) * 2}b"] for code in codes]
    every = "".join(map(chr, codes[:200]))
    table = latex.as_latex(formatting.table(every, ["[", "*"], rows), every)
    compile_latex(f"{latex.PREAMBLE}\\begin{{document}}{table}\\end{{document}}", tmp_path)


def test_markdown_reads_back_as_the_same_cells(run):
    table = TABLES["ladder"](run)
    tokens = MarkdownIt("commonmark").enable("table").parse(markdown.as_markdown(table))
    cells = [token.children for token in tokens if token.type == "inline"]
    assert {child.type for cell in cells for child in cell} == {"text"}
    read = ["".join(child.content for child in cell) for cell in cells]
    assert read == [*table.columns, *table.to_numpy().ravel()]
    assert SUBJECT in read
    assert markdown.escape(SUBJECT) in report(run, "--format", "md")


@pytest.mark.filterwarnings("error::UserWarning")  # a missing glyph, or a layout that collapsed
@pytest.mark.needs("Noto fonts")
def test_figures_come_with_their_data_and_caption(run, tmp_path):
    assert report(run, "--figures", str(tmp_path), "--images", "svg", "--style", "paper") == ""
    charts = sorted(tmp_path.glob("*.svg"))
    assert {"ladder", "best-peer", "post-6"} <= {each.stem for each in charts}
    for chart in charts:
        assert run.record.machine.cpu in chart.with_suffix(".txt").read_text(encoding="utf-8")
        assert pd.read_csv(chart.with_suffix(".csv"))["value"].notna().all()
    drawn = pd.read_csv(tmp_path / "ladder-unseen.csv").set_index("subject")
    truth = run.find(SUBJECT, CORPUS, "unseen", {"tokens": 514}, "p50_us")
    assert list(drawn.loc[SUBJECT, ["value", "low", "high"]]) == [
        truth.value,
        truth.low,
        truth.high,
    ]
    assert {each.suffix for each in tmp_path.glob("tables/ladder.*")} >= {".md", ".tex", ".csv"}


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize("name", STYLES)
@pytest.mark.needs("Noto fonts")
def test_styles_change_the_size_and_keep_the_colours(run, name):
    chart = dict(export.charts(run))["ladder"]
    image = Image.open(io.BytesIO(chart.render("png", name, dpi=50).image)).convert("RGB")
    assert image.width == int(50 * STYLES[name].width)
    colours = {bytes(colour).hex() for _, colour in image.getcolors(10**6)}
    assert palette.colour(run, "darts")[1:].lower() in colours
    assert chart.render("pdf", name).image.startswith(b"%PDF")


def test_no_two_exports_share_a_file(run, tmp_path):
    (tmp_path / "ladder.txt").write_text("my corpus")
    chart, other = (dict(export.charts(run))[name] for name in ("ladder", "ladder-unseen"))
    saves = {"png": chart, "svg": other} | dict.fromkeys(("tex", "csv"), lab.table(run, "ladder"))
    written = [
        file for kind, each in saves.items() for file in each.save(tmp_path / f"ladder.{kind}")
    ]
    assert len(set(written)) == len(written) == 11
    assert set(pd.read_csv(tmp_path / "ladder.png.csv")["mode"]) == {"replay"}
    assert (tmp_path / "ladder.txt").read_text() == "my corpus"


def test_a_document_is_utf_8_in_an_ascii_locale(run):
    command = [sys.executable, "-m", "workbench", "report", run.folder, "--format", "md"]
    output = subprocess.check_output(command, env=os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0"})
    assert output.decode() == report(run, "--format", "md")


def test_unknown_formats_and_styles_write_nothing(run, tmp_path):
    with pytest.raises(WorkbenchError, match="Unknown style 'poster'"):
        export.export_run(run, tmp_path, "poster")
    with pytest.raises(WorkbenchError, match="Unknown image format 'jpg'"):
        lab.chart(run, "ladder").save(tmp_path / "ladder.jpg")
    assert not list(tmp_path.iterdir())
