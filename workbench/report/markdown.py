"""Tables as GitHub's Markdown."""

import re

import pandas as pd

from workbench.report import formatting

_MARKUP = re.compile(r"[\\`*\[\]<>|~&$#]|(?<![^\W_])_|_(?![^\W_])")


def escape(text: str) -> str:
    r"""
    >>> print(escape("a|b <i> 5* mb_per_s _x_"))
    a\|b \<i\> 5\* mb_per_s \_x\_
    """
    return _MARKUP.sub(r"\\\g<0>", " ".join(text.split()))


def as_markdown(table: pd.DataFrame, caption: str = "") -> str:
    rule = ["---:" if formatting.is_numeric(column) else "---" for _, column in table.items()]
    head, *body = ([escape(cell) for cell in row] for row in [table.columns, *table.to_numpy()])
    lines = [f"| {' | '.join(row)} |" for row in (head, rule, *body)]
    return "\n".join([*lines, *(["", f"*{escape(caption)}*"] if caption else [])]) + "\n"
