"""`Tokenizer`: the last stage of the study, as a library."""

import os
import weakref
from collections.abc import Iterable, Sequence
from functools import cached_property, partial
from typing import Any, Literal, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from workbench.native.build import NATIVE, Toolchain, compile_or_find, import_binary
from workbench.tokenizer import decoders
from workbench.tokenizer.batch import Batch, Ids
from workbench.tokenizer.families import FAMILIES
from workbench.tokenizer.locate import locate
from workbench.tokenizer.options import Padding, Truncation, check_count
from workbench.tokenizer.pages import allocate
from workbench.tokenizer.store import Source, Tables, copy_block, load_tables
from workbench.tokenizer.stream import DecodeStream
from workbench.tokenizer.structs import Structs
from workbench.tokenizer.untrusted import without_special_tokens
from workbench.tokenizer.vocabulary import Vocabulary
from workbench.tokenizer.windows import cut_windows

Input = str | tuple[str, str]
Padded = dict[str, NDArray[np.int64]]

_DEFAULT_THREADS = 8  # at most; each keeps a word cache of its own


class Tokenizer:
    """Gives the ids of Hugging Face `tokenizers` 1.0, faster.

    One tokenizer can be shared between threads, across `fork`, and through pickle.
    """

    def __init__(self, tables: Tables, toolchain: Toolchain = NATIVE) -> None:
        """Use `load` or `from_json`."""
        self._tables, self._toolchain = tables, toolchain
        self._vocabulary = Vocabulary(tables.record["vocabulary"])
        self.pad_id: int | None = tables.record["vocabulary"]["pad_id"]
        text_steps = tables.record["vocabulary"]["text_steps"]
        in_python = text_steps and not tables.record["vocabulary"]["decoder"]["most_stripped"]
        self._text_steps = decoders.decoding(text_steps) if in_python else None

        family = FAMILIES[tables.record["family"]]
        binary = compile_or_find(family.library(), toolchain)
        module = import_binary(binary, binary.stem)
        structs = Structs(module.ffi)
        encoder = module.lib.new_encoder(
            structs.new(family.model, tables.record["model"]),
            structs.new("symbol_tables", tables.record["prebuilt"]),
            structs.new("decoder_tables", tables.record["vocabulary"]["decoder"]),
        )
        if not encoder:
            raise MemoryError
        # Not at exit: a daemon thread may still be encoding then.
        weakref.finalize(structs, module.lib.free_encoder, encoder).atexit = False
        address = int(module.ffi.cast("uintptr_t", encoder))
        library = import_binary(binary, "library")
        calls = library.bind(address, structs)
        self._encode, self._encode_bare, self._with_offsets = calls[:3]
        self._encode_batch, self._decode, self._later_token = calls[3:]
        if type(self) is Tokenizer:
            # The method is that of a twin, since a cycle would keep the tables after their use.
            twin = object.__new__(Tokenizer)
            vars(twin).update(vars(self))
            vars(self)["encode"] = library.bind_direct(address, structs, twin.encode)

    @classmethod
    def load(
        cls,
        model: str | os.PathLike[str],
        toolchain: Toolchain = NATIVE,
        *,
        revision: str | None = None,
    ) -> "Tokenizer":
        """`model` is a name on the Hugging Face Hub, a folder, or a `tokenizer.json`. A
        SentencePiece or tiktoken file is converted by `transformers`."""
        return cls(load_tables(Source.read(locate(model, revision)), allocate), toolchain)

    @classmethod
    def from_json(cls, json: str, exact_scores: bool = False) -> "Tokenizer":
        """From the text of a `tokenizer.json`. Pass `exact_scores` if it is the `to_str()` of a
        live tokenizer whose ids you want: reading a file rounds scores, and that one has not."""
        return cls(load_tables(Source(json.encode(), "this tokenizer", exact_scores), allocate))

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickle, (bytes(self._tables.block),)

    def encode(
        self,
        text: Input,
        add_special_tokens: bool = True,
        truncation: int | Truncation | None = None,
        split_special_tokens: bool = False,
    ) -> Ids:
        """The ids of a text, or of a pair `(a, b)`, in an array that is the caller's own.

        With `split_special_tokens`, a special token that is typed in the text stays text.
        """
        ids: Ids
        if split_special_tokens:
            ids = self._for_untrusted_text.encode(text, add_special_tokens, truncation)
        elif truncation is not None or type(text) is tuple:
            ids = self._encode_batch((text,), add_special_tokens, False, 1, _limits(truncation))[1]
        elif add_special_tokens:
            ids = self._encode(text)
        else:
            ids = self._encode_bare(text)
        return ids

    def encode_with_offsets(
        self,
        text: Input,
        add_special_tokens: bool = True,
        truncation: int | Truncation | None = None,
        split_special_tokens: bool = False,
    ) -> tuple[Ids, NDArray[np.int64]]:
        """The ids, and for each the start and end of its characters; (0, 0) for the template's."""
        own = self._for_untrusted_text if split_special_tokens else self
        if truncation is None and type(text) is not tuple:
            return own._with_offsets(text, add_special_tokens)  # type: ignore[no-any-return]
        arrays = own._encode_batch((text,), add_special_tokens, True, 1, _limits(truncation))
        return arrays[1], arrays[4]

    @overload
    def encode_batch(
        self,
        texts: Iterable[str | Sequence[str]],
        add_special_tokens: bool = ...,
        truncation: int | Truncation | None = ...,
        *,
        padding: Literal[False] | None = ...,
        threads: int | None = ...,
        char_offsets: bool = ...,
        split_special_tokens: bool = ...,
    ) -> Batch: ...
    @overload
    def encode_batch(
        self,
        texts: Iterable[str | Sequence[str]],
        add_special_tokens: bool = ...,
        truncation: int | Truncation | None = ...,
        *,
        padding: Literal[True] | Padding,
        threads: int | None = ...,
        char_offsets: bool = ...,
        split_special_tokens: bool = ...,
    ) -> Padded: ...
    def encode_batch(
        self,
        texts: Iterable[str | Sequence[str]],
        add_special_tokens: bool = True,
        truncation: int | Truncation | None = None,
        *,
        padding: bool | Padding | None = None,
        threads: int | None = None,
        char_offsets: bool = False,
        split_special_tokens: bool = False,
    ) -> Batch | Padded:
        """Encode texts and pairs: a ragged `Batch` or, with `padding`, a model's int64 inputs
        (`input_ids`, `attention_mask`, `token_type_ids`, and `offset_mapping` on request).

        A batch that is large enough is shared among `threads`, by default up to eight cores.
        """
        if isinstance(texts, str | bytes):
            raise TypeError("encode_batch takes a list of texts; use encode for a single one")
        check_count("threads", threads, lowest=1)
        items = tuple(texts)
        if list in set(map(type, items)):
            items = tuple(tuple(item) if type(item) is list else item for item in items)
        options = [add_special_tokens, char_offsets, threads or _cores(), _limits(truncation)]
        encode = (self._for_untrusted_text if split_special_tokens else self)._encode_batch
        if not padding:
            offsets, ids, types, _, spans = encode(items, *options)
            return Batch(ids, offsets, types, spans)
        if not isinstance(padding, bool | Padding):
            raise TypeError(f"padding must be True or a Padding, not {padding!r}")
        pad = (Padding() if padding is True else padding).for_c(self.pad_id)
        _, ids, types, mask, spans = encode(items, *options, pad)
        inputs = {"input_ids": ids, "attention_mask": mask, "token_type_ids": types}
        return inputs | {"offset_mapping": spans} if char_offsets else inputs

    def encode_windows(
        self,
        text: Input,
        max_length: int,
        stride: int = 0,
        *,
        add_special_tokens: bool = True,
        char_offsets: bool = False,
        split_special_tokens: bool = False,
    ) -> Batch:
        """A long text as rows of at most `max_length` ids, of which neighbours share `stride`.

        Of a pair, such as a question and a document, every row has the whole first text.
        """
        check_count("max_length", max_length, lowest=1)
        check_count("stride", stride)
        encode = partial(self.encode_batch, split_special_tokens=split_special_tokens)
        row = encode([text], add_special_tokens, char_offsets=char_offsets)
        is_pair = not isinstance(text, str)
        model = self._tables.record["model"]
        template = model["pair"] if is_pair else model["single"]
        before = template["second_at"] if add_special_tokens else 0
        after = len(template["ids"]) - before if add_special_tokens else 0
        start = before + (len(encode([text[0]], False).ids) if is_pair else 0)
        return cut_windows(row, start, len(row.ids) - after, max_length, stride)

    @cached_property
    def _for_untrusted_text(self) -> "Tokenizer":
        record = without_special_tokens(self._tables.record)
        return Tokenizer(Tables(self._tables.block, record), self._toolchain)

    def decode(self, ids: ArrayLike, skip_special_tokens: bool = True) -> str:
        """The text of a row of ids. As in the oracle, ids past the vocabulary are skipped."""
        text: str | None = self._decode(ids, skip_special_tokens)
        if text is None:
            row = _as_ids(ids)
            text = self._decode(row, skip_special_tokens)
            if text is None:  # it has byte tokens, and steps that change their text
                stream = self.decode_stream(skip_special_tokens)
                return "".join(map(stream.step, row.tolist())) + stream.finish()
        return "".join(self._text_steps([text])) if self._text_steps and text else text

    def decode_stream(self, skip_special_tokens: bool = True) -> DecodeStream:
        """To decode ids as they come: `stream.step(id)` for each, then `stream.finish()`."""
        record = self._tables.record["vocabulary"]
        return DecodeStream(record, self._later_token, skip_special_tokens)

    def token_to_id(self, token: str) -> int | None:
        return self._vocabulary.id(token)

    def id_to_token(self, id: int) -> str | None:
        return self._vocabulary.token(id)

    @property
    def vocab_size(self) -> int:
        """Added tokens included."""
        return len(self._vocabulary)


def _unpickle(block: bytes) -> Tokenizer:
    return Tokenizer(copy_block(block, allocate))


def _limits(truncation: int | Truncation | None) -> tuple[int, int, bool]:
    if truncation is None:
        return -1, 0, False
    return (truncation if isinstance(truncation, Truncation) else Truncation(truncation)).for_c()


def _cores() -> int:
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(allowed or 1, _DEFAULT_THREADS)


def _as_ids(ids: ArrayLike) -> Ids:
    row = np.asarray(ids)
    if row.ndim != 1 or (row.size and row.dtype.kind not in "iu"):
        raise TypeError(f"ids must be one row of integers, not {row.dtype} of shape {row.shape}")
    if row.size and not 0 <= row.min() <= row.max() < 1 << 32:
        raise ValueError(f"ids cannot be negative or over 32 bits: got {row.min()} to {row.max()}")
    return row.astype(np.uint32)
