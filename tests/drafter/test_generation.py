import pytest
import torch
from transformers import GPT2Config, GPT2LMHeadModel

from workbench import Drafter

PROMPT = torch.tensor([[5, 6, 7, 8, 9] * 3])


@pytest.fixture(scope="module")
def model():
    torch.manual_seed(0)
    config = GPT2Config(vocab_size=24, n_embd=16, n_layer=1, n_head=2, n_positions=64)
    config.bos_token_id = config.eos_token_id = None
    config.initializer_range = 0.3
    return GPT2LMHeadModel(config).double().eval()


def passes_of(model, generate):
    calls = []
    with model.lm_head.register_forward_hook(lambda *_: calls.append(1)):
        return generate(), len(calls)


@pytest.mark.parametrize("options", [{}, {"repetition_penalty": 1.3}, {"no_repeat_ngram_size": 4}])
def test_the_tokens_are_those_of_greedy_decoding(model, options):
    drafter, generator = Drafter(list(range(40)) * 9), torch.Generator().manual_seed(0)
    for stop in (None, *range(6)):
        prompt = torch.randint(6, 24, (1, 4), generator=generator).repeat(1, 3)
        asked = {"max_new_tokens": 52, "eos_token_id": stop, "pad_token_id": 0, **options}
        plain = model.generate(prompt, **asked)
        for _ in range(2):  # the second time, it drafts from the first
            assert (
                drafter.generate(model, prompt, remember=True, **asked).tolist() == plain.tolist()
            )


def test_drafts_save_passes_and_the_model_is_left_alone(model):
    drafter = Drafter()

    def generate():
        return drafter.generate(model, input_ids=PROMPT, max_new_tokens=40, remember=True)

    (first, _), _, (last, passes) = (passes_of(model, generate) for _ in range(3))
    assert torch.equal(first, last) and passes < 20
    assert "_get_candidate_generator" not in vars(model)


def test_nothing_is_remembered_by_default(model):
    drafter = Drafter()
    drafter.generate(model, PROMPT, max_new_tokens=9, return_dict_in_generate=True)
    drafter.feed([5, 6, 7])
    assert drafter.draft() == []
