"""What a 64-bit Arm instruction reads, writes and costs, from its text.

Arm's syntax is regular: results come first, and an address is in brackets. The costs are typical
of Neoverse cores, in Arm's software optimization guides.
"""

import re

from workbench.harness.trace.program import Access, Branch, Cost, Instruction, Operand, Unit

_FIRST_VECTOR, _FLAGS = 33, 65  # x0 to x30 and sp are numbered from 1
_REGISTER = re.compile(r"(?<![\w.#])(?:([xwbhsdqvz])(\d+)|sp)\b")
_ADDRESS = re.compile(
    r"\[(x\d+|sp)(?:, (?:#(-?\w+)|([xw])(\d+)(?:, (\w+)(?: #(\d))?)?))?[^]]*\](.*)"
)
_BYTES = {"b": 1, "h": 2, "w": 4, "s": 4, "x": 8, "d": 8, "q": 16, "v": 16, "z": 16}

_BRANCHES = {
    r"bc?\..*|[ct]bn?z": Branch.CONDITIONAL,
    r"bl?": Branch.DIRECT,
    r"bl?r(a[ab]z?)?": Branch.INDIRECT,
    r"ret(a[ab])?": Branch.RETURN,
}
_ATOMIC = re.compile(r"cas.*|swp.*|(ld|st)(add|clr|set|eor|[su]m(ax|in)).*")
_NO_RESULT = re.compile(r"st(?!l?x).*|f?c?cm[pn]e?|tst|prfu?m|msr|dc")
_UPDATES = re.compile(r"movk|bf(i|xil|m)|ins|f?ml[as]|[su]ml[as]l2?|[su]dot|b(it|if|sl)|tbx|cas.*")
_SETS_FLAGS = re.compile(r"f?c?cm[pn]e?|tst|(add|sub|and|bic|neg|adc|sbc)s")
_READS_FLAGS = re.compile(
    r"bc?\..*|f?cs(el|et|etm|inc|inv|neg)|c(inc|inv|neg)|f?ccm[pn]e?|(adc|sbc)s?"
)

# The first pattern that matches the whole mnemonic counts.
_INTEGER_COSTS = {
    "nop|hint|bti|pac.*|aut.*": Cost(0, unit_uses=0),
    "[su]?m(ul|add|sub|neg)[lh]?|crc32.*": Cost(3, Unit.MULTIPLIER),
    "[su]div": Cost(12, Unit.MULTIPLIER, unit_uses=10),
    "svc": Cost(100, slots=30),
    ".*": Cost(1),
}
_VECTOR_COSTS = {
    "fdiv|fsqrt": Cost(12, Unit.VECTOR, unit_uses=16),
    "fn?m(add|sub)|f?ml[as]|mul|.*(add|max|min)l?v": Cost(4, Unit.VECTOR),
    "fmul|.*cvt.*": Cost(3, Unit.VECTOR),
    ".*": Cost(2, Unit.VECTOR),
}


def describe(address: int, name: str, text: str) -> Instruction:
    """All but its operands in memory."""
    branch = next((kind for key, kind in _BRANCHES.items() if re.fullmatch(key, name)), Branch.NONE)
    memory = _ADDRESS.search(text)
    data = text[: memory.start()] if memory else text
    named, addressing = _registers(data), _registers(memory[0]) if memory else []
    is_atomic = _ATOMIC.fullmatch(name)
    if branch or _NO_RESULT.fullmatch(name):
        results = [31] * name.startswith("bl")  # x30
        sources = named
    elif name.startswith("ld") and not is_atomic:
        results, sources = named, []
    elif is_atomic and not name.startswith("cas"):
        results, sources = named[1:], named[:1]
    else:
        keeps_the_rest = _UPDATES.fullmatch(name) or "]" in data.partition(",")[0]
        results, sources = named[:1], named if keeps_the_rest else named[1:]
    sources = sources + [_FLAGS] * bool(_READS_FLAGS.fullmatch(name))
    results = results + [_FLAGS] * bool(_SETS_FLAGS.fullmatch(name))

    if branch:
        cost = Cost(1, Unit.BRANCHES)
    elif memory:
        cost = Cost(8, slots=2) if is_atomic else Cost(0, unit_uses=0)
    else:
        costs = _VECTOR_COSTS if max(named, default=0) >= _FIRST_VECTOR else _INTEGER_COSTS
        cost = next(cost for pattern, cost in costs.items() if re.fullmatch(pattern, name))
    updated_base = addressing[0] if memory and memory[7] else 0  # `[x0, #8]!` or `[x0], #8`
    registers = set(sources), set(addressing), set(results)
    return Instruction(
        address, f"{name} {text}".strip(), cost, *registers, [], branch, updated_base
    )


def memory_of(name: str, text: str) -> tuple[Operand, int, int | None] | None:
    """Its operand in memory, and the numbers of its base and index registers.

    >>> operand, base, index = memory_of("ldr", "d0, [x1, w2, uxtw #3]")
    >>> operand.bytes, operand.scale, operand.index_bytes, base, index
    (8, 8, 4, 1, 2)
    """
    found = _ADDRESS.search(text)
    if not found:
        return None
    base, displacement, width, index, extension, shift, _ = found.groups()
    size = _size(name, text[: found.start()])
    operand = Operand(int(displacement or "0", 0) % 2**64, size, kind_of(name))
    operand.scale = 1 << int(shift or 0)
    operand.index_bytes = 4 if width == "w" else 8
    operand.index_is_signed = extension != "uxtw"
    return operand, 31 if base == "sp" else int(base[1:]), int(index) if index else None


def kind_of(name: str) -> Access:
    if _ATOMIC.fullmatch(name):
        return Access.UPDATE
    return {"st": Access.STORE, "pr": Access.PREFETCH}.get(name[:2], Access.LOAD)


def _size(name: str, data: str) -> int:
    if re.fullmatch(r"ld[1-4]r|(ld|st)[1-4]", name):  # a list of vectors, or of one lane of each
        shapes = re.findall(r"\.(\d*)([bhsd])", data)
        return sum(_BYTES[lane] * (1 if name[-1] == "r" else int(n or 1)) for n, lane in shapes)
    last = re.findall(r"\b([xwbhsdqz])(?:\d+|zr)\b", data)[-1:]
    if not last or name.startswith("pr"):
        return 1
    is_narrow = last[0] in "xw" and name[-1] in "bhw"
    return _BYTES[name[-1] if is_narrow else last[0]] * (
        2 if re.search(r"p(sw)?$", name) and name != "swp" else 1
    )


def _registers(text: str) -> list[int]:
    return [
        32 if not kind else int(number) + (1 if kind in "xw" else _FIRST_VECTOR)
        for kind, number in _REGISTER.findall(text)
    ]
