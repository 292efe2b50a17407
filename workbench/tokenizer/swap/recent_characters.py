"""The characters on which `tokenizers` 0.23 may differ from 1.0, whose ids are ours.

Some of 0.23's tables are as old as Unicode 8. So these are the characters assigned since then that
are marks, numbers, punctuation, capitals or format controls, or take part in a normal form or a
grapheme rule; letters newer than Unicode 16; and U+166D and U+111C9, which are no longer
punctuation. Both treat other letters and emoji alike. `test_swap.py` tries the rest against the
installed release.
"""

from collections.abc import Iterable
from functools import cache

import numpy as np
from numpy.typing import NDArray

from workbench.tokenizer.unicode import CODE_POINTS, codes_of

_RANGES = """
558 58B-58C 5C8-5C9 61D 7FD 88F-89F 8CA-8E2 9FD-9FE A76 AFA-AFF B55 C04 C3C C5C C77 C84 CDC CF3-D00
D3B-D3C D58-D5E D76-D78 D81 EBA ECE 166D 1715 180F 1ABF-1AEB 1B4C-1B4F 1B7D-1B7F 1C89-1CBF 1CF7
1DF6-1DFB 208F 209D-209F 2C2F 2E43-2E5D 32FF A7AE A7B8-A7F5 A82C A8C5 A8FF AB69-AB6D 104B0-104D3
10570-105E4 10781-107BF 10940-10959 10A34-10A35 10A48 10D24-10D6E 10EAB-10FCB 11070-11074
110C2-110CD 11144-11147 111C9 111CE-111CF 1123E-11241 1133B 11380-1145E 11660-1166C 116B9
116D0-116E3 1182C-1183B 11900-11AA2 11B00-11FFF 1246F 12475-1247F 12550-12686 12FF1-12FF2
13430-13455 1611E-16139 16AC0-16AC9 16D63-16ED3 16F4F 16F7F-16F87 16FE2-16FF6 187F8-191D2
1B123-1B168 1CCD6-1CF46 1D2C0-1D2F3 1D372-1D378 1D6A6 1DF1F-1E6FF 1E900-1ED3D 1F16C 1F23B
1FBF0-1FBF9 2B73A-2B73F 2B81E 2CEA2-2CEAD 323B0-33479 3D000-3FC3F
"""


@cache
def is_recent() -> NDArray[np.bool_]:
    """For every code point."""
    flags = np.zeros(CODE_POINTS, np.bool_)
    for span in _RANGES.split():
        first, _, last = span.partition("-")
        flags[int(first, 16) : int(last or first, 16) + 1] = True
    return flags


def any_recent(texts: Iterable[str]) -> bool:
    """
    >>> any_recent(["plain", "née 🤣"]), any_recent(["\\u089a"])
    (False, True)
    """
    return any(not str.isascii(text) and is_recent().take(codes_of(text)).any() for text in texts)
