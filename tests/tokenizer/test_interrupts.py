"""Ctrl-C stops any call, and a huge call leaves no memory behind."""

import ctypes
import signal
from contextlib import contextmanager

import pytest
from reference import path_of, tokenizer_of
from samples import documents
from toys import TOYS, replace, unigram, write

from workbench import Tokenizer
from workbench.tokenizer import callbacks, patterns


@pytest.mark.parametrize("error", [KeyboardInterrupt(), KeyError("a"), TimeoutError("an alarm")])
@pytest.mark.parametrize("toy", ["patterns", "bpe-o200k", "wordpiece-pattern"])
def test_an_exception_in_a_pattern_reaches_the_caller(toy, error, tmp_path, monkeypatch):
    tokenizer = Tokenizer.load(write(tmp_path, TOYS[toy]()))
    expected = tokenizer.encode("the 12 texts").tolist()
    calls = [tokenizer.encode, tokenizer.encode_with_offsets]
    calls.append(lambda text: tokenizer.encode_batch([text] * 20_000, threads=3))

    def failing(*_):
        raise error

    with monkeypatch.context() as patch:
        patch.setattr(patterns, "compile_pattern", failing)
        for call in calls:
            with pytest.raises(type(error)) as raised:
                call("the 12 texts")
            assert raised.value is error
    assert tokenizer.encode("the 12 texts").tolist() == expected


def test_ctrl_c_in_a_pattern_while_tables_are_built(tmp_path, monkeypatch):
    def interrupted(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(callbacks, "find_spans", interrupted)
    with pytest.raises(KeyboardInterrupt):
        Tokenizer.load(write(tmp_path, unigram(normalizer=replace("", Regex="never|built"))))


def test_a_pattern_that_never_ends_is_the_fault_of_the_text(tmp_path, monkeypatch):
    tokenizer = Tokenizer.load(write(tmp_path, unigram(normalizer=replace("", Regex="(a|aa)+$"))))
    monkeypatch.setattr(patterns, "_timeout_seconds", lambda text: 0.2)
    with pytest.raises(ValueError, match=r"item 1 .* timed out"):
        tokenizer.encode_batch(["", "a" * 200 + "b"])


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


# Each ends in a bad character, so one that runs to its end raises ValueError.
LONG_CALLS = {
    "one text": lambda t, text: t.encode(text * 600 + "\ud800"),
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
