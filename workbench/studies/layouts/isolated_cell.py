"""The worker's side of `isolated.py`. It imports little."""

import os
import pickle
import signal
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from workbench.harness.cell import Cell
from workbench.harness.subject import Loaded
from workbench.native.build import Toolchain, import_binary
from workbench.studies.tokenizing.stages import load_in_worker
from workbench.tokenizer import Tokenizer

if TYPE_CHECKING:
    from workbench.harness.trace.action import Job, Outcome

_EVERY_SUBSTRING_UP_TO = 48  # characters
LOG_BYTES = 1 << 16  # of what a layout prints, this much is kept, and all from the last text


@dataclass(frozen=True)
class Watch:
    """Leaves a trail in a folder, since a process that crashes cannot say what it was doing."""

    folder: Path
    model: Path
    patience_s: int

    @property
    def log(self) -> Path:
        return self.folder / "log"

    def encode(self, cell: Cell, text: str) -> bytes:
        call, answer = cell.subject.call, cell.subject.answer
        assert call and answer
        with os.fdopen(os.open(self.folder / "text", os.O_WRONLY | os.O_CREAT), "wb") as trail:
            pickle.dump(text, trail)  # over the last one: truncating would cost a disk write
        if self.log.stat().st_size > LOG_BYTES:
            os.truncate(self.log, LOG_BYTES)
        signal.alarm(self.patience_s)
        return answer(call(text))

    def last_text(self) -> str | None:
        trail = self.folder / "text"
        return pickle.loads(trail.read_bytes()) if trail.exists() else None


def load(source: Path, toolchain: Toolchain, watch: Watch, patience_s: int) -> Loaded:
    log = os.open(watch.log, os.O_WRONLY | os.O_APPEND)
    for stream in (1, 2):
        os.dup2(log, stream)
    signal.alarm(patience_s)
    loaded = load_in_worker(source, watch.model, toolchain)
    signal.alarm(0)
    return loaded


def first_mistake(cell: Cell, watch: Watch) -> tuple[str, bytes] | None:
    """The shortest text that we can find with wrong ids, and those ids."""
    encode = partial(watch.encode, cell)
    for text, expected in zip(cell.workload.inputs, cell.workload.expected or (), strict=True):
        if (ids := encode(text)) != expected:
            signal.alarm(0)
            return _smallest_mistake(text, ids, encode, Tokenizer.load(watch.model))
    return None


def _smallest_mistake(
    text: str, ids: bytes, encode: Callable[[str], bytes], library: Tokenizer
) -> tuple[str, bytes]:
    """The library stands in for the oracle, which is a process away and will have the last word."""
    wrong = {text: ids}

    def fails(candidate: str) -> bool:
        if (found := encode(candidate)) != library.encode(candidate).tobytes():
            wrong[candidate] = found
        return candidate in wrong

    shortest = shrink(text, fails)
    return shortest, wrong[shortest]


def shrink(text: str, fails: Callable[[str], bool]) -> str:
    """The shortest failing word, else the text, less whatever can be left out.

    >>> shrink("the quick brown fox", lambda text: "q" in text and "x" in text)
    'qx'
    """
    text = next(filter(fails, sorted(text.split(), key=len)), text)
    size = len(text) // 2
    while size:
        start = 0
        while start < len(text):
            if fails(shorter := text[:start] + text[start + size :]):
                text = shorter
            else:
                start += size
        size //= 2
    if len(text) > _EVERY_SUBSTRING_UP_TO:
        return text
    parts = (text[i : i + n] for n in range(1, len(text)) for i in range(len(text) - n + 1))
    return next(filter(fails, parts), text)


def trace_loads(cell: Cell, watch: Watch, job: "Job") -> tuple["Outcome", list[range]]:
    """A trace of the cell's one call, and where the layout's tables lie, the oldest first."""
    from workbench.harness.trace.action import trace_calls

    subject = cell.subject
    assert subject.binary and subject.data
    watch.encode(cell, cell.workload.inputs[0])  # a hang or a crash is better met untraced
    signal.alarm(0)
    module = import_binary(subject.binary, subject.binary.stem)
    stage = module.ffi.cast("void *", subject.data()[0].address)
    mapping, arena = module.lib.stage_memory(stage).mappings, []
    while mapping:
        start = int(module.ffi.cast("uintptr_t", mapping.start))
        arena.append(range(start, start + mapping.used))
        mapping = mapping.next
    return trace_calls(cell, job), arena[::-1]
