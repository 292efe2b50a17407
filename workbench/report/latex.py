"""Tables as LaTeX that compiles whatever their text is. They need only `booktabs`."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import pandas as pd

from workbench.report import formatting

PREAMBLE = "\\documentclass{article}\n\\usepackage[margin=2cm]{geometry}\n\\usepackage{booktabs}\n"

# Type is never shrunk. Text wraps, and columns that do not fit go on in another float.
_TYPE = r"\fontsize{8}{10}\selectfont"
_LINES_A_PAGE = 36  # a float cannot break across pages
_LONGEST_WORD = 16  # characters, beyond which it may break anywhere
# In points: a column of a two-column paper, the narrowest usual page, and the gap between cells.
_COLUMN, _PAGE, _GAP = 230.0, 340.0, 8.0
WHOLE_PAGE = 490.0  # with `PREAMBLE`

_SPELLED = {
    **{each: "\\" + each for each in "#$%&_{}"},
    "\\": r"\textbackslash{}",
    "~": r"$\sim$",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\texttt{\char34}",
    "`": r"\`{}",
    "-": "-{}",  # or two would become a dash
    "[": "{[}",  # `\\` would take these two for its own arguments
    "*": "{*}",
    "µ": r"$\mu$",
    "±": r"$\pm$",
    "≠": r"$\neq$",
    "→": r"$\rightarrow$",
    "÷": r"$\div$",
    "×": r"$\times$",
    "…": r"\ldots{}",
    "“": "``",
    "”": "''",
    "’": "'",
    "–": "--",
    "ß": r"\ss{}",
}
_ACCENTS = dict(zip("\u0300\u0301\u0302\u0303\u0308\u030c\u0327", "`'^~\"vc", strict=True))


def escape(text: str) -> str:
    r"""XeLaTeX and LuaLaTeX get other scripts as text. pdfLaTeX, which would stop, gets numbers.

    >>> print(escape("50% é 中"))
    50\% \'{e} \ifdefined\Umathcode 中\else\textless{}U+4E2D\textgreater{}\fi{}
    """
    return "".join(map(_spell, " ".join(text.split())))


def _spell(character: str) -> str:
    if character in _SPELLED or " " <= character <= "~":
        return _SPELLED.get(character, character)
    base, *marks = list(unicodedata.normalize("NFD", character))
    if base.isascii() and len(marks) == 1 and marks[0] in _ACCENTS:
        return f"\\{_ACCENTS[marks[0]]}{{{base}}}"
    number = rf"\textless{{}}U+{ord(character):04X}\textgreater{{}}"
    if not character.isprintable():
        return number
    return rf"\ifdefined\Umathcode {character}\else{number}\fi{{}}"


@dataclass(frozen=True)
class _Column:
    cells: Sequence[str]  # the heading first
    is_numeric: bool

    @property
    def natural(self) -> float:
        return max(map(_points, self.cells))

    @property
    def least(self) -> float:
        """Wide enough for each word, and for prose to be read."""
        words = max(_points(word) for cell in self.cells for word in _words(cell))
        body = max(map(_points, self.cells[1:]), default=0)
        return max(words, min(body, 30 + body / 6 if body > 60 else body, 90))


def as_latex(table: pd.DataFrame, note: str = "", page: float = _PAGE) -> str:
    """Floats whose caption is the table's title. The note, and the key to its marks, go below."""
    columns = [
        _Column([str(name), *cells], formatting.is_numeric(cells)) for name, cells in table.items()
    ]
    note = " ".join(filter(None, [note, formatting.LEGEND * formatting.is_marked(table)]))
    # The columns that say which row this is are repeated in every float.
    naming = 1 if len(columns) < 3 or table.iloc[:, 0].is_unique else 2
    title, floats = table.attrs["title"].rstrip("."), list[str]()
    parts, remarks = _parts(columns, naming, page), [""] * (len(table) + 1)
    rest = columns[len(parts[0]) :]
    if not any(each.is_numeric for each in rest):  # words that do not fit go under their row
        parts = parts[:1]
        for row in range(1, len(remarks)):
            said = (f"{each.cells[0]}: {each.cells[row]}" for each in rest if each.cells[row])
            remarks[row] = "; ".join(said)
    for part in parts:
        widths = _widths(part, page)
        for rows in _pages(part, widths, remarks):
            caption = f"{title}{' (continued)' * bool(floats)}."
            tabular = _tabular(part, widths, rows, remarks, table.attrs.get("divider"), page)
            is_wide = any(remarks) or sum(widths) + _GAP * (len(part) - 1) > _COLUMN
            floats.append(_float(tabular, is_wide, caption, note))
    return "".join(floats)


def _parts(columns: Sequence[_Column], naming: int, page: float) -> list[list[_Column]]:
    parts = [list(columns[: naming + 1])]
    for column in columns[naming + 1 :]:
        if sum(each.least + _GAP for each in [*parts[-1], column]) - _GAP > page:
            parts.append(list(columns[:naming]))
        parts[-1].append(column)
    return parts


def _widths(part: Sequence[_Column], page: float) -> list[float]:
    """The room left over is shared by how much more each column could use."""
    spare = page + _GAP - sum(each.least + _GAP for each in part)
    wanted = sum(each.natural - each.least for each in part)
    share = min(max(spare, 0) / wanted, 1) if wanted > 0 else 0
    return [each.least + share * (each.natural - each.least) for each in part]


def _pages(
    part: Sequence[_Column], widths: Sequence[float], remarks: Sequence[str]
) -> Iterator[list[int]]:
    rows, lines = list[int](), 0
    for row in range(1, len(part[0].cells)):
        pairs = zip(part, widths, strict=True)
        height = max(_lines(each.cells[row], width) for each, width in pairs)
        height += _lines(remarks[row], 0.85 * _PAGE) if remarks[row] else 0
        if rows and lines + height > _LINES_A_PAGE:
            yield rows
            rows, lines = [], 0
        rows.append(row)
        lines += height
    yield rows


def _lines(text: str, width: float) -> int:
    if _points(text) <= width + 0.01:
        return 1
    lines, used = 1, 0.0
    for word in map(_points, _words(text)):
        if used and used + word > width:
            lines, used = lines + 1, 0
        used += word + _points(" ")
    return lines


def _tabular(
    part: Sequence[_Column],
    widths: Sequence[float],
    rows: Sequence[int],
    remarks: Sequence[str],
    divider: int | None,
    page: float,
) -> list[str]:
    wraps = [width < each.natural - 0.01 for each, width in zip(part, widths, strict=True)]
    types = [
        rf"p{{{width / page:.3f}\linewidth}}" if wrap else "r" if each.is_numeric else "l"
        for each, width, wrap in zip(part, widths, wraps, strict=True)
    ]

    def line(row: int) -> str:
        cells = (
            (r"\raggedleft " if each.is_numeric else r"\raggedright ") + _breakable(each.cells[row])
            if wrap
            else escape(each.cells[row])
            for each, wrap in zip(part, wraps, strict=True)
        )
        rule = "\\midrule\n" * (row - 1 == divider and row != rows[0]) if row else ""
        text = rule + " & ".join(cells) + r" \tabularnewline"
        if remarks[row]:
            remark = rf"\raggedright\itshape {_breakable(remarks[row])}"
            under = rf"{{@{{\quad}}p{{0.9\linewidth}}@{{}}}}{{{remark}}}"
            text += f"\n\\multicolumn{{{len(part)}}}{under} \\tabularnewline"
        return text

    return [
        rf"\begin{{tabular}}{{@{{}}{''.join(types)}@{{}}}}",
        *(r"\toprule", line(0), r"\midrule", *map(line, rows), r"\bottomrule"),
        r"\end{tabular}\par",
    ]


def _float(tabular: Sequence[str], is_wide: bool, caption: str, note: str) -> str:
    kind = "table*" if is_wide else "table"  # the same, unless the page has two columns
    lines = [
        rf"\begin{{{kind}}}[htbp]",
        r"\centering",
        # The empty short form keeps the text out of the .aux file, where it would be expanded.
        rf"\caption[]{{{_breakable(caption)}}}",
        rf"\smallskip{_TYPE}\setlength{{\tabcolsep}}{{{_GAP / 2:g}pt}}",
        *tabular,
        *([rf"\smallskip{{\raggedright {_breakable(note)}\par}}"] if note else []),
        rf"\end{{{kind}}}",
    ]
    return "\n".join(lines) + "\n"


def _pieces(word: str) -> list[str]:
    return re.findall(r"\w{1,7}\W?|.", word) if _points(word) > 4.6 * _LONGEST_WORD else [word]


def _words(text: str) -> list[str]:
    return [piece for word in text.split() for piece in _pieces(word)] or [""]


def _breakable(text: str) -> str:
    return " ".join(r"\allowbreak{}".join(map(escape, _pieces(word))) for word in text.split())


def _points(text: str) -> float:
    """About how wide it is at 8 points in Computer Modern, which is wider than Times."""

    def width(letter: str) -> float:
        if "U+" in _spell(letter):
            return 45
        if letter in " .,:;!'()[]-fijlrt":
            return 3.1
        return (
            8.8
            if letter in "MW"
            else 7
            if letter.isupper() or letter in "%&#→±≠~<>=+×÷mw…"
            else 4.5
        )

    return sum(map(width, text))
