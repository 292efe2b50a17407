"""Prometheus metrics, under the names that Text Embeddings Inference gives them."""

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, generate_latest

from workbench.serving.gateway.admission import Admission
from workbench.serving.gateway.pool import Pool

_SECONDS = [1e-5 * 2**power for power in range(24)]
_COUNTS = [2**power for power in range(18)]


class Metrics:
    def __init__(self, pool: Pool, admission: Admission) -> None:
        self._registry = registry = CollectorRegistry()

        def seconds(name: str, about: str) -> Histogram:
            return Histogram(name, f"Seconds {about}", buckets=_SECONDS, registry=registry)

        def sizes(name: str, about: str) -> Histogram:
            return Histogram(name, about, buckets=_COUNTS, registry=registry)

        # Gauges, though they only rise: the client library would add "_total" to a counter's name.
        self.count = Gauge("te_request_count", "Requests", ["method"], registry=registry)
        self.success = Gauge("te_request_success", "Answered", ["method"], registry=registry)
        self.failure = Gauge("te_request_failure", "Refused", ["err"], registry=registry)
        self.queue_size = Gauge("te_queue_size", "Inputs not yet answered", registry=registry)
        self.duration = seconds("te_request_duration", "from arrival to reply")
        self.phases = {
            "tokenize": seconds("te_request_tokenization_duration", "spent tokenizing"),
            "queue": seconds("te_request_queue_duration", "until an engine began"),
            "engine": seconds("te_request_inference_duration", "from then until the last row"),
        }
        self.input_length = sizes("te_request_input_length", "Tokens in a request")
        self.batch_size = sizes("te_batch_next_size", "Sequences in a batch")
        self.batch_tokens = sizes("te_batch_next_tokens", "Tokens in a batch")
        self.disconnects = Counter("workbench_disconnects", "Abandoned requests", registry=registry)
        for name, about, read in (
            ("queued_tokens", "Tokens of requests not yet answered", lambda: admission.tokens.used),
            ("replicas_up", "Replicas that answer", lambda: len(pool.up)),
            ("retried_parts", "Parts sent again after a replica failed", lambda: pool.retries),
        ):
            Gauge(f"workbench_{name}", about, registry=registry).set_function(read)

    def observe_success(self, method: str, tokens: int, batches: list[tuple[int, int]]) -> None:
        self.success.labels(method).inc()
        self.input_length.observe(tokens)
        for size, batch_tokens in batches:
            self.batch_size.observe(size)
            self.batch_tokens.observe(batch_tokens)

    def observe_phases(self, seconds: dict[str, float]) -> None:
        self.duration.observe(sum(seconds.values()))
        for name, histogram in self.phases.items():
            histogram.observe(seconds[name])

    def text(self) -> bytes:
        return generate_latest(self._registry)
