"""Source, differences between stages, and machine code, highlighted."""

import inspect
import re
from collections.abc import Callable
from dataclasses import dataclass
from difflib import SequenceMatcher
from html import escape
from pathlib import Path
from typing import Any

from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import get_lexer_by_name

from workbench.errors import WorkbenchError
from workbench.lab.runs import find_layout
from workbench.native.build import SOURCES
from workbench.studies.bpe import study as bpe
from workbench.studies.layouts import disassembly
from workbench.studies.layouts.layout import TEMPLATE, Layout
from workbench.studies.unigram.published import MODEL
from workbench.studies.unigram.study import BY_NAME
from workbench.studies.wordpiece import study as wordpiece

_BACKGROUNDS = {"+": "#D9ECF8", "-": "#FCE5D2"}  # blue and orange, which all readers tell apart
_CONTEXT = 2


@dataclass(frozen=True, repr=False)
class Listing:
    title: str
    lines: list[str]  # HTML

    def __repr__(self) -> str:
        return f"<Listing: {self.title}>"

    def _repr_html_(self) -> str:
        look = "background-color:#FAFAFA;color:#222222;padding:8px;font-family:monospace"
        lines = "\n".join(self.lines)
        return f'<p><b>{escape(self.title)}</b></p><pre style="{look};font-size:12px">{lines}</pre>'


def locate(name: str | Path) -> Layout:
    """A `%%layout`, an example, "template", a stage like "darts" or "bpe/cuts", or a C file."""
    if found := find_layout(name):
        return found
    ours = {"template": TEMPLATE, **{name: stage.path for name, stage in BY_NAME.items()}}
    ours |= {
        stage.file.removesuffix(".c"): stage.path for stage in (*bpe.STAGES, *wordpiece.STAGES)
    }
    path = ours.get(str(name)) or (Path(name) if Path(name).exists() else SOURCES / name)
    if not path.is_file():
        raise WorkbenchError(f"{name} is no stage, no layout that has passed, and no file.")
    return Layout(str(name), path.absolute())


def source(what: str | Path | Callable[..., Any], start: str = "", stop: str = "") -> Listing:
    """A C file or a Python function, from the line that holds `start` to that with `stop`."""
    if callable(what):
        return Listing(what.__name__, _coloured(inspect.getsource(what), "python"))
    path = locate(what).path
    text = _read(path)
    plain = text.split("\n")
    first = next((n for n, line in enumerate(plain) if start in line), None)
    if first is None:
        raise WorkbenchError(f"No line of {path.name} holds {start!r}.")
    last = next((n for n in range(first + 1, len(plain)) if stop and stop in plain[n]), len(plain))
    if stop == "}":  # the end of the function, and not of a block in it
        last = next((n for n in range(first, len(plain)) if plain[n].startswith("}")), last)
    return Listing(path.name, _coloured(text, "c")[first : last + 1])


def diff(before: str | Path, after: str | Path) -> Listing:
    """What `after` drops (-) and adds (+), with each header that only one stage includes."""
    paths = locate(before).path.resolve(), locate(after).path.resolve()
    first, second = map(_included, paths)
    are_stages = all(path.suffix == ".c" for path in paths)
    shared = (first & second if are_stages else first | second) - set(paths)
    texts = [_expanded(path, set(shared)) for path in paths]
    old, new = (_coloured(text, "c") for text in texts)
    matcher = SequenceMatcher(None, texts[0].split("\n"), texts[1].split("\n"), autojunk=False)
    lines: list[str] = []
    for group in matcher.get_grouped_opcodes(_CONTEXT):
        lines += ["  ..."] if lines else []
        for kind, old_start, old_end, new_start, new_end in group:
            if kind == "equal":
                lines += [f"  {line}" for line in new[new_start:new_end]]
            else:
                lines += [_marked("-", line) for line in old[old_start:old_end]]
                lines += [_marked("+", line) for line in new[new_start:new_end]]
    return Listing(f"From {paths[0].name} to {paths[1].name}", lines or ["They are the same."])


def hot_loop(name: str | Path, function: str | None = None) -> Listing:
    """The machine code of the trie walk, or of any inlined `function`, as it is timed."""
    layout = locate(name)
    layout = layout if layout.prepared else layout.for_model(MODEL)
    lines = disassembly.hot_loop(layout.path, layout.toolchain, function).split("\n")
    grey = '<span style="color:#3D7B7B">{}</span>'
    shown = [grey.format(escape(line)) if line[0] == ";" else escape(line) for line in lines]
    return Listing(f"The hot loop of {layout.name}", shown)


def _header(line: str, includer: Path) -> Path | None:
    found = re.match(r'#include "([^"]+)"', line)
    places = (folder / found[1] for folder in (includer.parent, SOURCES)) if found else ()
    return next((each.resolve() for each in places if each.is_file()), None)


def _included(path: Path) -> set[Path]:
    seen: set[Path] = set()
    _expanded(path, seen)
    return seen


def _expanded(path: Path, seen: set[Path]) -> str:
    """The file, with each header that is not yet `seen` in place of its #include."""
    seen.add(path.resolve())
    parts = []
    for line in _read(path).split("\n"):
        header = _header(line, path)
        if header is None:
            parts.append(line)
        elif header not in seen:
            parts.append(_expanded(header, seen))
    return "\n".join(parts)


def _read(path: Path) -> str:
    return path.read_text(encoding="utf-8-sig", errors="replace").rstrip()


def _coloured(text: str, language: str) -> list[str]:
    """With inline styles, the only ones that an untrusted notebook keeps."""
    lexer = get_lexer_by_name(language, stripnl=False)
    page: str = highlight(text, lexer, HtmlFormatter(nowrap=True, noclasses=True))
    return page.replace('<span style="color: #BBB">', "<span>").rstrip("\n").split("\n")


def _marked(sign: str, line: str) -> str:
    return f'<span style="background-color:{_BACKGROUNDS[sign]}">{sign} {line}</span>'
