"""Each lab's random table and inputs, and its oracle. The starter's first comment says the task."""

from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

Array = NDArray[Any]

_SPACE = ord(" ")
_LONG_WORD = 1_000  # the input of this many bytes is one word, to overflow a fixed buffer


def no_table(_: Generator) -> Array:
    return np.zeros(0, np.uint8)


def any_bytes(random: Generator, _: Array, count: int) -> Array:
    return random.integers(0, 256, count, np.uint8)


def words(random: Generator, _: Array, count: int, spaces: float = 0.25) -> Array:
    text = random.integers(ord("a"), ord("z") + 1, count, np.uint8)
    is_rare = random.random(count) < 0.01
    text[is_rare] = random.integers(0, 256, is_rare.sum())
    text[random.random(count) < spaces] = _SPACE
    return text


def byte_merges(random: Generator) -> Array:
    """Most pairs make a token, and a space may seem to."""
    tokens = random.integers(256, 2**16, (256, 256), np.uint16)
    tokens[random.random(tokens.shape) < 0.03] = 0
    return tokens


def long_words(random: Generator, table: Array, count: int) -> Array:
    text = words(random, table, count, spaces=0.08)
    return np.where(text == _SPACE, text + 1, text) if count == _LONG_WORD else text


def merge_words(merged: Array, text: Array) -> Array:
    ids = []
    for word in text.tobytes().split(b" "):
        at = 0
        while at < len(word):
            token = merged[word[at], word[at + 1]] if at + 1 < len(word) else 0
            ids.append(token or word[at])
            at += 2 if token else 1
    return np.array(ids, np.uint16)


def small_automaton(random: Generator) -> Array:
    states = 2_400
    columns = [*(random.permutation(states) for _ in range(4)), random.integers(0, 2**16, states)]
    return np.stack(columns, axis=1).astype(np.uint64)


def classes(random: Generator, _: Array, count: int) -> Array:
    return random.integers(0, 4, count, np.uint8)


def match(table: Array, text: Array) -> Array:
    rows, state, tokens = table.tolist(), 0, []
    for each in text.tolist():
        state = rows[state][each]
        tokens.append(rows[state][4])
    return np.array(tokens, np.uint16)


def find_spaces(_: Array, text: Array) -> Array:
    return np.flatnonzero(text == _SPACE).astype(np.uint32)


def hash_text(_: Array, text: Array) -> Array:
    value = 0
    for byte in text.tolist():
        value = (value * 0x9E3779B97F4A7C15 + byte) % 2**64
    return np.array([value], np.uint64)


def large_automaton(random: Generator) -> Array:
    return random.integers(0, 2**18, (2**18, 16), np.uint32)


def lines(random: Generator, _: Array, count: int) -> Array:
    return random.integers(0, 16, (count, 128), np.uint8)


def walk_lines(table: Array, text: Array) -> Array:
    states = np.zeros(len(text), np.uint32)
    for symbols in text.T:
        states = table[states, symbols]
    return states


def character_counts(random: Generator) -> Array:
    return random.integers(0, 2**26, (32, 1024), np.uint32)


def characters(random: Generator, _: Array, count: int) -> Array:
    ends = np.where(random.random(count) < 0.005, 1024, 128)
    return random.integers(32, ends).astype(np.uint16)


def total_counts(counts: Array, text: Array) -> Array:
    totals: Array = counts.sum(axis=0, dtype=np.uint32)
    return totals[text]


def merges(random: Generator) -> Array:
    """Each token is the left of two merges, and the result of two."""
    tokens = np.arange(1, 4096)
    first = random.integers(0, 4095, 4095)
    rights = first + 1, (first + random.integers(1, 4095, 4095)) % 4095 + 1
    rows = [np.stack([tokens, right, random.permutation(tokens)], axis=1) for right in rights]
    return np.concatenate(rows).astype(np.uint16)


def merging_tokens(random: Generator, table: Array, count: int) -> Array:
    """All but one in a hundred merge with the result so far."""
    rows, left, tokens = table.tolist(), 0, []
    for chance, other in zip(random.random(count), random.integers(1, 4096, count), strict=True):
        if left and chance > 0.01:
            _, token, left = rows[left - 1 + 4095 * int(chance > 0.5)]
        else:
            token = left = int(other)
        tokens.append(token)
    return np.array(tokens, np.uint16)


def merge_stream(table: Array, tokens: Array) -> Array:
    merged, ids = {(left, right): made for left, right, made in table.tolist()}, [0]
    for token in tokens.tolist():
        ids.append(merged.get((ids[-1], token), token))
    return np.array(ids[1:], np.uint16)


def lowercase(_: Array, text: Array) -> Array:
    return np.frombuffer(text.tobytes().lower(), np.uint8)
