"""The tokenizer that a study measures, and what its subjects and workloads need to know of it."""

import hashlib
import os
from functools import cached_property
from pathlib import Path
from typing import Any

from workbench.cache import cache_folder, replacing
from workbench.errors import WorkbenchError
from workbench.studies.tokenizing.calls import PairTemplate, Template
from workbench.tokenizer import Tokenizer
from workbench.tokenizer.locate import locate
from workbench.tokenizer.pages import allocate
from workbench.tokenizer.store import Source, load_tables


class Model:
    """Raises `WorkbenchError` if the model is unknown, malformed or unsupported."""

    def __init__(self, name: str | os.PathLike[str]) -> None:
        self.name = os.fspath(name)
        self.path = _named_in_utf8(locate(name).absolute())
        self._tokenizer = Tokenizer.load(self.path)

    @cached_property
    def sha256(self) -> str:
        return hashlib.sha256(self.path.read_bytes()).hexdigest()

    @cached_property
    def family(self) -> str:
        """Unigram, BPE or WordPiece."""
        return str(load_tables(Source.read(self.path), allocate).record["family"])

    def require(self, family: str, purpose: str) -> None:
        if self.family != family:
            raise WorkbenchError(
                f"{purpose} needs a {family} model, and {self.name} is a {self.family} model."
            )

    @property
    def details(self) -> dict[str, str]:
        return {"model": self.name, "model_sha256": self.sha256}

    @property
    def for_loader(self) -> dict[str, Any]:
        """The arguments of `calls.load`."""
        return {"model": self.path, "template": self.template, "pair_template": self.pair_template}

    def count(self, text: str) -> int:
        """Only for cutting inputs to size. The oracle says what their ids are."""
        return len(self._tokenizer.encode(text))

    @cached_property
    def template(self) -> Template:
        special = self._tokenizer.encode("").tolist()
        bare = self._tokenizer.encode("a", add_special_tokens=False).tolist()
        whole = self._tokenizer.encode("a").tolist()
        splits = ((special[:at], special[at:]) for at in range(len(special) + 1))
        return next((s for s in splits if [*s[0], *bare, *s[1]] == whole), ((), ()))

    @cached_property
    def pair_template(self) -> PairTemplate:
        first, second = (self._tokenizer.encode(text, False).tolist() for text in "ab")
        pair = self._tokenizer.encode_batch([("a", "b")])
        ids = pair.ids.tolist()
        start = _find(first, ids, 0)
        end = start + len(first)
        resume = _find(second, ids, end)
        after, second_type = ids[resume + len(second) :], int(pair.type_ids[resume])
        return PairTemplate(ids[:start], ids[end:resume], after, second_type, self.pad_id)

    @property
    def pad_id(self) -> int:
        return self._tokenizer.pad_id or 0


def _named_in_utf8(file: Path) -> Path:
    """The oracle and the peers take no other paths. SentencePiece's model lies beside the file."""
    if str(file).encode(errors="replace") == os.fsencode(file):
        return file
    folder = cache_folder("peers") / hashlib.sha256(os.fsencode(file)).hexdigest()[:16]
    folder.mkdir(parents=True, exist_ok=True)
    targets = {each.name: each for each in file.parent.glob("*.model")} | {"tokenizer.json": file}
    for name, target in targets.items():
        with replacing(folder / name) as link:
            link.symlink_to(target)
    return folder / "tokenizer.json"


def _find(part: list[int], whole: list[int], start: int) -> int:
    return next(at for at in range(start, len(whole)) if whole[at : at + len(part)] == part)
