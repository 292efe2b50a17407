"""The embedding-serving study's declaration."""

import tempfile
from dataclasses import dataclass
from pathlib import Path

from workbench.corpus.text import open_corpora
from workbench.errors import WorkbenchError
from workbench.harness import cores
from workbench.harness.record import Metric
from workbench.harness.study import Plan, Study, choose
from workbench.harness.workload import Workload

try:
    from workbench.serving import server  # noqa: F401
except ModuleNotFoundError as error:
    raise WorkbenchError(
        f"This study needs {error.name}. In the project's folder: pip install '.[serve]'"
    ) from error

from workbench.serving.folders import open_model
from workbench.serving.gpus import usable_gpus
from workbench.serving.model import Model
from workbench.serving.settings import Device
from workbench.studies.options import StudyOptions
from workbench.studies.serving import in_process, infinity, stages
from workbench.studies.serving.claims import CITATION, CLAIMS, POST, STEPS
from workbench.studies.serving.setting import EMBEDDER, RERANKER, Setting
from workbench.studies.serving.workloads import TASKS, Oracle, Source, shapes

METRICS = {
    "inputs_per_s": Metric("throughput", "inputs/s", better="higher"),
    "tokens_per_s": Metric("throughput", "tokens/s", better="higher"),
    **{f"{name}_ms": Metric(name, "ms") for name in ("p50", "p90", "p99", "max")},
    "http_ms": Metric("HTTP and client", "ms"),
    **{
        f"{name}_ms": Metric(name, "ms")
        for name in ("parse", "tokenize", "queue", "engine", "reply")
    },
    "rpc_ms": Metric("hop to the replica", "ms"),
    "tokenize_share": Metric("tokenizer's share", "%"),
    "distance": Metric("share of the allowed error", "%"),
}

_MOST_CORES = 8
_CHARACTERS = 300_000
_SECONDS, _QUICK_SECONDS = 1.5, 0.3  # after which a cell with enough requests sends no more
_LEAST_TOKENS = 16
_SLOW_TO_INSTALL = ("infinity", "sentence-transformers")  # a quick run leaves them out


@dataclass(frozen=True, kw_only=True)
class _Plan(Plan):
    scratch: tempfile.TemporaryDirectory[str]  # deleted with the plan


def plan(options: StudyOptions) -> Plan:
    if options.document_bytes or (options.modes and "unseen" not in options.modes):
        raise WorkbenchError("This study sizes its inputs with --tokens, and all are unseen.")
    if any(size < _LEAST_TOKENS for size in options.tokens):
        raise WorkbenchError(f"--tokens takes sizes from {_LEAST_TOKENS}.")
    tasks, names, models = _models(options)
    scratch = tempfile.TemporaryDirectory(prefix="serving-")
    setting = Setting(names, models, Path(scratch.name), gpu=bool(usable_gpus(Device.AUTO)))
    known = stages.subjects(setting) | infinity.subjects(setting) | in_process.subjects(setting)
    asked = list(map(str, options.subjects))
    choose("subject", asked, known)
    usual = [name for name in known if not (options.quick and name.startswith(_SLOW_TO_INSTALL))]

    count = min(len({cores.threads_of(cpu)[0] for cpu in cores.allowed()}), _MOST_CORES)
    seconds = _QUICK_SECONDS if options.quick else _SECONDS
    oracles = {kind: Oracle(model) for kind, model in models.items()}
    checks: list[Workload] = []
    workloads: list[Workload] = []
    for corpus in open_corpora(options.corpus or ["english"], _CHARACTERS):
        sources = {kind: Source(corpus, oracles[kind], count, seconds) for kind in models}
        checks += [source.accuracy() for source in sources.values()]
        for task in tasks:
            kind = _kind(task)
            made = shapes(task, models[kind], options.tokens, options.quick)
            workloads += map(sources[kind].workload, made)

    details = {"model": " and ".join(names.values()), "cores": str(count)}
    details |= {f"{kind}_xxh128": model.fingerprint for kind, model in models.items()}
    subjects = [subject for name, subject in known.items() if name in (asked or usual)]
    return _Plan(subjects, [*workloads, *checks], details, scratch=scratch)


def _kind(task: str) -> str:
    return "reranker" if task == "scoring" else "embedder"


def _models(options: StudyOptions) -> tuple[list[str], dict[str, str], dict[str, Model]]:
    """`--model` replaces the usual model of its kind. A reranker alone is only scored."""
    names, given = {"embedder": EMBEDDER, "reranker": RERANKER}, {}
    tasks = [task for task in TASKS if task in (options.tasks or TASKS)]
    if options.model:
        model = open_model(options.model)
        if not model.has_own_engine:
            raise WorkbenchError("The stages need a BERT or RoBERTa, with mean or CLS pooling.")
        kind = "reranker" if model.is_reranker else "embedder"
        names[kind], given[kind] = str(options.model), model
        tasks = ["scoring"] if model.is_reranker and not options.tasks else tasks
    names = {kind: names[kind] for kind in map(_kind, tasks)}
    return tasks, names, {kind: given.get(kind) or open_model(names[kind]) for kind in names}


STUDY = Study(
    "serving",
    "Serving embeddings",
    plan,
    CITATION,
    claims=CLAIMS,
    metrics=METRICS,
    tasks=TASKS,
    stages=stages.STAGES,
    views=("serving",),
    steps=STEPS,
    post=POST,
    usual={"probes": ["clock"], "rounds": 3, "timeout": 900},
)
