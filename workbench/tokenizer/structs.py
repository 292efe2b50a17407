"""Hand records of numpy arrays to C, as the structs of the `types.h` files."""

import re
from typing import Any

import numpy as np

from workbench.native.build import SOURCES
from workbench.tokenizer.patterns import find_spans, text_for
from workbench.tokenizer.splitting import split
from workbench.tokenizer.unicode import Record


def declarations(*headers: str) -> str:
    """These headers as cffi can parse them, so that each struct is written once."""
    return re.sub(r"(?m)^#.*$", "", "".join((SOURCES / h).read_text("utf-8") for h in headers))


class Structs:
    """Makes structs, and keeps alive all that they point to."""

    def __init__(self, ffi: Any) -> None:
        self._ffi = ffi
        self._kept: list[object] = []

    def new(self, kind: str, record: Record) -> Any:
        made = self._ffi.new(f"{kind} *")
        self._kept.append(made)
        self._fill(made[0], record)
        return made

    def _fill(self, struct: Any, record: Record) -> None:
        """A field `x_size` gets the length of `x`. Fields that the record lacks stay zero."""
        ffi = self._ffi
        for name, field in ffi.typeof(struct).fields:
            value, kind = record.get(name), field.type
            if name.endswith("_size") and name.removesuffix("_size") in record:
                value = len(record[name.removesuffix("_size")])
            if value is None:
                continue
            if kind.kind == "struct":
                self._fill(getattr(struct, name), value)
                continue
            if kind.kind == "enum":
                value = kind.relements[value]
            elif kind.kind == "function":
                value = ffi.callback(kind, _finder(ffi, value), error=-1)
            elif isinstance(value, np.ndarray):
                value = ffi.from_buffer(ffi.getctype(kind.item, "[]"), value)
            elif isinstance(value, list):
                records, value = value, ffi.new(ffi.getctype(kind.item, "[]"), len(value))
                for item, item_record in zip(value, records, strict=True):
                    self._fill(item, item_record)
            self._kept.append(value)
            setattr(struct, name, value)


def _finder(ffi: Any, wanted: str | list[Record]) -> Any:
    """A `span_finder` for the matches of a pattern, or for the words that some splits leave."""

    def find(address: Any, count: int, spans: Any) -> int:
        codes = np.frombuffer(ffi.buffer(address, 4 * count), np.uint32)
        try:
            if isinstance(wanted, str):
                found = np.array(list(find_spans(wanted, text_for(wanted, codes))))
            else:
                found = split(wanted, codes)
        except TimeoutError:
            return -1
        np.frombuffer(ffi.buffer(spans, 8 * (count + 1)), np.uint32)[: found.size] = found.ravel()
        return len(found)

    return find
