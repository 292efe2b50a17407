"""The types and global variables of a compiled binary, from its debugging data (DWARF)."""

import hashlib
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal

import msgspec

from workbench.cache import cache_folder, write_whole

_WRAPPERS = ("typedef", "const_type", "volatile_type", "restrict_type", "atomic_type")
_RECORDS = ("structure_type", "class_type", "union_type")
_ADDRESS, _ADDRESS_INDEX = 0x03, 0xA1  # the two ways to locate a variable that never moves


class Member(msgspec.Struct, array_like=True):
    name: str
    offset: int
    type: int


class Type(msgspec.Struct, array_like=True):
    kind: Literal["plain", "pointer", "array", "struct"] = "plain"
    bytes: int = 0
    item: int = 0  # the type pointed to, or of each element
    members: list[Member] = []


class Types(msgspec.Struct):
    """Types go by number. Number 0 is `void`, and whatever else has no size."""

    by_number: dict[int, Type]
    by_name: dict[str, int]
    variables: list[Member]  # the offset is in the binary


def read_types(binary: Path) -> Types:
    """Parsing takes longer than a simulation, so the result is kept in the cache."""
    digest = hashlib.sha256(binary.read_bytes() + Path(__file__).read_bytes()).hexdigest()
    kept = cache_folder("native") / f"{digest[:32]}.types"
    with suppress(OSError, msgspec.DecodeError):
        return msgspec.json.decode(kept.read_bytes(), type=Types)
    from elftools.elf.elffile import ELFFile

    reader = _Reader()
    with binary.open("rb") as file:
        elf: Any = ELFFile(file)
        for unit in elf.get_dwarf_info().iter_CUs() if elf.has_dwarf_info() else ():
            for entry in unit.get_top_DIE().iter_children():
                reader.add(entry)
    with suppress(OSError):
        write_whole(kept, msgspec.json.encode(reader.types))
    return reader.types


class _Reader:
    def __init__(self) -> None:
        self.types = Types({0: Type()}, {}, [])

    def add(self, entry: Any) -> None:
        name, tag = _name(entry), _tag(entry)
        if name and tag in ("typedef", "base_type", *_RECORDS):
            self.types.by_name[name] = self._number(entry)
        if name and tag == "variable" and (address := _address(entry)):
            self.types.variables.append(Member(name, address, self._type_of(entry)))

    def _type_of(self, entry: Any) -> int:
        if "DW_AT_type" not in entry.attributes:
            return 0
        return self._number(entry.get_DIE_from_attribute("DW_AT_type"))

    def _number(self, entry: Any) -> int:
        tag, number, known = _tag(entry), int(entry.offset), self.types.by_number
        if tag in _WRAPPERS:
            return self._type_of(entry)
        if number in known:
            return number
        known[number] = made = Type(bytes=_value(entry, "byte_size"))  # first: it may name itself
        if tag == "pointer_type":
            made.kind, made.bytes = "pointer", 8
            made.item = self._type_of(entry)
        elif tag == "array_type":
            made.kind, made.item = "array", self._type_of(entry)
            made.bytes = known[made.item].bytes
            for axis in entry.iter_children():
                made.bytes *= _value(axis, "count") or _value(axis, "upper_bound", -1) + 1
        elif tag in _RECORDS:
            made.kind = "struct"
            made.members = [
                Member(_name(each), _offset(each), self._type_of(each))
                for each in entry.iter_children()
                if _tag(each) in ("member", "inheritance")
            ]
        return number


def _tag(entry: Any) -> str:
    return str(entry.tag).removeprefix("DW_TAG_")


def _name(entry: Any) -> str:
    found = entry.attributes.get("DW_AT_name")
    return found.value.decode(errors="replace") if found else ""


def _value(entry: Any, attribute: str, otherwise: int = 0) -> int:
    found = entry.attributes.get(f"DW_AT_{attribute}")
    return found.value if found and isinstance(found.value, int) else otherwise


def _offset(member: Any) -> int:
    return _value(member, "data_member_location") or _value(member, "data_bit_offset") // 8


def _address(variable: Any) -> int:
    from elftools.dwarf.dwarf_expr import DWARFExprParser

    location = variable.attributes.get("DW_AT_location")
    if not location or location.form != "DW_FORM_exprloc" or not location.value:
        return 0
    if location.value[0] not in (_ADDRESS, _ADDRESS_INDEX):
        return 0
    first, *rest = DWARFExprParser(variable.cu.structs).parse_expr(location.value)
    if rest:
        return 0
    if first.op == _ADDRESS:
        return int(first.args[0])
    return int(variable.dwarfinfo.get_addr(variable.cu, first.args[0]))
