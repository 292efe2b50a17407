"""A model's tables for `split_special_tokens`, under which no text can spell a special token."""

from typing import Any

import numpy as np

from workbench.tokenizer.decoders import SPECIAL_TOKEN
from workbench.tokenizer.records import U32, Compiled

_STAYS_TEXT = 8  # as in native/tokenizer/text/pipeline.h
_NO_COST = (1 << 17) - 1  # as in native/tokenizer/symbols/trie.h: no piece ends at this node


def without_special_tokens(compiled: Compiled) -> Compiled:
    """A copy that shares every array that it does not change.

    Special tokens are no longer searched for. Most vocabularies also hold them as pieces, which
    the oracle goes on matching, so that "<s>" still gives XLM-R's 0. Here it cannot.
    """
    tables: Any = compiled
    model, prebuilt = dict(tables["model"]), dict(tables["prebuilt"])
    special = np.flatnonzero(compiled["vocabulary"]["decoder"]["kinds"] & SPECIAL_TOKEN)
    pipeline = model["pipeline"] = dict(model["pipeline"])
    for name in ("raw_tokens", "normalized_tokens"):
        marks = np.isin(pipeline[name]["ids"], special) * np.uint32(_STAYS_TEXT)
        pipeline[name] = pipeline[name] | {"flags": pipeline[name]["flags"] | marks}
    if compiled["family"] == "Unigram" and model["unknown_id"] in special:
        special = np.append(special, len(model["scores"]))  # its placeholder: see unknowns.h
    for record, trie in ((prebuilt, "nodes"), (model, "token_trie")):
        if record.get(trie) is not None:
            record[trie] = _without_pieces(record[trie], special)
    changed: Compiled = tables | {"model": model, "prebuilt": prebuilt}
    return changed


def _without_pieces(trie: U32, ids: Any) -> U32:
    """A piece of one character stays, since that character has no other spelling."""
    nodes = trie.reshape(-1, 3).copy()
    labels, root_base = nodes[:, 0] >> 17, nodes[0, 1] >> 8
    is_deeper = np.arange(len(nodes)) - labels != root_base
    nodes[np.isin(nodes[:, 2], ids) & is_deeper, 0] |= _NO_COST
    return nodes.ravel()
