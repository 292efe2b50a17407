"""How a worker loads one of our stages, or the library. Each cell starts with empty counts."""

import hashlib
import resource
import sys
from abc import ABC, abstractmethod
from array import array
from dataclasses import replace
from functools import cache
from pathlib import Path
from time import perf_counter_ns

from workbench.drafter import Drafter, compiled, files
from workbench.drafter.compiled import Binary
from workbench.drafter.static import check_packed
from workbench.errors import WorkbenchError
from workbench.harness.subject import Data, Loaded
from workbench.harness.workload import Workload
from workbench.studies.lookup.published import MAX_DRAFT
from workbench.studies.lookup.stages import StageDrafter, Totals, static_format

TINY = "tiny"  # the name of a static cache to warm up with


def use_library(binary: Path) -> None:
    """Put this build behind every `Drafter` of the worker's process: a probe may need its own."""
    compiled.library = cache(lambda: Binary(binary))
    compiled.library()


def format_answer(log: bytes, drafted: int, accepted: int) -> bytes:
    """Every draft of one chunk, and the totals of all chunks so far."""
    return f"{drafted} {accepted} {hashlib.sha256(log).hexdigest()}".encode()


def _peak_bytes() -> int:
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit


class _Replayer(ABC):
    totals: Totals

    def __init__(self, folder: Path, kind: str) -> None:
        self._folder, self._kind = folder, kind

    @abstractmethod
    def open(self, static: str | None) -> None:
        """Start afresh with this static cache."""

    @abstractmethod
    def replay(self, chunk: bytes) -> None: ...

    @abstractmethod
    def static_bytes(self) -> int: ...

    @abstractmethod
    def log(self) -> bytes: ...

    def configure(self, workload: Workload) -> None:
        name = workload.details.get("static")
        self.open(f"{self._folder}/{TINY}.{self._kind}")  # after a fork, all code is slow at first
        files.allocate(1)  # which a tiny file does not reach
        self._bytes_before, start = _peak_bytes(), perf_counter_ns()
        self.open(name and f"{self._folder}/{name}.{self._kind}")
        self._load_ms = (perf_counter_ns() - start) / 1e6

    def answer(self, _: None) -> bytes:
        return format_answer(self.log(), self.totals.drafted, self.totals.accepted)

    def figures(self, _: Workload) -> dict[str, float]:
        totals = self.totals
        found = {
            "drafted": totals.drafted,
            "accepted": totals.accepted,
            "load_ms": self._load_ms,
            "table_bytes": self.static_bytes(),
            "peak_bytes": _peak_bytes() - self._bytes_before,
        }
        if totals.drafted:
            found |= {
                "acceptance": totals.accepted / totals.drafted,
                "draft_us": totals.draft_ns / totals.drafted / 1e3,
                "merge_us": totals.merge_ns / totals.drafted / 1e3,
                "total_us": (totals.draft_ns + totals.merge_ns) / totals.drafted / 1e3,
            }
        return found


class _StageReplayer(_Replayer):
    def __init__(self, folder: Path, binary: Binary) -> None:
        super().__init__(folder, static_format(binary))
        self._binary = binary

    def open(self, static: str | None) -> None:
        self._stage = stage = StageDrafter(self._binary)
        self.totals = stage.totals
        if static and not stage.open_static(self._read(static)):
            raise WorkbenchError("could not open its static cache")

    def _read(self, static: str) -> bytes | memoryview:
        if self._kind == "packed":  # as `StaticCache.load` does
            return check_packed(files.read(static), static)
        return Path(static).read_bytes()

    def static_bytes(self) -> int:
        return self._stage.static_bytes()

    def replay(self, chunk: bytes) -> None:
        self._stage.replay(chunk, MAX_DRAFT)

    def log(self) -> bytes:
        return self._stage.log()

    def data(self) -> list[Data]:
        address = int(self._binary.ffi.cast("uintptr_t", self._stage.pointer))
        return [Data("drafter", address, "instance")]


class _LibraryReplayer(_Replayer):
    """The same replay as a Python loop round `Drafter`, whose own cost is in the figures."""

    def open(self, static: str | None) -> None:
        self._drafter = Drafter(static)
        self.totals = Totals()

    def static_bytes(self) -> int:
        return len(self._drafter.static.packed) if self._drafter.static else 0

    def replay(self, chunk: bytes) -> None:
        drafter, ids = self._drafter, array("i", chunk).tolist()
        self._drafts: list[list[int]] = []
        at, accepted, start = 0, 0, perf_counter_ns()
        while at < len(ids):
            draft, end = drafter.draft(MAX_DRAFT), at
            self._drafts.append(draft)
            for guess in draft:
                if end == len(ids) or guess != ids[end]:
                    break
                end += 1
            drafter.feed(ids[at : end + 1])
            at, accepted = end + 1, accepted + end - at
        drafted_at = perf_counter_ns()
        drafter.finish()
        self.totals.merge_ns += perf_counter_ns() - drafted_at
        self.totals.draft_ns += drafted_at - start
        self.totals.drafted += sum(map(len, self._drafts))
        self.totals.accepted += accepted

    def log(self) -> bytes:
        return array("i", [each for draft in self._drafts for each in (*draft, -1)]).tobytes()


def stage(binary: Path, folder: Path) -> Loaded:
    replayer = _StageReplayer(folder, Binary(binary))
    return replace(_loaded(replayer, binary), data=replayer.data)


def library(binary: Path, folder: Path) -> Loaded:
    use_library(binary)
    return _loaded(_LibraryReplayer(folder, "packed"), binary)


def _loaded(replayer: _Replayer, binary: Path) -> Loaded:
    return Loaded(
        replayer.replay, replayer.answer, replayer.configure, replayer.figures, binary=binary
    )
