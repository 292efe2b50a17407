"""Copies of code that this CPU may not be able to run: AVX-512, and Arm."""

import struct

import numpy as np
import pytest
from elftools.elf.elffile import ELFFile

from workbench.harness.probes.geometry import PRESETS
from workbench.harness.trace import simulator
from workbench.harness.trace.model import Core, Memory, Model
from workbench.harness.trace.program import Access, Branch, Places
from workbench.native.build import Toolchain, compile_kernel
from workbench.studies.tokenizing.stages import compile_stage
from workbench.studies.unigram.study import BY_NAME

iced = pytest.importorskip("iced_x86", reason="needs x86-64")
from workbench.harness.trace import x86  # noqa: E402

PLACES = Places(spare=0x100000, values=0x100010, leave_block=0x90000, thread=0)
COPIES, ORIGINAL = 0x200000, 0x7000_0000_0000
MODEL = Model(3.0, PRESETS["xeon-8488c"], Core(), Memory(60, 300, 40, 8, True))


def decoded(code, address):
    return list(iced.Decoder(64, bytes(code), ip=address))


def test_an_avx512_gather_loads_the_lanes_that_its_mask_allows():
    gather = bytes.fromhex("62f27d41904c8f02")  # vpgatherdd zmm1{k1}, [rdi + zmm17*4 + 8]
    block = x86.Translator(PLACES).translate(gather + b"\xc3", ORIGINAL, COPIES)
    assert [format(each, "f") for each in decoded(block.code, COPIES)[:4]] == [
        "mov [100010h],rdi",
        "vmovdqu32 [100018h],zmm17",
        "kmovw [100058h],k1",
        "vpgatherdd zmm1{k1},[rdi+zmm17*4+8h]",
    ]
    played = simulator.Simulator(compile_kernel(simulator.KERNEL), [MODEL])
    played.add_block(block)
    played.record_loads(20)
    played.state.stage = played.lib.WARMING_CORES
    base, indices, mask = 2**30, range(-800, 800, 100), 0b1000_0000_0010_0101
    trace = np.frombuffer(struct.pack("<2Q16i3Q", 0, base, *indices, mask, 64, 0), np.uint64)
    played.play(trace.ctypes.data, trace.ctypes.data + trace.nbytes)
    addresses = [load.address for load in played.state.loads[0 : played.state.load_count]]
    assert addresses == [*(base + 4 * indices[lane] + 8 for lane in (0, 2, 5, 15)), 64]


def test_all_of_a_stage_built_for_avx512_is_copied_faithfully():
    with compile_stage(BY_NAME["fast"], Toolchain("x86-64-v4")).open("rb") as file:
        code = ELFFile(file).get_section_by_name(".text").data()
    translator, at, wide = x86.Translator(PLACES), 0, 0
    while at < len(code):
        block = translator.translate(code[at : at + 360], ORIGINAL + at, COPIES)
        originals = decoded(code[at : block.end - ORIGINAL], ORIGINAL + at)
        copies = decoded(block.code, COPIES)
        for original, described in zip(originals, block.instructions, strict=True):
            if described.branch:
                break
            while copies[0].code != original.code or is_ours(copies[0]):
                added = copies.pop(0)
                assert not added.rflags_modified and not added.is_stack_instruction
            copy = copies.pop(0)
            if original.is_ip_rel_memory_operand:
                assert copy.memory_base != iced.Register.RIP and copy.op_mask == original.op_mask
            else:
                assert copy == original
            wide += original.encoding == iced.EncodingKind.EVEX
        assert block.value_bytes <= 8 * 512
        at = block.end - ORIGINAL
    assert wide > 100


def is_ours(it):
    borrows = it.code == iced.Code.MOV_R64_IMM64 and it.immediate64 // 2**32 == ORIGINAL // 2**32
    return borrows or (it.is_ip_rel_memory_operand and it.ip_rel_memory_address < COPIES)


def test_an_arm_block_is_described_and_its_addresses_are_stored():
    capstone = pytest.importorskip("capstone")
    from workbench.harness.trace import arm

    # ldr d0, [x1, w2, uxtw #3];  ldp x3, x4, [sp], #16;  cmp x3, x4;  b.ne -12
    code = struct.pack("<4I", 0xFC625820, 0xA8C113E3, 0xEB04007F, 0x54FFFFA1)
    block = arm.Translator(PLACES).translate(code, ORIGINAL, COPIES)
    load, pair, compare, branch = block.instructions
    assert (load.operands[0].kind, load.operands[0].index_at) == (Access.LOAD, 8)
    assert pair.operands[0].bytes == 16 and pair.updated_base in pair.address_sources
    assert pair.results == compare.sources and compare.results == branch.sources
    assert branch.branch == Branch.CONDITIONAL
    decoder = capstone.Cs(capstone.CS_ARCH_ARM64, capstone.CS_MODE_ARM)
    texts = [" ".join(each[2:]) for each in decoder.disasm_lite(bytes(block.code), COPIES)]
    assert len(texts) == len(block.code) // 4 and texts[-1] == f"b #{PLACES.leave_block:#x}"
    assert "add x1, sp, #0x10" in texts and load.text in texts
