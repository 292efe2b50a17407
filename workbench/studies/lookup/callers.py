"""How a worker loads the subjects of the `drafter` study."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from workbench.drafter import Drafter
from workbench.harness.subject import Loaded
from workbench.harness.workload import Workload
from workbench.studies.lookup.loaders import use_library
from workbench.studies.lookup.published import MAX_DRAFT

Step = Callable[[int], Any]  # told the position of the newest token, it drafts


@dataclass(frozen=True, eq=False, kw_only=True)
class Conversation(Workload):
    ids: NDArray[np.int32]


def load_drafter(binary: Path) -> Loaded:
    def prepare(ids: NDArray[np.int32]) -> Callable[[int], Step]:
        tokens = ids.tolist()

        def start(length: int) -> Step:
            drafter = Drafter()
            drafter.feed(ids[:length])

            def step(at: int) -> list[int]:
                drafter.feed(tokens[at])
                return drafter.draft(MAX_DRAFT)

            return step

        return start

    use_library(binary)
    return _loaded(prepare, lambda drafted, _: drafted)


def load_transformers() -> Loaded:
    import torch
    from transformers.generation.candidate_generator import PromptLookupCandidateGenerator

    def prepare(ids: NDArray[np.int32]) -> Callable[[int], Step]:
        # `generate` has its context as a tensor anyway, so making one is not timed.
        whole: Any = torch.tensor(ids, dtype=torch.long)[None]
        contexts = {at: whole[:, : at + 1] for at in range(max(len(ids) - 1_000, 0), len(ids))}
        lookup = PromptLookupCandidateGenerator(
            num_output_tokens=MAX_DRAFT, max_length=2 * len(ids)
        )
        return lambda _: lambda at: lookup.get_candidates(contexts[at])

    return _loaded(prepare, lambda result, at: result[0][0, at + 1 :].tolist())


def _loaded(
    prepare: Callable[[NDArray[np.int32]], Callable[[int], Step]],
    draft_in: Callable[[Any, int], list[int]],
) -> Loaded:
    start: Callable[[int], Step]
    step: Step
    prompt_ms: float

    def configure(workload: Any) -> None:
        nonlocal start, step, prompt_ms
        start = prepare(workload.ids)
        before = perf_counter()
        step = start(workload.warm_up[0])
        prompt_ms = (perf_counter() - before) * 1e3

    def figures(workload: Any) -> dict[str, float]:
        fresh_step, drafted, accepted = start(workload.inputs[0]), 0, 0
        for at in workload.inputs:
            draft = draft_in(fresh_step(at), at)
            right = workload.ids[at + 1 : at + 1 + len(draft)] == draft
            drafted, accepted = drafted + len(draft), accepted + int(right.cumprod().sum())
        return {
            "prompt_ms": prompt_ms,
            "drafted_per_call": drafted / len(workload.inputs),
            "accepted_per_call": accepted / len(workload.inputs),
        }

    return Loaded(lambda at: step(at), configure=configure, figures=figures)
