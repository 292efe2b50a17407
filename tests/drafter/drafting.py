"""What the drafting tests share: cache files written in plain Python, and seeded streams."""

import struct
from array import array


def to_file(counts):
    records = []
    for ngram, row in counts.items():
        pairs = [number for pair in row.items() for number in pair]
        records += [*ngram, *[-1] * (4 - len(ngram)), len(row), *pairs]
    return array("i", records).tobytes()


def from_file(content):
    counts, at = {}, 0
    while at < len(content):
        *ngram, size = struct.unpack_from("5i", content, at)
        pairs = struct.unpack_from(f"{2 * size}i", content, at + 20)
        key = tuple(each for each in ngram if each >= 0)
        assert key not in counts and len(set(pairs[::2])) == size
        counts[key] = dict(zip(pairs[::2], pairs[1::2], strict=True))
        at += 20 + 8 * size
    return counts


def stream(rng, words, length):
    """Skewed draws mixed with copies of earlier stretches, as text is."""
    tokens, weights = [], [1 / rank for rank in range(1, len(words) + 1)]
    while len(tokens) < length:
        start = rng.randrange(len(tokens) + 1)
        copied = tokens[start : start + rng.randint(2, 9)]
        tokens += copied if rng.random() < 0.3 else rng.choices(words, weights, k=3)
    return tokens[:length]
