"""The machine code of a layout's hot loop, as it is timed, with the source that it came from."""

from pathlib import Path

from workbench.errors import WorkbenchError
from workbench.harness import binutils
from workbench.harness.binutils import Frame
from workbench.native.build import NATIVE, SOURCES, Toolchain
from workbench.studies.tokenizing.stages import compile_stage

_ONCE_A_WORD = {"start_lattice", "backtrack"}


def hot_loop(stage: Path, toolchain: Toolchain = NATIVE, function: str | None = None) -> str:
    """All that was inlined into `function`. By default: the trie walk, or else the whole search."""
    binary = compile_stage(stage, toolchain)
    code = binutils.instructions(binary)
    frames = binutils.frames(binary, code)

    def within(name: str) -> list[int]:
        names = {at: {frame.function for frame in chain} for at, chain in frames.items()}
        return [at for at in code if name in names[at] and not names[at] & _ONCE_A_WORD - {name}]

    chosen = [at for at in within(function or "search") if "nop" not in code[at]]  # padding
    if not function:
        walk = _lines_of_the_walk(SOURCES / "unigram/viterbi.h")
        on_walk = [at for at in chosen if any((f.file.name, f.line) in walk for f in frames[at])]
        chosen = on_walk or chosen
    if not chosen:
        raise WorkbenchError(f"{stage.name} has no code from `{function or 'search'}`.")

    following = dict(zip(code, list(code)[1:], strict=False))
    lines, last, expected = [f"; {len(chosen)} instructions"], None, chosen[0]
    for at in chosen:
        if at != expected:
            lines.append("    ...")
        frame: Frame = frames[at][0]
        if frame != last:
            lines.append(f"; {frame.file.name}:{frame.line}  {frame.code()}")
        lines.append(f"{at:8x}:  {code[at]}")
        last, expected = frame, following.get(at, 0)
    return "\n".join(lines)


def _lines_of_the_walk(viterbi: Path) -> set[tuple[str, int]]:
    """The innermost loop of the shared search."""
    lines = viterbi.read_text(encoding="utf-8").split("\n")
    first = max(number for number, line in enumerate(lines) if line.lstrip().startswith("for ("))
    closing = lines[first].partition("for")[0] + "}"
    return {(viterbi.name, number + 1) for number in range(first, lines.index(closing, first) + 1)}
