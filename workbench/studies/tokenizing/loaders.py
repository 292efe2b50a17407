"""How a worker loads each tokenizer, and which of its calls is the fastest for each job.

Workers import this file, so libraries are imported only where they are used.
"""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from workbench.native.build import Toolchain
from workbench.studies.tokenizing.calls import MAX_LENGTH, Calls, Pairs

Arrays = Sequence[NDArray[Any]]


def library(model: Path, threads: int, toolchain: Toolchain) -> Calls:
    from workbench.tokenizer import Padding, Tokenizer

    tokenizer = Tokenizer.load(model, toolchain)

    def rerank(pairs: Pairs, pad_id: int) -> Arrays:
        padding = Padding(pad_id=pad_id)
        inputs = tokenizer.encode_batch(pairs, True, MAX_LENGTH, padding=padding, threads=threads)
        return inputs["input_ids"], inputs["attention_mask"], inputs["token_type_ids"]

    return Calls(
        tokenizer.encode,
        lambda texts: tokenizer.encode_batch(texts, threads=threads),
        tokenizer.decode,
        bare=False,
        decodes_arrays=True,
        rerank=rerank,
        with_offsets=tokenizer.encode_with_offsets,
        ids_beside_offsets=lambda found: found[0],
    )


def tokenizers_0(model: Path, threads: int) -> Calls:
    os.environ["TOKENIZERS_PARALLELISM"] = str(threads > 1).lower()
    tokenizer = import_module("tokenizers").Tokenizer.from_file(str(model))
    tokenizer.no_truncation()
    tokenizer.no_padding()
    encode = tokenizer.encode_batch_fast  # unlike `encode`, it computes no offsets
    return Calls(
        lambda text: encode([text]),
        encode,
        tokenizer.decode,
        lambda batch: batch[0].ids,
        _ids_of_each,
        bare=False,
        with_offsets=tokenizer.encode,
        ids_beside_offsets=_ids_of,
    )


def tokenizers_1(model: Path, threads: int) -> Calls:
    tokenizers = import_module("tokenizers")
    tokenizers.set_max_threads(threads)
    tokenizer = tokenizers.Tokenizer.from_file(str(model)).compile()
    encode = tokenizer.encode
    # It has pairs, but stacking their arrays is no faster than assembling the batch by hand.
    return Calls(
        lambda text: encode(text, truncation=None, padding=None),
        lambda texts: tokenizer.encode_batch(texts, truncation=None, padding=None),
        tokenizer.decode,
        _ids_of,
        lambda rows: [np.from_dlpack(row.ids_dlpack) for row in rows],
        bare=False,
        decodes_arrays=True,
    )


def sentencepiece(model: Path, threads: int) -> Calls:
    module = import_module("sentencepiece")
    processor = module.SentencePieceProcessor(model_file=str(model), num_threads=threads)
    encode = processor.encode_as_numpy
    return Calls(encode, encode, processor.decode, decodes_arrays=True)


def iree(model: Path, _threads: int) -> Calls:
    tokenizer = import_module("iree.tokenizer").Tokenizer.from_file(str(model))
    return Calls(
        tokenizer.encode_to_array,
        tokenizer.encode_batch_to_array,
        lambda ids: tokenizer.decode(ids, True),
        rows=lambda found: _cut(found[0], [0, *np.cumsum(found[1]).tolist()]),
        with_offsets=tokenizer.encode_rich,
        ids_beside_offsets=_ids_of,
    )


def splintr(model: Path, threads: int) -> Calls:
    tokenizer = import_module("splintr").from_json(str(model))
    encode = tokenizer.encode_flat
    # Its batch call hands the work to a pool, which one thread has no use for.
    return Calls(
        encode,
        tokenizer.encode_batch_flat if threads > 1 else lambda texts: list(map(encode, texts)),
        tokenizer.decode,
        _from_bytes,
        _cut_bytes if threads > 1 else lambda rows: map(_from_bytes, rows),
        bare=False,
    )


def tokie(model: Path, _threads: int) -> Calls:
    tokenizer = import_module("tokie").Tokenizer.from_json(str(model))
    encode = tokenizer.encode
    return Calls(
        lambda text: encode(text, False),
        lambda texts: tokenizer.encode_batch(texts, False),
        tokenizer.decode,
        _ids_of,
        _ids_of_each,
        with_offsets=lambda text: tokenizer.encode_with_offsets(text, False),
        ids_beside_offsets=_ids_of,
    )


def fastokens(model: Path, _threads: int) -> Calls:
    tokenizer = import_module("fastokens").Tokenizer.from_file(str(model))
    return Calls(
        tokenizer.encode, tokenizer.encode_batch_flat, tokenizer.decode, _ids_of, _cut_bytes
    )


def gigatoken(model: Path, threads: int) -> Calls:
    tokenizer = import_module("gigatoken").Tokenizer(str(model))
    encode, decode = tokenizer.backend.encode, tokenizer.backend.decode

    def encode_batch(texts: Sequence[str]) -> Any:
        if threads == 1:
            return list(map(encode, texts))
        # Its `encode_batch` is within a tenth of this, and needs the package `awkward`.
        ids, lengths = tokenizer.encode_batch_padded(texts, 0, parallel=True)
        return (row[:length] for row, length in zip(ids, lengths, strict=True))

    return Calls(
        encode, encode_batch, lambda ids: decode(ids).decode(errors="replace"), decodes_arrays=True
    )


def nanotoken(model: Path, threads: int) -> Calls:
    backend = import_module("nanotoken").Tokenizer(str(model)).backend
    return Calls(
        backend.encode,
        lambda texts: backend.encode_batch(texts, parallel=threads > 1),
        lambda ids: backend.decode(ids, True),
        rows=lambda found: _cut(found[0], found[1].tolist()),
        bare=False,
        decodes_arrays=True,
    )


def tiktoken(model: Path, threads: int, pattern: str) -> Calls:
    os.environ["TIKTOKEN_CACHE_DIR"] = ""  # else it keeps a copy of the file under its path
    ranks = import_module("tiktoken.load").load_tiktoken_bpe(str(model))
    encoding = import_module("tiktoken").Encoding(
        model.stem, pat_str=pattern, mergeable_ranks=ranks, special_tokens={}
    )
    each = ThreadPoolExecutor(threads).map if threads > 1 else map

    def encode(text: str) -> Any:
        return encoding.encode_to_numpy(text, disallowed_special=())

    return Calls(encode, lambda texts: list(each(encode, texts)), encoding.decode)


def _ids_of(encoding: Any) -> Any:
    return encoding.ids


def _ids_of_each(encodings: Sequence[Any]) -> list[list[int]]:
    return [each.ids for each in encodings]


def _from_bytes(ids: bytes) -> NDArray[np.uint32]:
    return np.frombuffer(ids, np.uint32)


def _cut(ids: NDArray[Any], offsets: Sequence[int]) -> Arrays:
    return [ids[start:end] for start, end in pairwise(offsets)]


def _cut_bytes(found: tuple[bytes, bytes]) -> Arrays:
    return _cut(_from_bytes(found[0]), np.frombuffer(found[1], np.uint64).tolist())
