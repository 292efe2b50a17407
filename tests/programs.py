"""What `pytest.mark.needs` looks for. `.ci/run` installs all of it."""

import shutil
import subprocess
from functools import cache
from pathlib import Path

import pytest


def _answer(*command):
    """What a program prints, or nothing if it is not installed."""
    found = shutil.which(command[0])
    return subprocess.run(command, capture_output=True, text=True).stdout.strip() if found else ""


def _has_valgrind():
    from workbench.harness.probes import valgrind

    return not valgrind.why_not()


def _has_perf():
    from workbench.harness.probes import perf_stat

    return not perf_stat.why_not("page-faults")


def _has_fonts():
    from matplotlib.font_manager import fontManager

    return {"Noto Sans CJK JP", "Noto Sans Thai"} <= set(fontManager.get_font_names())


def chromium():
    return shutil.which("chromium") or shutil.which("chromium-browser")


# Any other name is a program on the PATH. These can be there and still not work, or are no program.
_CHECKS = {
    "valgrind": _has_valgrind,
    "perf": _has_perf,
    "Noto fonts": _has_fonts,
    "chromium": chromium,
    "libasan": lambda: Path(_answer("gcc", "-print-file-name=libasan.so")).is_absolute(),
}


@cache
def why_not(program):
    found = _CHECKS[program]() if program in _CHECKS else shutil.which(program)
    return "" if found else f"needs {program}"


def pytest_configure(config):
    config.addinivalue_line("markers", "needs(*programs): skip, and say so, where one is missing")


def pytest_runtest_setup(item):
    """A test also needs the compiler that its parameter `compiler` names."""
    programs = [name for mark in item.iter_markers("needs") for name in mark.args]
    if hasattr(item, "callspec") and item.callspec.params.get("compiler"):
        programs.append(item.callspec.params["compiler"])
    for reason in filter(None, map(why_not, programs)):
        pytest.skip(reason)
