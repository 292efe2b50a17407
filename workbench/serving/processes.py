"""Run our own code in a fresh Python, which `multiprocessing` does only for guarded scripts."""

import os
import pickle
import subprocess
import sys
from pathlib import Path
from typing import Any

from workbench.errors import WorkbenchError


def python_command(module: str, function: str) -> list[str]:
    package = str(Path(__file__).parents[2])  # a checkout may not be installed
    start = f"import sys; sys.path.append({package!a}); import {module} as m; m.{function}()"
    return [sys.executable, "-P", "-c", start]


def private_stdout() -> int:
    """A descriptor for standard output. What libraries print goes to standard error instead."""
    descriptor = os.dup(1)
    os.dup2(2, 1)
    return descriptor


def call_elsewhere(function: Any, *arguments: object) -> Any:
    """Whatever the call imports or allocates is gone afterwards."""
    command, call = python_command(__name__, "_answer"), pickle.dumps((function, arguments))
    ended = subprocess.run(command, input=call, stdout=subprocess.PIPE, check=False)
    if ended.returncode:
        raise WorkbenchError(f"A process ended with status {ended.returncode} as it loaded this.")
    result = pickle.loads(ended.stdout)
    if isinstance(result, WorkbenchError):
        raise result
    return result


def _answer() -> None:
    with open(private_stdout(), "wb") as output:
        try:
            function, arguments = pickle.load(sys.stdin.buffer)
            pickle.dump(function(*arguments), output)
        except WorkbenchError as error:
            pickle.dump(error, output)
        except KeyboardInterrupt:  # the parent has it too
            sys.exit(130)
    os._exit(0)  # PyTorch takes a second to unload
