"""What a translator makes of one block of machine code. The fields are those of `trace/types.h`."""

from dataclasses import dataclass, field
from enum import IntEnum
from typing import NamedTuple, Protocol

LONGEST_BLOCK = 24  # instructions; the values that they store must fit in `MOST_VALUES`

Access = IntEnum("Access", "LOAD STORE UPDATE PREFETCH", start=0)
Branch = IntEnum("Branch", "NONE CONDITIONAL DIRECT INDIRECT RETURN", start=0)
Unit = IntEnum("Unit", "INTEGER MULTIPLIER VECTOR BRANCHES LOADS STORES", start=0)


class Cost(NamedTuple):
    latency: int  # cycles, not counting a load
    unit: Unit = Unit.INTEGER
    unit_uses: int = 1
    slots: int = 1


@dataclass
class Operand:
    displacement: int
    bytes: int
    kind: Access
    base_at: int = -1
    index_at: int = -1
    mask_at: int = -1
    repeats_at: int = -1
    scale: int = 1
    lanes: int = 1
    delay: int = 0
    index_bytes: int = 8
    index_is_signed: bool = True
    mask_is_bits: bool = False


@dataclass(slots=True)
class Instruction:
    address: int
    text: str
    cost: Cost
    sources: set[int]  # registers, numbered from 1
    address_sources: set[int]
    results: set[int]
    operands: list[Operand]
    branch: Branch = Branch.NONE
    updated_base: int = 0


@dataclass(slots=True)
class Block:
    """Instructions up to the first branch, and a copy of them that leaves a trace."""

    code_address: int  # where the copy will lie
    code: bytearray = field(default_factory=bytearray)
    instructions: list[Instruction] = field(default_factory=list)
    value_bytes: int = 0  # of the registers that the copy stores
    end: int = 0  # the address after the original

    @property
    def here(self) -> int:
        return self.code_address + len(self.code)

    def reserve(self, size: int) -> int:
        """Room among the block's values for one more register."""
        self.value_bytes += size
        return self.value_bytes - size


class Places(NamedTuple):
    """Addresses that copies use."""

    spare: int  # room for one register
    values: int
    leave_block: int
    thread: int  # where thread-local variables are counted from


class Translator(Protocol):
    RETURN: bytes

    def translate(self, code: bytes, address: int, code_address: int) -> Block:
        """The block at the start of `code`, which lies at `address`."""
