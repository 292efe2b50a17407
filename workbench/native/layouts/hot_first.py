"""The tables of hot_first.c: each node's children stay together, the most visited first."""

from typing import Any

import numpy as np


def place(trie: Any) -> dict[str, Any]:
    siblings = trie.first_child[trie.parent]  # where the group that each node is in starts
    siblings[0] = 0
    order = np.lexsort((-trie.visits, siblings))  # the node to put in each slot
    nodes = np.zeros(len(trie), [("first", "u4"), ("count", "u4"), ("id", "u4"), ("score", "f8")])
    nodes["first"], nodes["count"] = trie.first_child, trie.child_count
    nodes["id"], nodes["score"] = trie.id, trie.score
    return {"nodes": nodes[order], "labels": trie.label[order]}
