"""Large vocabularies that their makers publish in Python packages, each as a `tokenizer.json`.

The packages are fetched without their dependencies, and none of their code is run.
"""

import base64
import json
import re
from importlib import metadata

from workbench.cache import cache_folder, write_whole
from workbench.harness.installs import Package, provide
from workbench.tokenizer.locate import locate

LLAMA = Package("llama-models", "0.3.0")
MISTRAL = Package("mistral-common", "1.13.1")
QWEN = Package("qwen-agent", "0.0.34")
SPECIAL = "<|end|>"


def file_in(package, name):
    folder = provide(package)
    return folder / name if folder else metadata.distribution(package.name).locate_file(name)


def from_ranks(encoded_tokens, pattern):
    """As the hub's files of these models were made."""
    from transformers.convert_slow_tokenizer import TikTokenConverter

    ranks = {base64.b64decode(token): rank for rank, token in enumerate(encoded_tokens)}
    converter = TikTokenConverter(pattern=pattern, extra_special_tokens=[SPECIAL])
    converter.load_tiktoken_bpe = lambda _file: ranks
    return converter.converted()


def from_tiktoken(package, ranks, source, constant):
    """The split pattern is a constant in the maker's source."""
    code = file_in(package, source).read_text("utf-8")
    pattern = re.search(rf'{constant} = r("+)(.+?)\1', code)[2]
    return from_ranks(file_in(package, ranks).read_bytes().split()[::2], pattern)


def llama(version, constant):
    folder = f"llama_models/llama{version}"
    return from_tiktoken(LLAMA, f"{folder}/tokenizer.model", f"{folder}/tokenizer.py", constant)


def qwen():
    from tokenizers.normalizers import NFC

    files = (f"qwen_agent/utils/{name}" for name in ("qwen.tiktoken", "tokenization_qwen.py"))
    tokenizer = from_tiktoken(QWEN, *files, "PAT_STR")
    tokenizer.normalizer, tokenizer.model.ignore_merges = NFC(), False  # as on the hub
    return tokenizer


def tekken():
    file = json.loads(file_in(MISTRAL, "mistral_common/data/tekken_240911.json").read_bytes())
    config = file["config"]
    used = file["vocab"][: config["default_vocab_size"] - config["default_num_special_tokens"]]
    return from_ranks([token["token_bytes"] for token in used], config["pattern"])


BY_RANKS = {
    "llama3": (LLAMA, lambda: llama(3, "pat_str")),
    "llama4": (LLAMA, lambda: llama(4, "O200K_PATTERN")),
    "qwen": (QWEN, qwen),
    "tekken": (MISTRAL, tekken),
}
NAMES = (*BY_RANKS, "mistral")


def published_path(name):
    package, convert = BY_RANKS.get(name, (MISTRAL, None))
    folder = cache_folder("converted") / f"{name}-{package.version}"
    if convert and not (folder / "tokenizer.json").is_file():
        write_whole(folder / "tokenizer.json", convert().to_str().encode())
    if not convert:  # SentencePiece's file, which the library has converted
        model = file_in(package, "mistral_common/data/tokenizer.model.v1")
        write_whole(folder / "tokenizer.model", model.read_bytes())
        write_whole(folder / "tokenizer_config.json", b'{"tokenizer_class": "LlamaTokenizer"}')
    return locate(folder)
