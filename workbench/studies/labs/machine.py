"""The machine that grades: one simulated core, one instruction set, and what a lab may call.

None of it depends on the computer at hand. Changing it changes grades.
"""

import platform
import re
import subprocess
from pathlib import Path

from workbench.harness.record import Cache
from workbench.harness.trace.model import Core, Memory, Model
from workbench.harness.traces import Trace
from workbench.native.build import NATIVE

_PAGE = 4096
MODEL = Model(
    ghz=3.0,
    caches={
        "L1d": Cache(32 << 10, 8),
        "L2": Cache(1 << 20, 16),
        "L3": Cache(4 << 20, 16),
        "TLB1": Cache(64 * _PAGE, 4, _PAGE),
        "TLB2": Cache(1024 * _PAGE, 8, _PAGE),
    },
    core=Core(width=4, window=200, penalty=15, l1=4, l2=14, miss_buffers=12),
    memory=Memory(l3=40, memory=200, walk=30, line=8, has_huge_tlb_entries=False),
    pages="small",
)

_INSTRUCTION_SETS = {
    "x86_64": ("-march=x86-64-v2", "-fcf-protection=none"),
    "aarch64": ("-march=armv8-a",),
}
# Compilers and distributions differ in what they do unasked. A starter must stay slow in all.
_FLAGS = (
    *("-std=gnu11", "-O2", "-g", "-Wall", "-fPIC", "-shared", "-mtune=generic"),
    *("-fno-tree-vectorize", "-fno-tree-slp-vectorize", "-fno-builtin-malloc", "-fno-builtin-free"),
    *("-fno-stack-protector", "-U_FORTIFY_SOURCE", "-Werror=implicit-function-declaration"),
)
_LIBRARY = re.compile(
    r"(m|c|re|aligned_)alloc|posix_memalign|free|mem(cpy|move|set|cmp|r?chr)|bcmp|qsort|bsearch"
    r"|str(n?len|n?cmp|n?cpy|r?chr)|(__ctype_\w+_loc|to(lower|upper))|abort|__assert_fail"
    r"|f?printf|f?puts|f?putc|putchar|fwrite|fflush|stdout|stderr"
    r"|__cxa_finalize|__gmon_start__|_ITM_\w+|"  # the compiler's own start-up code
)
_BEYOND = re.compile(r"^(syscall|sysenter|int|svc)\b|\b[yz]mm\d|\bz\d+\.")


class Rejected(Exception):
    """A submission gets no counts. The arguments are a verdict's `status` and `cause`."""


def build(source: Path, binary: Path) -> None:
    command = [*NATIVE.command(), *_FLAGS, *_INSTRUCTION_SETS[platform.machine()]]
    result = subprocess.run(
        [*command, source.name, "-o", str(binary)],
        cwd=source.parent,
        capture_output=True,
        text=True,
        errors="replace",
        check=False,
    )
    if result.returncode:
        raise Rejected("does not compile", "\n".join(result.stderr.splitlines()[:30])[:3000])


def check_symbols(binary: Path, needed: list[str]) -> None:
    """The kernel, a thread or another process would do work that the trace does not see."""
    from elftools.elf.elffile import ELFFile
    from elftools.elf.sections import SymbolTableSection

    with binary.open("rb") as file:
        table = ELFFile(file).get_section_by_name(".dynsym")
        assert isinstance(table, SymbolTableSection)
        is_import = {each.name: each["st_shndx"] == "SHN_UNDEF" for each in table.iter_symbols()}
    if missing := [name for name in needed if is_import.get(name, True)]:
        raise Rejected("does not compile", f"it must define {missing[0]}, and not as static")
    imports = (name for name in is_import if is_import[name])
    if others := sorted(name for name in imports if not _LIBRARY.fullmatch(name)):
        allowed = "libc's functions for allocation, memory, strings, sorting and printing"
        raise Rejected("not allowed", f"it uses {', '.join(others)}. A lab may call {allowed}")


def check_instructions(trace: Trace) -> None:
    for each in trace.instructions:
        if _BEYOND.search(each.text):
            rule = "A lab makes no system calls, and its vectors have 16 bytes"
            raise Rejected("not allowed", f"it runs `{each.text}`. {rule}")
