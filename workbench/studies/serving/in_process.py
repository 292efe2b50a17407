"""The peers that are libraries. They pay for no HTTP, and serve one request at a time."""

import os
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from workbench.harness.installs import Package
from workbench.harness.subject import Launch, Loaded, Subject
from workbench.harness.workload import Workload
from workbench.serving.engine.weights import load_weights
from workbench.serving.ragged import Floats
from workbench.serving.tokenizing import tokenize
from workbench.studies.serving.hugging_face import HuggingFaceTokenizer
from workbench.studies.serving.load import Call, Client, Reply, Request, as_subject
from workbench.studies.serving.setting import NO_TELEMETRY, ONNX_FILE, Setting, beyond_peer

_SENTENCE_TRANSFORMERS = Package("sentence-transformers", "6.3.0")
_ONNXRUNTIME = Package("onnxruntime", "1.32.0")
_BATCH = 8  # the fastest of those tried on mixed lengths

Compute = Callable[[Request], Floats]


def subjects(setting: Setting) -> dict[str, Subject]:
    def subject(name: str, package: Package, engine: str, about: str) -> Subject:
        def launch(_: object) -> Launch:
            export = setting.onnx_folder() if engine == "onnx" else None
            arguments = {"package": package, "engine": engine, "export": export, "setting": setting}
            details = {"version": package.version, "transport": "none"}
            return Launch(_load, arguments, packages=(package,), details=details)

        cannot = partial(beyond_peer, engine=engine)
        return Subject(name, "peer", f"in process: {about}", launch, cannot=cannot)

    sorted_batches = f"sorted batches of {_BATCH}; always given text"
    found = [
        subject("sentence-transformers", _SENTENCE_TRANSFORMERS, "float32", sorted_batches),
        subject("sentence-transformers-bf16", _SENTENCE_TRANSFORMERS, "bfloat16", sorted_batches),
        subject("onnxruntime", _ONNXRUNTIME, "onnx", "one text at a time on each core, unpadded"),
    ]
    return {each.name: each for each in found}


def _load(package: Package, engine: str, export: Path | None, setting: Setting) -> Loaded:
    if sys.platform == "linux":  # OpenMP counts the cores as it is imported
        os.sched_setaffinity(0, os.sched_getaffinity(os.getppid()))
    os.environ.update(NO_TELEMETRY)
    library = import_module(package.name.replace("-", "_"))

    def connect(workload: Workload) -> Client:
        if export:
            compute = _onnxruntime(library, export, setting, workload)
        else:
            compute = _sentence_transformers(library, engine, setting, workload)
        # One thread makes every call, since each caller would get an OpenMP team of its own.
        turn = ThreadPoolExecutor(1) if workload.parameters.get("clients", 1) != 1 else None

        def call(request: Request) -> Reply:
            rows = turn.submit(compute, request).result() if turn else compute(request)
            return Reply(lambda: rows)

        def client(request: Request) -> Call:
            return partial(call, request)

        return client

    return as_subject(connect, is_peer=True)


def _sentence_transformers(library: Any, dtype: str, setting: Setting, load: Workload) -> Compute:
    import torch

    torch.set_num_threads(load.cores)
    model = setting.model_for(load)
    kind = library.CrossEncoder if model.is_reranker else library.SentenceTransformer
    peer = kind(str(model.folder), model_kwargs={"dtype": dtype, "use_safetensors": True})

    def compute(request: Request) -> Floats:
        if request.query is None:
            rows: Floats = peer.encode(list(request.texts), prompt="", batch_size=_BATCH)
            return rows
        pairs = [(request.query, text) for text in request.texts]
        logits = peer.predict(pairs, batch_size=_BATCH, activation_fn=torch.nn.Identity())
        return np.asarray(logits, np.float32)[:, None]

    return compute


def _onnxruntime(library: Any, export: Path, setting: Setting, load: Workload) -> Compute:
    model, is_bulk = setting.model_for(load), len(load.inputs[0].texts) > 1
    options = library.SessionOptions()
    options.intra_op_num_threads = 1 if is_bulk else load.cores
    session = library.InferenceSession(export / ONNX_FILE, options, ["CPUExecutionProvider"])
    wanted = [each.name for each in session.get_inputs()]
    tokenizer: Any = HuggingFaceTokenizer(model)
    head, cores = load_weights(model).head, ThreadPoolExecutor(load.cores)

    def embed(ids: Any) -> Floats:
        row = np.asarray(ids, np.int64)[None]
        fed = {"input_ids": row, "attention_mask": row * 0 + 1, "token_type_ids": row * 0}
        hidden = session.run(None, {name: fed[name] for name in wanted})[0][0]
        pooled: Floats = hidden[0] if model.pooling == "cls" else hidden.mean(0)
        return pooled

    def compute(request: Request) -> Floats:
        rows: Any = request.ids
        if rows is None:
            batch = tokenize(tokenizer, model, request.texts)
            rows = [batch.ids[start:end] for start, end in batch.spans()]
        pooled = np.stack(list((cores.map if is_bulk else map)(embed, rows)))
        return head(pooled)[:, : model.truncate_dim]

    return compute
