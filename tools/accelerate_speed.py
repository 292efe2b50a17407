"""Time a `transformers` tokenizer plain, accelerated, and patched by fastokens.

python tools/accelerate_speed.py MODEL [ADDED_TOKENS]

Each call gets 2 KB documents that its tokenizer has not seen, on one core, in turns.
"""

import os
import random
import sys
from statistics import median
from time import perf_counter

os.environ["TOKENIZERS_PARALLELISM"] = "false"

from transformers import AutoTokenizer, logging

from workbench import accelerate
from workbench.corpus import cut
from workbench.corpus.builtin import BUILT_IN
from workbench.corpus.text import open_corpora
from workbench.harness.installs import provide
from workbench.studies.tokenizing.peers import package_of

TURNS, BATCH = 5, 10  # in a turn, each subject gets so many documents: at once, or one by one
BATCHED = ("tokenizer(texts)", "padded tensors", "batch_decode")
CHAT = "{% for each in messages %}{{ each.role }}: {{ each.content }}\n{% endfor %}"
CALLS = {
    "tokenizer(text)": lambda t, texts, ids: t(texts[0]),
    "tokenizer(texts)": lambda t, texts, ids: t(texts),
    "encode": lambda t, texts, ids: t.encode(texts[0]),
    "tokenize": lambda t, texts, ids: t.tokenize(texts[0]),
    "padded tensors": lambda t, texts, ids: t(
        texts, padding=True, truncation=True, return_tensors="pt"
    ),
    "offsets": lambda t, texts, ids: t(texts[0], return_offsets_mapping=True),
    "chat template": lambda t, texts, ids: t.apply_chat_template(
        [{"role": "user", "content": texts[0]}], chat_template=CHAT
    ),
    "decode": lambda t, texts, ids: t.decode(ids[0]),
    "batch_decode": lambda t, texts, ids: t.batch_decode(ids, skip_special_tokens=True),
    "a short query": lambda t, texts, ids: t(texts[0][:40]),
    "word_ids": lambda t, texts, ids: t(texts[0]).word_ids(),
}


def load(model: str, added: int):
    tokenizer = AutoTokenizer.from_pretrained(model)
    tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token
    letters = random.Random(0)
    tokenizer.add_tokens(["".join(letters.choices("abcdefghijklmnop", k=9)) for _ in range(added)])
    return tokenizer


def main(model: str, added: str = "0") -> None:
    logging.set_verbosity_error()
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    subjects = {"plain": load(model, int(added)), "ours": accelerate(load(model, int(added)))}
    if type(subjects["plain"].backend_tokenizer.model).__name__ == "BPE" and not int(added):
        sys.path.append(str(provide(package_of("fastokens"))))
        import fastokens

        fastokens.patch_transformers()
        subjects["fastokens"] = load(model, 0)
    documents = [
        each for corpus in open_corpora(list(BUILT_IN)) for each in cut.by_bytes(corpus.text, 2048)
    ]
    random.Random(0).shuffle(documents)
    for tokenizer in subjects.values():
        tokenizer(documents[-200:])
    del documents[-200:]
    for name, call in CALLS.items():
        times: dict[str, list[float]] = {subject: [] for subject in subjects}
        for _ in range(TURNS):
            texts = [documents.pop() for _ in range(BATCH)]
            ids = subjects["plain"](texts)["input_ids"] if "decode" in name else texts
            calls = [([text], [row]) for text, row in zip(texts, ids, strict=True)]
            for subject, tokenizer in subjects.items():
                start = perf_counter()
                try:
                    for arguments in [(texts, ids)] if name in BATCHED else calls:
                        call(tokenizer, *arguments)
                except (NotImplementedError, AttributeError, ValueError):
                    if subject != "fastokens":
                        raise
                    continue
                times[subject].append(perf_counter() - start)
        plain = times.pop("plain")
        gains = [
            f"{subject} {median(a / b for a, b in zip(plain, own, strict=True)):5.1f}x"
            if len(own) == TURNS
            else f"{subject} fails"
            for subject, own in times.items()
        ]
        print(f"{name:18} plain {median(plain) * 1e6 / BATCH:5.0f} µs a text ", "  ".join(gains))


if __name__ == "__main__":
    main(*sys.argv[1:])
