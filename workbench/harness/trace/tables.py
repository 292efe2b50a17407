"""Give names to a subject's memory, by following its pointers as a debugger would.

The subject says where its state is (`Loaded.data`), and its global variables are known. Each
pointer from there leads to a table. It has the pointer's name, and records of the pointer's type.
C does not say how long a table is, so the first of these that applies decides:

1. a member beside the pointer, called `NAME_size` or `NAME_count`, or `capacity` beside `items`
2. on the heap, the size of its block
3. the start of the next table, or the end of the mapping

What no table covers in an arena (`memory/arena.h`) is its small objects.
"""

from bisect import bisect_right
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from workbench.harness.subject import Data
from workbench.harness.trace.c_types import Member, Type, Types
from workbench.harness.trace.mappings import Mapping

_LARGEST_RECORD = 4096  # a larger struct counts as its members
_MOST_POINTERS = 2000


@dataclass(frozen=True)
class Region:
    name: str
    start: int
    end: int
    record_bytes: int = 1
    fields: tuple[tuple[str, int, int], ...] = ()  # name, offset and bytes
    is_sized: bool = True  # else it ends where the next begins


def find_regions(
    roots: Sequence[Data],
    types: Types,
    base: int,
    mappings: Sequence[Mapping],
    read: Callable[[int, int], bytes],
) -> list[Region]:
    """All that is mapped, in order and with no overlap. `base` is where the binary is loaded."""
    explorer = _Explorer(types, mappings, read)
    for root in roots:
        explorer.add_root(root)
    for variable in types.variables:
        if not variable.name.startswith("_cffi"):
            explorer.add_object(variable.name, base + variable.offset, variable.type, ())
    found = [_within(each, explorer.arenas) for each in explorer.explore()]
    tables = _with_short_names(list(_without_overlap(found)))
    whole = [
        Region(f"[{Path(m.name).name.strip('[]') or 'other memory'}]", m.start, m.end)
        for m in mappings
    ]
    arenas = sorted(explorer.arenas, key=lambda each: each.start)
    return list(_filled(tables, list(_filled(arenas, whole))))


class _Explorer:
    def __init__(
        self, types: Types, mappings: Sequence[Mapping], read: Callable[[int, int], bytes]
    ) -> None:
        self._types, self._names = types.by_number, types.by_name
        self._mappings, self._read = mappings, read
        self._starts = [each.start for each in mappings]
        self._found: list[Region] = []
        self.arenas: set[Region] = set()
        # Objects to look for pointers in: path, address, type, and the types on the way there.
        self._waiting: deque[tuple[str, int, int, tuple[int, ...]]] = deque()

    def add_root(self, root: Data) -> None:
        number = self._names.get(root.type.removeprefix("struct "), 0)
        if root.bytes and self._types[number].bytes:
            self._add_table(root.name, root.address, root.bytes, number)
        elif root.bytes:
            end = root.address + root.bytes
            self._found.append(Region(root.name, root.address, end, root.record_bytes))
        elif self._types[number].kind == "plain":  # an array whose length only C knows
            self._follow(root.name, root.address, number or self._names.get("char", 0), None, ())
        else:
            self.add_object(root.name, root.address, number, ())

    def add_object(self, path: str, address: int, number: int, via: tuple[int, ...]) -> None:
        self._add_storage(path, address, number)
        self._waiting.append((path, address, number, (*via, number)))

    def explore(self) -> list[Region]:
        """Nearest first, so that a table with two names gets the more direct one."""
        while self._waiting and len(self._found) < _MOST_POINTERS:
            self._look_in(*self._waiting.popleft())
        return self._found

    def _add_storage(self, path: str, address: int, number: int) -> None:
        kind = self._types[number]
        if kind.kind == "struct" and kind.bytes > _LARGEST_RECORD:
            for each in kind.members:
                self._add_storage(_joined(path, each.name), address + each.offset, each.type)
        elif kind.bytes:
            self._add_table(
                path, address, kind.bytes, kind.item if kind.kind == "array" else number
            )

    def _add_table(self, path: str, start: int, size: int, item: int, sized: bool = True) -> None:
        record = self._types[item]
        if record.bytes > _LARGEST_RECORD:
            record = Type(bytes=1)
        fields = tuple(self._fields(record, "", 0)) if record.members else ()
        self._found.append(Region(path, start, start + size, record.bytes or 1, fields, sized))

    def _fields(self, kind: Type, path: str, offset: int) -> Iterator[tuple[str, int, int]]:
        if not kind.members:
            yield path, offset, kind.bytes
        for each in kind.members:
            inner = self._types[each.type]
            yield from self._fields(inner, _joined(path, each.name), offset + each.offset)

    def _look_in(self, path: str, address: int, number: int, via: tuple[int, ...]) -> None:
        kind = self._types[number]
        if kind.kind == "pointer":
            self._follow(path, self._number_at(address, 8), kind.item, None, via)
        for member in kind.members:
            inner, name = self._types[member.type], _joined(path, member.name)
            if inner.kind == "pointer":
                target = self._number_at(address + member.offset, 8)
                self._follow(name, target, inner.item, self._count(kind, address, member), via)
            else:
                self._look_in(name, address + member.offset, member.type, via)

    def _count(self, parent: Type, address: int, pointer: Member) -> int | None:
        names = [f"{pointer.name}_size", f"{pointer.name}_count"]
        names += ["capacity"] * (pointer.name == "items")
        for each in parent.members:
            if each.name in names and self._types[each.type].kind == "plain":
                return self._number_at(address + each.offset, self._types[each.type].bytes)
        return None

    def _follow(
        self, path: str, start: int, item: int, count: int | None, via: tuple[int, ...]
    ) -> None:
        mapping = self._mappings[bisect_right(self._starts, start) - 1]
        record_bytes = self._types[item].bytes
        is_mapped = mapping.start <= start < mapping.end and mapping.name != "[stack]"
        if not (is_mapped and record_bytes) or item in via:  # a link within a table is no table
            return
        if item == self._names.get("mapping") and path.endswith("mappings"):
            self._add_arena(start, self._types[item])
            return
        room = mapping.end - start
        if count:
            self._add_table(path, start, min(count * record_bytes, room), item)
        elif record_bytes > _LARGEST_RECORD:
            self._add_storage(path, start, item)
        elif mapping.name == "[heap]":
            block = (self._number_at(start - 8, 8) & ~7) - 8  # glibc keeps the size just before
            is_block = start % 16 == 0 and block % 16 == 8 and record_bytes <= block <= room
            self._add_table(path, start, block if is_block else record_bytes, item)
        else:
            self._add_table(path, start, room, item, sized=False)
        # The pointers in an array's first record say nothing of the other records.
        if record_bytes > _LARGEST_RECORD or (mapping.name == "[heap]" and not count):
            self._waiting.append((path, start, item, (*via, item)))

    def _add_arena(self, link: int, kind: Type) -> None:
        offsets = {each.name: each.offset for each in kind.members}
        while link and len(self.arenas) < _MOST_POINTERS:
            start, used, link = [
                self._number_at(link + offsets[n], 8) for n in ("start", "used", "next")
            ]
            self.arenas.add(Region("[small objects]", start, start + used))

    def _number_at(self, address: int, size: int) -> int:
        return int.from_bytes(self._read(address, size), "little")


def _joined(path: str, name: str) -> str:
    return ".".join(filter(None, [path, name]))


def _within(table: Region, arenas: Iterable[Region]) -> Region:
    ends = [each.end for each in arenas if each.start <= table.start < each.end]
    return replace(table, end=min([table.end, *ends]))


def _without_overlap(regions: list[Region]) -> Iterator[Region]:
    """A pointer into a table of known size is a cursor. Of two to one place, the typed one wins."""
    last = None
    for each in sorted(regions, key=lambda it: (it.start, not it.is_sized, it.record_bytes == 1)):
        if last and (each.start == last.start or (last.is_sized and each.start < last.end)):
            continue
        if last:
            yield replace(last, end=min(last.end, each.start))
        last = each
    if last:
        yield last


def _with_short_names(regions: list[Region]) -> list[Region]:
    """The shortest end of each path that no other has: `scores`, or else `trie.scores`."""
    paths = {each.name: each.name.removesuffix(".items").split(".") for each in regions}
    ends = {
        name: [".".join(parts[-count:]) for count in range(1, len(parts) + 1)]
        for name, parts in paths.items()
    }
    uses = Counter(end for each in ends.values() for end in each)
    short = {name: next((e for e in each if uses[e] == 1), each[-1]) for name, each in ends.items()}
    return [replace(each, name=short[each.name]) for each in regions]


def _filled(tables: Sequence[Region], background: Sequence[Region]) -> Iterator[Region]:
    """The tables, and between them what they leave of the background."""
    waiting, at = deque(tables), 0
    for behind in background:
        at = max(at, behind.start)
        while waiting and waiting[0].start < behind.end:
            table = waiting.popleft()
            if at < table.start:
                yield Region(behind.name, at, table.start)
            yield table
            at = table.end
        if at < behind.end:
            yield Region(behind.name, at, behind.end)
