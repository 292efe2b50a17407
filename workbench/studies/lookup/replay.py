"""llama-lookup-stats' replay in plain Python, in which known text stands in for the model."""

from collections.abc import Iterator, Sequence

from workbench.drafter.rules import PlainDrafter, Row, Threshold, attempt, passes


def chunk_starts(length: int, size: int) -> range:
    """Where llama-lookup-stats starts its chunks. It drops the tail, even one that fits exactly.

    >>> list(chunk_starts(18, 9)), list(chunk_starts(19, 9))
    ([0], [0, 9])
    """
    return range(0, length - size, size)


def attempt_with_precheck(row: Row, weights: Row, threshold: Threshold) -> int | None:
    """The same answer, soon enough for long texts: no winner has more than the largest count."""
    return attempt(row, weights, threshold) if passes(max(row.values()), row, threshold) else None


def replay(
    drafter: PlainDrafter, chunk: Sequence[int], max_tokens: int
) -> Iterator[tuple[list[int], int]]:
    """Yields each draft, and how much of it was accepted."""
    while (at := len(drafter.history)) < len(chunk):
        drafted, accepted = drafter.draft(max_tokens), 0
        for guess, actual in zip(drafted, chunk[at : at + max_tokens], strict=False):
            if guess != actual:
                break
            accepted += 1
        yield drafted, accepted
        drafter.feed(chunk[at : at + accepted + 1])
    drafter.finish()
