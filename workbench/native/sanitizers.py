"""Find what lets Python load C that was built with ASan and UBSan."""

import os
import platform
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path

from workbench.native.build import SANITIZERS, Toolchain

_OPTIONS = {
    "ASAN_OPTIONS": "detect_leaks=0:abort_on_error=1:allow_addr2line=1:handle_sigill=1",
    "UBSAN_OPTIONS": "abort_on_error=1",
}
_TRIAL = "int next(const int *at) { return *at + 1; }\n"
_LOAD = "import ctypes, sys; ctypes.CDLL(sys.argv[1])"


def sanitizer_environment(toolchain: Toolchain) -> dict[str, str]:
    """Empty unless this compiler builds a sanitized library that Python then loads."""
    try:
        return dict(_tried(tuple(toolchain.command())))
    except (OSError, subprocess.CalledProcessError):
        return {}


@cache
def _tried(compiler: tuple[str, ...]) -> dict[str, str]:
    """Finding a runtime proves nothing: a clang without its own finds gcc's, and cannot link."""
    runtime = _runtime(compiler)
    if not runtime:
        return {}
    preload = "DYLD_INSERT_LIBRARIES" if sys.platform == "darwin" else "LD_PRELOAD"
    environment = {preload: runtime, **_OPTIONS}
    with tempfile.TemporaryDirectory() as scratch:
        library = f"{scratch}/trial.so"
        build = [*compiler, *SANITIZERS, "-fPIC", "-shared", "-xc", "-", "-o", library]
        subprocess.run(build, input=_TRIAL.encode(), capture_output=True, check=True)
        load = [sys.executable, "-I", "-S", "-c", _LOAD, library]
        subprocess.run(load, env=os.environ | environment, capture_output=True, check=True)
    return environment


def _runtime(compiler: tuple[str, ...]) -> str | None:
    # Clang's own names come first, since it can also find gcc's runtime.
    names = [f"libclang_rt.asan-{platform.machine()}.so", "libclang_rt.asan.so", "libasan.so"]
    for name in ["libclang_rt.asan_osx_dynamic.dylib"] if sys.platform == "darwin" else names:
        answer = subprocess.check_output([*compiler, f"-print-file-name={name}"])
        path = Path(os.fsdecode(answer.strip()))
        if path.is_absolute() and path.is_file():
            return str(path)
    return None
