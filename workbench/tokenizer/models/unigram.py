"""A Unigram `tokenizer.json`, as the `unigram_model` of native/unigram/model.h."""

import numpy as np
from msgspec import Raw

from workbench.tokenizer import schema
from workbench.tokenizer.builder import Strings, utf8_table
from workbench.tokenizer.models.common import NO_TOKEN, check_pieces, compile_common
from workbench.tokenizer.models.scores import read_score
from workbench.tokenizer.models.unigram_symbols import compile_symbols
from workbench.tokenizer.pretokenizers import compile_marking, parts_of
from workbench.tokenizer.records import Compiled, UnigramOnBytes
from workbench.tokenizer.schema import ModelError

_UNKNOWN_PENALTY = 10.0


def compile_unigram(file: schema.File, exact_scores: bool) -> Compiled:
    marking = compile_marking(parts_of(file), "Unigram")
    entries = file.model_field("vocab", list[tuple[str, Raw]])
    pieces = [piece for piece, _ in entries]
    scores = np.array([read_score(str(raw, "utf-8"), exact_scores) for _, raw in entries])
    unknown_id = file.model_field("unk_id", schema.Id | None, b"null")
    ids = {piece: number for number, piece in enumerate(pieces)}  # of duplicates, the last
    _check(pieces, ids, unknown_id, scores.min(initial=20.0))

    common, vocabulary = compile_common(file, ids, [*pieces], marking)
    mark = chr(marking["mark"]) if marking["splits"] else None
    matchable = [ids[p] for p in sorted(ids) if p and not (mark and mark in p[1:])]
    byte_ids = np.array([ids.get(f"<0x{byte:02X}>", NO_TOKEN) for byte in range(256)], np.uint32)
    on_bytes: UnigramOnBytes = {
        **common,
        **utf8_table(pieces),
        "scores": scores,
        "sorted": np.array(matchable, np.uint32),
        "unknown_id": NO_TOKEN if unknown_id is None else unknown_id,
        "unknown_score": float(scores.min()) - _UNKNOWN_PENALTY,
        "byte_ids": byte_ids if file.model_field("byte_fallback", bool, b"false") else None,
    }
    model, prebuilt = compile_symbols(on_bytes, Strings.of(pieces))
    return Compiled(family="Unigram", model=model, prebuilt=prebuilt, vocabulary=vocabulary)


def _check(pieces: list[str], ids: dict[str, int], unknown_id: int | None, lowest: float) -> None:
    check_pieces(ids, len(pieces))
    if unknown_id is not None and unknown_id >= len(pieces):
        raise ModelError(f"unk_id {unknown_id} is outside the vocabulary")
    # The oracle looks a fused run of unknowns up as a piece. Only these two could make it one.
    if lowest >= 2 * _UNKNOWN_PENALTY:
        raise ModelError("all scores are 20 or more, so they are no logarithms of probabilities")
    unknown = "" if unknown_id is None else pieces[unknown_id]
    for piece in (piece for piece in pieces if unknown and unknown in piece and piece != unknown):
        if not any(c in ids for c in piece.replace(unknown, "")):
            raise ModelError(f"the piece {piece!r} is made of unknown tokens")
