"""Greedy speculative decoding with a `transformers` model, and how a worker loads it."""

from dataclasses import dataclass
from functools import partial
from time import perf_counter
from typing import Any

from workbench.drafter import Drafter
from workbench.harness.subject import Loaded
from workbench.harness.workload import Workload


@dataclass
class Decoded:
    tokens: list[int]
    passes: int = 0
    drafted: int = 0
    accepted: int = 0


def decode(model: Any, prompt: list[int], length: int, most: int, stops: set[int]) -> Decoded:
    """Greedy decoding that checks up to `most` drafted tokens in each pass of the model."""
    import torch

    drafter, result = Drafter(), Decoded([])
    cache, fresh = None, prompt  # the model's keys and values, and the tokens that it lacks
    drafter.feed(prompt)
    while len(result.tokens) < length and not stops & set(result.tokens[-1:]):
        draft = drafter.draft(min(most, length - len(result.tokens) - 1))
        with torch.inference_mode():
            ids = torch.tensor([fresh + draft])
            output = model(ids, cache=cache, logits_to_keep=len(draft) + 1)
        choices = output.logits[0].argmax(-1).tolist()  # before each drafted token, and after all
        kept = 0
        while kept < len(draft) and draft[kept] == choices[kept] and choices[kept] not in stops:
            kept += 1
        cache, fresh = output.cache, [choices[kept]]
        if kept < len(draft):
            cache.crop(kept - len(draft))  # forget the refused tokens
        drafter.feed(choices[: kept + 1])
        result.tokens += choices[: kept + 1]
        result.passes += 1
        result.drafted += len(draft)
        result.accepted += kept
    return result


def load(subject: str, name: str, prompts: dict[str, str], lengths: list[int]) -> Loaded:
    import torch
    from transformers import AutoModelForCausalLM, AutoTokenizer, GenerationConfig

    tokenizer: Any = AutoTokenizer.from_pretrained(name)
    # In 16 bits, rounding depends so much on the number of tokens in a pass that choices change.
    model: Any = AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32)
    stop = model.generation_config.eos_token_id
    stops = set(stop) if isinstance(stop, list) else {stop}
    model.generation_config = GenerationConfig(eos_token_id=stop)  # no sampling, no penalties

    def ids_of(text: str) -> list[int]:
        if not tokenizer.chat_template:
            return list(tokenizer.encode(text))
        chat = [{"role": "user", "content": text}]
        whole = tokenizer.apply_chat_template(chat, tokenize=False, add_generation_prompt=True)
        return list(tokenizer.encode(whole, add_special_tokens=False))

    def generate(prompt: list[int], length: int, most: int) -> Decoded:
        """With no drafts, or those of the subject."""
        ids, result = torch.tensor([prompt]), Decoded([])
        options: dict[str, Any] = {"attention_mask": torch.ones_like(ids), "max_new_tokens": length}

        def count_pass(*_: Any) -> None:
            result.passes += 1

        with model.get_output_embeddings().register_forward_hook(count_pass):
            if most and subject == "generate":
                whole = Drafter().generate(model, ids, most=most, **options)
            else:
                whole = model.generate(ids, prompt_lookup_num_tokens=most or None, **options)
        result.tokens = whole[0, len(prompt) :].tolist()
        return result

    ids = {task: ids_of(text) for task, text in prompts.items()}
    plain = {task: generate(prompt, max(lengths), 0).tokens for task, prompt in ids.items()}
    write = partial(decode, model, stops=stops) if subject == "workbench" else generate

    def measure(workload: Workload) -> dict[str, float]:
        length, most = (int(workload.parameters[each]) for each in ("tokens", "draft"))
        write(ids[workload.name][:4], 1, most)  # after a fork, code is slow at first
        start = perf_counter()
        result = write(ids[workload.name], length, most)
        found = {
            "tokens_per_s": len(result.tokens) / (perf_counter() - start),
            "tokens_per_pass": len(result.tokens) / result.passes,
            "same_output": float(result.tokens == plain[workload.name][:length]),
        }
        return found | ({"acceptance": result.accepted / result.drafted} if result.drafted else {})

    return Loaded(None, figures=measure)
