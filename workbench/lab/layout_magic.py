"""The layout lab in a notebook: the `%%layout` cell, and sweeps."""

import re
import shlex
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from IPython.core.error import UsageError
from IPython.core.getipython import get_ipython
from IPython.core.magic_arguments import MagicArgumentParser
from IPython.display import DisplayHandle

from workbench.errors import WorkbenchError
from workbench.harness.run import Run
from workbench.lab import explaining, listings, runs, stopping, views
from workbench.report.shown import Note
from workbench.studies.builds import generated
from workbench.studies.layouts import checking, trial
from workbench.studies.layouts.layout import Defines, Layout, is_taken, parse_defines, variants
from workbench.studies.tokenizing.model import Model
from workbench.studies.unigram.published import MODEL

_PARSER: Any = MagicArgumentParser(prog="%%layout")
_PARSER.add_argument("name")
_PARSER.add_argument("-D", action="append", default=[], dest="defines")
for _repeated in ("--flags", "--cc", "--corpus", "--train"):
    _PARSER.add_argument(_repeated, action="append", default=[])
_PARSER.add_argument("--place")
_PARSER.add_argument("--model", default=MODEL)
_PARSER.add_argument("--subjects", default=",".join(trial.BESIDE))
_PARSER.add_argument("--timeout", type=int)
_PARSER.add_argument("--check", action="store_true")


def layout_magic(line: str, cell: str) -> None:
    """%%layout NAME [-D NAME=A,B]... [--flags=FLAGS]... [--cc COMPILER]... [--check]
    [--model MODEL] [--corpus CORPUS]... [--subjects A,B] [--timeout SECONDS]
    [--train CORPUS]... [--place FUNCTION]

    Compile the cell as a trie layout, check it against the oracle under sanitizers, and time it
    beside darts, packed and fast. If it passes, NAME is a subject for `lab.measure`, and the cell
    shows where its cycles go and which of its tables miss. `lab.open_run("last")` is that run.
    """
    try:
        asked = _PARSER.parse_args(shlex.split(line))
    except (UsageError, ValueError) as error:
        raise WorkbenchError(f"%%layout: {error}. `%%layout?` shows its options.") from None
    if not re.fullmatch(r"\w[\w.-]{0,59}", asked.name):
        raise WorkbenchError(f"Name the layout with one word, not {asked.name!r}.")
    if is_taken(asked.name):
        raise WorkbenchError(f"{asked.name!r} is a stage or a library here. Choose another name.")
    shell: Any = get_ipython()
    place = asked.place and shell.user_ns.get(asked.place)
    if asked.place and not callable(place):
        raise WorkbenchError(f"--place names a function of this notebook, not {asked.place!r}.")
    train, timed = tuple(asked.train), tuple(asked.corpus)
    layout = Layout(asked.name, _as_file(asked.name, cell), train=train, timed=timed, place=place)
    for name in [name for name in runs.LAYOUTS if name.split()[0] == layout.name]:
        del runs.LAYOUTS[name]  # a chart must never show an earlier edit under this name
    swept = variants(
        layout.for_model(asked.model), parse_defines(asked.defines), asked.flags, asked.cc
    )
    passed = _passing(swept, asked.model, asked.timeout)
    if passed and not asked.check:
        subjects = [*runs.listed(asked.subjects), *passed]
        options = trial.FIRST_TIMING | {"model": asked.model, "corpus": asked.corpus}
        run = runs.measure(subjects=subjects, **options)
        DisplayHandle().display(views.table(run, "layouts"))
        if run.traces:
            DisplayHandle().display(explaining.explain(run))


def sweep(
    name: str | Path,
    defines: Defines | None = None,
    flags: Iterable[str] = (),
    compilers: Iterable[str] = (),
    beside: Iterable[str] = ("darts", "packed"),
    **options: Any,
) -> Run:
    """Check and time a subject for each combination of defines, flags and compilers."""
    layout = listings.locate(name)
    swept = variants(layout, defines, flags, compilers)
    passed = _passing(swept, options.get("model") or MODEL, options.get("timeout"))
    if not passed:
        raise WorkbenchError(f"No variant of {layout.name} passed its check.")
    return runs.measure(subjects=[*runs.listed(beside), *passed], **trial.FIRST_TIMING | options)


def _as_file(name: str, cell: str) -> Path:
    """Its first line stands for the magic's, so that a compiler's line numbers are the cell's."""
    return generated(f"{name}.c", f"/* %%layout {name} */\n{cell}")


def _passing(layouts: Sequence[Layout], model: str, timeout: int | None) -> list[Layout]:
    places = [DisplayHandle() for _ in layouts]
    for place, layout in zip(places, layouts, strict=True):
        place.display(Note(f"{layout.name}: compiling and checking..."))
    try:
        with stopping.quietly():
            verdicts = checking.check(layouts, Model(model), timeout)
    except KeyboardInterrupt:
        for place, layout in zip(places, layouts, strict=True):
            place.update(Note(f"{layout.name}: not checked.", "warning"))
        raise
    for place, verdict in zip(places, verdicts, strict=True):
        place.update(Note(str(verdict), "good" if verdict.passed else "bad", verbatim=True))
    passed = [verdict.layout for verdict in verdicts if verdict.passed]
    runs.LAYOUTS.update({each.name: each for each in passed})
    return passed
