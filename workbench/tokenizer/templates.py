"""A file's post-processor, as the two `special_template` structs for one text and for a pair."""

from typing import Literal

import numpy as np
from msgspec import Struct

from workbench.tokenizer import schema
from workbench.tokenizer.records import SpecialTemplate
from workbench.tokenizer.schema import Id, ModelError, Part


class _Reference(Struct):
    id: str
    type_id: Id = 0


class _Piece(Struct):
    """Version 2.0 has `seq` or `ids`; version 1.0 has one of the last two."""

    seq: str | None = None
    ids: list[Id] = []
    type_id: Id = 0
    Sequence: _Reference | None = None
    SpecialToken: _Reference | None = None


class _Special(Struct):
    ids: list[Id]


class _Template(Struct):
    single: list[_Piece]
    pair: list[_Piece]
    special_tokens: dict[str, _Special] = {}


class _BertLike(Struct):
    type: Literal["BertProcessing", "RobertaProcessing"]
    cls: tuple[str, Id]
    sep: tuple[str, Id]


_A, _B = _Piece("A"), _Piece("B", type_id=1)
_PLAIN = _Template([_A], [_A, _B])


def compile_templates(post_processor: Part | None) -> tuple[SpecialTemplate, SpecialTemplate]:
    parts = schema.steps_of(post_processor, "processors")
    templates = [_records(_template(part)) for part in parts if part["type"] != "ByteLevel"]
    adding = [both for both in templates if any(len(each["ids"]) for each in both)]
    if len(adding) > 1:
        raise ModelError("two post-processors that both add tokens are not supported")
    return (adding or templates or [_records(_PLAIN)])[0]


class _Trimming(Struct):
    trim_offsets: bool = True
    add_prefix_space: bool = True


def compile_trimming(post_processor: Part | None) -> tuple[bool, bool]:
    """Whether a token's offsets leave its spaces out, and whether the text's first is kept."""
    for part in schema.steps_of(post_processor, "processors"):
        if part["type"] in ("ByteLevel", "RobertaProcessing"):
            step = schema.read(part, _Trimming)
            if step.trim_offsets:
                return True, step.add_prefix_space
    return False, False


def _template(part: Part) -> _Template:
    if part["type"] == "TemplateProcessing":
        return schema.read(part, _Template)
    if part["type"] not in ("BertProcessing", "RobertaProcessing"):
        raise schema.unsupported("post-processor", part["type"])
    step = schema.read(part, _BertLike)
    sep = _Piece(ids=[step.sep[1]])
    single = [_Piece(ids=[step.cls[1]]), _A, sep]
    if step.type == "BertProcessing":
        return _Template(single, [*single, _B, _Piece(ids=sep.ids, type_id=1)])
    return _Template(single, [*single, sep, _Piece("B"), sep])


def _records(template: _Template) -> tuple[SpecialTemplate, SpecialTemplate]:
    specials = template.special_tokens
    return _record(template.single, specials, "A"), _record(template.pair, specials, "AB")


def _record(pieces: list[_Piece], specials: dict[str, _Special], names: str) -> SpecialTemplate:
    ids: list[int] = []
    types: list[int] = []
    texts = []
    for piece in pieces:
        type_id = (piece.Sequence or piece.SpecialToken or piece).type_id
        if name := piece.Sequence.id if piece.Sequence else piece.seq:
            texts.append((name, len(ids), type_id))
        elif not piece.SpecialToken:
            ids += piece.ids
        elif piece.SpecialToken.id in specials:
            ids += specials[piece.SpecialToken.id].ids
        else:
            raise ModelError(f"the template's token {piece.SpecialToken.id!r} is not defined")
        types += [type_id] * (len(ids) - len(types))
    if [name for name, _, _ in texts] != list(names):
        raise ModelError(f"a template must hold {' and then '.join(names)}, once")
    return {
        "ids": np.array(ids, np.uint32),
        "types": np.array(types, np.uint32),
        "first_at": texts[0][1],
        "first_type": texts[0][2],
        "second_at": texts[-1][1],
        "second_type": texts[-1][2],
    }
