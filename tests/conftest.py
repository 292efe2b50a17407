import os
import shlex
import shutil
import signal
import subprocess

import pytest
from programs import pytest_configure, pytest_runtest_setup  # noqa: F401 (hooks)

from workbench.native.build import SANITIZERS

# A job in the background starts with Ctrl-C ignored, and would hand that on to the commands that
# the tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture
def sanitized():
    """The environment in which Python builds our C with ASan and UBSan, and can load it."""
    if not shutil.which("gcc"):
        pytest.skip("needs gcc")
    runtime = subprocess.check_output(["gcc", "-print-file-name=libasan.so"], text=True).strip()
    return os.environ | {
        "CC": "gcc",
        "WORKBENCH_CFLAGS": shlex.join(SANITIZERS),
        "LD_PRELOAD": f"{runtime} libstdc++.so.6",
        "ASAN_OPTIONS": "detect_leaks=0",
    }
