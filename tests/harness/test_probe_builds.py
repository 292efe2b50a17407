"""The probes' C is clean under both compilers and the sanitizers."""

import subprocess
import sys
from pathlib import Path

import pytest

from workbench.harness import known_kernels, loop
from workbench.harness.probes import valgrind
from workbench.harness.trace import simulator, tracer
from workbench.native.build import SOURCES, Kernel, Toolchain, compile_kernel

UNDER_SANITIZERS = """
import sys, toy_runs
from workbench.harness import known_kernels
subjects = [known_kernels.subject(name) for name in ("add_chain", "flip_coins", "allocate")]
subjects += [known_kernels.subject("chase", ring=(100, 4096))]
subjects += [toy_runs.toy("raises", toy_runs.shout)]
run = toy_runs.measure(sys.argv[1], subjects, [toy_runs.replay(640)], rounds=1)
assert run.frame.query("metric == 'p50_us'").value.notna().sum() == 4, run.record.notices
assert "AttributeError" in toy_runs.figure(run, "raises", "p50_us").note
"""


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_no_warnings(compiler):
    files = [
        file for file in (SOURCES / "probes").glob("*.c") if file.stem not in ("loop", "known")
    ]
    if valgrind.why_not():
        files = [file for file in files if "callgrind" not in file.name]
    for kernel in [
        loop.KERNEL,
        known_kernels.KERNEL,
        simulator.KERNEL,
        tracer.KERNEL,
        *(Kernel(file.stem, (file,)) for file in files),
    ]:
        assert compile_kernel(kernel, Toolchain(flags=("-Werror",), compiler=compiler)).is_file()


def test_the_loop_and_the_known_kernels_under_sanitizers(tmp_path, sanitized):
    environment = sanitized | {"PYTHONPATH": str(Path(__file__).parent)}
    command = [sys.executable, "-c", UNDER_SANITIZERS, tmp_path]
    result = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
