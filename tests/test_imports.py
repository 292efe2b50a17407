"""Imports point down the table of packages in docs/architecture.md."""

import ast
import re
from importlib.util import resolve_name
from pathlib import Path

ROOT = Path(__file__).parents[1]
TABLE = (ROOT / "docs/architecture.md").read_text(encoding="utf-8").split("## Packages")[1]
ORDER = re.findall(r"^\| `(\w+)` \|", TABLE.split("\n## ")[0], re.MULTILINE)
SUBJECT_MATTER = {"serving", "tokenizer", "drafter", "corpus"}


def imported(source, package):
    """Our packages that it imports anywhere, in a function or for a type too."""
    names = []
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            names += [each.name for each in node.names]
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            names += [f"{module}.{each.name}" for each in node.names]
    return {name.split(".")[1] for name in names if name.startswith("workbench.")}


def edges():
    for file in (ROOT / "workbench").rglob("*.py"):
        path = file.relative_to(ROOT)
        home = path.with_suffix("").parts[1]
        if not home.startswith("__"):
            for other in imported(file.read_bytes(), ".".join(path.parent.parts)):
                yield path, home, other


def test_every_form_of_import_is_seen():
    source = "import workbench.cli\ndef f():\n from workbench import lab\n from ..report import x"
    assert imported(source, "workbench.harness") == {"cli", "lab", "report"}


def test_the_table_has_every_package():
    files = (ROOT / "workbench").rglob("*.py")
    homes = {file.relative_to(ROOT).with_suffix("").parts[1] for file in files}
    assert homes - {"__init__", "__main__"} <= set(ORDER)


def test_imports_point_down():
    upward = [
        f"{path} imports {other}"
        for path, home, other in edges()
        if other in ORDER[: ORDER.index(home)]
    ]
    assert upward == []


def test_the_harness_knows_no_subject_matter():
    assert not {other for _, home, other in edges() if home == "harness"} & SUBJECT_MATTER


def test_the_harness_has_no_name_from_tokenizing():
    words = re.compile(r"token|corpus|backtrack|word.cache", re.I)
    found = {
        file.name
        for file in (ROOT / "workbench/harness").rglob("*.py")
        for node in ast.walk(ast.parse(file.read_bytes()))
        if words.search(getattr(node, "id", "") + getattr(node, "attr", ""))
    }
    assert found == set()


def test_no_two_test_modules_share_a_name():
    """Each folder of tests goes on the path, so one would be imported in place of the other."""
    names = [file.name for file in ROOT.glob("tests/**/*.py") if file.name != "conftest.py"]
    assert sorted(names) == sorted(set(names))
