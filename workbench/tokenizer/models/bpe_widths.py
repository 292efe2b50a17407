"""How much text each token of a BPE model covers, from which native/bpe/offsets.h finds offsets."""

import numpy as np

from workbench.tokenizer import schema
from workbench.tokenizer.builder import byte_table, starts_of
from workbench.tokenizer.models.common import NO_TOKEN
from workbench.tokenizer.pretokenizers import parts_of
from workbench.tokenizer.records import U32, BpeOnBytes, TokenWidths

_CAN_KEEP_ALL = ("ByteLevel", "Metaspace", "Digits", "Split", "Punctuation")


def compile_widths(
    file: schema.File, model: BpeOnBytes, token_bytes: list[bytes], merges: U32, is_complete: bool
) -> TokenWidths | None:
    """There are none if the tokens, one after another, do not spell the text."""
    affixes = ("continuing_subword_prefix", "end_of_word_suffix")
    has_affixes = any(file.model_field(name, str | None, b"null") for name in affixes)
    dropping = [part for part in parts_of(file) if _may_drop(part)]
    # cl100k's file removes what its pattern does not match, which is nothing. C checks that.
    if has_affixes or not all(part.get("invert") for part in dropping):
        return None
    texts, byte_ids = list(token_bytes), model["byte_ids"].tolist()
    if model["character_ids"] is not None and NO_TOKEN not in byte_ids:  # byte fallback
        spelled_out = [number for number in byte_ids if len(texts[number]) > 1]  # as <0xNN>
        if model["token_trie"] is not None or np.isin(merges, spelled_out).any():
            return None
        for byte, number in enumerate(byte_ids):
            texts[number] = bytes([byte])
        is_complete = True
    if model["unknown_id"] != NO_TOKEN:
        texts[model["unknown_id"]], is_complete = b"", True

    table = byte_table(texts)
    starts, leads = table["starts"], table["text"] & 0xC0 != 0x80
    counts = np.diff(starts_of(leads)[starts])
    starts_inside = ~np.append(leads, True)[starts[:-1]] & (np.diff(starts) > 0)
    spaces = None
    if model["pipeline"]["trim_offsets"]:
        ends = [(len(t) - len(t.lstrip(b" ")), len(t) - len(t.rstrip(b" "))) for t in texts]
        spaces = np.array(ends, np.uint16).ravel()
    return {
        "characters": (counts << 1 | starts_inside).astype(np.uint16),
        "spaces": spaces,
        "cover_all_text": is_complete and not dropping,
    }


def _may_drop(part: schema.Part) -> bool:
    return part["type"] not in _CAN_KEEP_ALL or part.get("behavior") == "Removed"
