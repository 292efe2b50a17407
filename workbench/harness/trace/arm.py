"""Copy a block of 64-bit Arm code so that it leaves a trace. Compare x86.py.

Every instruction is one word, and the few that depend on their own address are known by their
bits. All others are copied as they are. Arm cannot store or jump far without a register, so the
copy borrows x0 and x1, and keeps them below the stack pointer, where nothing else may lie.
"""

import re
import struct

import capstone

from workbench.errors import WorkbenchError
from workbench.harness.trace import arm_effects
from workbench.harness.trace.program import (
    LONGEST_BLOCK,
    Block,
    Branch,
    Instruction,
    Operand,
    Places,
)

_SAVE = 0xA9BF07E0  # stp x0, x1, [sp, -16]!
_RESTORE = 0xA8C107E0  # ldp x0, x1, [sp], 16
_LINK, _STACK = 30, 31
_EXIT_WORDS = 6  # of `_exit_to`
# For each kind of load from a fixed address, the same load from [x0], and its bytes.
_LITERAL_LOADS = {
    0x18: (0xB9400000, 4),
    0x58: (0xF9400000, 8),
    0x98: (0xB9800000, 4),
    0xD8: (0xF9800000, 1),
    0x1C: (0xBD400000, 4),
    0x5C: (0xFD400000, 8),
    0x9C: (0x3DC00000, 16),
}


class Translator:
    RETURN = struct.pack("<I", 0xD65F03C0)

    def __init__(self, places: Places) -> None:
        self._places = places
        self._decoder = capstone.Cs(capstone.CS_ARCH_ARM64, capstone.CS_MODE_ARM)

    def translate(self, code: bytes, address: int, code_address: int) -> Block:
        block = Block(code_address)
        _emit(block, _RESTORE)  # the dispatcher jumped here through x0
        # A store between an exclusive load and its store can make that fail for ever.
        is_exclusive = False
        for offset in range(0, len(code) - 3, 4):
            here, word = address + offset, int.from_bytes(code[offset : offset + 4], "little")
            decoded = next(self._decoder.disasm_lite(code[offset : offset + 4], here), None)
            name, text = decoded[2:] if decoded else (".inst", hex(word))
            it = arm_effects.describe(here, name, text)
            if not is_exclusive and (memory := arm_effects.memory_of(name, text)):
                operand, base, index = memory
                operand.base_at, operand.index_at = (
                    self._store(block, base),
                    self._store(block, index),
                )
                it.operands.append(operand)
            block.instructions.append(it)
            block.end = here + 4
            if is_exclusive and it.branch == Branch.CONDITIONAL:
                _emit(block, _aimed(word, 2), 0x14000000 | _EXIT_WORDS + 1)
                self._exit_to(block, here + 4 * _distance(word))
                it.branch = Branch.NONE
            elif it.branch:
                self._copy_branch(block, it, word)
                return block
            else:
                _copy(block, it, word)
            if re.fullmatch(r"(lda?|stl?)x[rp][bh]?", name):
                is_exclusive = name.startswith("ld")
            if len(block.instructions) >= LONGEST_BLOCK and not is_exclusive:
                break
        self._exit_to(block, block.end)
        return block

    def _store(self, block: Block, register: int | None) -> int:
        """Add a register's value to the trace, and say where among the block's values it is."""
        if register is None:
            return -1
        at = block.reserve(8)
        place = self._places.values + at
        into_x1 = 0x910043E1 if register == _STACK else _move(1, register)  # add x1, sp, 16
        _emit(block, _SAVE, into_x1)
        pages = (place >> 12) - (block.here >> 12)
        _emit(block, 0x90000000 | (pages & 3) << 29 | (pages >> 2 & 0x7FFFF) << 5)  # adrp x0
        _emit(block, 0xF9000001 | place % 4096 // 8 << 10, _RESTORE)  # str x1, [x0, offset]
        return at

    def _copy_branch(self, block: Block, it: Instruction, word: int) -> None:
        if it.branch == Branch.CONDITIONAL:
            _emit(block, _aimed(word, 1 + _EXIT_WORDS))
            self._exit_to(block, block.end)
            self._exit_to(block, it.address + 4 * _distance(word))
        elif it.branch == Branch.DIRECT:
            if word >> 31:
                _set(block, _LINK, block.end)
            self._exit_to(block, it.address + 4 * _signed(word, 26))
        elif word & 0xFF9FFC1F == 0xD61F0000:  # br, blr or ret
            _emit(block, _SAVE, _move(0, word >> 5 & 31))
            if word >> 21 & 1:
                _set(block, _LINK, block.end)
            self._leave(block)
        else:  # it authenticates a pointer as it jumps
            raise WorkbenchError(f"the instruction {it.text} cannot be traced")

    def _exit_to(self, block: Block, address: int) -> None:
        _emit(block, _SAVE)
        _set(block, 0, address)
        self._leave(block)

    def _leave(self, block: Block) -> None:
        _emit(block, 0x14000000 | (self._places.leave_block - block.here) // 4 % 2**26)


def _copy(block: Block, it: Instruction, word: int) -> None:
    register = word & 31
    if word & 0x1F000000 == 0x10000000:  # adr or adrp
        distance = _signed((word >> 5 & 0x7FFFF) << 2 | word >> 29 & 3, 21)
        page = (it.address >> 12) + distance << 12
        _set(block, register, page if word >> 31 else it.address + distance)
    elif word >> 24 in _LITERAL_LOADS:
        load, size = _LITERAL_LOADS[word >> 24]
        address = it.address + 4 * _signed(word >> 5, 19)
        base = 2 if register == 0 else 0  # any that the load does not write
        _emit(block, 0xF81F0FE0 | base)  # str base, [sp, -16]!
        _set(block, base, address)
        _emit(block, load | base << 5 | register, 0xF84107E0 | base)  # ldr base, [sp], 16
        it.operands.append(Operand(address, size, arm_effects.kind_of(it.text)))
    else:
        _emit(block, word)


def _emit(block: Block, *words: int) -> None:
    block.code += struct.pack(f"<{len(words)}I", *words)


def _set(block: Block, register: int, value: int) -> None:
    """One movz and three movk."""
    for part, opcode in enumerate((0xD2800000, 0xF2800000, 0xF2800000, 0xF2800000)):
        _emit(block, opcode | part << 21 | (value >> 16 * part & 0xFFFF) << 5 | register)


def _move(target: int, source: int) -> int:
    return 0xAA0003E0 | source << 16 | target


def _signed(value: int, bits: int) -> int:
    return (value & (1 << bits) - 1) - ((value >> bits - 1 & 1) << bits)


def _distance_bits(branch: int) -> int:
    return 14 if branch & 0x7E000000 == 0x36000000 else 19  # tbz and tbnz reach less far


def _distance(branch: int) -> int:
    """Of a conditional branch, in words."""
    return _signed(branch >> 5, _distance_bits(branch))


def _aimed(branch: int, words: int) -> int:
    return branch & ~((1 << _distance_bits(branch)) - 1 << 5) | words << 5
