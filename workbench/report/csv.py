"""Tables as CSV that a spreadsheet shows as it is."""

import re

import pandas as pd

_FORMULA = re.compile(r"[=+@\t\r]|-(?![\d.]*%?$|\d[\d.]*% \()")


def as_csv(table: pd.DataFrame) -> str:
    """A name that a spreadsheet would run as a formula gets a leading apostrophe.

    >>> print(as_csv(pd.DataFrame({"corpus": ["=1+1", "en"], "value": [-1.5, None]})))
    corpus,value
    '=1+1,-1.5
    en,
    <BLANKLINE>
    """
    safe = table.rename(columns=_as_text)
    for place, dtype in enumerate(safe.dtypes):
        if not pd.api.types.is_numeric_dtype(dtype):
            safe.isetitem(place, safe.iloc[:, place].map(_as_text).array)
    return safe.to_csv(index=False, lineterminator="\n")


def _as_text(value: object) -> object:
    return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value
