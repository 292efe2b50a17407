"""How far an engine's answers are from those of sentence-transformers in float32."""

from collections.abc import Callable
from concurrent.futures import Future

import numpy as np

from workbench.serving.model import Model
from workbench.serving.ragged import Floats, Ragged
from workbench.serving.tokenizing import load_tokenizer, tokenize

COSINE_DISTANCE, LOGIT_DISTANCE = 0.001, 0.05  # what the server promises
HEADROOM = 5  # how many times the errors on the hard inputs could grow, and keep that promise


def distances(found: Floats, reference: Floats) -> Floats:
    """For each row, as a share of the promised distance. Infinite for a row that is not finite."""
    if reference.shape[1] == 1:
        shares = np.abs(found - reference)[:, 0] / LOGIT_DISTANCE
    else:
        ours, theirs = (x / np.linalg.norm(x, axis=1, keepdims=True) for x in (found, reference))
        shares = np.square(ours - theirs).sum(1) / 2 / COSINE_DISTANCE  # 1 - cosine
    return np.where(np.isfinite(shares), shares, np.float32("inf"))


def worst_distance(model: Model, step: Callable[[Ragged], Future[Floats]]) -> float:
    """On the model's hard inputs."""
    texts, expected = zip(*model.references, strict=True)
    parts = tokenize(load_tokenizer(model), model, texts).parts(min(model.max_length, 512))
    found = np.concatenate([step(part).result() for part in parts])
    return float(distances(found, np.array(expected, np.float32)).max())


def has_headroom(model: Model, distance: float) -> bool:
    growth = HEADROOM if model.is_reranker else HEADROOM**2  # 1 - cosine is an error's square
    return distance * growth <= 1


def describe(model: Model, distance: float) -> str:
    if model.is_reranker:
        return f"logits up to {distance * LOGIT_DISTANCE:.2g} off"
    return f"a cosine of {1 - distance * COSINE_DISTANCE:.7f} or more"
