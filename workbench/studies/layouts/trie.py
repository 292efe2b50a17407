"""A model's plain trie as numpy arrays, and the text that a layout may learn from."""

import ctypes
import os
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from workbench.corpus.builtin import BUILT_IN
from workbench.corpus.text import Corpus, open_corpora
from workbench.errors import WorkbenchError
from workbench.native.build import SOURCES
from workbench.studies.tokenizing.model import Model
from workbench.studies.tokenizing.stages import LoadedStage

Corpora = Sequence[str | os.PathLike[str]]

_FIELDS = [("first_child", "u4"), ("child_count", "u4"), ("id", "u4"), ("label", "u2")]
_PIECE_NODE = np.dtype(_FIELDS, align=True)  # as in piece_trie.h


def training_corpus(train: Corpora, timed: Corpora) -> Corpus:
    """`train`, or by default what is timed. Of a corpus that is both, only the last third."""
    to_time = open_corpora(timed or list(BUILT_IN))
    shared = {each.sha256 for each in to_time}
    parts = []
    for corpus in open_corpora(train) if train else to_time:
        if corpus.sha256 in shared:
            lines = corpus.text.split("\n")
            text = "\n".join(lines[2 * len(lines) // 3 :])
            corpus = replace(corpus, name=f"the last third of {corpus.name}", text=text)
        parts.append(corpus)
    names, text = ", ".join(each.name for each in parts), "\n".join(each.text for each in parts)
    return Corpus(names, text, "", all(each.is_whole for each in parts))


class Trie:
    """One entry of each array for each node, numbered as in `pieces->items`."""

    NO_TOKEN = 2**32 - 1

    def __init__(self, model: Model, train: Corpora = (), timed: Corpora = ()) -> None:
        self._corpora = train, timed
        self._stage = LoadedStage(SOURCES / "layouts/counting.c", model.path)
        self._binary = ctypes.CDLL(str(self._stage.binary))
        self._count = ctypes.c_size_t.in_dll(self._binary, "counted_count").value
        self._nodes = self._array("counted_nodes", _PIECE_NODE)
        self._visits = self._array("counted_visits", np.dtype(np.int64))
        self.first_child, self.child_count, self.id = (
            self._nodes[n].copy() for n, _ in _FIELDS[:3]
        )
        self.label = self._nodes["label"].astype(np.uint8)
        self.score = self._array("counted_scores", np.dtype(np.float64)).copy()
        parents = np.argsort(self.first_child, kind="stable")
        self.parent = np.concatenate([[0], np.repeat(parents, self.child_count[parents])])

    def __len__(self) -> int:
        return self._count

    @property
    def is_trained(self) -> bool:
        return "training" in vars(self)

    @cached_property
    def training(self) -> Corpus:
        return training_corpus(*self._corpora)

    @cached_property
    def visits(self) -> NDArray[np.int64]:
        """How often a search of the training text steps into each node."""
        for line in self.training.text.split("\n"):
            self._stage.encode(line)
        return self._visits.copy()

    def by_visits(self) -> NDArray[np.uint32]:
        """The nodes, most visited first. Children were numbered depth first, which breaks ties."""
        return np.lexsort((self.first_child, -self.visits)).astype(np.uint32)

    def double_array(self, order: ArrayLike) -> tuple[NDArray[np.uint32], NDArray[np.uint32]]:
        """Each node's slot and base, where slot[child] = base[parent] + label, by first fit."""
        if not np.array_equal(np.sort(order), np.arange(len(self))):
            raise WorkbenchError("The order of a double array must have every node once.")
        ranked, slots, bases = (np.array(order, np.uint32) for _ in range(3))
        nodes, *rest = (ctypes.c_void_p(x.ctypes.data) for x in (self._nodes, ranked, slots, bases))
        self._binary.place_for_python(nodes, ctypes.c_size_t(len(self)), *rest)
        return slots, bases

    def _array(self, name: str, dtype: np.dtype[Any]) -> NDArray[Any]:
        address = ctypes.c_size_t.in_dll(self._binary, name).value
        memory = (ctypes.c_char * (self._count * dtype.itemsize)).from_address(address)
        return np.frombuffer(memoryview(memory), dtype)
