"""Which GPUs can run a kernel.

A device that PyTorch counts may have too old a driver, or too old a design, or no free memory.
Trying takes a CUDA context on each, which only the end of a process gives back.
"""

import logging
import shutil
import subprocess
import sys

from workbench.errors import WorkbenchError
from workbench.serving.settings import Device

_LOG = logging.getLogger(__name__)
_TRY = """
import sys, torch
if not torch.cuda.device_count():
    sys.exit(f"PyTorch {torch.__version__} finds no CUDA device")
for index in range(torch.cuda.device_count()):
    try:
        ones = torch.ones(8, 8, device=f"cuda:{index}")
        (ones @ ones).sum().item()
        print(index, flush=True)
    except Exception as error:
        print(f"cuda:{index}:", *str(error).splitlines()[:1], file=sys.stderr)
"""


def usable_gpus(device: Device) -> list[int]:
    if device == Device.CPU or (device == Device.AUTO and not shutil.which("nvidia-smi")):
        return []
    command = [sys.executable, "-P", "-c", _TRY]
    tried = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
    gpus = [int(line) for line in tried.stdout.splitlines() if line.isdecimal()]
    cause = tried.stderr.strip().rpartition("\n")[2]
    if not gpus and device == Device.CUDA:
        raise WorkbenchError(f"No GPU can be used: {cause}")
    if not gpus:
        _LOG.info("Using the CPU, since no GPU can be used: %s", cause)
    return gpus
