"""The tokenizer that a study measures, and what its subjects and workloads need to know of it."""

import hashlib
import os
from functools import cached_property

from workbench.studies.loaders import Template
from workbench.tokenizer import Tokenizer
from workbench.tokenizer.locate import locate


class Model:
    """Raises `WorkbenchError` if the model is unknown, malformed or unsupported."""

    def __init__(self, name: str | os.PathLike[str]) -> None:
        self.name = os.fspath(name)
        self.path = locate(name).absolute()
        self._tokenizer = Tokenizer.load(self.path)

    @cached_property
    def sha256(self) -> str:
        return hashlib.sha256(self.path.read_bytes()).hexdigest()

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
