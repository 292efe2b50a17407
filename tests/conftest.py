import os
import random
import shlex
import signal

import pytest
from programs import pytest_configure, pytest_runtest_setup  # noqa: F401 (hooks)

from workbench.native.build import SANITIZERS, Toolchain
from workbench.native.sanitizers import sanitizer_environment

collect_ignore = ["report/recorded_perf.py"]  # a program, which runs when it is imported

# A job in the background starts with Ctrl-C ignored, and would hand that on to the commands that
# the tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(autouse=True)
def seeded():
    """For code under test that draws from the global generator, as the order of subjects does."""
    random.seed(0)


@pytest.fixture
def sanitized():
    """The environment in which Python builds our C with ASan and UBSan, and can load it."""
    found = sanitizer_environment(Toolchain(compiler="gcc"))
    if not found:
        pytest.skip("needs gcc and its libasan")
    if "LD_PRELOAD" in found:
        found["LD_PRELOAD"] += " libstdc++.so.6"  # ASan must see it before any C++ throws
    return os.environ | found | {"CC": "gcc", "WORKBENCH_CFLAGS": shlex.join(SANITIZERS)}
