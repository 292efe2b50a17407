"""Tables as LaTeX that compiles whatever their text is. They need only `graphicx`."""

import unicodedata

import pandas as pd

from workbench.report import formatting

PREAMBLE = "\\documentclass{article}\n\\usepackage[margin=2cm]{geometry}\n\\usepackage{graphicx}\n"

_ROWS_A_PAGE = 24  # a float cannot break across pages
_WRAP_FROM = 48  # characters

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


def as_latex(table: pd.DataFrame, caption: str = "") -> str:
    """One `table` float for each page of rows, shrunk to the line's width if it is wider."""
    columns = "".join(_column_type(column) for _, column in table.items())
    head, *body = (
        " & ".join(map(escape, row)) + r" \\" for row in [table.columns, *table.to_numpy()]
    )
    lines = []
    for start in range(0, max(len(body), 1), _ROWS_A_PAGE):
        lines += [
            r"\begin{table}[htbp]",
            r"\centering\small",
            r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
            rf"\begin{{tabular}}{{{columns}}}",
            *(r"\hline", head, r"\hline", *body[start : start + _ROWS_A_PAGE], r"\hline"),
            r"\end{tabular}}",
            # The empty short form keeps the text out of the .aux file, where it would be expanded.
            rf"\caption[]{{{'Continued.' if start else escape(caption)}}}",
            r"\end{table}",
        ]
    return "\n".join(lines) + "\n"


def _column_type(column: "pd.Series[str]") -> str:
    if formatting.is_numeric(column):
        return "r"
    return "p{7cm}" if column.str.len().max() > _WRAP_FROM else "l"
