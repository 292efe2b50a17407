"""From a request's texts or ids to checked sequences of tokens."""

from collections.abc import Iterator, Sequence, Sized
from contextlib import contextmanager
from functools import cached_property

import msgspec
import numpy as np

from workbench.errors import WorkbenchError
from workbench.serving.gateway.refusal import Refusal, too_large
from workbench.serving.gateway.schema import Cutting, Inputs, Token
from workbench.serving.model import Model
from workbench.serving.ragged import Ragged
from workbench.serving.settings import Settings
from workbench.serving.tokenizing import Text, tokenize
from workbench.tokenizer import Tokenizer
from workbench.tokenizer.options import Truncation

MOST_LISTED_TOKENS = 1 << 18  # by /tokenize, where each takes an object of its own
_MOST_REPEATED = 4  # bodies' worth of text that a query, repeated for each text, may come to


class _Added(msgspec.Struct):
    id: int
    special: bool = False


class _AddedTokens(msgspec.Struct):
    added_tokens: list[_Added] = []


class Reader:
    def __init__(self, model: Model, tokenizer: Tokenizer, settings: Settings) -> None:
        self._model, self._tokenizer, self._settings = model, tokenizer, settings
        self._prompts = model.prompts | settings.prompts
        own = settings.default_prompt
        self._default_prompt = model.default_prompt if own is None else own

    def sequences(self, inputs: Inputs, cutting: Cutting, prompt_name: str | None = None) -> Ragged:
        """Ids are taken as they are: no prompt and no special tokens are added."""
        is_one = isinstance(inputs, str) or (inputs and isinstance(inputs[0], int))
        items = self._counted([inputs] if is_one else inputs)
        prompt = self._prompt(prompt_name)
        texts = [prompt + each for each in items if isinstance(each, str)]
        if len(texts) == len(items):
            return self._encode(texts, cutting)
        if prompt_name is not None:
            raise Refusal("Validation", "A prompt cannot be put before token ids.")
        encoded = self._encode(texts, cutting) if texts else Ragged.of([[]])
        rows = (encoded.ids[start:end] for start, end in encoded.spans())
        return Ragged.of(
            [
                next(rows) if isinstance(each, str) else self._ids(index, each, cutting)
                for index, each in enumerate(items)
            ]
        )

    def pairs(self, query: str, texts: list[str], cutting: Cutting) -> Ragged:
        self._counted(texts)
        if not query:
            raise Refusal("Empty", "The query is empty.")
        most = _MOST_REPEATED * self._settings.limits.body_bytes
        if len(query) * len(texts) > most:
            raise too_large(f"The query, once for each text, is over {most:,} characters.")
        query = self._default_prompt + query
        return self._encode([(query, text) for text in texts], cutting)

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

    @cached_property
    def _special(self) -> frozenset[int]:
        text = (self._model.folder / "tokenizer.json").read_text(encoding="utf-8-sig")
        added = msgspec.json.decode(text, type=_AddedTokens).added_tokens
        return frozenset(each.id for each in added if each.special)

    def _counted(self, items: Sequence[object]) -> Sequence[object]:
        most = self._settings.limits.inputs
        if len(items) > most:
            raise too_large(f"{len(items):,} inputs are over the limit of {most:,} (--max-inputs).")
        if not items:
            raise Refusal("Empty", "There are no inputs.")
        for index, each in enumerate(items):
            if not isinstance(each, Sized):
                raise Refusal("Validation", f"Input {index} is neither a text nor a list of ids.")
            if not len(each):
                raise Refusal("Empty", f"Input {index} is empty.")
        return items

    def _prompt(self, name: str | None) -> str:
        if name is None:
            return self._default_prompt
        if name not in self._prompts:
            known = ", ".join(self._prompts) or "none (see --prompt)"
            raise Refusal("Validation", f"There is no prompt {name[:50]!r}. Known: {known}.")
        return self._prompts[name]

    def _truncates(self, cutting: Cutting) -> bool:
        return self._settings.truncate if cutting.truncate is None else cutting.truncate

    def _too_long(self, index: int) -> Refusal:
        most = self._model.max_length
        return Refusal("Validation", f"Input {index} is over {most} tokens, and truncate is off.")

    def _encode(self, texts: Sequence[Text], cutting: Cutting) -> Ragged:
        most = self._model.max_length
        # One token more than fits is enough to know that a text is too long.
        length = most if self._truncates(cutting) else most + 1
        cut = Truncation(length, direction="left" if _from_left(cutting) else "right")
        with _refusing():
            batch = tokenize(self._tokenizer, self._model, texts, cut)
        lengths = batch.lengths
        if lengths.max() > most:
            raise self._too_long(int(lengths.argmax()))
        if lengths.min() == 0:
            raise Refusal("Empty", f"Input {lengths.argmin()} has no tokens.")
        return batch

    def _ids(self, index: int, ids: object, cutting: Cutting) -> list[int]:
        most, vocabulary = self._model.max_length, self._model.config.vocab_size
        if not isinstance(ids, list) or set(map(type, ids)) != {int}:
            raise Refusal("Validation", "A list of ids holds nothing but ids.")
        if not 0 <= min(ids) <= max(ids) < vocabulary:
            raise Refusal("Validation", f"Input {index} has an id outside 0 to {vocabulary - 1}.")
        if len(ids) <= most:
            return ids
        if not self._truncates(cutting):
            raise self._too_long(index)
        # As with text, the special token at the end that is cut stays.
        if _from_left(cutting):
            return [ids[0], *ids[1 - most :]] if ids[0] in self._special else ids[-most:]
        return [*ids[: most - 1], ids[-1]] if ids[-1] in self._special else ids[:most]


@contextmanager
def _refusing() -> Iterator[None]:
    try:
        yield
    except (ValueError, WorkbenchError) as error:  # such as a character with no unknown token
        raise Refusal("Tokenizer", f"Cannot tokenize: {error}") from error


def _from_left(cutting: Cutting) -> bool:
    return cutting.truncation_direction in ("left", "Left")
