"""The routes of OpenAI's embeddings API and of Text Embeddings Inference (TEI)."""

import time
from base64 import b64encode
from collections.abc import Awaitable, Callable
from functools import partial
from importlib import metadata

import msgspec
import numpy as np
from prometheus_client import CONTENT_TYPE_LATEST
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import Route
from starlette.types import ASGIApp, Receive, Scope, Send

from workbench.serving.gateway import replies, schema
from workbench.serving.gateway.admission import Admission
from workbench.serving.gateway.exchange import Exchange
from workbench.serving.gateway.inputs import Reader
from workbench.serving.gateway.metrics import Metrics
from workbench.serving.gateway.pool import Pool
from workbench.serving.gateway.refusal import Refusal
from workbench.serving.gateway.schema import parse
from workbench.serving.model import Model
from workbench.serving.protocol import is_authorized
from workbench.serving.ragged import Floats, Ragged
from workbench.serving.settings import Settings

Handler = Callable[[Exchange], Awaitable[object]]

_OPENAI_PATHS = ("/v1/", "/embeddings")
_CLIENT_CLOSED = 499


class Gateway:
    def __init__(self, model: Model, reader: Reader, pool: Pool, settings: Settings) -> None:
        self._model, self._pool, self._settings = model, pool, settings
        self._reader = reader
        self._admission = Admission(settings.limits)
        self._metrics = Metrics(pool, self._admission)
        self._created = int(time.time())
        routes = {
            "POST /v1/embeddings": self._embeddings,
            "POST /embeddings": self._embeddings,
            "POST /embed": self._embed,
            "POST /rerank": self._rerank,
            "POST /similarity": self._similarity,
            "POST /tokenize": self._tokenize,
            "POST /decode": self._decode,
            "POST /": self._rerank if model.is_reranker else self._embed_or_compare,
            "GET /v1/models": self._models,
            "GET /v1/models/{name:path}": self._one_model,
            "GET /info": self._info,
            "GET /metrics": self._prometheus,
        }
        health = [Route(path, self._health) for path in ("/health", "/ping", "/")]
        self.app = Starlette(
            routes=[*map(self._route, routes, routes.values()), *health],
            exception_handlers={HTTPException: _no_such_route},
        )

    def _route(self, name: str, handler: Handler) -> Route:
        method, path = name.split()

        async def endpoint(_: Request) -> ASGIApp:
            return partial(self._exchange, handler)

        return Route(path, endpoint, methods=[method])

    async def _exchange(self, handler: Handler, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope, receive)
        exchange = Exchange(request)
        with exchange.held:
            try:
                if not is_authorized(request.headers.get("authorization"), self._settings.api_key):
                    message = "Send this server's API key as `Authorization: Bearer KEY`."
                    raise Refusal("Unauthorized", message)
                if request.method == "POST":
                    exchange.body = await self._admission.read(request, exchange.held)
                response = self._reply(exchange, await handler(exchange))
            except Refusal as refusal:
                self._metrics.failure.labels(refusal.kind.lower()).inc()
                response = _refuse(request, refusal)
            except ClientDisconnect:
                self._metrics.disconnects.inc()
                response = Response(status_code=_CLIENT_CLOSED)
            await response(scope, receive, send)

    def _reply(self, exchange: Exchange, content: object) -> Response:
        if isinstance(content, Response):
            return content
        if isinstance(content, replies.RowsReply):
            pieces = content.pieces()
        else:
            body = msgspec.json.encode(content)
            if len(body) > replies.PIECE_BYTES:
                exchange.held.enter_context(self._admission.reply(len(body)))
            pieces = replies.slices(body)
        first = next(pieces)
        exchange.end_phase("reply")
        if "engine" in exchange.phases:
            exchange.held.callback(self._metrics.observe_phases, exchange.phases)
        return replies.response(first, pieces, {"server-timing": exchange.server_timing()})

    async def _infer(
        self, exchange: Exchange, read: Callable[..., Ragged], *arguments: object
    ) -> tuple[Floats, int]:
        """A row for each sequence that `read(*arguments)` gives, and the number of tokens."""
        exchange.end_phase("parse")
        self._admission.tokens.require(1)
        sequences = await exchange.compute(read, *arguments)
        exchange.end_phase("tokenize")
        metrics, method = self._metrics, "single" if len(sequences) == 1 else "batch"
        metrics.count.labels(method).inc()
        row_bytes = 4 * self._model.dimensions
        exchange.held.enter_context(self._admission.reply(len(sequences) * row_bytes))
        with self._admission.queue(sequences.tokens):
            metrics.queue_size.inc(len(sequences))
            try:
                rows, trace = await exchange.unless_abandoned(self._pool.run(sequences))
            finally:
                metrics.queue_size.dec(len(sequences))
        exchange.end_phase("engine")
        queued, whole = trace.queued_s or 0.0, exchange.phases.pop("engine")
        engine = max(whole - queued - trace.hop_s, 0)
        exchange.phases |= {"rpc": trace.hop_s, "queue": queued, "engine": engine}
        exchange.held.callback(metrics.observe_success, method, sequences.tokens, trace.batches)
        return rows, sequences.tokens

    def _require_embedder(self, dimensions: int | None = None) -> None:
        if self._model.is_reranker:
            raise Refusal("Backend", f"{self._settings.name} is a reranker. Use /rerank.")
        most = self._model.dimensions
        if dimensions is not None and not 1 <= dimensions <= most:
            raise Refusal("Validation", f"`dimensions` must be from 1 to {most}.")

    def _cut(self, rows: Floats, dimensions: int | None = None) -> Floats:
        return rows[:, : dimensions or self._model.truncate_dim]

    async def _embeddings(self, exchange: Exchange) -> object:
        asked = parse(exchange.body, schema.Embeddings)
        self._require_embedder(asked.dimensions)
        read = self._reader.sequences
        rows, tokens = await self._infer(exchange, read, asked.input, schema.TruncationOptions())
        rows = _unit(self._cut(rows, asked.dimensions)).astype("<f4", copy=False)
        is_base64 = asked.encoding_format == "base64"

        def item(index: int, row: Floats) -> object:
            vector = b64encode(row.tobytes()).decode() if is_base64 else row.tolist()
            return {"object": "embedding", "index": index, "embedding": vector}

        usage = {"prompt_tokens": tokens, "total_tokens": tokens}
        name = self._settings.name
        content = {"object": "list", "model": name, "data": replies.ROWS, "usage": usage}
        return replies.RowsReply(rows, item, content)

    async def _embed(self, exchange: Exchange) -> object:
        asked = parse(exchange.body, schema.Embed)
        self._require_embedder(asked.dimensions)
        read = self._reader.sequences
        rows, _ = await self._infer(exchange, read, asked.inputs, asked, asked.prompt_name)
        rows = self._cut(rows, asked.dimensions)
        rows = rows if asked.normalize is False else _unit(rows)
        return replies.RowsReply(rows, lambda _, row: row.tolist())

    async def _similarity(self, exchange: Exchange) -> object:
        asked = parse(exchange.body, schema.Similarity)
        self._require_embedder()
        options = asked.parameters or schema.SimilarityOptions()
        source, others = asked.inputs.source_sentence, asked.inputs.sentences
        arguments = source, others, options, options.prompt_name
        rows, _ = await self._infer(exchange, self._reader.compared, *arguments)
        rows = _unit(self._cut(rows))
        return (rows[1:] * rows[0]).sum(1).tolist()

    async def _embed_or_compare(self, exchange: Exchange) -> object:
        """`InferenceClient` posts every task to the root."""
        compares = memoryview(parse(exchange.body, schema.AnyInputs).inputs)[0] == ord("{")
        return await (self._similarity if compares else self._embed)(exchange)

    async def _rerank(self, exchange: Exchange) -> object:
        if not self._model.is_reranker:
            raise Refusal("Backend", f"{self._settings.name} is not a reranker. Use /embed.")
        asked = parse(exchange.body, schema.Rerank)
        rows, _ = await self._infer(exchange, self._reader.pairs, asked.query, asked.texts, asked)
        logits = rows[:, 0].astype(np.float64)
        scores = (logits if asked.raw_scores else np.exp(-np.logaddexp(0, -logits))).tolist()
        return [
            {"index": index, "score": scores[index]}
            | ({"text": asked.texts[index]} if asked.return_text else {})
            for index in np.argsort(-logits, kind="stable").tolist()
        ]

    async def _tokenize(self, exchange: Exchange) -> object:
        asked = parse(exchange.body, schema.Tokenize)
        with_special = asked.add_special_tokens is not False
        arguments = asked.inputs, with_special, asked.prompt_name
        return await exchange.compute(self._reader.tokens, *arguments)

    async def _decode(self, exchange: Exchange) -> object:
        asked = parse(exchange.body, schema.Decode)
        skips = asked.skip_special_tokens is not False
        return await exchange.compute(self._reader.texts, asked.ids, skips)

    async def _one_model(self, _: Exchange) -> object:
        name, created = self._settings.name, self._created
        return {"id": name, "object": "model", "created": created, "owned_by": "workbench"}

    async def _models(self, exchange: Exchange) -> object:
        return {"object": "list", "data": [await self._one_model(exchange)]}

    async def _info(self, _: Exchange) -> object:
        model, settings, labels = self._model, self._settings, self._model.config.id2label
        pooling = model.pooling.replace("lasttoken", "last_token")  # as TEI spells it
        kind: dict[str, object] = {"embedding": {"pooling": pooling}}
        if model.is_reranker:
            numbers = dict.fromkeys(labels.values(), 0)
            kind = {"reranker": {"id2label": labels, "label2id": numbers}}
        return {
            "model_id": settings.name,
            "model_sha": model.commit,
            "served_model_name": settings.name,
            "model_dtype": self._pool.precision,
            "model_type": kind,
            "max_input_length": model.max_length,
            "max_batch_tokens": self._pool.batch_tokens,
            "max_client_batch_size": settings.limits.inputs,
            "max_concurrent_requests": settings.limits.requests,
            "auto_truncate": settings.truncate,
            "tokenization_workers": 1,
            "version": metadata.version("tokenizer-workbench"),
            "replicas": [
                {
                    "address": link.address,
                    "pid": link.description.pid if link.description else None,
                    "outstanding_tokens": link.outstanding,
                }
                for link in self._pool.links
            ],
        }

    async def _prometheus(self, _: Exchange) -> object:
        return Response(self._metrics.text(), media_type=CONTENT_TYPE_LATEST)

    async def _health(self, request: Request) -> Response:
        if self._pool.up:
            return Response()
        return _refuse(request, Refusal("Unhealthy", "No replica is up."))


def _unit(rows: Floats) -> Floats:
    unit: Floats = rows / np.maximum(np.sqrt(np.vecdot(rows, rows)), 1e-12)[:, None]
    return unit


def _refuse(request: Request, refusal: Refusal) -> Response:
    is_openai = request.scope["path"].startswith(_OPENAI_PATHS)
    status, content = refusal.for_openai() if is_openai else refusal.for_tei()
    headers = {401: {"www-authenticate": "Bearer"}, 429: {"retry-after": "1"}}.get(status)
    return Response(msgspec.json.encode(content), status, headers, replies.JSON)


async def _no_such_route(request: Request, error: Exception) -> Response:
    assert isinstance(error, HTTPException)
    message = f"{error.detail}: {request.method} {request.scope['path'][:100]}"
    return _refuse(request, Refusal("Validation", message, error.status_code))
