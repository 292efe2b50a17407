"""What each matrix's inputs look like on sample text, which rounding to 8 bits needs to know."""

import random
from itertools import islice

from torch import Tensor

from workbench.corpus.builtin import BUILT_IN
from workbench.serving.engine.native import InputStatistics
from workbench.serving.engine.torch_encoder import TorchEncoder
from workbench.serving.engine.weights import Weights
from workbench.serving.model import Model, Text
from workbench.serving.tokenizing import load_tokenizer, tokenize

_LINES_EACH = 24
_CHARACTERS = (5, 10, 30, 120)


def calibrate(model: Model, weights: Weights, threads: int) -> dict[int, InputStatistics]:
    draw, texts = random.Random(0), list[str]()
    for read in BUILT_IN.values():
        lines = [line.strip() for line in islice(read(), 1500) if line.strip()]
        texts += [line[: draw.choice(_CHARACTERS)] for line in draw.sample(lines, _LINES_EACH)]
    inputs: list[Text] = [
        (each, draw.choice(texts)) if model.is_reranker else each for each in texts
    ]
    statistics = {}

    def note(matrix: int, rows: Tensor) -> None:
        statistics[matrix] = InputStatistics(rows.mean(0).numpy(), rows.std(0).numpy())

    encoder = TorchEncoder(model, weights, threads, "float32")
    encoder.network.watch = note
    encoder(tokenize(load_tokenizer(model), model, inputs))
    return statistics
