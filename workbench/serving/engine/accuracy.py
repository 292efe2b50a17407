"""The accuracy check: sample inputs, and how far an engine may stray from float32 on them."""

import random
from itertools import islice

import numpy as np

from workbench.corpus.builtin import BUILT_IN
from workbench.serving.model import Model
from workbench.serving.ragged import Floats, Ragged
from workbench.serving.tokenizing import Text, load_tokenizer, tokenize
from workbench.tokenizer.options import Truncation

COSINE_DISTANCE, LOGIT_DISTANCE = 0.001, 0.05  # what the server promises
MARGIN = 0.4  # the share of that which samples may use, since other text can be worse

# Short and repetitive inputs stray most: they have few tokens for errors to average over.
_ODD = ("a", "?", "0", " ", "OK", "the " * 12, "!!!!!!!!", "1 2 3 4", "😀", "http://a.b/c")
_WORDS = (1, 1, 1, 2, 2, 3, 4, 6, 10)


def distances(found: Floats, reference: Floats) -> Floats:
    """For each row, as a share of the promised distance. Infinite for a row that is not finite."""
    if reference.shape[1] == 1:
        shares = np.abs(found - reference)[:, 0] / LOGIT_DISTANCE
    else:
        ours, theirs = (x / np.linalg.norm(x, axis=1, keepdims=True) for x in (found, reference))
        shares = np.square(ours - theirs).sum(1) / 2 / COSINE_DISTANCE  # 1 - cosine
    return np.where(np.isfinite(shares), shares, np.float32("inf"))


def samples(model: Model) -> tuple[Ragged, Ragged]:
    """Inputs to fit an engine to, shortest first, and other inputs to check it on."""
    draw, tokenizer = random.Random(0), load_tokenizer(model)
    corpora = [
        [line.strip() for line in islice(lines(), 1500) if line.strip()]
        for lines in BUILT_IN.values()
    ]

    def sample(count: int, *more: str) -> Ragged:
        lines = [line[:120] for corpus in corpora for line in draw.sample(corpus, count)]
        texts = [" ".join(line.split()[: draw.choice(_WORDS)])[:60] for line in lines]
        texts = sorted([*texts, *lines[::8], *more], key=len)
        inputs: list[Text] = list(texts)
        if model.is_reranker:  # passages that answer the query, and passages that do not
            inputs = [(text, draw.choice(lines) + f" {text}" * draw.randrange(2)) for text in texts]
        return tokenize(tokenizer, model, inputs[:: 1 + model.is_reranker], Truncation(longest))

    longest = min(model.max_length, 512)
    return sample(24), sample(40, *_ODD, " ".join(corpora[0][:100]))
