"""Copy a block of x86-64 code so that it leaves a trace, and describe its instructions.

    original                     copy
                                 mov [values], rdi          what the address is made of
                                 mov [values + 8], rcx
    mov eax, [rdi + rcx*4]       mov eax, [rdi + rcx*4]
    cmp eax, edx                 cmp eax, edx
    jne elsewhere                jne, to one of two exits: each tells the dispatcher where to go

Nothing that is added changes a flag, a register or the stack. A call pushes the original's return
address, so `longjmp` and C++ exceptions work.
"""

import struct
from collections.abc import Callable
from functools import cache
from typing import Any

import iced_x86 as iced
from iced_x86 import Code, FlowControl, MemoryOperand, OpAccess, OpKind, Register, RegisterExt

from workbench.errors import WorkbenchError
from workbench.harness.trace import x86_costs
from workbench.harness.trace.program import (
    LONGEST_BLOCK,
    Access,
    Block,
    Branch,
    Instruction,
    Operand,
    Places,
)

_BRANCHES = {
    FlowControl.CONDITIONAL_BRANCH: Branch.CONDITIONAL,
    FlowControl.UNCONDITIONAL_BRANCH: Branch.DIRECT,
    FlowControl.CALL: Branch.DIRECT,
    FlowControl.INDIRECT_BRANCH: Branch.INDIRECT,
    FlowControl.INDIRECT_CALL: Branch.INDIRECT,
    FlowControl.RETURN: Branch.RETURN,
}
_READS = {OpAccess.READ, OpAccess.COND_READ, OpAccess.READ_WRITE, OpAccess.READ_COND_WRITE}
_WRITES = {OpAccess.WRITE, OpAccess.COND_WRITE, OpAccess.READ_WRITE, OpAccess.READ_COND_WRITE}
_CARRY, _OTHER_FLAGS = 1, 2  # cores rename these apart. No general register is numbered so low
_VECTOR_STORES = {
    16: Code.VEX_VMOVDQU_XMMM128_XMM,
    32: Code.VEX_VMOVDQU_YMMM256_YMM,
    64: Code.EVEX_VMOVDQU32_ZMMM512_K1Z_ZMM,
}
_UPPER_VECTOR_STORES = {  # registers 16 to 31
    16: Code.EVEX_VMOVDQU32_XMMM128_K1Z_XMM,
    32: Code.EVEX_VMOVDQU32_YMMM256_K1Z_YMM,
    64: Code.EVEX_VMOVDQU32_ZMMM512_K1Z_ZMM,
}
_SPARES = (Register.RAX, Register.RCX, Register.RDX, Register.RBX, Register.RSI, Register.RDI)
_EXIT_BYTES = 22  # of `_exit_to`

_whole: Callable[[Any], Any] = cache(RegisterExt.full_register)
_size = cache(RegisterExt.size)


class Translator:
    RETURN = b"\xc3"

    def __init__(self, places: Places) -> None:
        self._places = places
        self._encoder, self._analyst = iced.Encoder(64), iced.InstructionInfoFactory()
        self._formatter = iced.Formatter(iced.FormatterSyntax.INTEL)
        self._formatter.space_after_operand_separator = True
        self._formatter.rip_relative_addresses = True
        self._formatter.hex_prefix, self._formatter.hex_suffix = "0x", ""
        self._formatter.uppercase_hex = self._formatter.branch_leading_zeros = False
        self._formatter.show_branch_size = False

    def translate(self, code: bytes, address: int, code_address: int) -> Block:
        block, previous = Block(code_address), None
        for it in iced.Decoder(64, code, ip=address):
            original = code[it.ip - address : it.next_ip - address]
            if it.is_invalid or it.flow_control == FlowControl.XBEGIN_XABORT_XEND:
                raise WorkbenchError(f"the instruction {original.hex(' ')} cannot be traced")
            described = self._describe(block, it, previous)
            block.instructions.append(described)
            block.end, previous = it.next_ip, it
            if described.branch:
                self._copy_branch(block, it, original)
                return block
            if it.is_ip_rel_memory_operand:
                self._copy_relative(block, it)
            else:
                block.code += original
            if len(block.instructions) == LONGEST_BLOCK or it.flow_control != FlowControl.NEXT:
                break
        self._exit_to(block, block.end)
        return block

    # ---- What an instruction reads and writes ----

    def _describe(
        self, block: Block, it: iced.Instruction, previous: iced.Instruction | None
    ) -> Instruction:
        info = self._analyst.info(it)
        operands, address_sources = [], set()
        for memory in info.used_memory():
            operands.append(self._operand(block, it, memory))
            address_sources |= {_whole(memory.base), _whole(memory.index)}
        sources, results = set(), set()
        for used in info.used_registers():
            register = _whole(used.register)
            if used.access in _WRITES:
                results.add(register)
            # A write that may not happen, or of a byte or two, needs the old value.
            if used.access != OpAccess.WRITE or _size(used.register) < 4:
                sources.add(register)
        if x86_costs.name_of(it.mnemonic).startswith("prefetch"):
            operands.append(self._prefetch(block, it))
            address_sources = sources
        if it.is_stack_instruction and it.mnemonic != iced.Mnemonic.LEAVE:
            results.discard(Register.RSP)  # the front end keeps count of pushes and pops
        if it.mnemonic == iced.Mnemonic.VZEROUPPER:
            sources, results = set(), set()
        sources |= _flags(it.rflags_read)
        results |= _flags(it.rflags_modified)
        address_sources.discard(Register.NONE)
        is_system_call = it.mnemonic == iced.Mnemonic.SYSCALL
        branch = Branch.NONE if is_system_call else _BRANCHES.get(it.flow_control, Branch.NONE)
        cost = x86_costs.cost_of(it, previous, operands, branch)
        text = self._formatter.format(it)
        return Instruction(it.ip, text, cost, sources, address_sources, results, operands, branch)

    def _operand(self, block: Block, it: iced.Instruction, memory: iced.UsedMemory) -> Operand:
        reads, writes = memory.access in _READS, memory.access in _WRITES
        kind = Access.UPDATE if reads and writes else Access.STORE if writes else Access.LOAD
        size = iced.MemorySizeExt.size(memory.memory_size or it.memory_size)
        displacement = memory.displacement + self._places.thread * (memory.segment == Register.FS)
        operand = Operand(displacement % 2**64, size, kind, scale=memory.scale)
        operand.delay = x86_costs.load_delay(it)
        operand.base_at = self._store(block, memory.base)
        operand.index_at = self._store(block, memory.index)
        if it.is_string_instruction and it.has_rep_prefix and not it.rflags_written:
            operand.repeats_at = self._store(block, Register.RCX)
        if memory.vsib_size:  # a gather or a scatter: an index and a mask for each lane
            data = it.op1_register if writes else it.op0_register
            operand.index_bytes = memory.vsib_size
            operand.lanes = min(_size(memory.index) // memory.vsib_size, _size(data) // size)
            operand.mask_is_bits = it.has_op_mask
            operand.mask_at = self._store(block, it.op_mask or it.op2_register)
        return operand

    def _prefetch(self, block: Block, it: iced.Instruction) -> Operand:
        operand = Operand(it.memory_displacement, 1, Access.PREFETCH, scale=it.memory_index_scale)
        if not it.is_ip_rel_memory_operand:
            operand.base_at = self._store(block, it.memory_base)
            operand.index_at = self._store(block, it.memory_index)
        return operand

    # ---- The copy ----

    def _emit(self, block: Block, it: iced.Instruction) -> None:
        self._encoder.encode(it, block.here)
        block.code += self._encoder.take_buffer()

    def _store(self, block: Block, register: Any) -> int:
        """Add a register's value to the trace, and say where among the block's values it is."""
        if register == Register.NONE:
            return -1
        if RegisterExt.is_vector_register(register):
            size = _size(register)
            stores = _VECTOR_STORES if RegisterExt.number(register) < 16 else _UPPER_VECTOR_STORES
            code = stores[size]
        elif RegisterExt.is_k(register):
            size, code = 8, Code.VEX_KMOVW_M16_KR
        else:
            size, code, register = 8, Code.MOV_RM64_R64, _whole(register)
        at = block.reserve(size)
        _emit_relative(block, _store_of(code, register), self._places.values + at)
        return at

    def _borrow(self, block: Block, register: Any, value: int | None = None) -> None:
        _emit_relative(block, _store_of(Code.MOV_RM64_R64, register), self._places.spare)
        if value is not None:
            block.code += struct.pack("<BBQ", 0x48, 0xB8 + RegisterExt.number(register), value)

    def _copy_relative(self, block: Block, it: iced.Instruction) -> None:
        """The copy may lie too far away for an address relative to it, so a register holds that."""
        used = {_whole(each.register) for each in self._analyst.info(it).used_registers()}
        register = next(each for each in _SPARES if each not in used)
        self._borrow(block, register, it.ip_rel_memory_address)
        moved = it.copy()
        moved.memory_base, moved.memory_displacement, moved.memory_displ_size = register, 0, 0
        self._emit(block, moved)
        spare = _at(self._places.spare)
        self._emit(block, iced.Instruction.create_reg_mem(Code.MOV_R64_RM64, register, spare))

    def _copy_branch(self, block: Block, it: iced.Instruction, original: bytes) -> None:
        flow = it.flow_control
        if flow == FlowControl.CONDITIONAL_BRANCH:
            is_jcc = it.is_jcc_short_or_near  # else `jrcxz` or `loop`, which are always short
            opcode = bytes([0x70 + it.condition_code - 1]) if is_jcc else original[:-1]
            block.code += opcode + bytes([_EXIT_BYTES])
            self._exit_to(block, it.next_ip)
            self._exit_to(block, it.near_branch_target)
            return
        self._load_target(block, it)
        if flow in (FlowControl.CALL, FlowControl.INDIRECT_CALL):
            block.code += b"\xff\x35\x05\x00\x00\x00"  # push the word that follows the jump
            self._leave(block)
            block.code += struct.pack("<Q", it.next_ip)
        else:
            self._leave(block)

    def _load_target(self, block: Block, it: iced.Instruction) -> None:
        """Into rax, where the dispatcher expects it."""
        rax, move = Register.RAX, Code.MOV_R64_RM64
        if it.flow_control == FlowControl.RETURN:
            self._borrow(block, rax)
            block.code += b"\x58"  # pop rax
        elif it.op0_kind == OpKind.NEAR_BRANCH64:
            self._borrow(block, rax, it.near_branch_target)
        elif it.op0_kind == OpKind.REGISTER:
            self._borrow(block, rax)
            self._emit(block, iced.Instruction.create_reg_reg(move, rax, it.op0_register))
        elif it.is_ip_rel_memory_operand:
            self._borrow(block, rax, it.ip_rel_memory_address)
            self._emit(block, iced.Instruction.create_reg_mem(move, rax, MemoryOperand(rax)))
        else:
            self._borrow(block, rax)
            load = it.copy()
            load.code, load.op0_kind, load.op0_register = move, OpKind.REGISTER, rax
            load.op1_kind = OpKind.MEMORY
            self._emit(block, load)

    def _exit_to(self, block: Block, address: int) -> None:
        self._borrow(block, Register.RAX, address)
        self._leave(block)

    def _leave(self, block: Block) -> None:
        _emit_relative(block, b"\xe9", self._places.leave_block)


def _at(address: int) -> MemoryOperand:
    return MemoryOperand(Register.RIP, displ=address, displ_size=8)


@cache
def _store_of(code: Any, register: Any) -> bytes:
    """A store to a relative address, without the four bytes of that."""
    encoder = iced.Encoder(64)
    encoder.encode(iced.Instruction.create_mem_reg(code, _at(0), register), 0)
    return bytes(encoder.take_buffer()[:-4])


def _emit_relative(block: Block, opcode: bytes, address: int) -> None:
    block.code += opcode
    block.code += struct.pack("<i", address - (block.here + 4))


@cache
def _flags(bits: int) -> frozenset[int]:
    carry = iced.RflagsBits.CF
    return frozenset([_CARRY] * bool(bits & carry) + [_OTHER_FLAGS] * bool(bits & ~carry))
