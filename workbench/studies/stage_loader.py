"""How a worker loads one of our stages, or a user's C file."""

from pathlib import Path

from workbench.harness.subject import Loaded
from workbench.native.build import Toolchain
from workbench.tokenizer.stages import load_stage


def stage(source: str | Path, model: Path, toolchain: Toolchain) -> Loaded:
    loaded = load_stage(source, model, toolchain)
    return Loaded(
        loaded.encode,
        answer=lambda _count: loaded.ids().tobytes(),
        figures=lambda _: {
            "table_bytes": loaded.table_bytes,
            "huge_bytes": loaded.pages().huge_bytes,
        },
        facts=lambda: {"pages": loaded.pages().source},
        binary=loaded.binary,
    )
