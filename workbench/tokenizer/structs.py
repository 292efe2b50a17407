"""Hand the records of `records.py` to C, as structs."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from workbench.native.build import SOURCES


def declarations(*headers: str) -> str:
    """These headers as cffi can parse them, so that each struct is written once."""
    return re.sub(r"(?m)^#.*$", "", "".join((SOURCES / h).read_text("utf-8") for h in headers))


class Structs:
    """Makes structs, and keeps alive all that they point to."""

    def __init__(self, ffi: Any) -> None:
        self._ffi = ffi
        self._kept: list[object] = []

    def new(self, kind: str, record: Mapping[str, object]) -> Any:
        """Raises TypeError unless the record has exactly the struct's fields."""
        made = self._ffi.new(f"{kind} *")
        self._kept.append(made)
        self._fill(made[0], record)
        return made

    def _fill(self, struct: Any, record: Mapping[str, Any]) -> None:
        kind = self._ffi.typeof(struct)
        fields = dict(kind.fields)
        sizes = {f"{name}_size" for name in fields} & fields.keys()
        if wrong := (fields.keys() - sizes) ^ record.keys():
            faults = (f"{'unknown' if n in record else 'missing'} field {n}" for n in sorted(wrong))
            raise TypeError(f"{kind.cname}: {', '.join(faults)}")
        for name, value in record.items():
            field = fields[name].type
            if value is None and field.kind in ("pointer", "struct"):
                continue
            if field.kind == "struct":
                self._fill(getattr(struct, name), value)
                continue
            if f"{name}_size" in sizes:
                setattr(struct, f"{name}_size", len(value))
            self._kept.append(self._convert(field, value))
            setattr(struct, name, self._kept[-1])

    def _convert(self, kind: Any, value: Any) -> Any:
        ffi = self._ffi
        if kind.kind == "enum":
            return kind.relements[value]
        if isinstance(value, np.ndarray):
            if kind.item.kind == "primitive" and ffi.sizeof(kind.item) != value.itemsize:
                raise TypeError(f"an array of {value.dtype} cannot be a {kind.cname}")
            return ffi.from_buffer(ffi.getctype(kind.item, "[]"), value)
        if isinstance(value, list):
            items = ffi.new(ffi.getctype(kind.item, "[]"), len(value))
            for item, record in zip(items, value, strict=True):
                self._fill(item, record)
            return items
        return value
