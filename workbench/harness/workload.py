"""A workload is the inputs of one column of cells: each subject gets exactly these."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

Mode = Literal["replay", "unseen"]
Parameters = Mapping[str, int | str]


@dataclass(frozen=True, eq=False)
class Workload:
    """`replay` repeats its one input. `unseen` takes each input once, after all of `warm_up`."""

    name: str
    mode: Mode
    parameters: Parameters
    inputs: Sequence[Any] = ()
    warm_up: Sequence[Any] = ()
    input_bytes: Sequence[int] = ()  # of each input, for throughput
    expected: Sequence[bytes] | None = None  # the oracle's answer to each input
    empty_input: Any = None  # an input that needs no work, to time the call itself
    cores: int = 1
    reloads: bool = False  # load in the cell itself: a pool of threads does not survive a fork
    detailed: bool = True  # whether probes other than the clock spend their time on it
    unavailable: str = ""  # why it cannot be measured, if it cannot
    details: Mapping[str, str] = field(default_factory=dict)
    own_bytes: Sequence[int] = ()  # of each input, less a table that they share, if they do
    items: int = 0  # that the median call works through, such as keys

    def __str__(self) -> str:
        sizes = [f"{name} {value}" for name, value in self.parameters.items()]
        return ", ".join([self.name, *sizes, self.mode])
