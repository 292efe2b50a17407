"""A BPE `tokenizer.json`, as the `bpe_model` of native/bpe/model.h."""

import numpy as np

from workbench.tokenizer import byte_level, schema, symbols
from workbench.tokenizer.builder import Strings, byte_table
from workbench.tokenizer.models.bpe_merges import merge_tables, remerge, usable_merges
from workbench.tokenizer.models.bpe_splits import compile_splitting
from workbench.tokenizer.models.bpe_symbols import compile_symbols
from workbench.tokenizer.models.bpe_widths import compile_widths
from workbench.tokenizer.models.common import NO_TOKEN, compile_common, read_vocabulary
from workbench.tokenizer.records import U32, BpeOnBytes, Compiled
from workbench.tokenizer.schema import ModelError
from workbench.tokenizer.unicode import CODE_POINTS, char_table

MAX_MERGES = 4_000_000
_IN_UTF8 = [*range(0xC0), *range(0xC2, 0xF5)]


def compile_bpe(file: schema.File) -> Compiled:
    _refuse_options(file)
    ids, pieces = read_vocabulary(file)
    splitting = compile_splitting(file)
    to_bytes = byte_level.bytes_of if splitting.byte_level else str.encode
    token_bytes = [to_bytes(piece or "") for piece in pieces]
    common, vocabulary = compile_common(
        file, ids, pieces, splitting.pre_tokenizer, token_bytes if splitting.byte_level else None
    )

    character_ids = np.full(CODE_POINTS, NO_TOKEN, np.uint32)
    if splitting.byte_level:
        byte_ids = np.array([ids.get(c, NO_TOKEN) for c in byte_level.CHARACTERS], np.uint32)
    else:
        byte_ids, single = _fallback_ids(file, ids), [piece for piece in ids if len(piece) == 1]
        character_ids[list(map(ord, single))] = [ids[piece] for piece in single]
    is_complete = splitting.byte_level and (byte_ids[_IN_UTF8] != NO_TOKEN).all()
    merges = _read_merges(file, ids)
    ignores_merges = file.model_field("ignore_merges", bool, b"false")
    if suffix := file.model_field("end_of_word_suffix", str | None, b"null"):
        if ignores_merges or not is_complete or common["pipeline"]["prefix"] != "PREFIX_NEVER":
            raise ModelError("end_of_word_suffix is supported only as CLIP has it, on plain bytes")
        token_bytes, merges = _suffix_as_byte(suffix, ids, token_bytes, merges)
    on_bytes: BpeOnBytes = {
        **common,
        "pattern": splitting.splitter,
        "byte_ids": byte_ids,
        "character_ids": None if splitting.byte_level else char_table(character_ids),
        "unknown_id": NO_TOKEN if is_complete else _unknown_id(file, ids),
        "fuses_unknowns": file.model_field("fuse_unk", bool, b"false"),
        **merge_tables(merges),
        "token_trie": _token_trie(token_bytes) if ignores_merges else None,
        "widths": None,
    }
    on_bytes["widths"] = compile_widths(file, on_bytes, token_bytes, merges, bool(is_complete))
    remerged = remerge(on_bytes, token_bytes)
    unknown = None if on_bytes["unknown_id"] == NO_TOKEN else token_bytes[on_bytes["unknown_id"]]
    if len(usable := usable_merges(merges, remerged, token_bytes, unknown)) < len(merges):
        on_bytes = {**on_bytes, **merge_tables(usable)}
    model, prebuilt = compile_symbols(
        on_bytes, splitting, character_ids, token_bytes, usable, remerged
    )
    return Compiled(family="BPE", model=model, prebuilt=prebuilt, vocabulary=vocabulary)


def _refuse_options(file: schema.File) -> None:
    if file.model_field("dropout", float | None, b"null"):
        raise schema.unsupported("BPE option", "dropout")
    if file.model_field("continuing_subword_prefix", str | None, b"null"):
        raise schema.unsupported("BPE option", "continuing_subword_prefix")


def _suffix_as_byte(
    suffix: str, ids: dict[str, int], token_bytes: list[bytes], merges: U32
) -> tuple[list[bytes], U32]:
    """See END_OF_WORD in native/bpe/pattern.h."""
    spelled, characters = byte_level.bytes_of(suffix), byte_level.CHARACTERS
    tokens = [t[: -len(spelled)] + b"\xff" if t.endswith(spelled) else t for t in token_bytes]
    try:
        end = ids[characters[0xFF]]
        firsts = [(ids[characters[b]], end, ids[characters[b] + suffix]) for b in _IN_UTF8]
    except KeyError as error:
        raise ModelError(f"end_of_word_suffix needs the missing token {error}") from None
    if any(tokens[left] + tokens[right] != tokens[made] for left, right, made in merges.tolist()):
        raise ModelError(f"a merge spells out the end_of_word_suffix {suffix!r}")
    return tokens, np.vstack([np.array(firsts, np.uint32), merges])


def _unknown_id(file: schema.File, ids: dict[str, int]) -> int:
    name = file.model_field("unk_token", str | None, b"null")
    if name is not None and name not in ids:
        raise ModelError(f"the unknown token {name!r} is not in the vocabulary")
    return ids.get(name, NO_TOKEN)


def _fallback_ids(file: schema.File, ids: dict[str, int]) -> U32:
    """A token for every byte, or for none. An ASCII character's own token will do for its byte."""
    found = [ids.get(f"<0x{byte:02X}>", NO_TOKEN) for byte in range(256)]
    if min(found) == NO_TOKEN or not file.model_field("byte_fallback", bool, b"false"):
        return np.full(256, NO_TOKEN, np.uint32)
    found[:128] = [ids.get(chr(byte), found[byte]) for byte in range(128)]
    if NO_TOKEN in found:
        raise ModelError(f"byte fallback needs the token <0x{found.index(NO_TOKEN):02X}>")
    return np.array(found, np.uint32)


def _read_merges(file: schema.File, ids: dict[str, int]) -> U32:
    """A row for each rank: left, right, merged."""
    listed = file.model_field("merges", list[str | tuple[str, str]])
    if len(listed) > MAX_MERGES:
        raise ModelError(f"there are more than {MAX_MERGES:,} merges")
    rows = []
    for merge in listed:
        if isinstance(merge, str) and merge.startswith("#version"):
            continue
        try:
            left, right = merge.split(" ") if isinstance(merge, str) else merge
            rows.append((ids[left], ids[right], ids[left + right]))
        except ValueError:
            raise ModelError(f"the merge {merge!r} is not two tokens") from None
        except KeyError as error:
            raise ModelError(f"the merge {merge!r} needs the missing token {error}") from None
    return np.array(rows, np.uint32).reshape(-1, 3)


def _token_trie(token_bytes: list[bytes]) -> U32:
    ids = {token: number for number, token in enumerate(token_bytes) if token}
    table = byte_table(token_bytes)
    keys = Strings(table["text"].astype(np.uint32) + 1, table["starts"])
    return symbols.build_trie(keys, np.array([ids[key] for key in sorted(ids)], np.uint32), 257)
