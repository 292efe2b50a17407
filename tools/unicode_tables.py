"""Read the oracle's Unicode tables into `workbench/tokenizer/unicode.npz`.

No one Unicode version matches the oracle, so each table is found by asking it about every code
point. Grapheme classes cannot be observed that way; they come from the release of `regex` that
has the oracle's Unicode version (17), and the tests check them against the oracle.

    python tools/unicode_tables.py
"""

import functools
import itertools
import json
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numpy as np

from workbench.harness.installs import Package, environment_with
from workbench.studies.tokenizing.oracle import ORACLE
from workbench.tokenizer import unicode

CHARACTERS = [chr(code) for code in range(unicode.CODE_POINTS) if not 0xD800 <= code < 0xE000]
Normalizer = Callable[[Iterable[str]], list[str]]


def oracle(**parts: Any) -> Callable[[Iterable[Any]], list[list[int]]]:
    """An encoder whose ids are the bytes of the normalized text, unless `parts` say otherwise."""
    from tokenizers import Tokenizer

    vocabulary = {f"<0x{byte:02X}>": byte for byte in range(256)}
    model = {"type": "BPE", "vocab": vocabulary, "merges": [], "byte_fallback": True}
    with tempfile.NamedTemporaryFile("w", suffix=".json") as file:
        json.dump({"version": "1.0", "model": model, **parts}, file)
        file.flush()
        compiled = Tokenizer.from_file(file.name).compile()
    return lambda texts: [compiled.encode(text).ids for text in texts]


def normalizer(kind: str, **options: Any) -> Normalizer:
    encode = oracle(normalizer={"type": kind, **options})
    return lambda texts: [bytes(ids).decode() for ids in encode(texts)]


def changes(normalize: Normalizer) -> dict[str, str]:
    pairs = zip(CHARACTERS, normalize(CHARACTERS), strict=True)
    return {before: after for before, after in pairs if before != after}


def pack(mapping: dict[str, str]) -> np.ndarray:
    """Character, length, string; character, length, string..."""
    records = ([ord(key), len(text), *map(ord, text)] for key, text in mapping.items())
    return np.fromiter(itertools.chain.from_iterable(records), np.uint32)


def dense(values: dict[str, int]) -> np.ndarray:
    table = np.zeros(unicode.CODE_POINTS, np.uint8)
    table[[ord(key) for key in values]] = list(values.values())
    return table


def combining_ranks(nfd: Normalizer, decomposing: dict[str, str]) -> dict[str, int]:
    """Marks in canonical order, numbered from 1. A mark is what moves past another mark."""
    lowest, highest = "\u0334", "\u0345"
    whole = [c for c in CHARACTERS if c not in decomposing]
    probes = [f"{highest}{c}{lowest}" for c in whole]
    marks = [c for c, probe, got in zip(whole, probes, nfd(probes), strict=True) if got != probe]
    ordered = nfd(["".join(marks)])[0]
    swapped = [b + a for a, b in itertools.pairwise(ordered)]
    rises = [got != probe for probe, got in zip(swapped, nfd(swapped), strict=True)]
    return dict(zip(ordered, itertools.accumulate([1, *rises]), strict=True))


def compositions(decomposing: dict[str, str]) -> np.ndarray:
    nfc = normalizer("NFC")
    kept = [c for c, got in zip(decomposing, nfc(decomposing), strict=True) if got == c]
    firsts = nfc(decomposing[c][:-1] for c in kept)
    triples = zip(firsts, (decomposing[c][-1] for c in kept), kept, strict=True)
    return np.array(sorted([*map(ord, triple)] for triple in triples), np.uint32).T.copy()


def word_characters() -> dict[str, int]:
    """What keeps a `single_word` token from matching."""
    flags = dict.fromkeys(("lstrip", "rstrip", "normalized", "special"), False)
    encode = oracle(added_tokens=[{"id": 256, "content": "<>", "single_word": True, **flags}])
    results = encode(f"{c}<>" for c in CHARACTERS)
    return {c: 1 for c, ids in zip(CHARACTERS, results, strict=True) if ids[-1] != 256}


def matching(pattern: str, characters: list[str] = CHARACTERS) -> set[str]:
    split = {"type": "Split", "pattern": {"Regex": pattern}, "behavior": "Removed", "invert": False}
    ids = oracle(pre_tokenizer=split)(["".join(characters)])[0]
    return set(characters) - set(bytes(ids).decode())


def categories() -> dict[str, int]:
    """General categories, as split patterns see them."""
    found = {}
    for number, name in enumerate(unicode.CATEGORIES):
        found |= dict.fromkeys(matching(rf"\p{{{name}}}"), number)
    return found


def case_folds() -> np.ndarray:
    """Two rows: each character that has another case, and the first of those that it matches."""
    cased = sorted(matching(r"(?i)\p{Changes_When_Casemapped}"))
    alike = {c: matching(rf"(?i)\x{{{ord(c):x}}}", cased) for c in cased}
    pairs = [(ord(c), ord(min(others))) for c, others in alike.items() if len(others) > 1]
    return np.array(pairs, np.uint32).T.copy()


def splitting(kind: str, **options: Any) -> dict[str, int]:
    """The characters that this pre-tokenizer does not leave between two letters."""
    model = {"type": "WordLevel", "vocab": {"?": 0}, "unk_token": "?"}
    results = oracle(model=model, pre_tokenizer={"type": kind, **options})(
        f"a{c}a" for c in CHARACTERS
    )
    return {c: 1 for c, ids in zip(CHARACTERS, results, strict=True) if len(ids) == 3}


def bert_changes(option: str) -> dict[str, str]:
    options = ("clean_text", "handle_chinese_chars", "strip_accents", "lowercase")
    return changes(normalizer("BertNormalizer", **{name: name == option for name in options}))


def grapheme_classes() -> dict[str, int]:
    import regex

    having = functools.partial(regex.findall, string="".join(CHARACTERS))
    classes = {}
    for number, name in enumerate(unicode.GRAPHEME_PROPERTIES, start=1):
        classes |= dict.fromkeys(having(rf"\p{{{name}}}"), number)
    for flag, name in ((16, "InCB=Extend"), (32, "InCB=Linker")):
        classes |= {c: classes[c] | flag for c in having(rf"\p{{{name}}}")}
    return classes


def main() -> None:
    nfd = normalizer("NFD")
    canonical = changes(nfd)
    compatible = changes(normalizer("NFKD"))
    tables = {
        "nfd": pack(canonical),
        "nfkd": pack({c: text for c, text in compatible.items() if canonical.get(c) != text}),
        "lowercase": pack(changes(normalizer("Lowercase"))),
        "strip_accents": pack(changes(normalizer("StripAccents"))),
        "compositions": compositions(canonical),
        "combining_ranks": dense(combining_ranks(nfd, canonical)),
        "is_word": dense(word_characters()),
        "categories": dense(categories()),
        "case_folds": case_folds(),
        "is_pattern_word": dense(dict.fromkeys(matching(r"\p{Word}"), 1)),
        "is_digit": dense(splitting("Digits", individual_digits=True)),
        "is_punctuation": dense(splitting("BertPreTokenizer")),
        "is_sign": dense(splitting("Whitespace")),
        "is_control": dense({c: not text for c, text in bert_changes("clean_text").items()}),
        "is_chinese": dense(dict.fromkeys(bert_changes("handle_chinese_chars"), 1)),
        "is_accent": dense({c: not text for c, text in bert_changes("strip_accents").items()}),
        "graphemes": dense(grapheme_classes()),
    }
    np.savez_compressed(unicode.PATH, **tables)
    print(f"{unicode.PATH}: {Path(unicode.PATH).stat().st_size:,} bytes")


if __name__ == "__main__":
    if "--pinned" in sys.argv:
        main()
    else:
        pinned = environment_with([ORACLE, Package("regex", "2025.11.3")])
        sys.exit(subprocess.call([sys.executable, __file__, "--pinned"], env=pinned))
