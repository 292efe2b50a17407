"""Compile C or C++ into the user's cache, once, and load it.

A binary is named `NAME_SOURCES_COMPILER`: a hash of everything that decides what it does
(sources, includes, flags, CPU, Python), then a hash of the compiler that made it. A new name
for new code matters, because `dlopen` of a path already loaded returns the old code.

Running a compiler takes longer than a whole load, so SOURCES follows only the quoted includes
that it can find by itself, which is all that our own C has. Before each build the compiler says
what it really reads. Any further files are listed in the cache, and their hash ends the name.
"""

import hashlib
import os
import platform
import re
import shlex
import shutil
import sys
from collections.abc import Iterable
from dataclasses import dataclass, replace
from importlib.machinery import EXTENSION_SUFFIXES, ExtensionFileLoader, ModuleSpec
from importlib.util import module_from_spec
from itertools import chain
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING

from workbench.cache import cache_folder, replacing, write_whole
from workbench.errors import WorkbenchError
from workbench.native import cpu

if TYPE_CHECKING:
    from workbench.native.includes import Includes

SOURCES = Path(__file__).parent

# Contraction into FMA would change f64 sums, and with them the ids.
# With DWARF 5, addr2line 2.40 names the wrong file for the first lines of code.
_FLAGS = ("-O3", "-gdwarf-4", "-Wall", "-Wextra", "-ffp-contract=off", "-fPIC", "-shared")
SANITIZERS = ("-O1", "-fsanitize=address,undefined", "-fno-sanitize-recover=all")

_LOCAL_INCLUDE = re.compile(rb'#[ \t]*include[ \t]*"([^"]+)"')
_INCLUDE_VARIABLES = ("CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH")
CPP_SUFFIXES = (".cpp", ".cc", ".cxx", ".c++", ".hpp")


class BuildError(WorkbenchError):
    """The compiler is missing or refused the code, or the cache cannot be written."""


@dataclass(frozen=True)
class Toolchain:
    """How to compile. `WORKBENCH_CFLAGS` is appended to every build."""

    target: str = "native"
    flags: tuple[str, ...] = ()
    compiler: str | None = None  # else $CC or cc; for C++, $CXX or c++
    language: str = "c"  # or "c++"

    def for_file(self, file: Path) -> "Toolchain":
        return replace(self, language="c++" if file.suffix.lower() in CPP_SUFFIXES else "c")

    def command(self) -> list[str]:
        variable, usual = ("CC", "cc") if self.language == "c" else ("CXX", "c++")
        return shlex.split(self.compiler or os.environ.get(variable) or usual)

    def all_flags(self) -> list[str]:
        from_environment = shlex.split(os.environ.get("WORKBENCH_CFLAGS", ""))
        linking = ["-undefined", "dynamic_lookup"] if sys.platform == "darwin" else []
        standard = "-std=gnu11" if self.language == "c" else "-std=gnu++20"
        ours = [standard, *_FLAGS, *cpu.target_flags(self.target), *linking]
        return [*ours, *self.flags, *from_environment]

    def libraries(self) -> list[str]:
        """`--cc clang` compiles C++ too, but does not link its standard library."""
        standard = "-lc++" if sys.platform == "darwin" else "-lstdc++"
        named = [flag for flag in self.all_flags() if flag.startswith("-l")]
        return [*named, *[standard] * (self.language == "c++"), "-lm"]


NATIVE = Toolchain()


@dataclass(frozen=True)
class Kernel:
    """C files, compiled in order as one unit. Relative paths start at `native/`.

    With `declarations` the result is a cffi module; without, a plain shared library.
    """

    name: str
    files: tuple[str | Path, ...]
    declarations: str | None = None

    def paths(self) -> list[Path]:
        return [SOURCES / file for file in self.files]

    def user_paths(self) -> list[str]:
        return [path for path in map(str, self.paths()) if not path.startswith(f"{SOURCES}/")]

    def unit(self) -> str:
        return "".join(f'#include "{path}"\n' for path in self.paths())


def load(kernel: Kernel, toolchain: Toolchain = NATIVE) -> ModuleType:
    """The kernel's cffi module, with `ffi` and `lib`."""
    path = compile_kernel(kernel, toolchain)
    return import_binary(path, path.stem)


def import_binary(path: Path, name: str) -> ModuleType:
    loader = ExtensionFileLoader(name, str(path))
    try:
        module = module_from_spec(ModuleSpec(name, loader, origin=str(path)))
        loader.exec_module(module)
    except ImportError as error:
        raise BuildError(f"Cannot load {path}: {error}") from error
    return module


def compile_kernel(kernel: Kernel, toolchain: Toolchain = NATIVE) -> Path:
    """The path of the kernel's binary, compiled now unless the cache has it."""
    path = cache_folder("native") / f"{_stem(kernel, toolchain)}_{_compiler_hash(toolchain)}.so"
    if _is_whole(path):
        return path
    place = [kernel.user_paths(), *map(os.environ.get, _INCLUDE_VARIABLES)]
    listing = path.with_name(f"{path.stem}_{_digest(place)}.includes")
    if found := _listed_binary(listing):
        return found
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        if further := _further_files(kernel, toolchain):
            write_whole(listing, os.fsencode("\0".join(further)))
            path = _binary_for(listing, further)
        _compile(kernel, toolchain, path)
    except OSError as error:
        raise BuildError(
            f"Cannot write compiled code to {path.parent}: {error.strerror}. "
            "Set WORKBENCH_CACHE to a writable folder."
        ) from error
    return path


def compile_or_find(kernel: Kernel, toolchain: Toolchain = NATIVE) -> Path:
    """Like `compile_kernel`, but where nothing can be compiled, any build that runs will do."""
    try:
        return compile_kernel(kernel, toolchain)
    except BuildError:
        targets = cpu.runnable_targets() if toolchain.target == "native" else [toolchain.target]
        for target in targets:
            stem = _stem(kernel, replace(toolchain, target=target))
            folder = cache_folder("native")
            plain = filter(_is_whole, folder.glob(f"{stem}_????????.so"))
            listed = filter(None, map(_listed_binary, folder.glob(f"{stem}_*.includes")))
            for path in chain(plain, listed):
                return path
        raise


def includes_of(kernel: Kernel, toolchain: Toolchain = NATIVE) -> "Includes":
    """What the compiler reads of our files and the user's."""
    from workbench.native.includes import find_includes

    flags, unit = [*toolchain.all_flags(), f"-I{SOURCES}"], kernel.unit()
    installed = []
    if kernel.declarations is not None:
        installed = _python_headers()
        flags += _python_flags()
        unit = f"#include <Python.h>\n{unit}"
    # Our own C needs nothing from these variables, and its cache must work on other machines.
    variables = _INCLUDE_VARIABLES if kernel.user_paths() else ()
    return find_includes(toolchain.command(), flags, unit, installed, variables, toolchain.language)


def _further_files(kernel: Kernel, toolchain: Toolchain) -> list[str]:
    """Those that decide the binary, and that `_stem` does not see. Some may not exist yet."""
    includes = includes_of(kernel, toolchain)
    seen = set(map(os.path.realpath, _read_with_includes(kernel.paths())))
    unseen = [file for file in includes.files if os.path.realpath(file) not in seen]
    shadows = [file for file in includes.shadows if not file.is_relative_to(SOURCES)]
    return list(map(str, [*unseen, *shadows]))


def _listed_binary(listing: Path) -> Path | None:
    try:
        path = _binary_for(listing, os.fsdecode(listing.read_bytes()).split("\0"))
    except OSError:
        return None
    return path if _is_whole(path) else None


def _binary_for(listing: Path, files: list[str]) -> Path:
    digest = _digest(map(_contents, files))
    return listing.with_name(f"{listing.stem.rpartition('_')[0]}_{digest}.so")


def _contents(path: str) -> bytes | None:
    try:
        with open(path, "rb", buffering=0) as file:  # noqa: PTH123
            return file.read()
    except OSError:
        return None


def _digest(parts: Iterable[object]) -> str:
    return hashlib.sha256(repr(list(parts)).encode()).hexdigest()[:16]


def _stem(kernel: Kernel, toolchain: Toolchain) -> str:
    machine = sorted(cpu.features()) if toolchain.target == "native" else None
    identity = [kernel.declarations, toolchain.all_flags(), machine, platform.machine()]
    if kernel.user_paths():
        identity += map(os.environ.get, _INCLUDE_VARIABLES)
        identity += kernel.user_paths()  # listings read the files that the debugging data names
    hashes = list(_read_with_includes(kernel.paths()).values())
    digest = _digest([*identity, EXTENSION_SUFFIXES[0], hashes])
    return f"{re.sub('[^A-Za-z0-9]', '_', kernel.name)[:40]}_{digest}"


def _read_with_includes(paths: list[Path]) -> dict[str, str]:
    """A hash of each file. Paths are strings here: `pathlib` would take a third of a whole load."""
    hashes: dict[str, str] = {}

    def visit(path: str) -> bool:
        if path not in hashes:
            text = _contents(path)
            if text is None:
                return False
            hashes[path] = hashlib.sha256(text).hexdigest()
            for name in map(os.fsdecode, _LOCAL_INCLUDE.findall(text)):
                for folder in (path.rpartition(os.sep)[0], SOURCES):
                    if visit(os.path.normpath(f"{folder}/{name}")):
                        break
        return True

    for path in paths:
        if not visit(str(path)):
            raise BuildError(f"There is no file {path}, or it cannot be read.")
    return hashes


def _compiler_hash(toolchain: Toolchain) -> str:
    """Tells compilers apart without running one, which would take longer than a whole load."""
    command = toolchain.command()
    found = shutil.which(command[0])
    if found is None and toolchain.language == "c++":
        raise BuildError(
            f"No C++ compiler: {command[0]!r} was not found. Install g++ or clang++, or set CXX."
        )
    if found is None:
        raise BuildError(
            f"No C compiler: {command[0]!r} was not found. Install gcc or clang "
            "(Debian: apt install build-essential; macOS: xcode-select --install), or set CC."
        )
    status = Path(found).stat()
    return _digest([command, status.st_size, status.st_mtime_ns])[:8]


def _is_whole(path: Path) -> bool:
    """Loading a truncated binary kills the process, so each one ends in its own checksum."""
    try:
        binary = path.read_bytes()
    except OSError:
        return False
    return sys.platform == "darwin" or binary[-32:] == hashlib.sha256(binary[:-32]).digest()


def _compile(kernel: Kernel, toolchain: Toolchain, path: Path) -> None:
    # Imported here: a load from the cache needs none of them.
    import subprocess

    from filelock import FileLock

    with FileLock(path.with_suffix(".lock")):
        if _is_whole(path):
            return  # another process was building it
        source = path.with_suffix(".c" if toolchain.language == "c" else ".cpp")
        includes = _write_source(kernel, source)
        with replacing(path) as partial:
            command = [*toolchain.command(), *toolchain.all_flags(), f"-I{SOURCES}", *includes]
            result = subprocess.run(
                [*command, str(source), "-o", str(partial), *toolchain.libraries()],
                capture_output=True,
                text=True,
                errors="replace",
                check=False,
            )
            if result.returncode:
                raise BuildError(f"{command[0]} could not compile {kernel.name}:\n{result.stderr}")
            if sys.platform != "darwin":  # there, trailing bytes would void the signature
                binary = partial.read_bytes()
                partial.write_bytes(binary + hashlib.sha256(binary).digest())


def _write_source(kernel: Kernel, source: Path) -> list[str]:
    """Write the unit to compile, and return the include flags that it needs."""
    unit = kernel.unit()
    if kernel.declarations is None:
        source.write_bytes(os.fsencode(unit))
        return []

    import io

    import cffi
    from cffi.recompiler import make_c_source

    builder = cffi.FFI()
    builder.cdef(kernel.declarations)
    builder.set_source(source.stem, unit)
    # `emit_c_code` does the same, but prints a line to standard output.
    make_c_source(builder, source.stem, unit, text := io.StringIO())
    source.write_bytes(os.fsencode(text.getvalue()))  # it holds paths, which need not be text
    return _python_flags()


def _python_flags() -> list[str]:
    # Without the limited API, C can read a `str` where it lies.
    return ["-D_CFFI_NO_LIMITED_API", *(f"-isystem{folder}" for folder in _python_headers())]


def _python_headers() -> list[Path]:
    import sysconfig

    import numpy

    python_headers = Path(sysconfig.get_path("include"))
    if not (python_headers / "Python.h").is_file():
        raise BuildError(
            f"Python's C headers are not in {python_headers} (Debian: apt install python3-dev)."
        )
    return [python_headers, Path(numpy.get_include())]
