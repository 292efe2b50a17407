"""Decoding one id at a time, for a model that is still generating."""

import codecs
import operator
from collections.abc import Callable

from workbench.tokenizer import decoders, schema
from workbench.tokenizer.decoders import BYTE_TOKEN, NO_SUCH_TOKEN, SPECIAL_TOKEN
from workbench.tokenizer.records import VocabularyTables
from workbench.tokenizer.schema import Part
from workbench.tokenizer.vocabulary import Vocabulary

# Takes more of the text, and whether that was the last. Gives what nothing later can change.
Filter = Callable[[str, bool], str]


class DecodeStream:
    """What `step` and then `finish` return adds up to `Tokenizer.decode` of the same ids.

    Text is held back only while a later id could change it: part of a character, or a run of
    `<0xNN>` tokens, all of which one bad byte would turn into U+FFFD.
    """

    def __init__(
        self,
        record: VocabularyTables,
        later_token: Callable[[int, bytearray], str | None],
        skip_special_tokens: bool = True,
    ) -> None:
        """Use `Tokenizer.decode_stream`."""
        self._later_token = later_token
        self._record, tables = record, record["decoder"]
        self._text, self._starts = tables["text"].data, tables["starts"].data
        self._kinds = tables["kinds"].data
        self._skipped = NO_SUCH_TOKEN | SPECIAL_TOKEN * bool(skip_special_tokens)
        self._restart()

    def _restart(self) -> None:
        self._is_first = True
        self._is_plain = False  # whether ordinary tokens need no more than joining
        self._partial = bytearray()  # of a character
        self._byte_run: list[int] = []
        self._filters = list(map(_filter, self._record["text_steps"]))

    def step(self, id: int) -> str:
        """The text that this id completes, which may be empty."""
        if self._is_plain and (text := self._later_token(id, self._partial)) is not None:
            return text
        id = operator.index(id)
        if id < 0:
            raise ValueError(f"an id cannot be negative: got {id}")
        kind = self._kinds[id] if id < len(self._kinds) else NO_SUCH_TOKEN
        if kind & self._skipped:
            return ""
        if kind >= BYTE_TOKEN:
            self._byte_run.append(id)
            self._is_plain = False
            return ""
        text = self._end_byte_run() if self._byte_run else ""
        if self._is_first:
            data, self._is_first = self._first_bytes(id), False
        else:
            data = bytes(self._partial) + self._text[self._starts[id] : self._starts[id + 1]]
        whole, used = codecs.utf_8_decode(data, "replace", False)
        self._partial[:] = data[used:]
        text += whole
        for apply in self._filters:
            text = apply(text, False)
            if text and self._record["decoder"]["most_stripped"]:
                self._filters = []  # the only one strips the start, which is past
        self._is_plain = not self._filters
        return text

    def finish(self) -> str:
        """Whatever was held back. The stream can then start a new text."""
        is_empty = self._is_first and not self._byte_run
        text = self._end_byte_run() + self._partial.decode(errors="replace")
        for apply in [] if is_empty else self._filters:
            text = apply(text, True)
        self._restart()
        return text

    def _first_bytes(self, id: int) -> bytes:
        tables = self._record["decoder"]
        text, starts, dropped = tables["first_text"], tables["first_starts"], 0
        if text is None or starts is None:
            assert tables["dropped_if_first"] is not None
            text, starts, dropped = (
                tables["text"],
                tables["starts"],
                int(tables["dropped_if_first"][id]),
            )
        return text[int(starts[id]) + dropped : starts[id + 1]].tobytes()

    def _end_byte_run(self) -> str:
        if not self._byte_run:
            return ""
        run, was_first = self._byte_run, self._is_first
        self._is_first, self._byte_run = False, []
        if self._kinds[run[0]] & BYTE_TOKEN:  # no later step changes these
            return decoders.text_of_bytes(bytes([self._text[self._starts[each]] for each in run]))
        vocabulary = Vocabulary(self._record)
        tokens = [""] * (not was_first)  # so that the steps take these for later tokens
        tokens += [vocabulary.token(each) or "" for each in run]
        return "".join(decoders.decoding(self._record["token_steps"])(tokens))


def _filter(part: Part) -> Filter:
    apply = decoders.decoding([part])
    if part["type"] == "Strip":
        return _stripping(schema.read(part, decoders.Strip))
    literal = part["pattern"].get("String") if part["type"] == "Replace" else None
    if part["type"] in ("Metaspace", "Fuse") or (literal is not None and len(literal) <= 1):
        return lambda text, _is_last: "".join(apply([text]))
    held: list[str] = []  # any later text might change this step's result

    def at_the_end(text: str, is_last: bool) -> str:
        held.append(text)
        return "".join(apply(["".join(held)])) if is_last else ""

    return at_the_end


def _stripping(step: decoders.Strip) -> Filter:
    leading, trailing = step.start, ""  # how many may still go from the start; what may be the end

    def strip(text: str, is_last: bool) -> str:
        nonlocal leading, trailing
        if leading:
            count = min(leading, len(text) - len(text.lstrip(step.content)))
            text = text[count:]
            leading = 0 if text else leading - count
        if not step.stop:
            return text
        text = trailing + text
        end = max(len(text) - step.stop, len(text.rstrip(step.content)))
        trailing = text[end:]
        return text[:end]

    return strip
