"""Ctrl-C stops any call, and a huge call leaves no memory behind."""

import ctypes
import signal
from contextlib import contextmanager

import pytest
from reference import path_of, tokenizer_of
from samples import documents

from workbench import Tokenizer


@contextmanager
def signals(handler):
    """One for each 2 ms of CPU time."""
    before = signal.signal(signal.SIGVTALRM, handler)
    signal.setitimer(signal.ITIMER_VIRTUAL, 0.002, 0.002)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, before)


def encode_in_a_frame(tokenizer, text):
    """`encode` has no Python frame of its own for the handler to recognize."""
    return tokenizer.encode(text)


# Each ends in a bad character, so one that runs to its end raises ValueError.
LONG_CALLS = {
    "one text": lambda t, text: encode_in_a_frame(t, text * 600 + "\ud800"),
    "offsets": lambda t, text: t.encode_with_offsets((text * 100, "\ud800")),
    "a batch": lambda t, text: t.encode_batch([text, text[1:]] * 2000 + ["\ud800"], threads=2),
    "truncated": lambda t, text: t.encode_batch([text, text[1:]] * 10**4 + ["\ud800"], True, 2000),
    "a helper's text": lambda t, text: t.encode_batch([text * 9, text * 900 + "\ud800"], threads=2),
}


@pytest.mark.parametrize("call", LONG_CALLS)
@pytest.mark.parametrize("name", ["xlm-r", "gpt2", "bert"])
def test_a_signal_stops_a_long_call(name, call):
    tokenizer, text = tokenizer_of(name), "".join(documents())[-60_000:]
    expected = tokenizer.encode(text).tolist()
    raised = []

    def interrupt(_number, frame):
        if frame.f_code.co_name.startswith("encode") and not raised:
            raised.append(KeyboardInterrupt())
            raise raised[0]

    with signals(interrupt), pytest.raises(KeyboardInterrupt) as caught:
        LONG_CALLS[call](tokenizer, text)
    assert caught.value is raised[0] and caught.value.__context__ is None
    assert tokenizer.encode(text).tolist() == expected


class Heap(ctypes.Structure):
    """glibc's `struct mallinfo2`."""

    _fields_ = [("counts", ctypes.c_size_t * 10)]


def bytes_allocated():
    libc = ctypes.CDLL(None)
    if not hasattr(libc, "mallinfo2"):
        pytest.skip("needs glibc 2.33")
    libc.mallinfo2.restype = Heap
    counts = libc.mallinfo2().counts
    return counts[4] + counts[7]  # mapped, and in use on the heap


def fail_late(tokenizer):
    with pytest.raises(ValueError, match="surrogate"):
        tokenizer.encode("a." * 5_000_000 + "\ud800")


HUGE_CALLS = {
    "offsets": lambda t: t.encode_with_offsets("some words " * 400_000),
    "few ids": lambda t: t.encode_with_offsets("a" + " " * 1_900_000 + "\ufdfa" * 150_000),
    "one word": lambda t: t.encode("x" * 5_000_000),
    "a failure": fail_late,
    "decode": lambda t: t.decode([1000] * 5_000_000),
}


@pytest.mark.parametrize("name", ["albert", "gpt2", "bert"])
def test_a_huge_call_gives_its_memory_back(name):
    tokenizer = Tokenizer.load(path_of(name))
    tokenizer.encode("Hello")
    before = bytes_allocated()
    for kind, call in HUGE_CALLS.items():
        call(tokenizer)
        assert bytes_allocated() - before < 34 << 20, kind
