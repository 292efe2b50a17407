"""Any kernel in a notebook: the `%%kernel` cell."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from IPython.core.getipython import get_ipython
from IPython.display import DisplayHandle

from workbench.errors import WorkbenchError
from workbench.harness.run import Run
from workbench.harness.subject import Subject
from workbench.harness.workload import Workload
from workbench.lab import runs, views
from workbench.native.build import BuildError
from workbench.report import summary, sweeps
from workbench.report.shown import Note
from workbench.studies import kernels
from workbench.studies.builds import generated
from workbench.studies.kernels.subjects import Setup

_OF_THE_RUN = ("quick", "probes", "rounds", "protocol", "geometry", "timeout", "cpu", "out")
_CPP = re.compile(r"^\s*#\s*include\s*<\w+>|\bstd::|^\s*template\s*<", re.MULTILINE)


def kernel_magic(line: str, cell: str) -> None:
    """%%kernel CASE [, shared=TABLES] [, oracle=FUNCTION] [, PARAMETER=VALUES]...

    Compile the cell as C or C++, check and time each function that is not static, and draw the
    result. The line is Python: the arguments of `kernels.sweep`, or ready workloads. It may add
    `beside=[...]`, `setup={...}`, `flags=[...]` and options of `workbench.run`, such as
    `quick=False`. The run is left in the variable `kernel_run`.
    """
    if not line.strip():
        raise WorkbenchError(
            "Say what to call the functions on, as in: "
            "%%kernel lambda random, n: (random.random(n), n), n=sizes(1000, 10**6)"
        )
    shell: Any = get_ipython()
    variables = shell.user_ns
    variables.pop("kernel_run", None)  # a later cell must never show an earlier edit's run
    known = {"sizes": kernels.sizes, **variables, "_gather": lambda *args, **named: (args, named)}
    try:
        call = compile(f"_gather({line}\n)", "%%kernel", "eval")
    except SyntaxError as error:
        raise WorkbenchError(f"%%kernel: the line must be Python arguments: {error.msg}.") from None
    given, named = eval(call, known)
    # The first line stands for the magic's, so that a compiler's line numbers are the cell's.
    file = generated("cell.cpp" if _CPP.search(cell) else "cell.c", f"/* %%kernel */\n{cell}")
    try:
        variables["kernel_run"] = run = _measure(file, *given, **named)
    except BuildError as error:
        raise WorkbenchError(_own_errors(str(error), str(file))) from None
    for each in _shown(run):
        DisplayHandle().display(each)


def _measure(
    file: Any,
    *given: Any,
    beside: Iterable[Subject | Callable[..., Any]] = (),
    setup: Mapping[str, Setup] | None = None,
    flags: Sequence[str] = (),
    **named: Any,
) -> Run:
    options = {"probes": "clock,perf,trace"} | {k: named.pop(k) for k in _OF_THE_RUN if k in named}
    subjects = kernels.c_functions(file, flags, setup)
    subjects += [x if isinstance(x, Subject) else kernels.python_function(x) for x in beside]
    workloads = given[0] if given and not callable(given[0]) else None
    if workloads is None:
        workloads = kernels.sweep(*given, **named)
    elif isinstance(workloads, Workload):
        workloads = [workloads]
    if not all(isinstance(each, Workload) for each in workloads):
        raise WorkbenchError("%%kernel takes a function that gives one call's arguments.")
    title = ", ".join(each.name for each in subjects)
    return runs.measure(kernels.study("kernel", title, subjects, workloads), **options)


def _shown(run: Run) -> Iterable[object]:
    yield Note("\n".join(summary.findings(run)))
    if sweeps.swept(run):
        yield views.table(run, "sweep")
    yield views.chart(run, "cells")
    yield views.table(run, "cells")


def _own_errors(message: str, file: str) -> str:
    """The compiler's first complaints about the cell, without those about the code round it."""
    blocks = re.findall(
        rf"^{re.escape(file)}:(\d+:\d+: (?:fatal )?error.*(?:\n\s.*)*)", message, re.M
    )
    return (
        "\n".join(["The cell does not compile.", *(f"line {x}" for x in blocks[:3])])
        if blocks
        else message
    )
