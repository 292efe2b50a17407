"""Our server with the post's ideas switched on one by one. As a program, it serves one stage."""

import hashlib
import os
import sys
from pathlib import Path
from typing import NamedTuple

import msgspec

from workbench import serving
from workbench.harness.subject import Launch, Loaded, Subject
from workbench.harness.workload import Workload
from workbench.serving.engine import native
from workbench.serving.gateway.pool import Pool
from workbench.serving.settings import Precision, Settings
from workbench.studies.serving import services
from workbench.studies.serving.load import Call, Client, Request, as_subject
from workbench.studies.serving.setting import Setting
from workbench.studies.serving.workloads import LARGEST_BATCH


class Stage(NamedTuple):
    about: str
    server: str = "Server"  # a class in early_servers.py, which takes seconds to import
    graphs: bool = False
    precision: Precision | None = None  # else PyTorch's usual one for the device


LIBRARY = "workbench"
STAGES = {
    "padded": Stage(
        "Hugging Face's tokenizer; batches of 32, padded; one at a time", "PaddedServer"
    ),
    "tokenizer": Stage("our tokenizer", "TokenizerServer"),
    "ragged": Stage("sequences end to end, with no padding", "RaggedServer"),
    "budget": Stage("batches filled to a budget of tokens, across requests", "BudgetServer"),
    "overlap": Stage("the next batch is prepared while the last one runs"),
    "graphs": Stage("whole-model CUDA graphs, captured on second use", graphs=True),
    "int16": Stage("our fused 16-bit kernels, in place of PyTorch", precision=Precision.INT16),
    LIBRARY: Stage("workbench serve, with its defaults"),
}


def subjects(setting: Setting) -> dict[str, Subject]:
    return {name: _subject(name, setting) for name in STAGES}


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

    role = "library" if name == LIBRARY else "stage"
    return Subject(name, role, STAGES[name].about, launch, cannot=cannot)


def _load(name: str, setting: Setting) -> Loaded:
    def connect(workload: Workload) -> Client:
        model = setting.model_for(workload)
        budget = LARGEST_BATCH if workload.parameters["task"] == "batch" else None
        if name == LIBRARY:
            program = ["workbench", "serve", str(model.folder), "--default-prompt", ""]
            program += ["--batch-tokens", str(budget), "--replicas", "1"] if budget else []
            program += ["--port"]
        else:
            usual = Precision.BFLOAT16 if setting.gpu else Precision.FLOAT32
            settings = Settings(
                str(model.folder),
                default_prompt="",
                replicas=1 if budget or name in ("padded", "tokenizer", "ragged") else None,
                batch_tokens=budget,
                precision=STAGES[name].precision or usual,
                graphs=STAGES[name].graphs,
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
    server = getattr(early_servers, STAGES[name].server)()
    if settings.batch_tokens:  # the task `batch`, in which a request is one batch
        server.pool_class = Pool
    server.run(msgspec.structs.replace(settings, port=int(port)))


if __name__ == "__main__":
    _serve_stage(*sys.argv[1:])
