"""The real models, the oracle, and ways to compare with it."""

import os
import pickle
import subprocess
import sys
from functools import cache

import numpy as np

from workbench import Tokenizer
from workbench.studies.tokenizing.oracle import oracle_environment
from workbench.tokenizer.locate import locate

UNIGRAM = {
    "xlm-r": "FacebookAI/xlm-roberta-base",
    "t5": "google-t5/t5-small",
    "albert": "albert/albert-base-v2",
    "minilm": "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
}
BPE = {
    "gpt2": "openai-community/gpt2",
    "roberta": "FacebookAI/roberta-base",
    "smollm2": "HuggingFaceTB/SmolLM2-135M-Instruct",
}
WORDPIECE = {
    "bert": "google-bert/bert-base-uncased",
    "mbert": "google-bert/bert-base-multilingual-cased",
}
MODELS = {**UNIGRAM, **BPE, **WORDPIECE}

# Raise it to a million for the thorough check.
RANDOM_TEXTS = int(os.environ.get("WORKBENCH_RANDOM_TEXTS", "4500"))

_ASK = """
import pickle, sys
import tokenizers
from tokenizers import Padding, Truncation

path, function, items = pickle.load(sys.stdin.buffer)
source = tokenizers.Tokenizer.from_file(path)
tokenizer = source.compile()
function, answers = eval(function), []
for item in items:
    try:
        answers.append(function(item))
    except ValueError:
        answers.append(ValueError)
pickle.dump(answers, sys.stdout.buffer)
"""


@cache
def path_of(name):
    return locate(MODELS[name])


@cache
def tokenizer_of(name):
    return Tokenizer.load(path_of(name))


def ask_oracle(path, function, items):
    """Apply `function`, the source of a lambda that can use `tokenizer`, to each item."""
    result = subprocess.run(
        [sys.executable, "-P", "-c", _ASK],
        input=pickle.dumps((str(path), function, list(items))),
        env={**oracle_environment(), "LD_PRELOAD": ""},
        capture_output=True,
    )
    assert result.returncode == 0, result.stderr.decode()
    return pickle.loads(result.stdout)


def expected_ids(path, texts):
    function = "lambda text: tokenizer.encode(text, truncation=None, padding=None).ids"
    return [np.array(ids, np.uint32) for ids in ask_oracle(path, function, texts)]


def assert_same_ids(encode, texts, expected):
    assert len(texts) == len(expected) > 0
    wrong = [
        (text, encode(text), ids)
        for text, ids in zip(texts, expected, strict=True)
        if encode(text).tobytes() != ids.tobytes()
    ]
    if wrong:
        text, got, ids = min(wrong, key=lambda case: len(case[0]))
        raise AssertionError(
            f"{len(wrong)} differ; the shortest is {text[:300]!a}: {got}, not {ids}"
        )


def stage_encoder(stage):
    def encode(text):
        stage.encode(text)
        return stage.ids()

    return encode
