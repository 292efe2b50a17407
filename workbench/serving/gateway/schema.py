"""The bodies of requests. Unknown fields are ignored, as both APIs' servers do."""

import gc
from codecs import BOM_UTF8
from typing import Annotated, Literal, TypeVar

import msgspec
from msgspec import Struct

from workbench.serving.gateway.refusal import Refusal

Body = TypeVar("Body")
Direction = Literal["right", "left", "Right", "Left"]
Id = Annotated[int, msgspec.Meta(ge=0, lt=1 << 32)]
Inputs = str | list[str | int | list[int]]


class Embeddings(Struct):
    input: Inputs
    model: str | None = None
    encoding_format: Literal["float", "base64"] | None = None
    dimensions: int | None = None


class TruncationOptions(Struct, kw_only=True):
    truncate: bool | None = None
    truncation_direction: Direction | None = None


class Embed(TruncationOptions):
    inputs: Inputs
    normalize: bool | None = None
    prompt_name: str | None = None
    dimensions: int | None = None


class Rerank(TruncationOptions):
    query: str
    texts: list[str]
    raw_scores: bool | None = None
    return_text: bool | None = None


class Tokenize(Struct):
    inputs: str | list[str]
    add_special_tokens: bool | None = None
    prompt_name: str | None = None


class Decode(Struct):
    ids: list[Id | list[Id]]
    skip_special_tokens: bool | None = None


class Sentences(Struct):
    source_sentence: str
    sentences: list[str]


class SimilarityOptions(TruncationOptions):
    prompt_name: str | None = None


class Similarity(Struct):
    inputs: Sentences
    parameters: SimilarityOptions | None = None


class AnyInputs(Struct):
    inputs: msgspec.Raw


class Token(Struct, gc=False):
    id: int
    text: str
    special: bool
    start: int | None
    stop: int | None


def parse(body: bytes, shape: type[Body]) -> Body:
    gc.disable()  # or a body of millions of small lists would take seconds to refuse
    try:
        return msgspec.json.decode(body.removeprefix(BOM_UTF8), type=shape)
    except msgspec.ValidationError as error:
        raise Refusal("Validation", str(error)[:300]) from error
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise Refusal("Validation", f"The body is not JSON in UTF-8: {error}", 400) from error
    finally:
        gc.enable()
