"""What Python works out for a layout: a corpus's visits, or whole tables from numpy.

It goes into a cache folder that is named by its hash, with a header that `layouts/data.h` includes.
"""

import hashlib
import os
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from workbench.cache import cache_folder, write_whole
from workbench.corpus.text import Corpus
from workbench.errors import WorkbenchError
from workbench.studies.builds import python_source, read_file
from workbench.studies.layouts.trie import Corpora, Trie
from workbench.studies.own import naming_the_line
from workbench.studies.tokenizing.model import Model

Place = Callable[[Trie], Any] | Path  # a function, or a Python file with one named `place`
Tables = dict[str, NDArray[Any]]

_NAME = re.compile(r"[A-Za-z_]\w*", re.ASCII)


@dataclass(frozen=True)
class Prepared:
    model_sha256: str
    folder: Path
    training: Corpus | None
    details: Mapping[str, str]


def prepare(
    source: Path, model: Model | str, train: Corpora, timed: Corpora, place: Place | None
) -> Prepared | None:
    """Nothing, if the layout needs nothing."""
    included = re.findall(rb'^[^/*\n]*#\s*include\s*"layouts/(\w+)\.h"', read_file(source), re.M)
    if b"placed" in included and place is None:
        place = source.with_suffix(".py")
        if not place.is_file():
            raise WorkbenchError(f"{source.name} needs a placement: give --place.")
    if not (b"training" in included or place or train):
        return None
    model = Model(model) if isinstance(model, str) else model
    model.require("Unigram", "A trie layout")
    trie = Trie(model, train, timed)
    files: dict[str, bytes] = {}
    header, details = [f"#define TRIE_NODES {len(trie)}"], {}
    if place:
        tables = _tables(place, trie)
        files |= {f"table-{name}": table.tobytes() for name, table in tables.items()}
        header += _declarations(tables)
        if isinstance(place, Path):
            details[f"source:{place.name}"] = read_file(place).decode("utf-8-sig", "replace")
        else:
            details |= python_source("source:place", place)
    if b"training" in included or not place:
        files["text"] = trie.training.text.encode()
        files |= {"visits": trie.visits.tobytes(), "order": trie.by_visits().tobytes()}
    header += [f"#define TRAINING_BYTES {len(files.get('text', b''))}"]
    if trie.is_trained:
        details |= {"training": trie.training.name, "training_sha256": trie.training.sha256}

    hashes = [(name, hashlib.sha256(data).digest()) for name, data in files.items()]
    folder = (
        cache_folder("layouts") / hashlib.sha256(repr([header, hashes]).encode()).hexdigest()[:16]
    )
    escaped = "".join(f"\\{byte:03o}" for byte in os.fsencode(folder))
    files["layout_data.h"] = "\n".join([f'#define LAYOUT_DATA "{escaped}"', *header, ""]).encode()
    for name, data in files.items():
        if not (folder / name).is_file():
            write_whole(folder / name, data)
    return Prepared(model.sha256, folder, trie.training if trie.is_trained else None, details)


def _tables(place: Place, trie: Trie) -> Tables:
    made = _from_file(place, trie) if isinstance(place, Path) else place(trie)
    if not (isinstance(made, Mapping) and all(isinstance(x, np.ndarray) for x in made.values())):
        raise WorkbenchError("A placement must return a dict of numpy arrays, by name.")
    tables = {name: _as_in_c(name, table) for name, table in made.items()}
    if not _with_pieces(tables):
        slots = tables.pop("slots", np.empty(0))
        is_whole = slots.dtype.kind in "iu" and len(np.unique(slots)) == len(slots) == len(trie)
        if not (is_whole and slots[0] == 0 == slots.min()):
            raise WorkbenchError(
                "A placement needs a table with the fields `id` and `score`, or else `slots`: "
                "a different node_id for each node, and 0 for the root."
            )
        pieces = np.zeros(
            int(slots.max()) + 1, np.dtype([("id", "u4"), ("score", "f8")], align=True)
        )
        pieces["id"] = Trie.NO_TOKEN
        pieces["id"][slots], pieces["score"][slots] = trie.id, trie.score
        tables["pieces"] = pieces
    return tables


def _from_file(file: Path, trie: Trie) -> Any:
    variables: dict[str, Any] = {"__name__": file.stem, "__file__": str(file)}
    source = read_file(file)
    with naming_the_line(file):
        exec(compile(source, file.absolute(), "exec"), variables)
        if "place" not in variables:
            raise WorkbenchError("it must define place(trie).")
        return variables["place"](trie)


def _as_in_c(name: str, table: NDArray[Any]) -> NDArray[Any]:
    """Flat, and with the padding that C gives a struct, zeroed so that the hash is steady."""
    fields = table.dtype.names or ()
    for each in (name, *fields):
        if not _NAME.fullmatch(str(each)):
            raise WorkbenchError(f"{each!r} cannot name a table or a field in C.")
    if not fields:
        return table.astype(table.dtype.newbyteorder("=")).reshape(-1)
    padded = np.zeros(table.size, np.dtype([(f, table.dtype[f]) for f in fields], align=True))
    for field in fields:
        padded[field] = table.reshape(-1)[field]
    return padded


def _with_pieces(tables: Tables) -> str:
    return next((n for n, x in tables.items() if {"id", "score"} <= set(x.dtype.names or ())), "")


def _declarations(tables: Tables) -> Iterator[str]:
    entries = []
    for name, table in tables.items():
        fields = {each: table.dtype[each] for each in table.dtype.names or ()}
        members = [
            f"{_c_type(kind.base)} {each}{''.join(f'[{n}]' for n in kind.shape)};"
            for each, kind in fields.items()
        ]
        if members:
            yield f"typedef struct {{ {' '.join(members)} }} {name}_record;"
        item = f"{name}_record" if members else _c_type(table.dtype)
        entries.append(f"X({item}, {name}, {table.nbytes})")
    yield f"#define EACH_TABLE(X) {' '.join(entries)}"
    yield f"#define PIECE_TABLE {_with_pieces(tables)}"


def _c_type(dtype: np.dtype[Any]) -> str:
    others = {"float32": "float", "float64": "double", "bool": "uint8_t"}
    if dtype.kind not in "iu" and dtype.name not in others:
        raise WorkbenchError(f"A table holds integers, floats or records of them, not {dtype}.")
    return others.get(dtype.name, f"{dtype.name}_t")
