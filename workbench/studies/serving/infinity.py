"""The peer server, infinity-emb, on each of its engines that pass the accuracy check.

It needs older libraries than ours, so it gets a virtual environment in the cache. Our PyTorch
is linked into that, which keeps the comparison fair and saves gigabytes.
"""

import os
import subprocess
import sys
import sysconfig
import venv
from functools import partial
from importlib import metadata
from pathlib import Path

from filelock import FileLock

from workbench.cache import cache_folder
from workbench.errors import WorkbenchError
from workbench.harness.subject import Launch, Loaded, Subject
from workbench.harness.workload import Workload
from workbench.serving.settings import LOOPBACK
from workbench.studies.serving import services
from workbench.studies.serving.load import Call, Client, Request, as_subject
from workbench.studies.serving.setting import NO_TELEMETRY, Setting, beyond_peer

VERSION = "0.0.78"
_REQUIREMENTS = (f"infinity-emb[server,torch,optimum]=={VERSION}", "transformers==4.57.6")
_ENGINES = {"infinity": "float32", "infinity-bf16": "bfloat16", "infinity-onnx": "onnx"}
# The fastest of those tried on mixed lengths. Its default is 32.
_BATCH = {"float32": 8, "bfloat16": 16, "onnx": 1}


def subjects(setting: Setting) -> dict[str, Subject]:
    def launch(engine: str, _: object) -> Launch:
        export = setting.onnx_folder() if engine == "onnx" else None
        arguments = {"python": _provide(), "engine": engine, "export": export, "setting": setting}
        return Launch(_load, arguments, details={"version": VERSION})

    return {
        name: Subject(
            name,
            "peer",
            f"infinity-emb over HTTP: {engine}, batches of {_BATCH[engine]}; always given text",
            partial(launch, engine),
            cannot=partial(beyond_peer, engine=engine),
        )
        for name, engine in _ENGINES.items()
    }


def _own_environment() -> dict[str, str]:
    kept = {k: v for k, v in os.environ.items() if not k.startswith(("PYTHONPATH", "INFINITY_"))}
    return kept | NO_TELEMETRY | {"PIP_CONSTRAINT": os.devnull, "PIP_USER": "0"}


def _provide() -> Path:
    torch = metadata.version("torch")
    folder = (
        cache_folder("packages") / f"infinity-emb-{VERSION}-{sysconfig.get_config_var('SOABI')}"
    )
    python, whole = folder / "bin/python", folder / f"with-torch-{torch}"
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{folder}.lock"):
        is_installed = whole.exists() and whole.read_text() == sys.prefix
        if not is_installed:
            venv.create(folder, clear=True, symlinks=True)
            _link_torch(next(folder.glob("lib/python*/site-packages")))
            pip = [sys.executable, "-m", "pip", "--python", str(python), "install"]
            options = ["--quiet", "--no-input", "--only-binary=:all:"]
            result = subprocess.run(
                [*pip, *options, *_REQUIREMENTS, f"torch=={torch}"],
                env=_own_environment(),
                capture_output=True,
                text=True,
                errors="replace",
                check=False,
            )
            if result.returncode:
                last = result.stderr.strip().rpartition("\n")[2]
                raise WorkbenchError(f"pip could not install infinity-emb: {last}")
            whole.write_text(sys.prefix)
    return python


def _link_torch(packages: Path) -> None:
    for each in metadata.distributions():
        if each.name == "torch" or each.name.startswith(("nvidia", "cuda", "triton")):
            for top in {file.parts[0] for file in each.files or ()} - {"..", "__pycache__"}:
                if not (packages / top).exists():
                    (packages / top).symlink_to(str(each.locate_file(top)))


def _load(python: Path, engine: str, export: Path | None, setting: Setting) -> Loaded:
    def connect(workload: Workload) -> Client:
        model = setting.model_for(workload)
        options = ["--engine", "torch", "--dtype", engine, "--no-bettertransformer"]
        if export:
            options = ["--engine", "optimum", "--pooling-method", model.pooling]
        command = [
            *(str(python.with_name("infinity_emb")), "v2", *options),
            *(
                "--model-id",
                "." if export else str(model.folder),
                "--batch-size",
                str(_BATCH[engine]),
            ),
            *("--host", LOOPBACK, "--port", services.PORT, "--log-level", "warning"),
            *("--device", "cuda" if setting.gpu and not export else "cpu"),
            *("--no-trust-remote-code", "--no-model-warmup"),
        ]
        environment = _own_environment() | {
            "HF_HUB_OFFLINE": "1",
            "HF_HUB_CACHE": str(setting.folder),  # where it saves its optimized graph
            "INFINITY_HOME": str(setting.folder),
            "OMP_NUM_THREADS": str(workload.cores),
        }
        os.chdir(export or setting.folder)  # it finds an ONNX file only by its bare name
        http = services.Http(services.running(command, environment, setting.folder))

        def client(request: Request) -> Call:
            if request.query is None:
                return http.embed("/embeddings", request.texts)
            content = {"query": request.query, "documents": request.texts, "raw_scores": True}
            scores = partial(services.scores_in_order, key="relevance_score")
            return http.post("/rerank", content, lambda got: scores(got["results"]))

        return client

    return as_subject(connect, is_peer=True)
