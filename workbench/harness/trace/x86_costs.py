"""What each kind of x86-64 instruction costs, apart from its loads.

The figures are typical of Zen 3 and later, and of Skylake and later, in the tables of Agner Fog
and uops.info. Cores differ by a cycle here and there, and that is left out.
"""

import re
from collections.abc import Sequence
from functools import cache

import iced_x86 as iced
from iced_x86 import Mnemonic, OpKind, RegisterExt

from workbench.harness.trace.program import Branch, Cost, Operand, Unit

_VECTOR, _MULTIPLIER = Unit.VECTOR, Unit.MULTIPLIER

# The first pattern that matches the whole mnemonic counts.
_INTEGER_COSTS = {
    "nop|endbr64|pause|vzeroupper|prefetch.*": Cost(0, unit_uses=0),
    "imul|crc32|pdep|pext": Cost(3, _MULTIPLIER),
    "mulx?": Cost(3, _MULTIPLIER, slots=2),
    "i?div": Cost(14, _MULTIPLIER, unit_uses=7, slots=2),
    "tzcnt|xchg|bt[src]": Cost(2, slots=2),
    "bs[fr]|sh[lr]d": Cost(3, unit_uses=4, slots=4),
    "(movs|stos)[bwdq]": Cost(20, slots=20),
    "cmpxchg.*|xadd": Cost(8, slots=4),
    "syscall|cpuid|rdtscp?": Cost(100, slots=30),
    ".*": Cost(1),
}
_VECTOR_COSTS = {
    "v?(div|sqrt)[sp][sd]": Cost(13, _VECTOR, unit_uses=16),
    "vfn?m(add|sub).*": Cost(4, _VECTOR, unit_uses=2),
    "v?(add|sub|mul|round)[sp][sd]|v?pmul.*|v?pmadd.*|v?psadbw": Cost(3, _VECTOR, unit_uses=2),
    "v?cvt.*|v?u?comis[sd]|v?ptest|vtestp[sd]": Cost(4, _VECTOR, unit_uses=2, slots=2),
    "v?pmovmskb|v?movmskp[sd]|kmov.|kortest.": Cost(3, _VECTOR, unit_uses=4),
    "v?p(extr|insr)[bwdq]": Cost(3, _VECTOR, unit_uses=4, slots=2),
    "vperm(d|ps|q|pd|[bw]|[it]2.*)|vp?(compress|expand).*": Cost(5, _VECTOR, unit_uses=4, slots=2),
    "vperm2.*|v(extract|insert)[if].*|vpmov.*|vp?broadcast.*": Cost(3, _VECTOR, unit_uses=2),
    "v?pcmp[ei]str.": Cost(8, _VECTOR, unit_uses=8, slots=4),
    "v?ps[lr][la].*|v?p?(shuf|unpck|pack|blendv|alignr).*": Cost(1, _VECTOR, unit_uses=2),
    ".*": Cost(1, _VECTOR),
}
_MOVES = re.compile(
    r"mov|movzx|movsxd?|v?mov([au]p[sd]|dq[au]\d*|s[sd]|[dq])|push|pop|vp?broadcast.*"
)
_RENAMED = re.compile(r"mov|v?mov([au]p[sd]|dq[au]\d*)")
_FUSING = (Mnemonic.CMP, Mnemonic.TEST, Mnemonic.ADD, Mnemonic.SUB, Mnemonic.AND, Mnemonic.DEC)
_NAMES = {number: name.lower() for name, number in vars(Mnemonic).items() if name.isupper()}


def name_of(mnemonic: int) -> str:
    return _NAMES[mnemonic]


def cost_of(
    it: iced.Instruction,
    previous: iced.Instruction | None,
    operands: Sequence[Operand],
    branch: Branch,
) -> Cost:
    name = name_of(it.mnemonic)
    if branch:
        is_fused = branch == Branch.CONDITIONAL and previous and previous.mnemonic in _FUSING
        return Cost(0, Unit.BRANCHES, 0, slots=0) if is_fused else Cost(1, Unit.BRANCHES)
    if it.is_vsib:  # a gather is microcode: several slots for each lane
        lanes = operands[0].lanes
        return Cost(8, _VECTOR, unit_uses=3 * lanes, slots=8 + 4 * lanes)
    if operands and not it.is_string_instruction and _MOVES.fullmatch(name):
        return Cost(0, unit_uses=0)  # only a load or a store
    registers = [it.op_register(i) for i in range(it.op_count) if it.op_kind(i) == OpKind.REGISTER]
    if len(registers) == 2 and RegisterExt.size(registers[0]) >= 4 and _RENAMED.fullmatch(name):
        return Cost(0, unit_uses=0)  # the core gives the value a second name
    if name in ("movd", "movq", "vmovd", "vmovq"):
        return Cost(3, _VECTOR, unit_uses=4)  # from one register file to the other
    is_vector = any(RegisterExt.is_vector_register(r) or RegisterExt.is_k(r) for r in registers)
    return _listed(name, is_vector)


def load_delay(it: iced.Instruction) -> int:
    """A load takes a cycle longer with a scaled index, and three longer into a vector register."""
    into_vector = it.op0_kind == OpKind.REGISTER and RegisterExt.is_vector_register(it.op0_register)
    return 3 * into_vector + (it.memory_index_scale > 1)


@cache
def _listed(name: str, is_vector: bool) -> Cost:
    costs = _VECTOR_COSTS if is_vector else _INTEGER_COSTS
    return next(cost for pattern, cost in costs.items() if re.fullmatch(pattern, name))
