"""Patterns that no model has, by the automata and by backtracking, against the oracle."""

import json
import os
import random

import pytest
from reference import ask_oracle, assert_same_ids, expected_ids
from samples import documents, edge_cases, random_texts
from toys import CL100K, O200K, bpe, replace, sequence, split, unigram, wordpiece, write

from workbench import Tokenizer, Truncation
from workbench.tokenizer import schema
from workbench.tokenizer.builder import Strings
from workbench.tokenizer.normalizer import replace_step

PATTERNS = int(os.environ.get("WORKBENCH_RANDOM_PATTERNS", "150"))
LETTERS = "aaabbAB  \n\r12.'sſKéÉ中あ²\u0301\u200d\U00013000"
_SETS = r"""
    a a b A \x20 1 ' s é . \. \n \s \S \d \w \W \h \R [ab] [^a] [a-z] [^\s\p{L}] [\w&&[^b]]
    [[:alpha:]] \p{L} \p{Lu} \P{Ll} \p{N} \p{M} \p{Han} \p{Latin} [\p{Hiragana}\d] \x{e9}
"""
SETS, ANCHORS = _SETS.split(), ["^", "$", r"\A", r"\z", r"\Z", r"\b", r"\B"]
COUNTS = ["?", "*", "+", "{2}", "{1,3}", "{2,}", "{,2}"]
BEHAVIORS = ["Removed", "Isolated", "MergedWithPrevious", "MergedWithNext", "Contiguous"]

_REPLACE_EACH = """lambda case: (
    open(path, "w").write(case[0]),
    (encode := tokenizers.Tokenizer.from_file(path).compile().encode),
    [bytes(encode(text).ids).decode() for text in case[1]],
)[-1]"""


def random_pattern(rng, depth=2):
    def part():
        kind = rng.random()
        if kind < 0.08:
            return rng.choice(ANCHORS)
        if kind < 0.14:
            return (
                f"(?<{rng.choice('=!')}{''.join(rng.choices(SETS[:12], k=rng.choice([1, 1, 2])))})"
            )
        if kind < 0.24 and depth:
            return f"(?{rng.choice('=!')}{random_pattern(rng, depth - 1)})"
        atom = rng.choice(SETS)
        if kind < 0.45 and depth:
            atom = f"({rng.choice(['', '?:', '?i:', '?>', '?s:'])}{random_pattern(rng, depth - 1)})"
        if rng.random() < 0.5:
            return atom + rng.choice(COUNTS) + rng.choice(["", "", "", "?", "+"])
        return atom

    options = range(rng.randint(1, 3))
    return "|".join("".join(part() for _ in range(rng.randint(1, 3))) for _ in options)


def texts_of(rng, count, longest):
    runs = [letter * length for letter in LETTERS for length in (1, 1, 1, 2, 4)]
    return ["".join(rng.choices(runs, k=rng.randint(1, longest))) for _ in range(count)]


def replacing(pattern):
    vocabulary = {f"<0x{byte:02X}>": byte for byte in range(256)}
    model = {"type": "BPE", "vocab": vocabulary, "merges": [], "byte_fallback": True}
    return {"version": "1.0", "model": model, "normalizer": replace("_", Regex=pattern)}


def differences(folder, cases):
    """`cases` are patterns, each with its texts."""
    asked = [(json.dumps(replacing(pattern)), texts) for pattern, texts in cases]
    answers = ask_oracle(write(folder, replacing("a")), _REPLACE_EACH, asked)
    assert answers.count(ValueError) <= len(cases) // 20
    for (pattern, texts), expected in zip(cases, answers, strict=True):
        if expected is ValueError:
            continue
        step = replace_step(schema.Replace(schema.Pattern(Regex=pattern), "_"))
        for in_automata in {step["finder"]["steps_in_automata"], 0}:
            step["finder"]["steps_in_automata"] = in_automata
            rows = zip(
                texts, Strings.of(texts).after(step, at_edges=True).texts(), expected, strict=True
            )
            if wrong := [row for row in rows if row[1] != row[2]]:
                yield pattern, in_automata, min(wrong, key=lambda row: len(row[0]))


def test_generated_patterns(tmp_path):
    rng = random.Random(0)
    texts = texts_of(rng, 60, 8) + texts_of(rng, 3, 500)
    assert not list(differences(tmp_path, [(random_pattern(rng), texts) for _ in range(PATTERNS)]))


def test_the_corners_of_the_syntax(tmp_path):
    patterns = r"""
        a{1,2}+a a+?+ a{,} a{3,1}a a** a{2}{2} {2} (?m:.) (?-m)^|$ \R\n a\Kb \Ga \N \O \< [:alpha:]
        [[:^alpha:]] [[:punct:]] \p{^L} \p{Alnum} \p{Word} \p{Blank} \p{Graph} \p{Print} \p{Cntrl}
        \p{IsHan} \p{scx=Han} \pL \p{Letter} [a-c--b] [a~~b] [a||b] [+--] [--a] []a] [a&&] [a-c-e]
        \u0041 \u{41} [\b] [\A] (?i)[^a] (?i)\P{Lu} (?i)[a-z&&[^A]] (?i)k|s a(?i)b|k ((?i)a)b
        (?:(?i)a)b (?<n>a)\k<n> (?P<n>.)(?P=n) (?i)(\w)\1 (a)?\1b (a*)b\1+ a(?#x)+ (a)?(?(1)b|1)
        (a|b)\g<1> a(?:[^ab]|\g<0>)*b (?<=a+)b (?<=a|ab)1 (?<=\ba+)b (?~ab) (?x)a\x20b#c (?U)a+
        ()* [\W] (*FAIL)|a .{12}a (a||b)* (a||b)*(?!1) (?:a*|b)+ (?=1)1(?:a*?)+ (?>(?:a?|b)*)1
        (b+?)*
    """
    texts = [*texts_of(random.Random(1), 400, 8), "+,-]|~<{2}:\b\0\xad\xa0\t$¿、\u212a\u2028"]
    assert not list(differences(tmp_path, [(pattern, texts) for pattern in patterns.split()]))


def random_split(rng):
    others = [{"type": "Digits", "individual_digits": rng.random() < 0.5}, {"type": "Whitespace"}]
    others.append({"type": "Punctuation", "behavior": rng.choice(BEHAVIORS)})
    if rng.random() < 0.2:
        return rng.choice(others)
    return split(random_pattern(rng, 1), rng.choice(BEHAVIORS), invert=rng.random() < 0.3)


def assert_truncates(tokenizer, texts):
    for text in texts:
        ids = tokenizer.encode(text, add_special_tokens=False).tolist()
        for side, kept in (("right", ids[:9]), ("left", ids[-9:])):
            cut = Truncation(9, direction=side)
            assert tokenizer.encode(text, add_special_tokens=False, truncation=cut).tolist() == kept


@pytest.mark.parametrize("seed", range(PATTERNS // 15))
def test_generated_sequences_of_splits(seed, tmp_path):
    rng = random.Random(seed)
    steps = [random_split(rng) for _ in range(1 + seed % 3)]
    file = bpe(*steps)
    if seed % 2:  # its ids show every start of a word
        file = wordpiece({"type": "Sequence", "pretokenizers": steps})
        pieces = dict.fromkeys(prefix + letter for letter in LETTERS[:-1] for prefix in ("", "##"))
        file["model"]["vocab"] = {piece: i for i, piece in enumerate(["<unk>", *pieces])}
        file["added_tokens"] = []
    path = write(tmp_path, file)
    tokenizer, long_texts = Tokenizer.load(path), texts_of(rng, 12, 6000)
    texts = texts_of(rng, 300, 12) + long_texts
    expected = expected_ids(path, texts)
    assert_same_ids(tokenizer.encode, texts, expected)
    assert_same_ids(lambda text: tokenizer.encode_with_offsets(text)[0], texts, expected)
    assert_truncates(tokenizer, long_texts)


@pytest.mark.parametrize("pattern", [r"^ +|\s+$", r"\A.|(?<=a)b+(?!1)|\n\z", "(?=b)"])
def test_a_pattern_replaces_the_same_in_windows(pattern, tmp_path):
    path = write(tmp_path, unigram(normalizer=sequence("NFC", replace("_-", Regex=pattern))))
    tokenizer, rng = Tokenizer.load(path), random.Random(0)
    texts = texts_of(rng, 1500, 12) + documents()[::9] + texts_of(rng, 9, 6000)
    assert_same_ids(tokenizer.encode, texts, expected_ids(path, texts))
    assert_truncates(tokenizer, texts[-200:])


@pytest.mark.parametrize("pattern", [CL100K, O200K])
def test_masks_agree_with_automata(pattern):
    """In a group, the pattern is not recognized."""
    known, general = (
        Tokenizer.from_json(json.dumps(bpe(split(p)))) for p in (pattern, f"({pattern})")
    )
    texts = edge_cases() + documents()[::9] + random_texts(known, 3000)
    assert_same_ids(known.encode, texts, list(map(general.encode, texts)))


@pytest.mark.parametrize("pattern", ["(a|aa)+$", "(?<=^|aa)(a|aa)+$", "a*c|(?=a*b)x"])
def test_patterns_that_would_backtrack_for_ever(pattern):
    tokenizer = Tokenizer.from_json(json.dumps(replacing(pattern)))
    text = "a" * 200_000 + "b"
    assert bytes(tokenizer.encode(text).tolist()).decode() == text


def test_a_back_reference_that_never_ends_is_the_fault_of_the_text(tmp_path):
    file = unigram(normalizer=replace("", Regex=r"(a|aa)+\1$"))
    with pytest.raises(ValueError, match=r"item 1 .* backtracks without end"):
        Tokenizer.load(write(tmp_path, file)).encode_batch(["", "a" * 200 + "b"])
