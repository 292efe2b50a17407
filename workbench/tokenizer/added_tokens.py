"""A file's added tokens, numbered and matched as the oracle does it."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from workbench.tokenizer import schema, unicode
from workbench.tokenizer.builder import Strings
from workbench.tokenizer.records import U8, U32, AddedTokens, NormalizerStep

MAX_LENGTH = 1024


@dataclass(frozen=True)
class Added:
    id: int
    text: str  # as it is matched and decoded: normalized, if the token says so
    token: schema.AddedToken


def number_added_tokens(
    file: schema.File, ids: Mapping[str, int], size: int, steps: list[NormalizerStep]
) -> list[Added]:
    """A token keeps the id that it has among the model's `size` pieces, or gets the next one."""
    tokens = sorted((t for t in file.added_tokens or [] if t.content), key=lambda t: t.id)
    if any(len(token.content) > MAX_LENGTH for token in tokens):
        raise schema.ModelError(f"an added token is longer than {MAX_LENGTH} characters")
    forms = Strings.of([token.content for token in tokens])
    for step in steps:
        forms = forms.after(step, at_edges=True)
    new_ids: dict[str, int] = {}
    added: dict[int, Added] = {}
    for token, form in zip(tokens, forms.texts(), strict=True):
        number = ids.get(token.content)
        if number is None:
            number = new_ids.setdefault(token.content, size + len(new_ids))
        added[number] = Added(number, form if token.normalized else token.content, token)
    return [added[number] for number in sorted(added)]


def matchers(added: list[Added], normalizes: bool) -> tuple[AddedTokens, AddedTokens]:
    """The tokens to find in the raw text, and those to find in the normalized text."""
    raw = [a for a in added if a.text and not a.token.normalized]
    normalized = [a for a in added if a.text and a.token.normalized]
    if not normalizes and not _order_matters(raw, normalized):
        raw, normalized = raw + normalized, []  # one search is faster than two
    return _matcher(raw), _matcher(normalized)


def _order_matters(earlier: list[Added], later: list[Added]) -> bool:
    """Whether finding all `earlier` tokens first could differ from one search for both."""
    if not (earlier and later):
        return False
    tokens = [a.token for a in earlier + later]
    strips = any(token.lstrip or token.rstrip for token in tokens)
    blanks = any(set(token.content) & set(unicode.WHITESPACE) for token in tokens)
    if (strips and blanks) or any(token.single_word for token in tokens):
        return True
    starts = {a.text[:end] for a in earlier for end in range(1, len(a.text) + 1)}
    whole, firsts = tuple(a.text for a in earlier), {a.text[0] for a in earlier}
    return any(
        a.text[at:].startswith(whole) or a.text[at:] in starts
        for a in later
        for at, character in enumerate(a.text)
        if character in firsts
    )


def _prefixes(texts: Strings, length: int) -> U8:
    """The set that `skip_by_prefix` reads, in native/tokenizer/text/added_tokens.h."""
    recent: U32 = np.zeros(len(texts.lengths), np.uint32)
    for at in range(length):
        recent <<= 8
        recent |= texts.codes[texts.starts[:-1] + at] & 0xFF
    table = np.zeros(1 << 14, np.uint8)
    table[(recent * np.uint32(0x9E3779B1) << 32 - 8 * length) >> 18] = 1
    return table


def _matcher(added: list[Added]) -> AddedTokens:
    by_text = {a.text: a for a in reversed(added)}
    chosen = [by_text[text] for text in sorted(by_text)]
    texts = Strings.of([a.text for a in chosen])
    flags = [a.token.single_word + 2 * a.token.lstrip + 4 * a.token.rstrip for a in chosen]
    needs_words = any(a.token.single_word for a in chosen)
    firsts = np.unique(texts.codes[texts.starts[:-1]])
    are_rare = len(firsts) <= 2 and not any(a.text[0].isalnum() or a.text[0] == " " for a in chosen)
    prefix_length = int(texts.lengths.min(initial=4))
    return {
        "codes": texts.codes,
        "starts": texts.starts,
        "ids": np.array([a.id for a in chosen], np.uint32),
        "longest": int(texts.lengths.max(initial=0)),
        "flags": np.array(flags, np.uint32),
        "firsts": firsts,
        "prefixes": None if are_rare else _prefixes(texts, prefix_length),
        "prefix_length": prefix_length,
        "is_word": unicode.char_table(unicode.table("is_word")) if needs_words else None,
    }
