"""A `Tokenizer` that does what a live backend does, kept up to date as that changes.

It is built from the backend and not from a file, because `transformers` puts some pipelines
together itself. It is stored on the backend, so whoever shares that shares this too, and a deep
copy starts without one.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple

import msgspec

from workbench.errors import WorkbenchError
from workbench.tokenizer.schema import steps_of
from workbench.tokenizer.swap.changes import version_of
from workbench.tokenizer.swap.encodings import Snapshot
from workbench.tokenizer.tokenizer import Input, Tokenizer
from workbench.tokenizer.unicode import WHITESPACE

# A translation tokenizer changes its post-processor twice in each call, and then back.
_MAX_POST_PROCESSORS = 4
_STORED = "_workbench_mirrors"
_building = threading.RLock()  # a backend has other settings while it is compared


@dataclass(frozen=True)
class Mirror:
    snapshot: Snapshot
    tokenizer: Tokenizer | None
    # If there is no `tokenizer`, one of these says why.
    unsupported: str | None = None
    difference: str | None = None


class _Stored(NamedTuple):
    version: tuple[int, int] | None
    by_post_processor: dict[bytes | None, Mirror]


def mirror_of(backend: Any) -> Mirror:
    """Takes microseconds unless the backend has changed."""
    processor = backend.post_processor
    key = None if processor is None else processor.__getstate__()
    version, stored = version_of(backend), _stored(backend)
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


def _build(backend: Any, earlier: Mirror | None) -> Mirror:
    try:
        whole = backend.to_str()
    except Exception as error:  # it raises nothing narrower, for a part that is written in Python
        return Mirror(Snapshot(""), None, unsupported=f"Cannot use this tokenizer: {error}.")
    parts = msgspec.json.decode(whole, type=dict[str, msgspec.Raw])
    unused = dict.fromkeys(("truncation", "padding", "decoder"))
    snapshot = Snapshot(msgspec.json.encode({**parts, **unused}).decode())
    if earlier and earlier.tokenizer and earlier.snapshot.text == snapshot.text:
        snapshot, tokenizer = earlier.snapshot, earlier.tokenizer
    else:
        try:
            tokenizer = Tokenizer.from_json(snapshot.text, exact_scores=True)
        except WorkbenchError as error:
            return Mirror(snapshot, None, unsupported=str(error))
    if cause := _known_difference(backend, parts) or _found_difference(backend, tokenizer):
        return Mirror(snapshot, None, difference=cause)
    return Mirror(snapshot, tokenizer)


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
                for item in items:
                    theirs = backend.encode(*texts_of(item), add_special_tokens=specials)
                    ours = tokenizer.encode_batch([item], specials)
                    if (ours.ids.tolist(), ours.type_ids.tolist()) != (theirs.ids, theirs.type_ids):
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
