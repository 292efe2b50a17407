"""Tokens and their ids, for look-up and decoding."""

from bisect import bisect_right
from typing import TYPE_CHECKING

import numpy as np

from workbench.tokenizer import schema
from workbench.tokenizer.builder import byte_table, utf8_table
from workbench.tokenizer.decoders import (
    NO_SUCH_TOKEN,
    compile_decoder,
    decoder_tables,
    split_at_fuse,
    with_text_steps,
)
from workbench.tokenizer.records import VocabularyTables

if TYPE_CHECKING:
    from workbench.tokenizer.added_tokens import Added

_PADDING_NAMES = ("<pad>", "[PAD]", "<|pad|>")


def compile_vocabulary(
    file: schema.File,
    pieces: list[str | None],
    added: "list[Added]",
    token_bytes: list[bytes] | None,
) -> VocabularyTables:
    new = [a for a in added if a.id >= len(pieces)]
    tokens = [piece or "" for piece in pieces] + [""] * len(new)
    kinds = np.array([NO_SUCH_TOKEN * (p is None) for p in pieces] + [0] * len(new), np.uint8)
    for a in added:
        tokens[a.id], kinds[a.id] = a.text, a.token.special
    by_name = {a.text: a.id for a in added}
    named = [by_name[name] for name in _PADDING_NAMES if name in by_name]
    if token_bytes is None:
        token_steps, text_steps = split_at_fuse(file.decoder)
        decoder = with_text_steps(compile_decoder(token_steps, tokens, kinds), text_steps)
    else:  # the oracle joins the bytes, whatever decoder the file names
        texts = byte_table(token_bytes + [a.text.encode() for a in new])
        token_steps, text_steps = [], []
        decoder = decoder_tables(kinds, texts, np.zeros_like(kinds))
    return {
        "tokens": utf8_table(tokens),
        "by_text": np.array(sorted(range(len(tokens)), key=tokens.__getitem__), np.uint32),
        "added": {a.token.content: a.id for a in added},
        "pad_id": file.padding.pad_id if file.padding else next(iter(named), None),
        "decoder": decoder,
        "token_steps": token_steps,
        "text_steps": text_steps,
    }


class Vocabulary:
    """Looks tokens up in the compiled arrays, so that loading builds no dictionary."""

    def __init__(self, record: VocabularyTables) -> None:
        self._text = record["tokens"]["text"].data
        self._starts = record["tokens"]["starts"].data
        self._by_text = record["by_text"].data
        self._added: dict[str, int] = record["added"]
        self._kinds = record["decoder"]["kinds"].data

    def __len__(self) -> int:
        return len(self._by_text)

    def token(self, number: int) -> str | None:
        if not 0 <= number < len(self) or self._kinds[number] & NO_SUCH_TOKEN:
            return None
        return str(self._text[self._starts[number] : self._starts[number + 1]], "utf-8")

    def id(self, token: str) -> int | None:
        if token in self._added:
            return self._added[token]
        place = bisect_right(self._by_text, token, key=lambda i: self.token(i) or "")
        found = self._by_text[place - 1]
        return found if self.token(found) == token else None
