"""The manual's links lead somewhere, its commands parse, and its Python runs."""

import re
import runpy
import shlex
from pkgutil import resolve_name

import pytest
import typer
from manual import DOCS, examples, python

from workbench.cli import build_app

ROOT = DOCS.parent
PAGES = [ROOT / "README.md", *sorted(DOCS.glob("*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def prose_of(page):
    text = page.read_text(encoding="utf-8")
    return re.sub(r"^```.*?^```", "", text, flags=re.MULTILINE | re.DOTALL)


def anchors_of(page):
    """As GitHub makes them."""
    headings = re.findall(r"^#+ (.*)", prose_of(page), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", each.lower()).replace(" ", "-") for each in headings}


def links_of(page):
    addresses = re.findall(r"\]\(([^)\s]+)\)", re.sub(r"`[^`\n]*`", "code", prose_of(page)))
    local = (each.partition("#") for each in addresses if "://" not in each)
    return [((page.parent / file).resolve() if file else page, anchor) for file, _, anchor in local]


@each_page
def test_links_resolve(page):
    for file, anchor in links_of(page):
        assert file.exists(), f"there is no {file}"
        assert not anchor or anchor in anchors_of(file), f"{file.name} has no #{anchor}"


def test_the_readme_leads_to_every_page():
    assert set(PAGES[1:]) <= {file for file, _ in links_of(PAGES[0])}


@each_page
def test_commands_name_only_options_that_exist(page):
    commands = typer.main.get_command(build_app()).commands
    lines = re.findall(r"(?:^|`)workbench ([a-z]+\b[^`\n#|]*)", page.read_text("utf-8"), re.M)
    for name, *words in (shlex.split(line.partition(" -- ")[0].rstrip("\\")) for line in lines):
        known = {opt for each in commands[name].params for opt in each.opts + each.secondary_opts}
        used = {word.strip("[]").partition("=")[0] for word in words}
        assert {word for word in used if word.startswith("--")} <= {*known, "--help"}, name


def test_the_stated_limits_are_those_of_the_code():
    limits = {
        "tokenizer.store.MAX_FILE_BYTES": "A `tokenizer.json`",
        "tokenizer.models.common.MAX_PIECES": "Vocabulary",
        "tokenizer.symbols.MAX_CHARACTERS": "Distinct characters",
        "tokenizer.models.bpe.MAX_MERGES": "BPE merges",
        "tokenizer.models.common.MAX_PIECE_LENGTH": "A piece",
        "tokenizer.schema.MAX_STEPS": "Normalizers",
        "corpus.lines.MAX_LINE_BYTES": "A line",
        "drafter.ids.LARGEST_ID": "A token id",
        "corpus.text.USUAL_LIMIT": "Text taken",
        "studies.layouts.layout.MOST_VARIANTS": "A layout",
    }
    page = (DOCS / "limits.md").read_text(encoding="utf-8")
    for name, row in limits.items():
        number, mebi = re.search(rf"\| {re.escape(row)}[^|]*\| ([\d,]+)( MiB)?", page).groups()
        stated = int(number.replace(",", "")) << (20 if mebi else 0)
        assert stated == resolve_name(f"workbench.{name}"), name


@pytest.mark.parametrize("page", ["../README.md", "library.md"])
def test_the_python_examples_run_in_order(page, tmp_path):
    (tmp_path / "example.py").write_text("\n".join(blocks := examples(page, "python")), "utf-8")
    result = python("example.py", cwd=tmp_path)
    assert blocks and result.returncode == 0, result.stderr


def test_the_results_are_those_of_the_reference_runs():
    """If not, run `python tools/refresh.py manual`."""
    pages = runpy.run_path(str(DOCS.parent / "tools/manual_results.py"))["pages"]
    assert [page.name for page, text in pages() if text != page.read_text(encoding="utf-8")] == []
