"""Scores, read bit for bit as the oracle reads them.

It divides the digits by a power of ten, which rounds twice. A quarter of XLM-R's scores then
differ from `float()` in the last place, and that decides ties between paths.
"""

import math
import re

from workbench.tokenizer.schema import ModelError

_NUMBER = re.compile(r"(-?)(\d+)(?:\.(\d+))?(?:[eE]([-+]?\d{1,9}))?")
_POWERS = [float(10**exponent) for exponent in range(309)]
_LIMIT = 1e100  # no sum of these overflows


def read_score(literal: str, exact: bool = False) -> float:
    """`exact` is for a file that a live tokenizer has just written from its own numbers."""
    score = _divide_digits(literal)
    if not abs(score) <= _LIMIT:
        raise ModelError(f"the score {literal[:40]} is not a number between -{_LIMIT} and {_LIMIT}")
    if exact:
        return float(literal)
    # The oracle prints the number in its shortest form, and reads it once more.
    shortest = repr(score)
    return score if shortest == literal else _divide_digits(shortest)


def _divide_digits(literal: str) -> float:
    """
    >>> _divide_digits("-12.129043579101562"), float("-12.129043579101562")
    (-12.129043579101562, -12.129043579101562)
    >>> _divide_digits("-11.910770416259765") == float("-11.910770416259765")
    False
    """
    parts = _NUMBER.fullmatch(literal)
    if not parts:
        return math.nan
    sign, whole, fraction, written_exponent = parts.groups("")
    digits = (whole + fraction).lstrip("0") or "0"
    kept = digits[:20] if int(digits[:20]) < 1 << 64 else digits[:19]  # what fits 64 bits
    exponent = int(written_exponent or 0) - len(fraction) + len(digits) - len(kept)
    value = float(int(kept))
    while exponent < -308 and value:
        value, exponent = value / 1e308, exponent + 308
    if value and exponent > 308:
        return math.inf
    if value:
        value = value * _POWERS[exponent] if exponent >= 0 else value / _POWERS[-exponent]
    return -value if sign else value
