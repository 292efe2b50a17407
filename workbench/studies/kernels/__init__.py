"""Declare a study of plain functions in a few lines: see docs/studies.md.

A case is a tuple of arguments: numbers, and numpy arrays or bytes for pointers. It is right if the
function returns what the oracle does, and leaves every array as the oracle does.
"""

from workbench.studies.kernels.declaring import study
from workbench.studies.kernels.subjects import (
    c_function,
    c_functions,
    library_function,
    python_function,
)
from workbench.studies.kernels.workloads import cases, sizes, sweep

__all__ = [
    "c_function",
    "c_functions",
    "cases",
    "library_function",
    "python_function",
    "sizes",
    "study",
    "sweep",
]
