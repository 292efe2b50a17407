"""What a run records of a subject that we compile."""

import shlex
from pathlib import Path

from workbench.native.build import Toolchain


def build_details(binary: Path, toolchain: Toolchain) -> dict[str, str]:
    flags = shlex.join([*toolchain.command(), *toolchain.all_flags()])
    return {"version": binary.stem, "flags": flags}
