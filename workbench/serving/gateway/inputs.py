"""From a request's texts or ids to checked sequences of tokens."""

from collections.abc import Iterator, Sequence, Sized
from contextlib import contextmanager
from dataclasses import replace
from itertools import count
from typing import Any

import numpy as np

from workbench.errors import WorkbenchError
from workbench.serving.gateway.refusal import Refusal, too_large
from workbench.serving.gateway.schema import Inputs, Token, TruncationOptions
from workbench.serving.model import Model, Text
from workbench.serving.ragged import Ragged
from workbench.serving.settings import Settings
from workbench.serving.tokenizing import tokenize
from workbench.tokenizer import Tokenizer
from workbench.tokenizer.options import Side

MOST_LISTED_TOKENS = 1 << 18  # by /tokenize, where each takes an object of its own
_MOST_REPEATED = 4  # bodies' worth of text that a query, repeated for each text, may come to
_SEND_TEXT = (
    "Send text, or this model's own ids. "
    "With LangChain's OpenAIEmbeddings, pass check_embedding_ctx_length=False."
)


class Reader:
    def __init__(self, model: Model, tokenizer: Tokenizer, settings: Settings) -> None:
        self._model, self._tokenizer, self._settings = model, tokenizer, settings
        own, default = model.preprocessing, settings.default_prompt
        self._prompts, self._special = own.prompts | settings.prompts, own.special_ids
        self._default_prompt = own.default_prompt if default is None else default

    def sequences(
        self, inputs: Inputs, options: TruncationOptions, prompt_name: str | None = None
    ) -> Ragged:
        """Ids are taken as they are: no prompt and no special tokens are added."""
        is_one = isinstance(inputs, str) or (inputs and isinstance(inputs[0], int))
        items = self._counted([inputs] if is_one else inputs)
        for index, each in enumerate(items):
            if not isinstance(each, Sized):
                raise Refusal("Validation", f"Input {index} is neither a text nor a list of ids.")
            if not len(each):  # as both APIs have it
                raise Refusal("Empty", f"Input {index} is empty.")
        prompt = self._prompt(prompt_name)
        texts = [each for each in items if isinstance(each, str)]
        if len(texts) == len(items):
            return self._prompted(prompt, texts, options)
        if prompt_name is not None:
            raise Refusal("Validation", "A prompt cannot be put before token ids.")
        encoded, rows = self._prompted(prompt, texts, options) if texts else None, count()

        def sequence(index: int, item: object) -> Ragged:
            if encoded and isinstance(item, str):
                row = next(rows)
                return encoded[row : row + 1]
            return Ragged.of([self._ids(index, item, options)])

        return Ragged.join([sequence(*each) for each in enumerate(items)])

    def compared(
        self, source: str, others: list[str], options: TruncationOptions, prompt_name: str | None
    ) -> Ragged:
        texts, prompt = [source, *others], self._prompt(prompt_name)
        self._counted(texts)
        if not source:
            raise Refusal("Empty", "The source sentence is empty.")
        return self._prompted(prompt, texts, options)

    def pairs(self, query: str, texts: list[str], options: TruncationOptions) -> Ragged:
        self._counted(texts)
        if not query:
            raise Refusal("Empty", "The query is empty.")
        most = _MOST_REPEATED * self._settings.limits.body_bytes
        if len(query) * len(texts) > most:
            raise too_large(f"The query, once for each text, is over {most:,} characters.")
        query = self._default_prompt + query
        return self._encode([(query, text) for text in texts], options)

    def tokens(
        self, inputs: str | list[str], add_special_tokens: bool, prompt_name: str | None
    ) -> list[list[Token]]:
        """Offsets are in bytes of UTF-8, from the start of the prompt."""
        prompt, room, listed = self._prompt(prompt_name), MOST_LISTED_TOKENS, []
        for item in self._counted([inputs] if isinstance(inputs, str) else inputs):
            text = prompt + str(item)
            with _refusing():
                ids, spans = self._tokenizer.encode_with_offsets(text, add_special_tokens, room + 3)
            if (room := room - len(ids)) < 0:
                raise too_large(f"/tokenize lists at most {MOST_LISTED_TOKENS:,} tokens a request.")
            data = np.frombuffer(text.encode() + b"\0", np.uint8)
            byte_spans = np.flatnonzero(data & 0xC0 != 0x80)[spans].tolist()
            listed.append(
                [
                    Token(id, text[start:stop], False, *in_bytes)
                    if stop or id not in self._special
                    else Token(id, self._tokenizer.id_to_token(id) or "", True, None, None)
                    for id, (start, stop), in_bytes in zip(
                        ids.tolist(), spans.tolist(), byte_spans, strict=True
                    )
                ]
            )
        return listed

    def texts(self, ids: list[int | list[int]], skip_special_tokens: bool) -> list[str]:
        """As in TEI, `[]` is one text with no ids, and ids past the vocabulary are skipped."""
        kinds = set(map(type, ids))
        if len(kinds) > 1:
            raise Refusal("Validation", "`ids` is a list of ids, or a list of such lists.")
        rows: Sequence[Any] = self._counted(ids if list in kinds else [ids])
        if sum(map(len, rows)) > MOST_LISTED_TOKENS:
            raise too_large(f"/decode takes at most {MOST_LISTED_TOKENS:,} ids a request.")
        with _refusing():
            return [self._tokenizer.decode(row, skip_special_tokens) for row in rows]

    def _prompted(self, prompt: str, texts: list[str], options: TruncationOptions) -> Ragged:
        batch = self._encode([prompt + text for text in texts], options)
        if not prompt or self._model.pools_prompt:
            return batch
        alone = tokenize(self._tokenizer, self._model, [prompt]).ids
        is_closed = self._model.preprocessing.named_ids.intersection(alone[-1:].tolist())
        length = len(alone) - bool(is_closed)  # as sentence-transformers counts
        types = np.where(batch.positions < length, np.int32(self._model.prompt_type), batch.types)
        return replace(batch, types=types)

    def _counted(self, items: Sequence[object]) -> Sequence[object]:
        most = self._settings.limits.inputs
        if len(items) > most:
            raise too_large(f"{len(items):,} inputs are over the limit of {most:,} (--max-inputs).")
        if not items:
            raise Refusal("Empty", "There are no inputs.")
        return items

    def _prompt(self, name: str | None) -> str:
        if name is None:
            return self._default_prompt
        if name not in self._prompts:
            known = ", ".join(self._prompts) or "none (see --prompt)"
            raise Refusal("Validation", f"There is no prompt {name[:50]!r}. Known: {known}.")
        return self._prompts[name]

    def _truncates(self, options: TruncationOptions) -> bool:
        return self._settings.truncate if options.truncate is None else options.truncate

    def _side(self, options: TruncationOptions) -> Side:
        asked = options.truncation_direction or self._model.preprocessing.truncation.direction
        return "left" if asked.lower() == "left" else "right"

    def _too_long(self, index: int) -> Refusal:
        most = self._model.max_length
        return Refusal("Validation", f"Input {index} is over {most} tokens, and truncate is off.")

    def _encode(self, texts: Sequence[Text], options: TruncationOptions) -> Ragged:
        most = self._model.max_length
        # One token more than fits is enough to know that a text is too long.
        length = most if self._truncates(options) else most + 1
        own = self._model.preprocessing.truncation
        cut = replace(own, max_length=length, direction=self._side(options))
        with _refusing():
            batch = tokenize(self._tokenizer, self._model, texts, cut)
        lengths = batch.lengths
        if lengths.max() > most:
            raise self._too_long(int(lengths.argmax()))
        if lengths.min() == 0:
            raise Refusal("Empty", f"Input {lengths.argmin()} has no tokens.")
        return batch

    def _ids(self, index: int, ids: object, options: TruncationOptions) -> list[int]:
        most, vocabulary = self._model.max_length, self._model.config.vocab_size
        if not isinstance(ids, list) or set(map(type, ids)) != {int}:
            raise Refusal("Validation", "A list of ids holds nothing but ids.")
        first, last = self._model.preprocessing.first_ids, self._model.preprocessing.last_ids
        start, end = len(first), len(ids) - len(last)
        if end < start or ids[:start] != first or ids[end:] != last:
            cause = f"Input {index} is not this model's ids, which start {first} and end {last}."
            raise Refusal("Validation", f"{cause} {_SEND_TEXT}", 400)
        if not 0 <= min(ids) <= max(ids) < vocabulary:
            cause = f"Input {index} has an id outside 0 to {vocabulary - 1}."
            raise Refusal("Validation", f"{cause} {_SEND_TEXT}")
        if len(ids) <= most:
            return ids
        if not self._truncates(options):
            raise self._too_long(index)
        excess = len(ids) - most  # as with text, the special tokens stay
        if self._side(options) == "left":
            return [*first, *ids[start + excess :]]
        return [*ids[: end - excess], *last]


@contextmanager
def _refusing() -> Iterator[None]:
    try:
        yield
    except (ValueError, WorkbenchError) as error:  # such as a character with no unknown token
        raise Refusal("Tokenizer", f"Cannot tokenize: {error}") from error
