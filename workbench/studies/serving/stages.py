"""Our server with the post's ideas switched on one by one. As a program, it serves one stage."""

import hashlib
import os
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from workbench import serving
from workbench.harness.subject import Launch, Loaded, Subject
from workbench.harness.workload import Workload
from workbench.serving.engine import native, tuning
from workbench.serving.engine.weights import load_weights
from workbench.serving.model import Model
from workbench.serving.settings import Precision, Settings
from workbench.studies.serving import services
from workbench.studies.serving.load import Call, Client, Request, as_subject
from workbench.studies.serving.setting import Setting
from workbench.studies.serving.workloads import LARGEST_BATCH

_USUAL_BATCH = 32  # inputs, as in sentence-transformers
_FIRST = {"padded": True, "batch_inputs": _USUAL_BATCH, "overlap": False, "graphs": False}


class Stage(NamedTuple):
    about: str
    change: Mapping[str, Any]  # to the settings of the stage before it


STAGES = {
    "padded": Stage("Hugging Face's tokenizer; batches of 32, padded; one at a time", _FIRST),
    "tokenizer": Stage("our tokenizer", {}),
    "ragged": Stage("sequences end to end, with no padding", {"padded": False}),
    "budget": Stage(
        "batches filled to a budget of tokens, across requests", {"batch_inputs": None}
    ),
    "overlap": Stage("the next batch is prepared while the last one runs", {"overlap": True}),
    "graphs": Stage("whole-model CUDA graphs, captured on second use", {"graphs": True}),
    "int16": Stage("our fused 16-bit kernels, in place of PyTorch", {"precision": Precision.INT16}),
}
LIBRARY = "workbench"


def subjects(setting: Setting) -> dict[str, Subject]:
    found: dict[str, Subject] = {}
    changes: dict[str, Any] = {
        "precision": Precision.BFLOAT16 if setting.gpu else Precision.FLOAT32
    }
    for name, stage in STAGES.items():
        changes = {**changes, **stage.change}
        found[name] = _subject(name, stage.about, changes, setting)
    about = "workbench serve: the fastest kernels that pass the accuracy check"
    return found | {LIBRARY: _subject(LIBRARY, about, {}, setting)}


def _subject(name: str, about: str, changes: dict[str, Any], setting: Setting) -> Subject:
    def launch(_: object) -> Launch:
        files = sorted(Path(serving.__file__).parent.rglob("*.py"))
        code = hashlib.sha256(b"".join(map(Path.read_bytes, files))).hexdigest()[:16]
        details = {"version": f"{code} {native.binary().stem}"}
        if name == LIBRARY and not setting.gpu:  # now, and not in a cell with a time limit
            details |= {kind: _choose_kernels(model) for kind, model in setting.models.items()}
        arguments = {"name": name, "changes": changes, "setting": setting}
        return Launch(_load, arguments, details=details)

    def cannot(workload: Workload) -> str:
        if workload.parameters["task"] == "batch" and name in ("tokenizer", "ragged", "budget"):
            return "one batch alone is the same to it as to `overlap`"
        if name == "graphs" and not setting.gpu:
            return "it needs a GPU"
        return "it is for CPUs" if name == "int16" and setting.gpu else ""

    return Subject(name, "library" if name == LIBRARY else "stage", about, launch, cannot=cannot)


def _choose_kernels(model: Model) -> str:
    return tuning.remembered_choice(model, load_weights(model), threads=1).describe(model)


def _load(name: str, changes: dict[str, Any], setting: Setting) -> Loaded:
    def connect(workload: Workload) -> Client:
        model = setting.model_for(workload)
        budget = LARGEST_BATCH if workload.parameters["task"] == "batch" else None
        if name == LIBRARY:
            program = ["workbench", "serve", str(model.folder), "--default-prompt", ""]
            program += ["--batch-tokens", str(budget), "--replicas", "1"] if budget else []
            program += ["--port"]
        else:
            stage = changes | {"batch_inputs": None} if budget else changes
            if stage["batch_inputs"]:  # room in a GPU's buffers
                budget = _USUAL_BATCH * model.max_length
            own: dict[str, Any] = {
                "batch_tokens": budget,
                "replicas": 1 if budget else None,
                "default_prompt": "",
            }
            settings = Settings(str(model.folder), **stage | own)
            program = [__name__, name, msgspec.json.encode(settings).decode()]
        command = [sys.executable, "-P", "-m", *program, services.PORT]
        environment = {key: text for key, text in os.environ.items() if key != "WORKBENCH_API_KEY"}
        http = services.Http(services.running(command, environment, setting.folder))

        def client(request: Request) -> Call:
            if request.query is None:
                return http.embed("/v1/embeddings", request.ids or request.texts)
            content = {"query": request.query, "texts": request.texts, "raw_scores": True}
            return http.post("/rerank", content, lambda got: services.scores_in_order(got, "score"))

        return client

    return as_subject(connect, is_peer=False)


def _serve_stage(name: str, described: str, port: str) -> None:
    from workbench.serving.server import serve
    from workbench.studies.serving.hugging_face import HuggingFaceTokenizer

    settings = msgspec.structs.replace(
        msgspec.json.decode(described, type=Settings), port=int(port)
    )
    file = Path(settings.model) / "tokenizer.json"
    serve(settings, HuggingFaceTokenizer(file) if name == "padded" else None)  # type: ignore[arg-type]


if __name__ == "__main__":
    _serve_stage(*sys.argv[1:])
