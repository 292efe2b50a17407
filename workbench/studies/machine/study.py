"""The machine study's declaration.

It has one subject. A workload is one point of a curve, and a call is `steps` operations.
"""

from workbench.harness.study import Plan, Study, refuse
from workbench.harness.subject import Launch, Subject
from workbench.harness.workload import Workload
from workbench.native.build import Toolchain, compile_kernel
from workbench.studies.machine import loader
from workbench.studies.options import StudyOptions

_STEPS = 4000
_SIZES = [2**power for power in range(13, 29)]
_PAGES = [2**power for power in range(4, 16)]
_BLOCKS = [4**power for power in range(2, 10)]

# For each curve: the parameter that varies, and its values.
CURVES = {
    "load, 4 KB pages": ("bytes", _SIZES),
    "load, 2 MB pages": ("bytes", _SIZES),
    "a page for each line": ("lines", _PAGES),
    "lines side by side": ("lines", _PAGES),
    "branch pattern": ("period", [2**power for power in range(4, 23, 2)]),
    "branch bias": ("percent_taken", [0, 5, 10, 25, 50, 75, 90, 95, 100]),
    "malloc, one at a time": ("block_bytes", _BLOCKS),
    "malloc, 1,000 at once": ("block_bytes", _BLOCKS),
}


def _launch(toolchain: Toolchain) -> Launch:
    binary = compile_kernel(loader.KERNEL, toolchain)
    return Launch(loader.load, {"binary": binary}, details={"version": binary.stem})


def plan(options: StudyOptions) -> Plan:
    refuse("machine", options, "model", "corpus", "subjects", "tokens", "document_bytes", "modes")
    workloads = [
        # Only the clock: the other probes would count what these kernels do by construction.
        Workload(name, "replay", {parameter: size, "steps": _STEPS}, [_STEPS], detailed=False)
        for name, (parameter, sizes) in CURVES.items()
        for size in sizes
    ]
    return Plan(
        [Subject("kernels", "stage", "loops that stall in one way each", _launch)], workloads
    )


STUDY = Study("machine", "What a stall costs on this machine", plan, views=("machine",))
