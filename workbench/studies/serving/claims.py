"""The post's claims. Its charts were not available, so only their directions can be tested."""

from workbench.harness.record import Claim, Post, Setting, Term
from workbench.studies.serving.workloads import BATCH_LENGTH, MIXED, QUERY, Shape

CITATION = (
    "Nandor Licker, Sebastian Sepulveda, Phi Hoang and Jerry Ma, “Fast embeddings on GPUs”, "
    "Perplexity, 2026. https://www.perplexity.ai/hub/blog/fast-embeddings-on-gpus"
)

_MIXED = Shape("mixed", 100, MIXED, clients=4)
_QUERY = Shape("query", 1, QUERY)
_SCORING = Shape("scoring", 5, 512)

POST = Post(["padded", "tokenizer", "ragged", "budget", "overlap", "graphs"])
STEPS = Setting("inputs_per_s", _MIXED.parameters)


def _gain(number: str, text: str, above: str, below: str, metric: str, shape: Shape) -> Claim:
    first, second = (Term(each, metric, shape.parameters, "unseen") for each in (above, below))
    return Claim(number, text, "a gain", first, second, low=1)


def _engine(tokens: int) -> Term:
    shape = Shape("batch", tokens // BATCH_LENGTH, BATCH_LENGTH)
    return Term("overlap", "tokens_per_s", shape.parameters, "unseen")


_RATE, _P50 = "inputs_per_s", "p50_ms"

CLAIMS = [
    _gain(
        "1",
        "A faster tokenizer takes less of a rerank",
        "padded",
        "tokenizer",
        "tokenize_ms",
        _SCORING,
    ),
    _gain("1", "It lowers the whole rerank's latency", "padded", "tokenizer", _P50, _SCORING),
    _gain("2", "Ragged batches raise throughput", "ragged", "tokenizer", _RATE, _MIXED),
    _gain("3", "A budget of tokens raises throughput", "budget", "ragged", _RATE, _MIXED),
    Claim(
        "3",
        "Past 512 tokens, doubling a batch gains no throughput",
        "no gain",
        _engine(1024),
        _engine(512),
        high=1.15,
        note="the post's threshold is a GPU's",
    ),
    _gain("4", "Overlap raises throughput", "overlap", "budget", _RATE, _MIXED),
    _gain("5", "CUDA graphs lower a query's latency", "overlap", "graphs", _P50, _QUERY),
    Claim(
        "6",
        "FlashAttention 4 is usually the fastest back end",
        "a ranking",
        note="time `workbench serve --attention` on a GPU",
    ),
    Claim("7", "The stack is faster than vLLM", "a gain", note="vLLM is not among the peers"),
]
