"""The reference for every id: Hugging Face `tokenizers` 1.0.1, in a process of its own.

Our environment may hold 0.23 for `transformers`' sake, and one process cannot import both.
"""

import pickle
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from workbench.errors import WorkbenchError
from workbench.harness.installs import Package, environment_with

ORACLE = Package("tokenizers", "1.0.1")

_SCRIPT = """
import pickle, sys
from array import array
from tokenizers import Padding, Tokenizer, Truncation

def ids(texts, special):
    flat, ends = array("I"), []
    for text in texts:
        encoding = tokenizer.encode(text, add_special_tokens=special, truncation=None, padding=None)
        flat.extend(encoding.ids)
        ends.append(len(flat))
    return flat, ends

def texts(rows):
    return list(map(tokenizer.decode, rows))

def padded(batches, max_length, pad_id):
    limits = {"truncation": Truncation(max_length), "padding": Padding(pad_id=pad_id)}
    encoded = (tokenizer.encode_batch(batch, **limits) for batch in batches)
    fields = ("ids", "attention_mask", "type_ids")
    return [[[getattr(row, field) for row in rows] for field in fields] for rows in encoded]

path, function, arguments = pickle.load(sys.stdin.buffer)
tokenizer = Tokenizer.from_file(path).compile()
pickle.dump(globals()[function](*arguments), sys.stdout.buffer)
"""


def oracle_environment() -> dict[str, str]:
    """The environment in which `sys.executable` imports the oracle as `tokenizers`."""
    return environment_with([ORACLE])


def oracle_ids(
    model_path: Path, texts: Sequence[str], add_special_tokens: bool = True
) -> list[NDArray[np.uint32]]:
    """The oracle's ids for each text, neither truncated nor padded."""
    flat, ends = _ask(model_path, "ids", list(texts), add_special_tokens)
    return np.split(np.array(flat, dtype=np.uint32), ends)[:-1]


def oracle_texts(model_path: Path, rows: Sequence[NDArray[np.uint32]]) -> list[str]:
    """Each row decoded, without special tokens."""
    return list(_ask(model_path, "texts", list(rows)))


def oracle_padded(
    model_path: Path, batches: Sequence[Sequence[tuple[str, str]]], max_length: int, pad_id: int
) -> list[NDArray[np.int64]]:
    """For each batch of pairs: its ids, attention mask and type ids, stacked."""
    answers = _ask(model_path, "padded", list(batches), max_length, pad_id)
    return [np.array(each, np.int64) for each in answers]


def _ask(model_path: Path, function: str, *arguments: object) -> Any:
    result = subprocess.run(
        [sys.executable, "-P", "-c", _SCRIPT],
        input=pickle.dumps((str(model_path), function, arguments)),
        env=oracle_environment(),
        capture_output=True,
        check=False,
    )
    if result.returncode:
        lines = result.stderr.decode(errors="replace").strip().splitlines()
        reason = lines[-1] if lines else f"exit status {result.returncode}"
        raise WorkbenchError(f"The oracle ({ORACLE}) failed with {model_path}: {reason}")
    return pickle.loads(result.stdout)
