"""What all subjects of one run share."""

import shutil
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from workbench.errors import WorkbenchError
from workbench.harness.workload import Workload
from workbench.native import cpu
from workbench.serving.folders import download
from workbench.serving.model import Model

EMBEDDER = "sentence-transformers/all-MiniLM-L6-v2"
RERANKER = "cross-encoder/ms-marco-MiniLM-L6-v2"
# infinity-emb and onnxruntime both report home unless told not to.
NO_TELEMETRY = {"DO_NOT_TRACK": "1", "ORT_DISABLE_TELEMETRY": "1"}
USUAL_BATCH = 32  # inputs, as in sentence-transformers
ONNX_FILE = "model.onnx"
ONNX = f"onnx/{ONNX_FILE}"
_EXPORTS = {EMBEDDER: "Xenova/all-MiniLM-L6-v2"}


@dataclass(frozen=True)
class Setting:
    names: dict[str, str]  # of the "embedder" and the "reranker", if the run has them
    models: dict[str, Model]
    folder: Path  # for the run's scratch files
    gpu: bool

    def model_for(self, workload: Workload) -> Model:
        return self.models["reranker" if is_ranking(workload) else "embedder"]

    def onnx_folder(self) -> Path:
        """The embedder's export alone, since infinity would prefer a quantized one beside it."""
        name, copy = self.names.get("embedder"), self.folder / "onnx-export"
        if name is None:
            raise WorkbenchError("it is measured on embedders only")
        with FileLock(self.folder / "onnx.lock"):
            is_local = Path(name).expanduser().exists()
            source = self.models["embedder"].folder
            if not is_local:
                source = download(_EXPORTS.get(name, name), "*.json", ONNX)
            if not (source / ONNX).is_file():
                raise WorkbenchError(f"{name} has no {ONNX}")
            if not copy.exists():
                copy.mkdir()
                for file in [*source.glob("*.json"), source / ONNX]:
                    shutil.copyfile(file, copy / file.name)
        return copy


def is_ranking(workload: Workload) -> bool:
    parameters = workload.parameters
    return parameters["task"] == "scoring" or parameters.get("model") == "reranker"


def beyond_peer(workload: Workload, engine: str) -> str:
    """Why a peer on this engine ("float32", "bfloat16" or "onnx") is not measured, if it is not."""
    if engine == "bfloat16" and not {"avx512_bf16", "amx_bf16", "bf16"} & cpu.features():
        return "this CPU has no bfloat16 instructions"
    if engine == "onnx" and is_ranking(workload):
        return "it is measured on embedders only"
    return "it would not keep a request in one batch" * (workload.parameters["task"] == "batch")
