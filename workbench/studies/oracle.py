"""The reference for every id: Hugging Face `tokenizers` 1.0.1, in a process of its own.

Our environment may hold 0.23 for `transformers`' sake, and one process cannot import both.
"""

import pickle
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from workbench.errors import WorkbenchError
from workbench.harness.installs import Package, environment_with

ORACLE = Package("tokenizers", "1.0.1")

_SCRIPT = """
import pickle, sys
from array import array
from tokenizers import Tokenizer

path, texts, special = pickle.load(sys.stdin.buffer)
encode = Tokenizer.from_file(path).compile().encode
ids, ends = array("I"), []
for text in texts:
    ids.extend(encode(text, add_special_tokens=special, truncation=None, padding=None).ids)
    ends.append(len(ids))
pickle.dump((ids, ends), sys.stdout.buffer)
"""


def oracle_environment() -> dict[str, str]:
    """The environment in which `sys.executable` imports the oracle as `tokenizers`."""
    return environment_with([ORACLE])


def oracle_ids(
    model_path: Path, texts: Sequence[str], add_special_tokens: bool = True
) -> list[NDArray[np.uint32]]:
    """The oracle's ids for each text, neither truncated nor padded."""
    result = subprocess.run(
        [sys.executable, "-P", "-c", _SCRIPT],
        input=pickle.dumps((str(model_path), list(texts), add_special_tokens)),
        env=oracle_environment(),
        capture_output=True,
        check=False,
    )
    if result.returncode:
        lines = result.stderr.decode(errors="replace").strip().splitlines()
        reason = lines[-1] if lines else f"exit status {result.returncode}"
        raise WorkbenchError(f"The oracle ({ORACLE}) failed with {model_path}: {reason}")
    flat, ends = pickle.loads(result.stdout)
    return np.split(np.array(flat, dtype=np.uint32), ends)[:-1]
