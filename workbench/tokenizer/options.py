"""How to truncate and pad. The fields and their meanings are those of `tokenizers` 1.x."""

import operator
from dataclasses import dataclass
from typing import Literal, get_args

Side = Literal["right", "left"]
Strategy = Literal["longest_first", "only_first", "only_second"]


def _check_choice(name: str, value: str, choices: object) -> None:
    if value not in get_args(choices):
        raise ValueError(f"{name} must be one of {get_args(choices)}, not {value!r}")


def check_count(name: str, value: int | None, lowest: int = 0) -> None:
    if isinstance(value, bool) or not (value is None or hasattr(value, "__index__")):
        raise TypeError(f"{name} must be an integer, not {value!r}")
    if value is not None and not lowest <= operator.index(value) < 1 << 31:
        raise ValueError(f"{name} must be from {lowest} to {(1 << 31) - 1:,}, not {value:,}")


@dataclass(frozen=True)
class Truncation:
    """`max_length` includes the special tokens. `direction="left"` keeps the end of a text."""

    max_length: int
    strategy: Strategy = "longest_first"
    direction: Side = "right"

    def __post_init__(self) -> None:
        check_count("max_length", self.max_length)
        _check_choice("strategy", self.strategy, Strategy)
        _check_choice("direction", self.direction, Side)

    def for_c(self) -> tuple[int, int, bool]:
        return self.max_length, get_args(Strategy).index(self.strategy), self.direction == "left"


@dataclass(frozen=True)
class Padding:
    """To `length`, or else to the longest row. `pad_id` defaults to the model's own."""

    length: int | None = None
    pad_to_multiple_of: int | None = None
    direction: Side = "right"
    pad_id: int | None = None
    pad_type_id: int = 0

    def __post_init__(self) -> None:
        for name in ("length", "pad_id", "pad_type_id"):
            check_count(name, getattr(self, name))
        check_count("pad_to_multiple_of", self.pad_to_multiple_of, lowest=1)
        _check_choice("direction", self.direction, Side)

    def for_c(self, model_pad_id: int | None) -> tuple[int, int, int, int, bool]:
        pad_id = model_pad_id if self.pad_id is None else self.pad_id
        if pad_id is None:
            raise ValueError("this model names no padding token: pass Padding(pad_id=...)")
        length = -1 if self.length is None else self.length
        multiple = self.pad_to_multiple_of or 1
        return length, multiple, pad_id, self.pad_type_id, self.direction == "left"
