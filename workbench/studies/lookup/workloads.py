"""Replays with static caches of several sizes, and the drafts that the plain rules expect."""

import hashlib
import json
import tempfile
import threading
from array import array
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from workbench.drafter import StaticCache, rules
from workbench.drafter.compiled import Binary
from workbench.harness.study import Stage
from workbench.harness.workload import Workload
from workbench.studies.lookup import loaders
from workbench.studies.lookup.published import MAX_DRAFT, parameters
from workbench.studies.lookup.replay import attempt_with_precheck, replay
from workbench.studies.lookup.stages import compile_stage, static_format
from workbench.studies.lookup.texts import Text


class StaticFiles:
    """The static caches of a plan, in each format, in a folder that lasts as long as this does."""

    def __init__(self) -> None:
        self._folder, self._lock = tempfile.TemporaryDirectory(), threading.Lock()
        self.folder = Path(self._folder.name)
        self._names: set[str] = set()
        self.add(np.arange(8, dtype=np.int32), loaders.TINY)

    def add(self, ids: NDArray[np.int32], name: str = "") -> tuple[str, StaticCache]:
        name, static = name or hashlib.sha256(ids.data).hexdigest()[:16], StaticCache.build(ids)
        (self.folder / f"{name}.llama.cpp").write_bytes(static.records())
        (self.folder / f"{name}.packed").write_bytes(static.packed)
        self._names.add(name)
        return name, static

    def provide(self, stage: Stage) -> Path:
        """The folder, once it has the files that this stage loads."""
        binary = Binary(compile_stage(stage))
        with self._lock:
            for name in self._names:
                file = self.folder / f"{name}.{static_format(binary)}"
                if not file.exists():
                    records = (self.folder / f"{name}.llama.cpp").read_bytes()
                    file.write_bytes(binary.pack(records))
        return self.folder


def replays(
    text: Text, chunk: int, max_chunks: int, percents: Sequence[int], files: StaticFiles
) -> list[Workload]:
    corpus, chunks = text.split(chunk, max_chunks)
    # Counters and percentiles leave out the first chunks, whose dynamic cache is nearly empty.
    warm = min(max(len(chunks) // 4, 2), len(chunks) - 1)
    workloads = []
    for percent in percents:
        ids = corpus[: len(corpus) * percent // 100]
        details = {"origin": text.origin, "static_tokens": str(len(ids))}
        counts = _count_bigrams(ids)
        if percent:
            details["static"], static = files.add(ids)
            details["static_rows"] = str(static.rows)
            details["static_followers"] = json.dumps(_by_followers(counts))
        workloads.append(
            Workload(
                text.name,
                "unseen",
                parameters(percent, chunk),
                inputs=chunks[warm:],
                warm_up=chunks[:warm],
                expected=_answers(counts, chunks)[warm:],
                details=details,
            )
        )
    return workloads


def _answers(static: rules.Cache, chunks: Sequence[bytes]) -> list[bytes]:
    plain = rules.PlainDrafter(static, attempt=attempt_with_precheck)
    answers, drafted, accepted = [], 0, 0
    for chunk in chunks:
        log = array("i")
        for draft, hits in replay(plain, array("i", chunk), MAX_DRAFT):
            log.extend([*draft, -1])
            drafted, accepted = drafted + len(draft), accepted + hits
        answers.append(loaders.format_answer(log.tobytes(), drafted, accepted))
    return answers


def _by_followers(static: rules.Cache) -> list[list[int]]:
    """Rows and their occurrences, for those with 1 follower, 2 to 3, 4 to 7 and so on.

    >>> _by_followers({(1, 2): {3: 5}, (2, 3): dict.fromkeys(range(4), 2)})
    [[1, 5], [0, 0], [1, 8]]
    """
    groups = [[0, 0] for _ in range(max(map(len, static.values()), default=0).bit_length())]
    for row in static.values():
        group = groups[len(row).bit_length() - 1]
        group[0] += 1
        group[1] += sum(row.values())
    return groups


def _count_bigrams(corpus: NDArray[np.int32]) -> rules.Cache:
    """In slices, so that a large corpus is never one list of Python ints."""
    cache: rules.Cache = {}
    step = 1 << 20
    for start in range(0, len(corpus), step):
        ids = corpus[start : start + step + 2].tolist()
        for older, newer, follower in zip(ids, ids[1:], ids[2:], strict=False):
            rules.add(cache, (older, newer), follower)
    return cache
