"""Patterns as functions that C can call, and the way back for exceptions that are raised there."""

import threading
from typing import Any

import numpy as np

from workbench.tokenizer.patterns import find_spans, text_for
from workbench.tokenizer.records import Split
from workbench.tokenizer.splitting import split

_FAILED = -1
_pending = threading.local()


def match_finder(ffi: Any, kind: Any, wanted: str | list[Split]) -> Any:
    """A C function of this `kind`, for the matches of a pattern, or the words that splits leave."""

    def find(address: Any, count: int, spans: Any) -> int:
        codes = np.frombuffer(ffi.buffer(address, 4 * count), np.uint32)
        if isinstance(wanted, str):
            found = np.array(list(find_spans(wanted, text_for(wanted, codes))))
        else:
            found = split(wanted, codes)
        np.frombuffer(ffi.buffer(spans, 8 * (count + 1)), np.uint32)[: found.size] = found.ravel()
        return len(found)

    return ffi.callback(kind, find, error=_FAILED, onerror=_put_aside)


def _put_aside(_kind: object, error: BaseException, _traceback: object) -> None:
    # A pattern's own time-out is a fault of the text, which C reports. That of an alarm is not.
    if not (isinstance(error, TimeoutError) and error.args == ("regex timed out",)):
        _pending.error = error


def raise_pending() -> None:
    """Raise what made this thread's last callback fail. Whoever gets PATTERN_FAILED calls this."""
    if "error" in vars(_pending):
        raise vars(_pending).pop("error")
