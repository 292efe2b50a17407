"""Cache and TLB geometry for the simulator. Prefetchers and sharing are not described."""

import re
from dataclasses import dataclass, field

from workbench.errors import WorkbenchError
from workbench.harness.machine import parse_size
from workbench.harness.microarchitecture import identify
from workbench.harness.record import Cache, Machine

PAGE, HUGE_PAGE = 2**12, 2**21
_LARGEST = 2**30  # valgrind keeps a cache's size in an int

Caches = dict[str, Cache]


def _tlb(entries: int, ways: int) -> Cache:
    return Cache(entries * PAGE, ways, PAGE)


PRESETS: dict[str, Caches] = {
    # The Unigram post's machine. A TLB is a cache whose lines are pages.
    "xeon-8488c": {
        "L1i": Cache(32 << 10, 8),
        "L1d": Cache(48 << 10, 12),
        "L2": Cache(2 << 20, 16),
        "L3": Cache(105 << 20, 15),
        "TLB1": _tlb(96, 6),
        "TLB2": _tlb(2048, 16),
    },
}
_LIMITS = {"width": (1, 64), "window": (1, 2048), "penalty": (0, 1000), "memory": (1, 100_000)}
_CHOICES = {"predictor": ("perfect",), "pages": ("small", "huge")}
_CHANGE = re.compile(r"(L1i|L1d|L2|L3|TLB1|TLB2)=([\d.]+[KMG]?)(?::(\d+))?", re.IGNORECASE)


@dataclass(frozen=True)
class Geometry:
    name: str
    caches: Caches
    timing: dict[str, float | str] = field(default_factory=dict)  # for `Model.changed`

    def __str__(self) -> str:
        sizes = (
            f"{name} {c.size // PAGE if c.line == PAGE else f'{c.size // 1024:,} KB'}/{c.ways}-way"
            for name, c in self.caches.items()
        )
        return f"{self.name}: {', '.join(sizes)}"


def choose(request: str | None, machine: Machine) -> Geometry:
    """`host` or a preset, then any changes: `L2=4M`, `L3=32M:16` with ways, `TLB2=4096` entries.

    The trace probe also takes `window=512`, `width=8`, `penalty=10` and `memory=200` in cycles,
    `predictor=perfect`, and `pages=huge` or `small`.
    """
    parts = [part.strip() for part in (request or "host").split(",")]
    name = "host" if "=" in parts[0] else parts.pop(0).lower()
    if name != "host" and name not in PRESETS:
        raise WorkbenchError(f"Unknown geometry {name!r}: choose from host, {', '.join(PRESETS)}.")
    geometry = _host(machine) if name == "host" else Geometry(name, PRESETS[name])
    caches = dict(geometry.caches)
    timing: dict[str, float | str] = {}
    for part in parts:
        setting, _, value = part.lower().partition("=")
        if setting in _LIMITS or setting in _CHOICES:
            timing |= _timing(setting, value)
            continue
        try:
            level, cache = _changed(part, caches)
        except ValueError:
            raise WorkbenchError(
                f"Cannot simulate {part!r}. Write LEVEL=SIZE or LEVEL=SIZE:WAYS, such as L2=4M:16 "
                f"or TLB2=4096, with a size up to 1G and a level from {', '.join(caches)}. "
                f"The core's settings are {', '.join([*_LIMITS, *_CHOICES])}."
            ) from None
        caches[level] = cache
    return Geometry(geometry.name + ", changed" * bool(parts), caches, timing)


def _timing(setting: str, value: str) -> dict[str, float | str]:
    if setting in _CHOICES:
        if value in _CHOICES[setting]:
            return {"pages": value} if setting == "pages" else {"perfect_predictor": True}
        allowed = " or ".join(_CHOICES[setting])
    else:
        least, most = _LIMITS[setting]
        if value.isdecimal() and least <= int(value) <= most:
            return {setting: int(value)}
        allowed = f"a whole number from {least} to {most:,}"
    raise WorkbenchError(f"Cannot simulate {setting}={value}: it must be {allowed}.")


def _changed(change: str, caches: Caches) -> tuple[str, Cache]:
    found = _CHANGE.fullmatch(change)
    if not found:
        raise ValueError(change)
    level = next(name for name in caches if name.lower() == found[1].lower())
    old = caches[level]
    size = parse_size(found[2]) * (PAGE if old.line == PAGE else 1)
    ways = int(found[3]) if found[3] else min(old.ways, size // old.line)
    if not (ways >= 1 and max(ways, 2) * old.line <= size <= _LARGEST):
        raise ValueError(change)
    return level, Cache(size, ways, old.line)


def _host(machine: Machine) -> Geometry:
    core = identify(machine)
    first, second = core.tlb_entries
    tlbs = {"TLB1": _tlb(first, first), "TLB2": _tlb(second, core.second_tlb_ways)}
    found = {name: cache for name, cache in machine.caches.items() if cache.ways}
    fallback = PRESETS["xeon-8488c"]
    caches = {name: (found | tlbs).get(name, cache) for name, cache in fallback.items()}
    assumed = [name for name in fallback if name not in found and not (name in tlbs and core.name)]
    return Geometry("host" + f" ({', '.join(assumed)} assumed)" * bool(assumed), caches)


def on_huge_pages(tlb: Cache) -> Cache:
    """As many entries, up to the 512 that valgrind allows: 1 GB, more than any table here."""
    entries = min(tlb.size // tlb.line, _LARGEST // HUGE_PAGE)
    return Cache(entries * HUGE_PAGE, min(tlb.ways, entries), HUGE_PAGE)


def for_valgrind(cache: Cache) -> str:
    """Valgrind needs a power-of-two set count, so trade sets for ways.

    >>> for_valgrind(Cache(36 << 20, ways=12))
    '37748736,18,64'
    """
    lines = cache.size // cache.line
    sets = 1 << ((lines // cache.ways).bit_length() - 1)
    return f"{sets * (lines // sets) * cache.line},{lines // sets},{cache.line}"
