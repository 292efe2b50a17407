"""What every family compiles alike: all of a `tokenizer.json` but the model and the splitting."""

from collections.abc import Mapping

from workbench.tokenizer import schema
from workbench.tokenizer.added_tokens import matchers, number_added_tokens
from workbench.tokenizer.normalizer import compile_normalizer
from workbench.tokenizer.records import Model, PreTokenizer, TextPipeline, VocabularyTables
from workbench.tokenizer.schema import ModelError
from workbench.tokenizer.templates import compile_templates, compile_trimming
from workbench.tokenizer.vocabulary import compile_vocabulary

NO_TOKEN = 0xFFFFFFFF
MAX_PIECES = 2_000_000
MAX_PIECE_LENGTH = 1024


def read_vocabulary(file: schema.File) -> tuple[dict[str, int], list[str | None]]:
    """A vocabulary that is a mapping, and the piece of each id. Some ids may have none."""
    ids: dict[str, int] = file.model_field("vocab", dict[str, schema.Id])
    count = max(ids.values(), default=-1) + 1
    check_pieces(ids, count)
    pieces: list[str | None] = [None] * count
    for piece, number in ids.items():
        if pieces[number] is not None:
            raise ModelError(f"the pieces {pieces[number]!r} and {piece!r} have the same id")
        pieces[number] = piece
    return ids, pieces


def check_pieces(ids: Mapping[str, int], count: int) -> None:
    if not 0 < count <= MAX_PIECES:
        raise ModelError(f"the vocabulary has {count:,} pieces, not 1 to {MAX_PIECES:,}")
    if max(map(len, ids)) > MAX_PIECE_LENGTH:
        raise ModelError(f"a piece is longer than {MAX_PIECE_LENGTH} characters")


def compile_common(
    file: schema.File,
    ids: Mapping[str, int],
    pieces: list[str | None],
    pre_tokenizer: PreTokenizer,
    token_bytes: list[bytes] | None = None,
) -> tuple[Model, VocabularyTables]:
    """The fields that every model starts with, and the vocabulary. `token_bytes` are the bytes of
    each piece of a byte-level model."""
    steps = compile_normalizer(file.normalizer)
    added = number_added_tokens(file, ids, len(pieces), steps)
    if None in pieces and added and added[-1].id >= len(pieces):
        raise ModelError("the vocabulary's ids have gaps, so those of added tokens are ambiguous")
    raw_tokens, normalized_tokens = matchers(added, normalizes=bool(steps))
    trim_offsets, keeps_first_space = compile_trimming(file.post_processor)
    pipeline: TextPipeline = {
        **pre_tokenizer,
        "raw_tokens": raw_tokens,
        "normalized_tokens": normalized_tokens,
        "steps": steps,
        "trim_offsets": trim_offsets,
        "keeps_first_space": keeps_first_space,
    }
    single, pair = compile_templates(file.post_processor)
    model = Model(pipeline=pipeline, single=single, pair=pair)
    return model, compile_vocabulary(file, pieces, added, token_bytes)
