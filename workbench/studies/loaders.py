"""How a worker loads each tokenizer: its fastest call from a string to ids, on one thread.

Only the call is timed. Turning its result into the oracle's spelling (`uint32` ids with special
tokens) happens when answers are checked, so no peer pays for a conversion that it does not need.
Workers import this file, so libraries are imported only where they are used.
"""

from array import array
from collections.abc import Iterable, Sequence
from importlib import import_module
from pathlib import Path
from typing import Any

from workbench.harness.subject import Loaded
from workbench.native.build import Toolchain

Template = tuple[Sequence[int], Sequence[int]]  # the special ids before and after a text


def _spell(ids: Iterable[int], template: Template = ((), ())) -> bytes:
    return array("I", [*template[0], *ids, *template[1]]).tobytes()


def library(model: Path, toolchain: Toolchain) -> Loaded:
    from workbench.tokenizer import Tokenizer

    return Loaded(Tokenizer.load(model, toolchain).encode, lambda ids: bytes(ids.tobytes()))


def tokenizers_0(model: Path) -> Loaded:
    tokenizer = import_module("tokenizers").Tokenizer.from_file(str(model))
    tokenizer.no_truncation()
    tokenizer.no_padding()
    encode = tokenizer.encode_batch_fast  # unlike `encode`, it computes no offsets
    return Loaded(lambda text: encode([text]), lambda batch: _spell(batch[0].ids))


def tokenizers_1(model: Path) -> Loaded:
    tokenizers = import_module("tokenizers")
    tokenizers.set_max_threads(1)
    encode = tokenizers.Tokenizer.from_file(str(model)).compile().encode
    return Loaded(
        lambda text: encode(text, truncation=None, padding=None),
        lambda encoding: _spell(encoding.ids),
    )


def sentencepiece(model: Path, id_map: Path, template: Template) -> Loaded:
    processor = import_module("sentencepiece").SentencePieceProcessor(model_file=str(model))
    numpy = import_module("numpy")
    ours: list[Any] = []  # read on first use, so that it is no part of the load time

    def answer(ids: Any) -> bytes:
        if not ours:
            ours.append(numpy.load(id_map))
        return _spell(ours[0][ids].tolist(), template)

    return Loaded(processor.encode_as_numpy, answer)


def iree(model: Path, template: Template) -> Loaded:
    tokenizer = import_module("iree.tokenizer").Tokenizer.from_file(str(model))
    return Loaded(tokenizer.encode_to_array, lambda ids: _spell(ids.tolist(), template))


def splintr(model: Path) -> Loaded:
    return Loaded(import_module("splintr").from_json(str(model)).encode_flat, bytes)


def tokie(model: Path, template: Template) -> Loaded:
    encode = import_module("tokie").Tokenizer.from_json(str(model)).encode
    return Loaded(lambda text: encode(text, False), lambda found: _spell(found.ids, template))
