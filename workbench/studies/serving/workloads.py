"""The loads: the post's four, mixed-length text, single queries, and batches of rising size."""

import math
import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import tokenizers

from workbench.corpus.text import Corpus
from workbench.errors import WorkbenchError
from workbench.harness.workload import Parameters, Workload
from workbench.serving.engine.weights import load_weights
from workbench.serving.model import Model, Text
from workbench.serving.ragged import Floats
from workbench.serving.tokenizing import tokenize
from workbench.studies.serving.hugging_face import HuggingFaceTokenizer
from workbench.studies.serving.load import ACCURACY, AGREES, Request

TASKS = ("mixed", "query", "latency", "scoring", "throughput", "concurrency", "batch")
MIXED, QUERY = (8, 256), (6, 24)  # tokens; uniform in their logarithm
BATCH_LENGTH, LARGEST_BATCH = 16, 2048
_QUERY_TOKENS = 12
_CHECKED_ROWS = 4
_DRAWS = 2000


@dataclass(frozen=True)
class Shape:
    task: str
    inputs: int
    length: int | tuple[int, int]  # special tokens included
    clients: int = 1
    most_requests: int = 200
    least_requests: int = 5  # however long they take

    @property
    def parameters(self) -> dict[str, int | str]:
        if not isinstance(self.length, int):
            return {"task": self.task, "clients": self.clients}
        sizes = {"inputs": self.inputs, "length": self.length, "clients": self.clients}
        return {"task": self.task, **sizes}


def shapes(task: str, model: Model, asked: Sequence[int], quick: bool) -> list[Shape]:
    """A published length beyond the model's becomes the longest that it takes."""

    def lengths(*published: int) -> list[int]:
        is_short = quick and task != "scoring"
        usual = [min(each, model.max_length) for each in ((128,) if is_short else published)]
        return list(dict.fromkeys(asked or usual))

    bulk = 25 if quick else 100
    match task:
        case "mixed":
            return [Shape(task, bulk, MIXED, 4, most_requests=4)]
        case "query":
            count = 30 if quick else 100
            return [Shape(task, 1, QUERY, most_requests=count, least_requests=count)]
        case "latency":
            return [Shape(task, 1, length) for length in lengths(128, 512, 4096)]
        case "scoring":
            counts = [5] if quick else [5, 25, 50]
            return [Shape(task, n, each, most_requests=20) for each in lengths(512) for n in counts]
        case "throughput":
            return [Shape(task, bulk, each, 4, 4) for each in lengths(512, 1024, 4096)]
        case "concurrency":
            counts = [1, 4, 16] if quick else [1, 2, 4, 8, 16]
            return [
                Shape(task, 1, length, clients, least_requests=max(2 * clients, 5))
                for length in lengths(512)
                for clients in counts
            ]
    sizes = (1, 4, 16, 32, 64) if quick else (1, 2, 4, 8, 16, 32, 64, 128)
    return [Shape(task, count, BATCH_LENGTH, most_requests=9) for count in sizes]


class Oracle:
    """Hugging Face's tokenizer and float32. The tests hold that to sentence-transformers."""

    def __init__(self, model: Model) -> None:
        from workbench.serving.engine.torch_encoder import TorchEncoder

        self.model, weights = model, load_weights(model)
        self._tokenizer = HuggingFaceTokenizer(model)
        self._encode, self._head = TorchEncoder(model, weights, 1, "float32"), weights.head

    def rows(self, request: Request, count: int) -> Floats:
        query, texts = request.query, request.texts[:count]
        inputs: list[Text] = [text if query is None else (query, text) for text in texts]
        batch = tokenize(self._tokenizer, self.model, inputs)  # type: ignore[arg-type]
        return self._head(self._encode(batch))[:, : self.model.truncate_dim]


class Source:
    """Distinct windows of a corpus, at random places. They may overlap: nothing caches answers."""

    def __init__(self, corpus: Corpus, oracle: Oracle, cores: int, seconds: float) -> None:
        self._corpus, self._oracle, self._cores, self._seconds = corpus, oracle, cores, seconds
        self._model = oracle.model
        self._tokenizer = tokenizers.Tokenizer.from_str(self._model.preprocessing.tokenizer_json)
        self._draw, self._used = random.Random(0), set[str]()

    @cached_property
    def _spans(self) -> list[tuple[int, int]]:
        return list(self._tokenizer.encode(self._corpus.text, add_special_tokens=False).offsets)

    def accuracy(self) -> Workload:
        """An input alone, and inputs of mixed lengths together."""
        self._draw.seed(ACCURACY)
        requests = [self._checked(Shape(ACCURACY, count, (24, 128)), count) for count in (1, 12)]
        parameters = {"task": ACCURACY, "model": "reranker" if requests[0].query else "embedder"}
        expected = [AGREES] * len(requests)
        return self._workload(parameters, inputs=requests, expected=expected)

    def workload(self, shape: Shape) -> Workload:
        self._draw.seed(repr(shape))
        if isinstance(shape.length, int) and shape.length > self._model.max_length:
            reason = f"the model takes at most {self._model.max_length} tokens"
            return self._workload(shape.parameters, unavailable=reason)
        small = replace(shape, inputs=min(shape.inputs, 8))
        warm_up = [self._checked(small, _CHECKED_ROWS)]
        warm_up += [self._request(small) for _ in range(3 * (shape.inputs == 1))]
        inputs = [self._request(shape) for _ in range(shape.most_requests)]
        details = {"seconds": str(self._seconds), "least_requests": str(shape.least_requests)}
        return self._workload(shape.parameters, inputs=inputs, warm_up=warm_up, details=details)

    def _workload(self, parameters: Parameters, **fields: object) -> Workload:
        name, cores = self._corpus.name, self._cores
        return Workload(name, "unseen", parameters, cores=cores, detailed=False, **fields)  # type: ignore[arg-type]

    def _checked(self, shape: Shape, rows: int) -> Request:
        request = self._request(shape)
        return replace(request, expected=self._oracle.rows(request, rows))

    def _request(self, shape: Shape) -> Request:
        query = self._window(_QUERY_TOKENS, None)[0] if self._model.is_reranker else None
        windows = [self._window(length, query) for length in self._lengths(shape)]
        texts, ids = zip(*windows, strict=True)
        is_tokenized = shape.task in ("latency", "batch")
        return Request(texts, sum(map(len, ids)), query, ids if is_tokenized else None)

    def _lengths(self, shape: Shape) -> Iterator[int]:
        for _ in range(shape.inputs):
            if isinstance(shape.length, int):
                yield shape.length
            else:
                low, high = (math.log(min(end, self._model.max_length)) for end in shape.length)
                yield round(math.exp(self._draw.uniform(low, high)))

    def _window(self, length: int, query: str | None) -> tuple[str, list[int]]:
        def ids_of(text: str) -> list[int]:
            return list(encode(text).ids if query is None else encode(query, text).ids)

        spans, encode = self._spans, self._tokenizer.encode
        own = length - len(ids_of(""))
        for _ in range(_DRAWS if 0 < own < len(spans) else 0):
            first = self._draw.randrange(len(spans) - own)
            text = self._corpus.text[spans[first][0] : spans[first + own - 1][1]].strip()
            if text and text not in self._used and len(ids := ids_of(text)) == length:
                self._used.add(text)
                return text, ids
        raise WorkbenchError(f"{self._corpus.name} has too few inputs of {length} tokens.")
