"""A run's tables for the terminal."""

from contextlib import suppress

import pandas as pd
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from workbench.harness.run import Run
from workbench.report import TABLES, NothingToShow, formatting, summary, tables_of, verdicts

_COLOURS = {
    **dict.fromkeys(["reproduced", *verdicts.RESIZED, "faster"], "green"),
    "not reproduced": "yellow",
    "slower": "red",
}
_FEW_SUBJECTS = 12  # whoever names no more than this wants their results too
_PIPE_WIDTH = 240  # whatever reads a pipe wants each row on one line


def console() -> Console:
    plain = Console(highlight=False, markup=False, emoji=False)
    if not plain.is_terminal:
        plain.width = _PIPE_WIDTH
    return plain


def show_table(frame: pd.DataFrame) -> None:
    out = console()
    dash = "-" if out.options.ascii_only else "─"
    blank, rule = "    \n", f" {dash * 2} \n"  # a rule under the head and between sections only
    rules = box.Box(2 * blank + rule + blank + 2 * rule + 2 * blank, ascii=True)
    table = Table(box=rules, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0))
    for place, name in enumerate(frame.columns):
        is_numeric = formatting.is_numeric(frame.iloc[:, place])
        table.add_column(Text(name), justify="right" if is_numeric else "left", overflow="fold")
    divider = frame.attrs.get("divider")
    for place, row in enumerate(frame.itertuples(index=False)):
        if place == divider:
            table.add_section()
        else:
            table.add_row(*(Text(each, _COLOURS.get(each, "")) for each in row))
    out.print(Text(frame.attrs["title"], "bold"))
    with out.capture() as drawn:
        out.print(table)
    lines = drawn.get().splitlines()
    if divider:  # rich has no row that spans columns, so the last rule bears this one's words
        place = max(at for at, line in enumerate(lines) if set(line) == {dash})
        words = " ".join(filter(None, frame.iloc[divider]))
        lines[place] = f"{dash * 2} {words} ".ljust(len(lines[place]), dash)
    print(*lines, "", sep="\n", file=out.file)
    if finding := frame.attrs.get("finding"):
        out.print(finding, end="\n\n", soft_wrap=not out.is_terminal)


def show_run(run: Run, everything: bool = False) -> None:
    """The answer and its table, in about one screen. With `everything`, every table."""
    out = console()
    out.print(Text(run.record.title, "bold"))
    out.print(summary.setting(run), style="dim", end="\n\n")
    for paragraph in summary.findings(run):
        out.print(paragraph, end="\n\n", soft_wrap=not out.is_terminal)
    tables = list(tables_of(run) if everything else tables_of(run, "Answer"))
    are_few = run.record.options.get("subjects") and len(run.subjects()) <= _FEW_SUBJECTS
    is_whole_ladder = not are_few and any(view.name == "steps" for view, _ in tables)
    if not (everything or run.is_trial or is_whole_ladder):
        tables += tables_of(run, "Results")
    for _, frame in tables:
        show_table(frame)
    out.print(formatting.LEGEND, style="dim")
    for notice in summary.notices(run):
        out.print(f"Note: {notice}", style="yellow")


def show_traces(run: Run, everything: bool = False) -> None:
    """Where the cycles go, and which data is missed. With `everything`, the other views too."""
    views: dict[str, dict[str, bool]] = {"cycles": {}, "data": {}}
    if everything:
        views |= {"fields": {}, "code": {}, "miss-curve": {}, "what-if": {}}
        views["timeline"] = {"bars": True}
    for name, options in views.items():
        with suppress(NothingToShow):
            show_table(TABLES[name](run, **options))
