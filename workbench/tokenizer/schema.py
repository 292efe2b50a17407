"""The parts of a `tokenizer.json` that we support, in its versions 1.0 and 2.0.

Anything else is refused by name: a step that was silently skipped would give wrong ids.
"""

import codecs
from collections.abc import Iterator
from typing import Annotated, Any, Literal, TypeVar

import msgspec
from msgspec import Meta, Raw, Struct

from workbench.errors import WorkbenchError

Id = Annotated[int, Meta(ge=0, lt=1 << 24)]
Character = Annotated[str, Meta(min_length=1, max_length=1)]
Scheme = Literal["always", "first", "never"]
Part = dict[str, Any]
T = TypeVar("T")

MAX_STEPS = 64


class ModelError(WorkbenchError):
    """A `tokenizer.json` is malformed, or uses something that is not supported."""


class AddedToken(Struct):
    id: Id
    content: str
    single_word: bool = False
    lstrip: bool = False
    rstrip: bool = False
    normalized: bool = True
    special: bool = False
    control: bool = False


class Metaspace(Struct):
    replacement: Character
    prepend_scheme: Scheme | None = None
    add_prefix_space: bool | None = None
    split: bool | None = None
    prepend: Scheme | None = None  # version 2.0's name
    whitespace_match: Literal["only_space", "any_unicode"] | None = None

    @property
    def scheme(self) -> Scheme:
        scheme = self.prepend or self.prepend_scheme or "always"
        if self.add_prefix_space is False and scheme != "never":
            raise ModelError("Metaspace has add_prefix_space false, but prepend_scheme not 'never'")
        return scheme


class RegexWithSyntax(Struct):
    pattern: str
    syntax: Literal["oniguruma", "fancy_regex"]


class Pattern(Struct):
    String: str | None = None
    Regex: str | RegexWithSyntax | None = None

    def __post_init__(self) -> None:
        if (self.String is None) == (self.Regex is None):
            raise ValueError("a pattern is either a String or a Regex")


class Replace(Struct):
    pattern: Pattern
    content: str


class StoredPadding(Struct):
    pad_id: Id


class File(Struct, forbid_unknown_fields=True):
    model: dict[str, Raw]
    version: Literal["1.0", "2.0"] = "1.0"
    added_tokens: list[AddedToken] | None = None
    normalizer: Part | None = None
    piece_normalizer: Part | None = None
    pre_tokenizer: Part | None = None
    post_processor: Part | None = None
    decoder: Part | None = None
    padding: StoredPadding | None = None
    truncation: Part | None = None  # applied only when the caller asks, so never read
    role_to_token: Part | None = None

    @property
    def family(self) -> str:
        if "type" in self.model:
            return decode(self.model["type"], str, "model.type")
        if "merges" in self.model:
            return "BPE"
        if "continuing_subword_prefix" in self.model:
            return "WordPiece"
        return "Unigram" if bytes(self.model.get("vocab", b""))[:1] == b"[" else "WordLevel"

    def model_field(self, name: str, kind: Any, default: bytes | None = None) -> Any:
        if name not in self.model and default is None:
            raise ModelError(f"the model has no `{name}`")
        return decode(self.model.get(name, default or b""), kind, f"model.{name}")


def decode(json: bytes | Raw, kind: type[T], what: str) -> T:
    try:
        return msgspec.json.decode(json, type=kind)
    except (msgspec.MsgspecError, UnicodeDecodeError, RecursionError) as error:
        raise ModelError(f"{what} is malformed: {error}") from None


def parse(json: bytes) -> File:
    return decode(json.removeprefix(codecs.BOM_UTF8), File, "the file")


def read(part: Any, kind: type[T], what: str | None = None) -> T:
    """Check one step of the pipeline, or one field of it, against its type."""
    try:
        return msgspec.convert(part, kind)
    except msgspec.ValidationError as error:
        raise ModelError(f"{what or part.get('type')} is malformed: {error}") from None


def steps_of(part: Part | None, children: str) -> list[Part]:
    """A step, or the steps of a `Sequence`, flattened."""

    def walk(part: Part, depth: int) -> Iterator[Part]:
        if read(part.get("type"), str, f"the type of one of the {children}") != "Sequence":
            yield part
        elif depth > MAX_STEPS:
            raise ModelError(f"the {children} are nested more than {MAX_STEPS} deep")
        else:
            for child in read(part.get(children), list[Part], children):
                yield from walk(child, depth + 1)

    steps = [] if part is None else list(walk(part, 0))
    if len(steps) > MAX_STEPS:
        raise ModelError(f"there are more than {MAX_STEPS} {children}")
    return steps


def unsupported(role: str, name: object) -> ModelError:
    return ModelError(f"the {role} {name!r} is not supported")
