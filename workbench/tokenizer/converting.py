"""A `tokenizer.json` for a model that has only a SentencePiece or tiktoken file."""

import shutil
import tempfile
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import xxhash

from workbench.cache import cache_folder, write_whole
from workbench.errors import WorkbenchError
from workbench.tokenizer.byte_level import bytes_of

VOCABULARIES = ("*.model", "*.tiktoken", "*.spm", "vocab.txt", "vocab.json", "merges.txt")
SETTINGS = ("config.json", "tokenizer_config.json", "special_tokens_map.json", "added_tokens.json")
_USUAL_NAME = "tokenizer.model"  # where `transformers` looks if no class names another


def vocabularies_in(folder: Path) -> list[Path]:
    return sorted(file for each in VOCABULARIES for file in folder.glob(each) if file.is_file())


def converted(vocabularies: list[Path], name: str) -> Path:
    """What `transformers` makes of these files and the settings beside them. It is cached."""
    settings = [vocabularies[0].with_name(each) for each in SETTINGS]
    files = [*vocabularies, *filter(Path.is_file, settings)]
    digest = xxhash.xxh3_128()
    for file in files:
        digest.update(
            file.name.encode(errors="replace") + xxhash.xxh3_128_digest(file.read_bytes())
        )
    path = cache_folder("converted") / digest.hexdigest() / "tokenizer.json"
    if not path.is_file():
        write_whole(path, _convert(files, is_alone=len(vocabularies) == 1, name=name).encode())
    return path


def _convert(files: list[Path], is_alone: bool, name: str) -> str:
    if not find_spec("transformers"):
        raise WorkbenchError(
            f"{name} has no tokenizer.json. To have its {files[0].name} converted when it is "
            "loaded: pip install transformers protobuf tiktoken"
        )
    from transformers import AutoTokenizer

    with tempfile.TemporaryDirectory() as scratch:
        for file in files:
            shutil.copy(file, scratch)
        if is_alone and files[0].suffix in (".model", ".tiktoken"):
            shutil.copy(files[0], Path(scratch, _USUAL_NAME))
        try:
            loaded: Any = AutoTokenizer.from_pretrained(scratch, trust_remote_code=False)
            backend = loaded.backend_tokenizer
        except Exception as error:  # its converters raise whatever their parsers do
            cause = " ".join(str(error).replace(scratch, name).split())[:300]
            raise WorkbenchError(f"`transformers` cannot convert {name}: {cause}") from error
    is_guess = type(loaded).__name__ == "TokenizersBackend"
    if is_guess and "ByteLevel" in repr(backend.pre_tokenizer):
        _check_pattern(backend, name)
    return str(backend.to_str())


def _check_pattern(backend: Any, name: str) -> None:
    """A tiktoken file does not hold its split pattern, and `transformers` assumes Llama 3's."""
    for token in backend.get_vocab(with_added_tokens=False):
        text = bytes_of(token).decode(errors="replace")
        if "\ufffd" not in text and len(backend.pre_tokenizer.pre_tokenize_str(text)) > 1:
            raise WorkbenchError(
                f"{name} does not say how to split text, and Llama 3's pattern cannot be its own, "
                "since that would cut some of its tokens. Load the model's tokenizer.json, or make "
                "one with `TikTokenConverter(file, pattern=...)` of `transformers`."
            )
