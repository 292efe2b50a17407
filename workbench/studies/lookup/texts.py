"""The study's text as token ids: a part to replay, and a separate part for the static cache."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from workbench.corpus import catalog
from workbench.corpus.text import open_corpora
from workbench.drafter.ids import as_ids
from workbench.errors import WorkbenchError
from workbench.harness.study import PathLike
from workbench.studies.lookup.replay import chunk_starts
from workbench.studies.tokenizing.oracle import oracle_ids
from workbench.tokenizer.locate import locate

MODEL = "openai-community/gpt2"
REFERENCE = "wikitext-2"
LONGEST_TEXT = 600_000_000  # characters: the post's largest corpus fits

_PIECE = 1 << 24  # characters to tokenize at once


@dataclass(frozen=True)
class Text:
    name: str
    origin: str
    ids: NDArray[np.int32]
    is_whole: bool = True
    reserved: int | None = None  # how many of the first ids are for the static cache, if fixed

    def split(self, chunk: int, max_chunks: int) -> tuple[NDArray[np.int32], list[bytes]]:
        """The static corpus, and the chunks to replay: the end of the text, and at most half."""
        start = self.reserved
        if start is None:
            chunks = min(max_chunks, len(self.ids) // 2 // chunk)
            start = len(self.ids) - chunks * chunk - 1
        replayed = self.ids[start:]
        starts = chunk_starts(len(replayed), chunk)
        if len(starts) < 2:
            raise WorkbenchError(
                f"The corpus {self.name} has {len(self.ids):,} tokens, and chunks of {chunk:,} "
                f"need {4 * chunk:,}. Give more text, or shorter chunks with --tokens."
            )
        return self.ids[:start], [replayed[at : at + chunk].tobytes() for at in starts]


def open_texts(
    names: Sequence[PathLike], model: PathLike = MODEL, limit: int = LONGEST_TEXT
) -> list[Text]:
    """Repeated lines stay, since they are what prompt lookup lives on."""
    path = locate(model)

    def ids_of(text: str) -> NDArray[np.int32]:
        pieces = [text[at : at + _PIECE] for at in range(0, len(text), _PIECE)]
        return as_ids(np.concatenate(oracle_ids(path, pieces, add_special_tokens=False)))

    others = open_corpora([each for each in names if each != REFERENCE], limit, distinct=False)
    texts = [Text(each.name, each.origin, ids_of(each.text), each.is_whole) for each in others]
    if REFERENCE in names:
        # llama.cpp drops a file's last newline.
        files = {each.stem: each.read_text("utf-8") for each in catalog.fetch(REFERENCE)}
        valid, test = (ids_of(files[part].removesuffix("\n")) for part in ("valid", "test"))
        whole = Text(REFERENCE, catalog.credit(REFERENCE), np.append(valid, test), True, len(valid))
        texts.insert(names.index(REFERENCE), whole)
    return texts
