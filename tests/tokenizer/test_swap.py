"""`accelerate`, against the real sentence-transformers and transformers."""

import copy
import json
import pickle
import random
import subprocess
import sys

import numpy as np
import pytest
import tokenizers
import torch
import toys
from reference import MODELS
from samples import EVERY_CHARACTER, TOUCHY, documents, edge_cases
from sentence_transformers import CrossEncoder, SentenceTransformer
from tokenizers import AddedToken, normalizers, pre_tokenizers, processors
from transformers import AutoTokenizer, PreTrainedTokenizerFast

from workbench import Tokenizer, WorkbenchError, accelerate
from workbench.tokenizer.swap.encodings import LazyEncodings
from workbench.tokenizer.swap.mirror import mirror_of
from workbench.tokenizer.swap.recent_characters import any_recent, is_recent
from workbench.tokenizer.unicode import has_category

TEXTS = [text for text in edge_cases()[::12] + documents()[::60] if not any_recent([text])]


@pytest.fixture
def batches(monkeypatch):
    """The sizes of the padded batches that reach `Tokenizer`."""
    sizes, encode_batch = [], Tokenizer.encode_batch

    def counting(self, texts, *arguments, **options):
        result = encode_batch(self, texts, *arguments, **options)
        if options.get("padding"):
            sizes.append(len(texts))
        return result

    monkeypatch.setattr(Tokenizer, "encode_batch", counting)
    return sizes


def test_a_sentence_transformer(batches):
    model = SentenceTransformer(MODELS["minilm"], device="cpu")
    before = model.encode(TEXTS[-12:])
    np.testing.assert_array_equal(accelerate(model).encode(TEXTS[-12:]), before)
    assert sum(batches) == 12


def test_a_cross_encoder(batches):
    model = CrossEncoder("cross-encoder/ms-marco-MiniLM-L6-v2", device="cpu")
    pairs = [("What is a list?", text) for text in TEXTS[-8:]]
    before = model.predict(pairs)
    np.testing.assert_array_equal(accelerate(model).predict(pairs), before)
    assert sum(batches) == 8


@pytest.mark.parametrize("name", ["t5", "albert"])
def test_a_transformers_tokenizer(name, batches):
    plain, fast = (AutoTokenizer.from_pretrained(MODELS[name]) for _ in range(2))
    accelerate(fast)
    if name == "albert":
        plain, fast = pickle.loads(pickle.dumps((plain, fast)))
    calls = [
        ([TEXTS], {"padding": True, "truncation": True, "max_length": 40}),
        ([TEXTS, TEXTS[::-1]], {"padding": "max_length", "truncation": True, "max_length": 33}),
        (["one", "two"], {"padding": True, "padding_side": "left", "pad_to_multiple_of": 8}),
        (["a <new> b"], {"padding": True, "add_special_tokens": False}),
    ]
    for texts, options in calls:
        expected, got = (each(*texts, return_tensors="np", **options) for each in (plain, fast))
        assert got.keys() == expected.keys() and got.word_ids(0) == expected.word_ids(0)
        np.testing.assert_equal(dict(got), dict(expected))
        plain.add_tokens(["<new>"]), fast.add_tokens(["<new>"])
    assert len(batches) == len(calls)
    assert fast(TEXTS, return_offsets_mapping=True) == plain(TEXTS, return_offsets_mapping=True)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("name", ["t5", "roberta", "smollm2", "bert"])
def test_every_call_and_option_of_a_real_tokenizer(name):
    plain, fast = (AutoTokenizer.from_pretrained(MODELS[name]) for _ in range(2))
    accelerate(fast)
    rng, words, ours = random.Random(0), [*WORDS * 4, *edge_cases()[::3], "\x04", "<mask>"], 0
    words = [each[:40] for each in words]
    for _ in range(400):
        inputs, options = random_call(rng, words)
        expected, got = (outcome(each, *inputs, **options) for each in (plain, fast))
        assert contents(got) == contents(expected), (inputs, options)
        ours += isinstance(getattr(got, "encodings", None), LazyEncodings)
        assert_same_otherwise(plain, fast, rng, "".join(rng.choices(words, k=4)))
    assert ours > 150 and mirror_of(fast.backend_tokenizer).decodes_like(fast.backend_tokenizer)
    if plain.chat_template:
        chat = [{"role": "user", "content": "Hello <|im_end|>"}]
        assert fast.apply_chat_template(chat) == plain.apply_chat_template(chat)


def test_something_else():
    with pytest.raises(WorkbenchError, match="nothing to replace"):
        accelerate("a model")


# Small, so that tables are quick to build after each change.
def small(family):
    letters = [*"abcdefghijklmnopqrstuvwxyzFT.,<>é"]
    merges = [("t", "h"), ("th", "e"), ("o", "o"), ("f", "oo"), ("▁", "the"), ("a", "n")]
    pieces = [*toys.SPECIAL, "▁", *letters, *map("".join, merges)]
    if family == "Unigram":
        model = tokenizers.models.Unigram([(p, -0.1 * len(p) - 1 / 3) for p in pieces], 0)
    elif family == "BPE":
        model = tokenizers.models.BPE(numbered(pieces), merges, unk_token="<unk>")
    else:
        vocabulary = numbered(pieces + [f"##{letter}" for letter in letters])
        model = tokenizers.models.WordPiece(vocabulary, unk_token="<unk>")
    backend = tokenizers.Tokenizer(model)
    backend.normalizer = normalizers.Sequence([normalizers.BertNormalizer(), normalizers.NFC()])
    splitter = pre_tokenizers.Whitespace if family == "WordPiece" else pre_tokenizers.Metaspace
    backend.pre_tokenizer = splitter()
    backend.post_processor = template("<s> $A </s>")
    return PreTrainedTokenizerFast(
        tokenizer_object=backend, unk_token="<unk>", pad_token="<pad>", eos_token="</s>"
    )


def numbered(pieces):
    return {piece: number for number, piece in enumerate(pieces)}


def template(single):
    return processors.TemplateProcessing(single, f"{single} $B:1", [("<s>", 1), ("</s>", 2)])


def reversed_scores(backend):
    """Another model of the same size."""
    file = json.loads(backend.to_str())
    model = file["model"]
    if model["type"] == "Unigram":
        model["vocab"] = [[piece, -9 - score * len(piece) ** 2] for piece, score in model["vocab"]]
    else:
        model["vocab"]["x"], model["vocab"]["e"] = model["vocab"]["e"], model["vocab"]["x"]
    return tokenizers.Tokenizer.from_str(json.dumps(file)).model


class Doubling:
    def normalize(self, text):
        text.replace("o", "oo")


def changes(rng):
    """Things to do to a tokenizer `t`, whose backend is `b`."""
    side, flag = rng.choice(["left", "right"]), rng.random() < 0.5
    word = rng.choice(["Foo", "foo", "<new>", "an", "that", " ", "é"])
    flags = {name: rng.random() < 0.3 for name in ("lstrip", "rstrip", "single_word", "normalized")}
    scheme, length = rng.choice(["always", "first", "never"]), rng.randrange(3, 30)
    single = rng.choice(["$A", "$A </s>", "<s> <s>:1 $A:1"])
    normalizer = rng.choice([normalizers.BertNormalizer, normalizers.Strip, normalizers.NFKD])
    splitter = rng.choice(["Metaspace", "Whitespace", "BertPreTokenizer", "ByteLevel", "Digits"])
    decoder = rng.choice(["Metaspace", "Metaspace", "WordPiece", "ByteLevel", "CTC"])
    return [
        lambda t, b: setattr(b, "pre_tokenizer", getattr(pre_tokenizers, splitter)()),
        lambda t, b: setattr(b, "normalizer", None),
        lambda t, b: setattr(b, "decoder", getattr(tokenizers.decoders, decoder)()),
        lambda t, b: setattr(b.decoder, "prepend_scheme", scheme),
        lambda t, b: setattr(t, "padding_side", side),
        lambda t, b: setattr(t, "truncation_side", side),
        lambda t, b: setattr(t, "pad_token", "</s>" if flag else "<pad>"),
        lambda t, b: setattr(t, "model_max_length", length),
        lambda t, b: setattr(t, "split_special_tokens", flag and length < 15),
        lambda t, b: setattr(t, "model_input_names", ["input_ids", *["token_type_ids"] * flag]),
        lambda t, b: t.add_tokens([word]),
        lambda t, b: t.add_special_tokens({"sep_token": "<sep>"}),
        lambda t, b: b.add_tokens([AddedToken(word, **flags)]),
        lambda t, b: setattr(b, "normalizer", normalizers.Sequence([normalizer()])),
        lambda t, b: b.normalizer.__setitem__(0, normalizer()),
        lambda t, b: setattr(b.normalizer[0], "lowercase", flag),
        lambda t, b: setattr(b.pre_tokenizer, "prepend_scheme", scheme),
        lambda t, b: setattr(b, "post_processor", template(single)),
        lambda t, b: setattr(b, "post_processor", None),
        lambda t, b: setattr(
            b, "post_processor", processors.RobertaProcessing(("</s>", 2), ("<s>", 1))
        ),
        lambda t, b: setattr(b.post_processor, "single", single),
        lambda t, b: setattr(b, "model", reversed_scores(b)),
        lambda t, b: setattr(b.model, "max_input_chars_per_word", length // 3),
        lambda t, b: setattr(b, "encode_special_tokens", flag),
        lambda t, b: b.enable_truncation(length, stride=1),
        lambda t, b: setattr(t, "_tokenizer", copy.deepcopy(b)),
    ]


WORDS = ["the", "The", "foo", "Foo", "that", "an", "<new>", "<sep>", "</s>", "é", "x.", "ﬁ"]
WORDS += ["\x01", " ", " ", "  ", ""]


def random_call(rng, words=WORDS):
    def text():
        chosen = rng.choices(words, k=rng.randrange(12))
        return "".join(chosen) + ("\u2e43\u089a" if rng.random() < 0.15 else "")

    count = rng.randrange(1, 4)
    texts, others = ([text() for _ in range(count)] for _ in range(2))
    pairs = [list(pair) for pair in zip(texts, others, strict=True)]
    inputs = rng.choice([[texts], [texts, others], [pairs], [text()], [text(), text()]])
    choices = {
        "padding": [False, False, True, True, "max_length"],
        "truncation": [False, True, True, "only_first", "only_second"],
        "max_length": [None, rng.randrange(6), rng.randrange(40), rng.randrange(40)],
        "return_tensors": [None, None, None, "np", "pt"],
        "add_special_tokens": [True, True, False],
        "padding_side": [None, None, "left"],
        "pad_to_multiple_of": [None, None, None, 2],
        "return_token_type_ids": [None, True],
        "return_attention_mask": [None, None, False],
        "return_offsets_mapping": [False, False, True],
        "return_special_tokens_mask": [False, False, True],
        "return_length": [False, False, True],
        "return_overflowing_tokens": [False] * 9 + [True],
    }
    options = {name: rng.choice(values) for name, values in choices.items()}
    if options["padding"] == "max_length" and options["max_length"] is None:
        options["max_length"] = 64
    return inputs, options


def outcome(action, *arguments, **options):
    try:
        return action(*arguments, **options)
    except KeyboardInterrupt:
        raise
    except BaseException as error:  # a panic in Rust is no Exception
        return type(error), str(error)


def as_list(row):
    return row.tolist() if hasattr(row, "tolist") else row


def assert_same_otherwise(plain, fast, rng, text):
    """`encode`, `tokenize` and decoding."""
    size, skip = len(plain), rng.random() < 0.5
    rows = [[rng.randrange(size + 2) for _ in range(4)] for _ in range(2)]
    rows[1] = rng.choice([rows[1], rows[1], [0, 1, 2, 3], [1, -1, 1, 1]])
    ids = rng.choice([list, list, np.array, torch.tensor])(rng.choice([rows, rows[1]]))
    cleans = rng.choice([{}, {"clean_up_tokenization_spaces": True}])
    for call in (
        lambda t: t.encode(text),
        lambda t: t.encode(text, "an", add_special_tokens=skip, truncation=True, max_length=9),
        lambda t: t.tokenize(text),
        lambda t: t.decode(ids, skip, **cleans),
        lambda t: t.decode(t.encode(text), skip_special_tokens=skip, **cleans),
        lambda t: t.batch_decode(ids, skip_special_tokens=skip, **cleans),
    ):
        assert outcome(call, fast) == outcome(call, plain), (text, ids)


def contents(result):
    if isinstance(result, tuple):
        return result
    arrays = [
        (name, type(array), getattr(array, "dtype", None), [as_list(row) for row in array])
        for name, array in result.items()
    ]
    rows = [(e.tokens, e.word_ids, e.offsets, e.sequence_ids) for e in result.encodings]
    return arrays, rows, result.n_sequences


def run_operations(family, seed, steps):
    """The same operations on a plain tokenizer and an accelerated one, and on their copies."""
    rng, results = random.Random(seed), []
    twins = [(small(family), accelerate(small(family)))]
    for _ in range(steps):
        twin = rng.choice(twins)
        if rng.random() < 0.25:
            duplicate = rng.choice(
                [copy.copy, copy.deepcopy, lambda t: pickle.loads(pickle.dumps(t))]
            )
            twins.append(tuple(map(duplicate, twin)))
        change = rng.choice(changes(rng))
        plain, fast = (outcome(change, each, each.backend_tokenizer) for each in twin)
        assert plain == fast
        assert_same_otherwise(*twin, rng, "".join(rng.choices(WORDS, k=6)))
        for twin in rng.choices(twins, k=8):
            inputs, options = random_call(rng)
            plain, fast = (outcome(each, *inputs, **options) for each in twin)
            results.append((contents(plain), fast, copy.deepcopy(inputs), options))
            assert twin[0].backend_tokenizer.to_str() == twin[1].backend_tokenizer.to_str()
            if isinstance(inputs[0], list):  # the caller reuses its lists
                for reused in (*inputs[0], inputs[0]):
                    if isinstance(reused, list):
                        reused.clear()
    for expected, fast, *call in results:  # only now, after all the changes
        assert contents(fast) == expected, call
    return len(results)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("family", ["Unigram", "BPE", "WordPiece"])
def test_any_sequence_of_operations_gives_the_plain_results(family, batches):
    calls = sum(run_operations(family, seed, steps=12) for seed in range(4))
    assert len(batches) > calls / 8


PADDED = {"padding": True, "return_tensors": "np"}


def test_a_part_that_we_cannot_run_is_left_to_the_original(batches):
    plain, fast = small("BPE"), accelerate(small("BPE"))
    for each in (plain, fast):
        each.backend_tokenizer.normalizer = normalizers.Normalizer.custom(Doubling())
    assert contents(fast("fo", **PADDED)) == contents(plain("fo", **PADDED)) and not batches
    with pytest.raises(WorkbenchError, match="Cannot use this tokenizer"):
        accelerate(plain)


def first_word_only(backend):
    backend.pre_tokenizer.prepend_scheme = "first"


def overlapping_word(backend):
    backend.add_tokens([AddedToken("the", single_word=True), "ex"])


def stripped_token(backend):
    backend.add_tokens([AddedToken("x", rstrip=True), "  "])


def stale_token(backend):
    backend.add_tokens(["Foo"])
    backend.normalizer[0].lowercase = False


@pytest.mark.parametrize("change", [first_word_only, overlapping_word, stripped_token, stale_token])
def test_pipelines_that_the_backend_runs_in_its_own_way(change):
    plain, before, after = small("BPE"), small("BPE"), accelerate(small("BPE"))
    for each in (plain, before, after):
        change(each.backend_tokenizer)
    with pytest.warns(UserWarning, match="keeps its own speed"):
        accelerate(before)
    texts = ["\x01the", "athex", "x  a", "Foo foo"]
    expected = contents(plain(texts, **PADDED))
    assert contents(before(texts, **PADDED)) == contents(after(texts, **PADDED)) == expected


def test_tables_are_built_once_for_each_language_of_a_translation(monkeypatch):
    fast, other, built = accelerate(small("Unigram")), small("BPE"), []
    from_json = Tokenizer.from_json
    monkeypatch.setattr(
        Tokenizer, "from_json", lambda *a, **o: built.append(1) or from_json(*a, **o)
    )
    for turn, single in enumerate(["$A </s>", "</s> $A"] * 3):
        fast.backend_tokenizer.post_processor = template(single)
        other.add_tokens([f"new{turn}"])
        assert copy.copy(fast)("the", **PADDED)["input_ids"][0, turn % 2 - 1] == 2
    assert len(built) == 2


def test_a_pickled_tokenizer_is_fast_in_another_process():
    code = """import pickle, sys
result = pickle.load(sys.stdin.buffer)("the", padding=True, return_tensors="np")
print(type(result.encodings).__name__, result.tokens())"""
    pickled = pickle.dumps(accelerate(small("BPE")))
    printed = subprocess.check_output([sys.executable, "-c", code], input=pickled)
    assert printed.decode().strip() == "LazyEncodings ['<s>', '▁the', '</s>']"


def spelling_out(normalizer):
    """Its ids are the bytes of the normalized text."""
    model = {
        "type": "BPE",
        "vocab": numbered(toys.BYTE_PIECES),
        "merges": [],
        "byte_fallback": True,
    }
    return {"model": model, "normalizer": normalizer}


def counting_words(pre_tokenizer, **parts):
    model = {"type": "WordPiece", "vocab": {"?": 0, "a": 1}, "unk_token": "?"}
    model |= {"continuing_subword_prefix": "##", "max_input_chars_per_word": 100}
    return {"model": model, "pre_tokenizer": pre_tokenizer, **parts}


# A pipeline that shows one of the Unicode tables, and the neighbours that bring it out.
UNICODE_TABLES = {
    "forms": (lambda: spelling_out({"type": "NFKC"}), "a\u0345{0}\u0334 "),
    "case": (lambda: spelling_out(toys.sequence("Lowercase", "StripAccents")), "{0}"),
    "bert": (
        lambda: spelling_out(
            {
                "type": "BertNormalizer",
                "clean_text": True,
                "handle_chinese_chars": True,
                "lowercase": True,
            }
        ),
        "{0}",
    ),
    "graphemes": (lambda: spelling_out(toys.charsmap()), "ª{0} {0}ª "),
    "punctuation": (lambda: counting_words({"type": "BertPreTokenizer"}), "a{0}a "),
    "words": (lambda: counting_words({"type": "Whitespace"}), "a{0} "),
    "digits": (lambda: counting_words({"type": "Digits", "individual_digits": True}), "a{0}a1"),
    "single words": (
        lambda: (
            spelling_out(None)
            | {"added_tokens": [{"id": 256, **toys.added("<>", single_word=True)}]}
        ),
        "{0}<> ",
    ),
    "pattern": (lambda: toys.TOYS["bpe-gpt2"](), "{0}'s {0}1"),
}


@pytest.mark.parametrize("table", UNICODE_TABLES)
def test_the_backend_differs_on_recent_characters_alone(table):
    make, context = UNICODE_TABLES[table]
    theirs = tokenizers.Tokenizer.from_str(json.dumps({"version": "1.0", **make()}))
    ours = Tokenizer.from_json(theirs.to_str())
    recent, dull = is_recent(), has_category("Cn", "Co")
    dull[0x3400:0xA000] = dull[0xAC00:0xD7A4] = dull[0x20000:0xE0000] = True  # ideographs, Hangul
    tried = [
        c for c in EVERY_CHARACTER if not recent[ord(c)] and (ord(c) % 199 == 0 or not dull[ord(c)])
    ]
    texts = [context.format(c) for c in tried]
    expected = [encoding.ids for encoding in theirs.encode_batch_fast(texts)]
    rows = zip(tried, ours.encode_batch(texts), expected, strict=True)
    assert [hex(ord(c)) for c, got, ids in rows if got.tolist() != ids] == []


def test_recent_characters_get_the_backend_s_ids():
    plain, fast = (AutoTokenizer.from_pretrained(MODELS["bert"]) for _ in range(2))
    texts = ["a\u2e43b", "a\u166db", TOUCHY]
    assert contents(accelerate(fast)(texts, **PADDED)) == contents(plain(texts, **PADDED))
