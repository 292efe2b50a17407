"""A Unigram `tokenizer.json`, as the `unigram_model` of native/unigram/types.h."""

import numpy as np
from msgspec import Raw

from workbench.tokenizer import schema
from workbench.tokenizer.added_tokens import matcher, number_added_tokens
from workbench.tokenizer.builder import Strings, utf8_table
from workbench.tokenizer.normalizer import compile_normalizer
from workbench.tokenizer.schema import ModelError
from workbench.tokenizer.scores import read_score
from workbench.tokenizer.symbols import compile_symbols
from workbench.tokenizer.templates import compile_templates
from workbench.tokenizer.unicode import Record
from workbench.tokenizer.vocabulary import compile_vocabulary

NO_TOKEN = 0xFFFFFFFF
MAX_PIECES = 1 << 22
MAX_PIECE_LENGTH = 1024
_UNKNOWN_PENALTY = 10.0


def compile_unigram(file: schema.File, exact_scores: bool) -> Record:
    steps = compile_normalizer(file.normalizer)
    marking = _marking(file)
    templates = compile_templates(file.post_processor)

    entries = file.model_field("vocab", list[tuple[str, Raw]])
    pieces = [piece for piece, _ in entries]
    scores = np.array([read_score(str(raw, "utf-8"), exact_scores) for _, raw in entries])
    unknown_id = file.model_field("unk_id", schema.Id | None, b"null")
    ids = {piece: number for number, piece in enumerate(pieces)}  # of twins, the last
    _check(pieces, ids, unknown_id, scores.min(initial=20.0))

    added = number_added_tokens(file, ids, len(pieces), steps)
    mark = chr(marking["mark"]) if marking["splits"] else None
    matchable = [ids[p] for p in sorted(ids) if p and not (mark and mark in p[1:])]
    model: Record = {
        "pipeline": {
            "raw_tokens": matcher(added, normalized=False),
            "normalized_tokens": matcher(added, normalized=True),
            "steps": steps,
            **marking,
        },
        **templates,
        **utf8_table(pieces),
        "scores": scores,
        "sorted": np.array(matchable, np.uint32),
        "unknown_id": NO_TOKEN if unknown_id is None else unknown_id,
        "unknown_score": float(scores.min()) - _UNKNOWN_PENALTY,
    }
    if file.model_field("byte_fallback", bool, b"false"):
        byte_ids = [ids.get(f"<0x{byte:02X}>", NO_TOKEN) for byte in range(256)]
        model["byte_ids"] = np.array(byte_ids, np.uint32)
    return {
        "model": model,
        "prebuilt": compile_symbols(model, Strings.of(pieces)),
        "vocabulary": compile_vocabulary(file, pieces, added),
    }


def _check(pieces: list[str], ids: dict[str, int], unknown_id: int | None, lowest: float) -> None:
    if not 0 < len(pieces) <= MAX_PIECES:
        raise ModelError(f"the vocabulary has {len(pieces):,} pieces, not 1 to {MAX_PIECES:,}")
    if max(map(len, pieces)) > MAX_PIECE_LENGTH:
        raise ModelError(f"a piece is longer than {MAX_PIECE_LENGTH} characters")
    if unknown_id is not None and unknown_id >= len(pieces):
        raise ModelError(f"unk_id {unknown_id} is outside the vocabulary")
    # The oracle looks a fused run of unknowns up as a piece. Only these two could make it one.
    if lowest >= 2 * _UNKNOWN_PENALTY:
        raise ModelError("all scores are 20 or more, so they are no logarithms of probabilities")
    unknown = "" if unknown_id is None else pieces[unknown_id]
    for piece in pieces:
        if unknown and unknown in piece and piece != unknown:
            if not any(c in ids for c in piece.replace(unknown, "")):
                raise ModelError(f"the piece {piece!r} is made of unknown tokens")


def _marking(file: schema.File) -> Record:
    """The fields of `text_pipeline` that say how words are marked."""
    parts = schema.steps_of(file.pre_tokenizer, "pretokenizers")
    splits = None
    if file.piece_normalizer:  # version 2.0 marks here, and splits in the pre-tokenizer
        mark = {"String": file.piece_normalizer.get("replacement")}
        split = {"type": "Split", "pattern": mark, "behavior": "MergedWithNext", "invert": False}
        splits = parts[:1] == [split]
        parts = [*schema.steps_of(file.piece_normalizer, "piece normalizers"), *parts[splits:]]
    kinds = [part["type"] for part in parts]
    if not kinds:
        return {"marking": "KEEP_SPACES", "prefix": "PREFIX_NEVER", "mark": 0x2581, "splits": False}
    if kinds not in (["Metaspace"], ["WhitespaceSplit", "Metaspace"]):
        others = [kind for kind in kinds if kind not in ("WhitespaceSplit", "Metaspace")]
        raise schema.unsupported("Unigram pre-tokenizer", ", ".join(others or kinds))
    step = schema.read(parts[-1], schema.Metaspace)
    splits = step.split is not False if splits is None else splits
    by_words = len(kinds) == 2 or step.whitespace_match == "any_unicode"
    if by_words and (step.scheme != "always" or not splits):
        raise ModelError("after WhitespaceSplit, Metaspace must split, and prepend 'always'")
    return {
        "marking": "MARK_WORDS" if by_words else "MARK_SPACES",
        "prefix": f"PREFIX_{step.scheme.upper()}",
        "mark": ord(step.replacement),
        "splits": splits,
    }
