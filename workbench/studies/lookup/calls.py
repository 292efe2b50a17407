"""The `drafter` study: one call from Python, beside `transformers`' own prompt lookup.

The context grows by one token, and then a draft is asked for. The two follow different rules,
so there is no oracle, and each reports how many of its tokens the text confirmed.
"""

import hashlib
import importlib.util
from importlib import metadata

from workbench.drafter.compiled import compile_library
from workbench.errors import WorkbenchError
from workbench.harness.record import Metric
from workbench.harness.study import Plan, Study
from workbench.harness.subject import Launch, Subject
from workbench.harness.workload import Workload
from workbench.native.build import Toolchain
from workbench.studies.builds import build_details
from workbench.studies.lookup import callers
from workbench.studies.lookup.options import chosen_subjects, sizes
from workbench.studies.lookup.published import MAX_DRAFT
from workbench.studies.lookup.texts import MODEL, Text, open_texts
from workbench.studies.options import StudyOptions

METRICS = {
    "prompt_ms": Metric("reading the prompt", "ms"),
    "drafted_per_call": Metric("drafted a call", better="higher"),
    "accepted_per_call": Metric("accepted a call", better="higher"),
}

_CALLS, _WARM_UP = 500, 50


def require_serve_extra() -> None:
    if not all(map(importlib.util.find_spec, ("torch", "transformers"))):
        raise WorkbenchError(
            "This needs torch and transformers: pip install '.[serve]' in the project's folder."
        )


def plan(options: StudyOptions) -> Plan:
    lengths, model = sizes(options, [1_000, 100_000], minimum=2), options.model or MODEL
    known = {
        "workbench": Subject(
            "workbench", "library", "Drafter.feed, then Drafter.draft", _launch_drafter
        ),
        "transformers": Subject(
            "transformers", "peer", "PromptLookupCandidateGenerator", _launch_transformers
        ),
    }
    names = chosen_subjects(options, list(known))
    texts = open_texts(options.corpus or ["english"], model, 16 * (max(lengths) + 1_000))
    workloads = [_calls(text, length) for text in texts for length in lengths]
    return Plan([known[name] for name in names], workloads, {"model": str(model)})


def _calls(text: Text, length: int) -> Workload:
    """Each input is the position of the token that has just arrived."""
    end = length + _WARM_UP + _CALLS
    if len(text.ids) < end + MAX_DRAFT:
        raise WorkbenchError(
            f"The corpus {text.name} has {len(text.ids):,} tokens, and a context of {length:,} "
            f"needs {end + MAX_DRAFT:,}. Give more text, or a shorter context with --tokens."
        )
    return callers.Conversation(
        text.name,
        "unseen",
        {"tokens": length},
        inputs=range(length + _WARM_UP, end),
        warm_up=range(length, length + _WARM_UP),
        details={"origin": text.origin, "corpus_sha256": hashlib.sha256(text.ids.data).hexdigest()},
        ids=text.ids[: end + MAX_DRAFT],
    )


def _launch_drafter(toolchain: Toolchain) -> Launch:
    binary = compile_library(toolchain)
    return Launch(
        callers.load_drafter, {"binary": binary}, details=build_details(binary, toolchain)
    )


def _launch_transformers(_: Toolchain) -> Launch:
    require_serve_extra()
    return Launch(
        callers.load_transformers,
        imports=("transformers.generation.candidate_generator",),
        environment={"OMP_NUM_THREADS": "1"},
        details={"version": metadata.version("transformers")},
    )


STUDY = Study("drafter", "Drafting from Python", plan, metrics=METRICS, views=("drafter",))
