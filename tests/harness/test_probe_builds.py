"""The probes' C is clean under both compilers and the sanitizers."""

import subprocess
import sys
from pathlib import Path

import pytest

from workbench.harness import known_kernels, loop
from workbench.harness.probes import trace, valgrind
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
SIMULATED = """
import sys, toy_runs
from workbench.harness import known_kernels
from workbench.harness.probes import trace
from workbench.harness.trace.model import Memory
trace.QUICK = trace.Budget(2e5, 1e5, 5e4)
known_kernels.measure_memory = lambda *_: Memory(50, 300, 40, 8, True)
subjects = [known_kernels.subject(name) for name in ("flip_coins", "allocate")]
subjects += [known_kernels.subject("chase", ring=(3000, 4096))]
small = "xeon-8488c,L1d=32K:8,L2=256K:8,L3=2M:16,TLB1=64:64,TLB2=1024:8"
workloads = [toy_runs.replay(640)]
run = toy_runs.measure(sys.argv[1], subjects, workloads, probes=["trace"], geometry=small)
assert len(run.traces) == 3, set(run.frame.note)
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


@pytest.mark.parametrize("script", [UNDER_SANITIZERS, SIMULATED], ids=["clock", "trace"])
def test_under_sanitizers(tmp_path, sanitized, script):
    if script is SIMULATED and trace.why_not():
        pytest.skip(trace.why_not())
    environment = sanitized | {"PYTHONPATH": str(Path(__file__).parent)}
    command = [sys.executable, "-c", script, tmp_path]
    result = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
