"""Put a client under a workload's load, and turn what comes back into figures."""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from workbench.harness.protocol import LEAST_FOR_P50, LEAST_FOR_P99
from workbench.harness.subject import Loaded
from workbench.harness.workload import Workload
from workbench.serving.engine.accuracy import distances
from workbench.serving.ragged import Floats

ACCURACY = "accuracy"  # the task whose answers the harness checks
AGREES = b"within the promised distance"
_PERCENTILES = {50: LEAST_FOR_P50, 90: 10, 99: LEAST_FOR_P99}  # and the samples that each needs


@dataclass(frozen=True)
class Request:
    texts: Sequence[str]
    tokens: int
    query: str | None = None  # to rank the texts by
    ids: Sequence[Sequence[int]] | None = None  # sent instead of the texts, where a subject can
    expected: Floats | None = field(default=None, repr=False)  # the first rows of the answer


class Reply(NamedTuple):
    rows: Callable[[], Floats]  # decoded only for a check, which no clock sees
    phases_ms: Mapping[str, float] = {}


Call = Callable[[], Reply]
Client = Callable[[Request], Call]  # it builds the request, and the call sends it


def as_subject(connect: Callable[[Workload], Client], is_peer: bool) -> Loaded:
    def adapt(workload: Workload) -> tuple[Loaded, Workload]:
        client = connect(workload)
        if workload.parameters["task"] != ACCURACY:
            return Loaded(None, figures=lambda _: _measure(client, workload, is_peer)), workload

        def worst(_: Workload) -> dict[str, float]:
            return {"distance": max(_distance(client, each) for each in workload.inputs)}

        def verdict(distance: float) -> bytes:
            return AGREES if distance <= 1 else b"too far"

        return Loaded(lambda each: _distance(client, each), verdict, figures=worst), workload

    return Loaded(None, adapt=adapt)


def _distance(client: Client, request: Request) -> float:
    rows, expected = client(request)().rows(), request.expected
    assert expected is not None and len(rows) == len(request.texts)
    return float(distances(rows[: len(expected)], expected).max())


def _measure(client: Client, workload: Workload, is_peer: bool) -> dict[str, float]:
    """A closed loop: each client sends its next request when it has the reply to its last."""
    first, *others = workload.warm_up
    if (distance := _distance(client, first)) > 1 and not is_peer:
        raise ValueError(f"an answer is {distance:.2g} times as far off as is promised")
    for each in others:
        client(each)()

    clients, seconds = int(workload.parameters["clients"]), float(workload.details["seconds"])
    calls = list(map(client, workload.inputs))
    waiting: Iterator[int] = iter(range(len(calls)))
    least = int(workload.details["least_requests"])
    done: list[tuple[Request, float, Mapping[str, float]]] = []

    def send_all(_client: int) -> None:
        for index in waiting:
            sent = time.perf_counter()
            if index >= least and sent - start > seconds:
                return
            phases = calls[index]().phases_ms
            done.append((workload.inputs[index], (time.perf_counter() - sent) * 1e3, phases))

    with ThreadPoolExecutor(clients) as pool:
        start = time.perf_counter()
        list(pool.map(send_all, range(clients)))
        elapsed = time.perf_counter() - start

    requests, latencies, phases = zip(*done, strict=True)
    figures = {
        "inputs_per_s": sum(len(each.texts) for each in requests) / elapsed,
        "tokens_per_s": sum(each.tokens for each in requests) / elapsed,
        "max_ms": max(latencies),
        "distance": distance,
    }
    for percent, needed in _PERCENTILES.items():
        if len(latencies) >= needed:
            figures[f"p{percent}_ms"] = float(np.percentile(latencies, percent))
    if phases[0]:
        outside = [whole - sum(own.values()) for whole, own in zip(latencies, phases, strict=True)]
        figures["http_ms"] = float(np.median(outside))
        figures |= {f"{key}_ms": float(np.median([p[key] for p in phases])) for key in phases[0]}
        figures["tokenize_share"] = figures["tokenize_ms"] / float(np.median(latencies))
    return figures
