"""Ask a compiler which files it reads, and which it would read in their place if they existed."""

import os
import re
import subprocess
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Includes:
    """Paths are as the compiler spells them, so one from `-Iinclude` is relative."""

    files: list[Path]  # in the order that they are read, without the system's
    shadows: list[Path]  # the same names in a user's folders, where a new file may take over


def find_includes(
    compiler: Sequence[str],
    flags: Sequence[str],
    unit: str,
    installed: Collection[Path],
    user_variables: Collection[str],
    language: str = "c",
) -> Includes:
    """Nothing if the compiler refuses the unit: compiling it will say why.

    The system's headers are those under `installed`, and where the compiler looks with neither
    `flags` nor the environment's `user_variables`.
    """
    environment = {**os.environ, "LC_ALL": "C"}
    files, searched = _preprocess([*compiler, *flags, f"-x{language}"], unit, environment)
    plain = {name: value for name, value in environment.items() if name not in user_variables}
    bare = [word for word in compiler if not word.startswith("-I")]
    system = {*_preprocess([*bare, f"-x{language}"], "", plain)[1], *installed}
    users = [folder for folder in searched if folder not in system]

    def is_system(file: Path) -> bool:
        nearest = next((each for each in file.parents if each in system or each in users), None)
        return nearest in system

    own = [file for file in files if not is_system(file)]
    names = {str(f.relative_to(each)) for f in files for each in searched if each in f.parents}
    shadows = {folder / name for folder in users for name in names}
    for header in own:  # a quoted name is first looked for beside the file that includes it
        quoted = re.findall(rb'#[ \t]*include[ \t]*"([^"]+)"', header.read_bytes())
        shadows.update(header.parent / os.fsdecode(name) for name in quoted)
    return Includes(own, sorted(shadows - set(files)))


def _preprocess(
    command: Sequence[str], unit: str, environment: Mapping[str, str]
) -> tuple[list[Path], list[Path]]:
    """The files that were read, and the folders that were searched or would be if they existed."""
    result = subprocess.run(
        [*command, "-w", "-v", "-M", "-MT", "unit", "-MF", "-", "-"],
        input=os.fsencode(unit),
        env=environment,
        capture_output=True,
        check=False,
    )
    if result.returncode:
        return [], []
    log = os.fsdecode(result.stderr)
    listed = log.partition("search starts here:")[2].partition("End of search list.")[0]
    folders = re.findall(r"^ (.+)$", listed, re.MULTILINE)
    folders += re.findall(r'^ignoring nonexistent directory "(.+)"$', log, re.MULTILINE)
    files = prerequisites(os.fsdecode(result.stdout))
    return [Path(each) for each in files if each != "-"], list(map(Path, folders))


def prerequisites(rule: str) -> list[str]:
    r"""
    >>> prerequisites("unit: my\\ files/a\\#1.h \\\n $$b.h\n")
    ['my files/a#1.h', '$b.h']
    """
    words = re.findall(r"(?:\\ |[^ \n])+", rule.partition(":")[2].replace("\\\n", " "))
    return [re.sub(r"\\([ #\t])", r"\1", word).replace("$$", "$") for word in words]
