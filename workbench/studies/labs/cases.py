"""The cases of one grading, as the file that `native/labs/driver.c` reads, and their check."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from workbench.studies.labs.catalog import Lab
from workbench.studies.labs.machine import Rejected

_EDGES = (0, 1, 2, 3, 7, 15, 16, 17, 33, 64, 100, 1_000)  # counts, for the ends of loops
_TIMED = 9
_LINE = 64
_UNWRITTEN = 0xA5


@dataclass(frozen=True)
class Layout:
    """What a worker knows of the cases. It never has their answers."""

    case_bytes: int
    input_at: int
    output_at: int
    checked: int  # the first so many; the last of them is the one that is graded
    total: int  # the rest are for the clock


class Cases:
    def __init__(self, lab: Lab, seed: int) -> None:
        random = np.random.default_rng(seed)
        self._lab, self.table = lab, lab.table(random)
        edges = [count for count in _EDGES if count < lab.count]
        counts = [*edges, *[lab.count] * (2 + _TIMED)]  # one call warms up, and one is graded
        self._inputs = [lab.inputs(random, self.table, count) for count in counts]
        self._answers = [lab.oracle(self.table, each) for each in self._inputs[:-_TIMED]]
        output_at = _LINE + _whole_lines(self._inputs[-1].nbytes)
        size = output_at + _whole_lines(lab.count * self._answers[0].itemsize) + _LINE
        self.layout = Layout(size, _LINE, output_at, len(self._answers), len(counts))
        self.records = np.full((len(counts), size), _UNWRITTEN, np.uint8)
        for record, given in zip(self.records, self._inputs, strict=True):
            record[:8].view(np.uint64)[0] = len(given)
            record[_LINE : _LINE + given.nbytes] = given.reshape(-1).view(np.uint8)

    def check(self, results: Path) -> int:
        """Raises for the first mistake, which is on the smallest input. Returns the allocations."""
        records = self._read(results)
        if len(records) != self.layout.checked:
            raise Rejected("crashed", f"it stopped {self.place(results)}")
        for index, record in enumerate(records):
            if mistake := self._mistake(index, record):
                given = self._inputs[index]
                shown = f", input {given.tolist()}" if 0 < given.size <= 17 else ""
                raise Rejected("wrong answer", f"with count = {len(given)}{shown}: {mistake}")
        return int(records[-1, 16:24].view(np.uint64)[0])

    def place(self, results: Path) -> str:
        """Where a submission was when it died."""
        if not results.exists():
            return "in prepare"
        count = len(self._inputs[len(self._read(results))])
        return f"in {self._lab.function}, with count = {count}"

    def _read(self, results: Path) -> np.ndarray:
        found, size = np.fromfile(results, np.uint8), self.layout.case_bytes
        return found[: len(found) // size * size].reshape(-1, size)

    def _mistake(self, index: int, record: np.ndarray) -> str:
        wanted, start = self._answers[index], self.layout.output_at
        returned = int(record[8:16].view(np.uint64)[0])
        if returned != len(wanted):
            return f"it returned {returned}, and should return {len(wanted)}"
        found = record[start : start + wanted.nbytes].view(wanted.dtype)
        for at in np.flatnonzero(found != wanted)[:1]:
            return f"output {at} is {found[at]}, and should be {wanted[at]}"
        if (record[24:start] != self.records[index, 24:start]).any():
            return "it changed its input"
        room = max(len(self._inputs[index]), len(wanted)) * wanted.itemsize
        return "it wrote past its output" if (record[start + room :] != _UNWRITTEN).any() else ""


def _whole_lines(size: int) -> int:
    return -(-size // _LINE) * _LINE
