"""From the simulator's counters to a `Trace`: by table, by field and by instruction."""

import ctypes
import os
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from workbench.cache import cache_folder
from workbench.harness.trace.model import Model
from workbench.harness.trace.simulator import Simulator
from workbench.harness.trace.tables import Region
from workbench.harness.traces import (
    CAUSES,
    LEVELS,
    DataCounts,
    Field,
    Instruction,
    Load,
    Table,
    Trace,
)

Curves = tuple[dict[int, float], dict[int, float]]
Row = NDArray[np.float64]

_NEW = Region("[new memory]", 0, 0)  # mapped after the window opened
_LEAST_CACHE, _LEAST_REACH = 16384, 32 * 4096  # as in `new_simulation`


class Report:
    """Made before the window opens, since it tells the simulator what to count by."""

    def __init__(self, simulator: Simulator, regions: Sequence[Region]) -> None:
        self._simulator, self._state, self._regions = simulator, simulator.state, regions
        self.binaries: dict[str, Path] = {}
        # Regions of one name, such as an argument of many calls, share their counters.
        self._tables: dict[str, tuple[Region, int]] = {_NEW.name: (_NEW, 0)}
        described, counters = [], 1
        for each in regions:
            if each.name not in self._tables:
                self._tables[each.name] = each, counters
                counters += each.record_bytes
            like, first = self._tables[each.name]
            described.append((each.start, each.end, like.record_bytes, first))
        simulator.set_regions(described, counters)

    def counts(self, calls: int) -> dict[str, float]:
        """By the names of their metrics."""
        totals = self._state.totals
        executions, _, mispredictions, *data = self._simulator.code_counts().sum(axis=0) / calls
        found = DataCounts(*data)
        counts = {
            "instructions": executions,
            "branch_misses": mispredictions,
            "l1_accesses": found.accesses,
            "l2_accesses": found.l1_misses,
            "l2_misses": found.l2_misses,
            "l3_misses": found.l3_misses,
            "tlb_misses": found.tlb_misses,
            "tlb_walks": found.tlb_walks,
            "tlb_walk_cycles": totals.walk_cycles / calls,
            "lines_touched": totals.lines_touched,
            "pages_touched": totals.pages_touched,
        }
        for is_huge, pages in enumerate(("4k", "2m")):
            counts[f"tlb_misses_{pages}"] = totals.tlb_misses_if[is_huge] / calls
            counts[f"tlb_walks_{pages}"] = totals.walks_if[is_huge] / calls
        return {name: float(count) for name, count in counts.items()}

    def curves(self, calls: int) -> Curves:
        def curve(least: int, misses: Iterable[int]) -> dict[int, float]:
            return {least << point: _short(count / calls) for point, count in enumerate(misses)}

        totals = self._state.totals
        return curve(_LEAST_CACHE, totals.cache_curve), curve(_LEAST_REACH, totals.tlb_curve)

    def trace(
        self, model: Model, cycles: Row, what_ifs: Sequence[str], curves: Curves, shown: Any
    ) -> Trace:
        """The clock reports its median call. So do we, and scale the mean's cycles to it."""
        calls = len(cycles)
        medians = np.median(cycles.sum(axis=2), axis=0)
        by_cause = cycles[:, 0].mean(axis=0)
        scale = medians[0] / by_cause.sum()
        per_call = np.array([1, 1, 1, 1, 1, 1, scale, 1]) / calls
        instructions, places = self._instructions(
            np.array([1, scale, 1, *per_call * calls]) / calls
        )
        return Trace(
            calls=calls,
            ghz=model.ghz,
            cycles=dict(zip(CAUSES, (by_cause * scale).tolist(), strict=True)),
            what_ifs=dict(zip(what_ifs, medians[1:].tolist(), strict=True)),
            tables=self._counted_tables(per_call),
            instructions=instructions,
            cache_curve=curves[0],
            tlb_curve=curves[1],
            sizes={name: cache.size for name, cache in model.caches.items() if name != "L1i"},
            timeline=self._timeline(places),
            timeline_input=shown if isinstance(shown, str) else "",
        )

    def _counted_tables(self, per_call: Row) -> list[Table]:
        sizes: dict[str, int] = defaultdict(int)
        for region in self._regions:
            sizes[region.name] += region.end - region.start
        tables, counted = [], self._simulator.data_counts() * per_call
        for name, (region, first) in self._tables.items():
            by_field: dict[tuple[str, int, int], Row] = defaultdict(lambda: np.zeros(8))
            rows = counted[first : first + region.record_bytes]
            for offset in np.flatnonzero(rows[:, 0]).tolist():
                by_field[_field_at(region, offset)] += rows[offset]
            if by_field:
                fields = [Field(*field, _counts(row)) for field, row in by_field.items()]
                total = _counts(np.sum(list(by_field.values()), axis=0))
                tables.append(Table(name, sizes[name], region.record_bytes, total, fields))
        return sorted(tables, key=lambda table: -table.counts.stall_cycles)

    def _instructions(self, per_call: Row) -> tuple[list[Instruction], dict[int, int]]:
        """The rows, and which of them each simulated instruction went to. Blocks can overlap."""
        in_timeline = {load.instruction for load in self._loads()}
        rows: dict[tuple[bool, str, int, str, str], Row] = defaultdict(lambda: np.zeros(11))
        keys = {}
        is_ours = cache(lambda path: path.parent == cache_folder("native"))
        for number, row in enumerate(self._simulator.code_counts() * per_call):
            if not row[0] and number not in in_timeline:
                continue
            it = self._simulator.instructions[number]
            path, offset, symbol = _whose(it.address)
            if is_ours(path):
                self.binaries[path.name] = path
                keys[number] = False, path.name, offset, it.text, symbol
            else:
                keys[number] = True, path.name, 0, "", symbol
            rows[keys[number]] += row
        ordered = sorted(rows)
        instructions = []
        for key in ordered:
            _, file, offset, text, function = key
            executions, cycles, wrong = map(_short, rows[key][:3].tolist())
            data = _counts(rows[key][3:])
            instructions.append(
                Instruction(offset, text, function, file, 0, executions, cycles, wrong, data)
            )
        place = {key: index for index, key in enumerate(ordered)}
        return instructions, {number: place[key] for number, key in keys.items()}

    def _loads(self) -> Any:
        return self._state.loads[0 : self._state.load_count]

    def _timeline(self, places: dict[int, int]) -> list[Load]:
        starts = [each.start for each in self._regions]
        zero = min((load.start for load in self._loads()), default=0)
        timeline = []
        for load in self._loads():
            region = self._regions[bisect_right(starts, load.address) - 1]
            region = region if region.start <= load.address < region.end else _NEW
            where = load.address, load.bytes, region.name, load.address - region.start
            when = round(load.start - zero, 1), round(load.end - zero, 1)
            walked = load.translation == self._simulator.lib.WALK
            timeline.append(
                Load(*where, places[load.instruction], *when, LEVELS[load.level], walked)
            )
        return timeline


def _short(value: float) -> float:
    return float(f"{value:.5g}") if value else 0


def _counts(row: Row) -> DataCounts:
    return DataCounts(*map(_short, row.tolist()))


def _field_at(region: Region, offset: int) -> tuple[str, int, int]:
    inside = (field for field in region.fields if field[1] <= offset < field[1] + field[2])
    return next(inside, ("", offset, 1) if region.fields else ("", 0, region.record_bytes))


class _Symbol(ctypes.Structure):
    _fields_ = (
        ("file", ctypes.c_char_p),
        ("base", ctypes.c_size_t),
        ("name", ctypes.c_char_p),
        ("address", ctypes.c_size_t),
    )


_dladdr = ctypes.CDLL(None).dladdr
_path = cache(lambda name: Path(os.fsdecode(name)))


@cache
def _whose(address: int) -> tuple[Path, int, str]:
    """The library, the offset in it, and the function if that is exported."""
    found = _Symbol()
    if not _dladdr(ctypes.c_void_p(address), ctypes.byref(found)):
        return Path("(no file)"), 0, "(no symbol)"
    name = found.name.decode(errors="replace") if found.name else "(no symbol)"
    return _path(found.file), address - found.base, name
