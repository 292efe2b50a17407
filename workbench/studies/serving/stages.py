"""Our server with the post's ideas switched on one by one. As a program, it serves one stage."""

import hashlib
import os
import sys
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import msgspec

from workbench import serving
from workbench.harness.study import Stage
from workbench.harness.subject import Launch, Loaded, Subject
from workbench.harness.workload import Workload
from workbench.serving.engine import native
from workbench.serving.gateway.pool import Pool
from workbench.serving.settings import Precision, Settings
from workbench.studies.serving import services
from workbench.studies.serving.load import Call, Client, Request, as_subject
from workbench.studies.serving.setting import Setting
from workbench.studies.serving.workloads import LARGEST_BATCH


@dataclass(frozen=True)
class ServerStage(Stage):
    server: str = "Server"  # a class in early_servers.py, which takes seconds to import
    fixed_batches: bool = False  # of so many inputs, on one replica
    graphs: bool = False
    precision: Precision | None = None  # else PyTorch's usual one for the device


_fixed = partial(ServerStage, fixed_batches=True)
STAGES = (
    _fixed(
        "padded",
        "Hugging Face's tokenizer; batches of 32, padded; one at a time",
        "indigo",
        server="PaddedServer",
    ),
    _fixed("tokenizer", "our tokenizer", "blue", server="TokenizerServer"),
    _fixed("ragged", "sequences end to end, with no padding", "sky", server="RaggedServer"),
    ServerStage(
        "budget",
        "batches filled to a budget of tokens, across requests",
        "teal",
        server="BudgetServer",
    ),
    ServerStage("overlap", "the next batch is prepared while the last one runs", "green"),
    ServerStage("graphs", "whole-model CUDA graphs, captured on second use", "steel", graphs=True),
    ServerStage(
        "int16", "our fused 16-bit kernels, in place of PyTorch", "olive", precision=Precision.INT16
    ),
)
_BY_NAME = {each.name: each for each in STAGES}
LIBRARY = "workbench"


def subjects(setting: Setting) -> dict[str, Subject]:
    return {name: _subject(name, setting) for name in (*_BY_NAME, LIBRARY)}


def _subject(name: str, setting: Setting) -> Subject:
    def launch(_: object) -> Launch:
        files = sorted(Path(serving.__file__).parent.rglob("*.py"))
        code = hashlib.sha256(b"".join(map(Path.read_bytes, files))).hexdigest()[:16]
        details = {"version": f"{code} {native.binary().stem}"}
        return Launch(_load, {"name": name, "setting": setting}, details=details)

    def cannot(workload: Workload) -> str:
        if workload.parameters["task"] == "batch" and name in ("tokenizer", "ragged", "budget"):
            return "one batch alone is the same to it as to `overlap`"
        if name == "graphs" and not setting.gpu:
            return "it needs a GPU"
        return "it is for CPUs" if name == "int16" and setting.gpu else ""

    if stage := _BY_NAME.get(name):
        return Subject(name, "stage", stage.about, launch, cannot=cannot, colour=stage.colour)
    return Subject(name, "library", "workbench serve, with its defaults", launch, cannot=cannot)


def _load(name: str, setting: Setting) -> Loaded:
    def connect(workload: Workload) -> Client:
        model = setting.model_for(workload)
        budget = LARGEST_BATCH if workload.parameters["task"] == "batch" else None
        if name == LIBRARY:
            program = ["workbench", "serve", str(model.folder), "--default-prompt", ""]
            program += ["--batch-tokens", str(budget), "--replicas", "1"] if budget else []
            program += ["--port"]
        else:
            stage = _BY_NAME[name]
            usual = Precision.BFLOAT16 if setting.gpu else Precision.FLOAT32
            settings = Settings(
                str(model.folder),
                default_prompt="",
                replicas=1 if budget or stage.fixed_batches else None,
                batch_tokens=budget,
                precision=stage.precision or usual,
                graphs=stage.graphs,
            )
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
    from workbench.studies.serving import early_servers

    settings = msgspec.json.decode(described, type=Settings)
    server = getattr(early_servers, _BY_NAME[name].server)()
    if settings.batch_tokens:  # the task `batch`, in which a request is one batch
        server.pool_class = Pool
    server.run(msgspec.structs.replace(settings, port=int(port)))


if __name__ == "__main__":
    _serve_stage(*sys.argv[1:])
