"""A `Tokenizer` that does what a live backend does, kept up to date as that changes.

It is built from the backend and not from a file, because `transformers` puts some pipelines
together itself. It is stored on the backend, so whoever shares that shares this too, and a deep
copy starts without one.
"""

import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from workbench.errors import WorkbenchError
from workbench.tokenizer.byte_level import CHARACTERS
from workbench.tokenizer.decoders import split_at_fuse
from workbench.tokenizer.schema import ModelError, steps_of
from workbench.tokenizer.swap.changes import version_of
from workbench.tokenizer.swap.encodings import Snapshot
from workbench.tokenizer.tokenizer import Input, Tokenizer
from workbench.tokenizer.unicode import WHITESPACE

# A translation tokenizer changes its post-processor twice in each call, and then back.
_MAX_POST_PROCESSORS = 4
_STORED = "_workbench_mirrors"
_building = threading.RLock()  # a backend has other settings while it is compared


@dataclass(frozen=True)
class Obstacle:
    """Why a backend has no mirror."""

    cause: str
    is_unsupported: bool = False  # else we could run it, but the ids might differ


class _Model(msgspec.Struct):
    unk_id: int | None = None


class _File(msgspec.Struct):
    model: _Model


class Mirror:
    """What only some calls need is worked out by the first of them."""

    def __init__(self, snapshot: Snapshot, tokenizer: Tokenizer, backend: Any) -> None:
        self.snapshot, self.tokenizer = snapshot, tokenizer
        self._added = list(backend.get_added_tokens_decoder())
        self._kept_bytes = _kept_bytes(backend)
        self.has_types = bool(tokenizer.encode_batch(["a"]).type_ids.any())  # for a single text
        self._decodes_alike: bool | None = None

    @cached_property
    def template_sides(self) -> tuple[int, int]:
        """How many special tokens go before a single text, and after it."""
        template = self.tokenizer._tables.record["model"]["single"]
        return template["first_at"], len(template["ids"]) - template["first_at"]

    def decodes_like(self, backend: Any) -> bool:
        if self._decodes_alike is None:
            self._decodes_alike = self._try_every_token(backend)
        return self._decodes_alike

    def _try_every_token(self, backend: Any) -> bool:
        """0.23 decodes some added tokens otherwise than 1.0."""
        added, size = self._added, self.tokenizer.vocab_size
        rows = [[*range(size), *added], *([first, size // 2] for first in [*added, *range(300)])]
        if re.search(r"stop=[1-9]", repr(backend.decoder)):
            return False  # such a Strip can panic, where we give a result
        ours, theirs = self.tokenizer.decode, backend.decode
        return all(ours(row, skip) == theirs(row, skip) for row in rows for skip in (False, True))

    @cached_property
    def pieces(self) -> NDArray[np.object_]:
        """What `tokenize` says for each id. None where that depends on the text."""
        pieces = np.array(
            [*map(self.tokenizer.id_to_token, range(self.tokenizer.vocab_size))], object
        )
        pieces[self._added] = None
        unknown = msgspec.json.decode(self.snapshot.text, type=_File).model.unk_id
        pieces[[] if unknown is None else unknown] = None
        return pieces

    def may_drop_from(self, texts: tuple[str, ...]) -> bool:
        """After a byte or a character that BPE has no token for, 0.23's offsets drift."""
        if self._kept_bytes is None:
            return False
        return any(str.encode(text).translate(None, self._kept_bytes) for text in texts)


def _kept_bytes(backend: Any) -> bytes | None:
    """None if nothing is ever dropped."""
    model = backend.model
    if type(model).__name__ != "BPE" or model.unk_token:
        return None
    is_byte_level = "ByteLevel" in repr(backend.pre_tokenizer)
    names = CHARACTERS if is_byte_level else [f"<0x{byte:02X}>" for byte in range(256)]
    kept = [byte for byte, name in enumerate(names) if model.token_to_id(name) is not None]
    if not (is_byte_level or model.byte_fallback):
        return b""
    return None if len(kept) == len(names) else bytes(kept)


class _Stored(NamedTuple):
    version: tuple[int, int] | None
    by_post_processor: dict[bytes | None, Mirror | Obstacle]


def still_as(mirror: Mirror, backend: Any) -> Any:
    """The backend, if this is still its mirror. It builds no other."""
    stored = _stored(backend)
    is_same = (
        stored.version == version_of(backend)
        and stored.by_post_processor.get(_key(backend)) is mirror
    )
    return backend if is_same else None


def _key(backend: Any) -> bytes | None:
    processor = backend.post_processor
    return None if processor is None else bytes(processor.__getstate__())


def mirror_of(backend: Any) -> Mirror | Obstacle:
    """Takes microseconds unless the backend has changed."""
    key, version, stored = _key(backend), version_of(backend), _stored(backend)
    if stored.version == version and key in stored.by_post_processor:
        return stored.by_post_processor[key]
    with _building:
        stored = _stored(backend)  # another thread may have built it meanwhile
        mirrors = dict(stored.by_post_processor) if stored.version == version else {}
        if key not in mirrors:
            mirrors[key] = _build(backend, stored.by_post_processor.get(key))
        newest = dict([*mirrors.items()][-_MAX_POST_PROCESSORS:])
        vars(backend)[_STORED] = _Stored(version, newest)
        return mirrors[key]


def _stored(backend: Any) -> _Stored:
    stored: _Stored = vars(backend).get(_STORED) or _Stored(None, {})
    return stored


def _build(backend: Any, earlier: Mirror | Obstacle | None) -> Mirror | Obstacle:
    try:
        whole = backend.to_str()
    except Exception as error:  # it raises nothing narrower, for a part that is written in Python
        return Obstacle(f"Cannot use this tokenizer: {error}.", is_unsupported=True)
    parts = msgspec.json.decode(whole, type=dict[str, msgspec.Raw])
    unused = dict.fromkeys(("truncation", "padding"))
    if not _is_known(msgspec.json.decode(parts["decoder"])):
        unused["decoder"] = None  # we can still encode, and `decodes_like` is false
    snapshot = Snapshot(msgspec.json.encode({**parts, **unused}).decode())
    if isinstance(earlier, Mirror) and earlier.snapshot.text == snapshot.text:
        snapshot, tokenizer = earlier.snapshot, earlier.tokenizer
    else:
        try:
            tokenizer = Tokenizer.from_json(snapshot.text, exact_scores=True)
        except WorkbenchError as error:
            return Obstacle(str(error), is_unsupported=True)
    if cause := _known_difference(backend, parts) or _found_difference(backend, tokenizer):
        return Obstacle(cause)
    return Mirror(snapshot, tokenizer, backend)


def _is_known(decoder: Any) -> bool:
    try:
        split_at_fuse(decoder)
    except ModelError:
        return False
    return True


def _known_difference(backend: Any, parts: dict[str, msgspec.Raw]) -> str | None:
    """Pipelines that `tokenizers` 0.23 runs otherwise than 1.0."""
    if getattr(backend.model, "alpha", None):
        return "its model samples at random"
    normalizers = steps_of(msgspec.json.decode(parts["normalizer"]), "normalizers")
    splitters = steps_of(msgspec.json.decode(parts["pre_tokenizer"]), "pretokenizers")
    # To 0.23, the first word is whatever comes of the first character, which may be nothing.
    if normalizers and any(step.get("prepend_scheme") == "first" for step in splitters):
        return "it has both a normalizer and the prepend_scheme 'first'"
    tokens = [(t, _as_matched(backend, t)) for t in backend.get_added_tokens_decoder().values()]
    firsts = {text[:1] for _, text in tokens}
    for token, text in tokens:
        if not text:
            return f"the normalizer leaves nothing of the added token {token.content!r}"
        # 0.23 finds all tokens before it looks at their flags, and 1.0 as it goes.
        if token.rstrip and not firsts.isdisjoint(WHITESPACE):
            return f"the spaces that {token.content!r} strips can be an added token too"
        if token.single_word and not firsts.isdisjoint(text[1:]):
            return f"an added token can start inside the single word {token.content!r}"
    return None


def _as_matched(backend: Any, token: Any) -> str:
    normalizer = backend.normalizer if token.normalized else None
    return str(token.content if normalizer is None else normalizer.normalize_str(token.content))


def _found_difference(backend: Any, tokenizer: Tokenizer) -> str | None:
    """A backend has state that `to_str` leaves out: added tokens as an earlier normalizer left
    them, and the length of an earlier template. So each token, and each template, is tried."""
    contents = [token.content for token in backend.get_added_tokens_decoder().values()]
    texts = [text for content in contents for text in (content, f"a {content} b{content}")]
    templates: list[Input] = ["a", ("a", "b c")]
    try:
        with _default_settings(backend):
            for items, specials in (([*texts, *templates], False), (templates, True)):
                ours = tokenizer.encode_batch(items, specials)
                ids, types = ours.ids.tolist(), ours.type_ids.tolist()
                for item, (start, end) in zip(items, pairwise(ours.offsets.tolist()), strict=True):
                    theirs = backend.encode(*texts_of(item), add_special_tokens=specials)
                    if (ids[start:end], types[start:end]) != (theirs.ids, theirs.type_ids):
                        return f"they differ on {item!r}"
    except Exception as error:  # such as a model without an unknown token
        return str(error)
    lengths = [len(tokenizer.encode("")), len(tokenizer.encode(("", "")))]
    if lengths != [backend.num_special_tokens_to_add(is_pair) for is_pair in (False, True)]:
        return "its template has been changed in place"
    return None


def texts_of(item: Input) -> tuple[str, ...]:
    return (item,) if isinstance(item, str) else item


@contextmanager
def _default_settings(backend: Any) -> Iterator[None]:
    truncation, padding, splits = backend.truncation, backend.padding, backend.encode_special_tokens
    try:
        backend.no_truncation()
        backend.no_padding()
        backend.encode_special_tokens = False
        yield
    finally:
        backend.encode_special_tokens = splits
        if padding:
            backend.enable_padding(**padding)
        if truncation:
            _restore_truncation(backend, truncation)


def _restore_truncation(backend: Any, settings: dict[str, Any]) -> None:
    """They are checked against the post-processor, which may be a later one than they had."""
    processor, backend.post_processor = backend.post_processor, None
    backend.enable_truncation(**settings)
    backend.post_processor = processor
