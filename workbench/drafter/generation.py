"""A `Drafter` as the candidate generator of `transformers`' assisted decoding."""

import copy
from itertools import takewhile
from typing import TYPE_CHECKING, Any

import torch
from transformers.generation.candidate_generator import PromptLookupCandidateGenerator

if TYPE_CHECKING:
    from workbench.drafter.drafter import Drafter


class _Candidates(PromptLookupCandidateGenerator):
    def __init__(self, drafter: "Drafter", most: int, config: Any, vocabulary_size: int) -> None:
        super().__init__(num_output_tokens=most, max_length=config.max_length)
        self._drafter, self._most, self._vocabulary_size = drafter, most, vocabulary_size
        self._max_length: int = config.max_length
        stops = config._eos_token_tensor
        self._stops = set() if stops is None else set(stops.tolist())
        self._fed = 0

    def catch_up(self, input_ids: torch.Tensor) -> None:
        self._drafter.feed(input_ids[0, self._fed :].tolist())
        self._fed = input_ids.shape[1]

    def get_candidates(self, input_ids: torch.Tensor, **_: Any) -> tuple[Any, Any]:
        self.catch_up(input_ids)
        room = self._max_length - self._fed - 1  # the model adds one token of its own
        draft = list(takewhile(self._may_draft, self._drafter.draft(max(min(self._most, room), 0))))
        return torch.cat([input_ids, input_ids.new_tensor([draft])], dim=1), None

    def _may_draft(self, token: int) -> bool:
        """Generation would run past a drafted stop, and a cache may hold another model's ids."""
        return token < self._vocabulary_size and token not in self._stops


def generate(drafter: "Drafter", model: Any, most: int, *inputs: Any, **options: Any) -> Any:
    made: list[_Candidates] = []

    def make_candidates(generation_config: Any, **_: Any) -> _Candidates:
        size = model.config.get_text_config().vocab_size
        made.append(_Candidates(drafter, most, generation_config, size))
        return made[-1]

    # `generate` has no argument for a generator. A shallow copy shares the weights, and leaves
    # the model as it is for other threads.
    stand_in = copy.copy(model)
    stand_in._get_candidate_generator = make_candidates
    output = stand_in.generate(*inputs, prompt_lookup_num_tokens=most, **options)
    if not made:
        raise ValueError("generate used no drafts: they need one sequence, and no beam search")
    made[-1].catch_up(getattr(output, "sequences", output))
    return output
