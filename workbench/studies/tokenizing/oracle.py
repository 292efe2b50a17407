"""The reference for every id: Hugging Face `tokenizers` 1.0.1, in a process of its own.

Our environment may hold 0.23 for `transformers`' sake, and one process cannot import both.
"""

import pickle
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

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

def round_trip(texts):
    flat, ends = ids(texts, False)
    rows = (flat[start:end].tolist() for start, end in zip([0, *ends], ends))
    return flat, ends, list(map(tokenizer.decode, rows))

def padded(batches, max_length, pad_id):
    limits = {"truncation": Truncation(max_length), "padding": Padding(pad_id=pad_id)}
    encoded = (tokenizer.encode_batch(batch, **limits) for batch in batches)
    fields = ("ids", "attention_mask", "type_ids")
    return [[[getattr(row, field) for row in rows] for field in fields] for rows in encoded]

path, questions = pickle.load(sys.stdin.buffer)
tokenizer = Tokenizer.from_file(path).compile()
pickle.dump([globals()[name](*arguments) for name, *arguments in questions], sys.stdout.buffer)
"""


def oracle_environment() -> dict[str, str]:
    """The environment in which `sys.executable` imports the oracle as `tokenizers`."""
    return environment_with([ORACLE])


def oracle_ids(
    model_path: Path, texts: Sequence[str], add_special_tokens: bool = True
) -> list[NDArray[np.uint32]]:
    """The oracle's ids for each text, neither truncated nor padded."""
    (found,) = _ask(model_path, ("ids", list(texts), add_special_tokens))
    return _rows(*found)


class Answers(NamedTuple):
    ids: list[NDArray[np.uint32]]  # of each text to encode
    bare_ids: list[NDArray[np.uint32]]  # of each text to decode, without special tokens
    decoded: list[str]  # the text of those
    padded: list[NDArray[np.int64]]  # of each batch: ids, attention mask and type ids, stacked


def oracle_answers(
    model_path: Path,
    to_encode: Sequence[str],
    to_decode: Sequence[str],
    batches_of_pairs: Sequence[Sequence[tuple[str, str]]],
    max_length: int,
    pad_id: int,
) -> Answers:
    """All from one process, since loading a large model takes the oracle seconds."""
    ids, (*bare, decoded), padded = _ask(
        model_path,
        ("ids", to_encode, True),
        ("round_trip", to_decode),
        ("padded", batches_of_pairs, max_length, pad_id),
    )
    return Answers(_rows(*ids), _rows(*bare), decoded, [np.array(p, np.int64) for p in padded])


def _rows(flat: Sequence[int], ends: Sequence[int]) -> list[NDArray[np.uint32]]:
    return np.split(np.array(flat, dtype=np.uint32), ends)[:-1]


def _ask(model_path: Path, *questions: tuple[object, ...]) -> Any:
    result = subprocess.run(
        [sys.executable, "-P", "-c", _SCRIPT],
        input=pickle.dumps((str(model_path), questions)),
        env=oracle_environment(),
        capture_output=True,
        check=False,
    )
    if result.returncode:
        lines = result.stderr.decode(errors="replace").strip().splitlines()
        reason = lines[-1] if lines else f"exit status {result.returncode}"
        raise WorkbenchError(f"The oracle ({ORACLE}) failed with {model_path}: {reason}")
    return pickle.loads(result.stdout)
