"""From an address in a binary to its instruction and its lines of source."""

import re
import subprocess
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from workbench.errors import WorkbenchError
from workbench.native.build import SOURCES


@dataclass(frozen=True)
class Frame:
    function: str
    file: Path
    line: int

    def code(self) -> str:
        if not self.file.is_file():
            return ""
        lines = self.file.read_text(encoding="utf-8-sig", errors="replace").split("\n")
        return lines[self.line - 1].strip() if 0 < self.line <= len(lines) else ""


def our_copy(file: str) -> Path:
    """Installs share their binaries, so one may name our C in an install that has changed or gone.

    >>> our_copy("/gone/workbench/native/probes/loop.c") == SOURCES / "probes/loop.c"
    True
    """
    _, is_ours, rest = file.rpartition("/workbench/native/")
    return SOURCES / rest if is_ours and (SOURCES / rest).is_file() else Path(file)


def instructions(binary: Path) -> dict[int, str]:
    listing = _run("objdump", "--disassemble", "--no-show-raw-insn", str(binary))
    found = re.findall(r"^ *([0-9a-f]+):\s+(.*)", listing, re.MULTILINE)
    return {int(address, 16): re.sub(r"\s*(<.*|# .*)", "", text) for address, text in found}


def frames(binary: Path, addresses: Iterable[int]) -> dict[int, list[Frame]]:
    """For each address: where it was written, then each call that it was inlined through."""
    options = ("--addresses", "--functions", "--inlines", "--pretty-print", "--demangle")
    found: dict[int, list[Frame]] = {}
    asked = "\n".join(map(hex, addresses))
    for line in _run("addr2line", *options, f"--exe={binary}", input=asked).splitlines():
        if start := re.match(r"0x([0-9a-f]+):", line):
            chain = found[int(start[1], 16)] = []
        if place := re.match(r"(?:0x\w+:| \(inlined by\)) (.+?) at (.*):(\d+)", line):
            function = re.sub(r"(?<=\w)[(<].*", "", place[1])  # C++ adds its parameters' types
            chain.append(Frame(function, our_copy(place[2]), int(place[3])))
    return found


def _run(*command: str, input: str = "") -> str:
    try:
        result = subprocess.run(
            command, input=input, capture_output=True, errors="surrogateescape", check=False
        )
    except OSError as error:
        raise WorkbenchError(f"This needs {command[0]} (Debian: apt install binutils).") from error
    if result.returncode:
        raise WorkbenchError(f"{command[0]} failed: {result.stderr.strip()}")
    return result.stdout
