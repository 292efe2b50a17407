"""`Drafter`: the study's last stage as a library."""

import operator
import os
from contextlib import suppress
from typing import Any

from workbench.drafter import compiled, files
from workbench.drafter.files import PathLike
from workbench.drafter.ids import Ids, as_ids
from workbench.drafter.static import StaticCache, is_packed
from workbench.errors import WorkbenchError

_MAX_DRAFT = 65_536  # as in native/lookup/python.h


class Drafter:
    """Guesses a conversation's next tokens from its own n-grams, those of earlier conversations,
    and those of a corpus. It follows one conversation at a time.

    >>> drafter = Drafter()
    >>> drafter.feed([1, 2, 3, 1, 2, 3])
    >>> drafter.draft(5)
    [1, 2, 3, 1, 2]
    """

    def __init__(self, static: StaticCache | PathLike | Ids | None = None) -> None:
        """`static` is a `StaticCache`, the path of one, or a corpus's token ids."""
        if isinstance(static, str | os.PathLike):
            static = StaticCache.load(static)
        elif not isinstance(static, StaticCache | None):
            static = StaticCache.build(static)
        self._static, self._instance = static, compiled.Instance(compiled.library())
        self._feed, self._draft = self._instance.feed, self._instance.draft
        if static:
            self._instance.open_static(static.packed)

    def __reduce__(self) -> tuple[object, ...]:
        raise TypeError("A Drafter cannot be copied or pickled: use `save` and `Drafter.load`.")

    @classmethod
    def load(cls, path: PathLike, static: StaticCache | PathLike | Ids | None = None) -> "Drafter":
        """Start from the counts that `save` wrote, or from llama.cpp's dynamic cache (`-lcd`)."""
        content = files.read(path)
        if is_packed(content):
            raise WorkbenchError(f"{path} is a static cache: pass it as `static`.")
        drafter = cls(static)
        drafter._instance.load_dynamic(content, path)
        return drafter

    @property
    def static(self) -> StaticCache | None:
        return self._static

    def feed(self, ids: Ids) -> None:
        """Append real tokens: the prompt, then each one that the model accepted or chose.

        If any id is refused, none is fed.
        """
        if not self._feed(ids):
            self._feed(as_ids(ids))

    def draft(self, most: int = 8) -> list[int]:
        """Up to `most` likely next tokens, and often none. Drafting changes no count."""
        drafted = self._draft(most)
        if drafted is None:
            with suppress(TypeError):
                drafted = self._draft(operator.index(most))
            if drafted is None:
                raise WorkbenchError(f"A draft has 0 to {_MAX_DRAFT:,} tokens, not {most!r}.")
        return drafted

    def generate(
        self, model: Any, *inputs: Any, most: int = 8, remember: bool = False, **options: Any
    ) -> Any:
        """`model.generate(*inputs, **options)` of `transformers`, with drafts of `most` tokens.

        It is one whole conversation: it feeds the prompt and the answer, and then finishes.
        """
        from workbench.drafter.generation import generate

        if not isinstance(most, int) or not 0 < most <= _MAX_DRAFT:
            raise WorkbenchError(f"A draft has 1 to {_MAX_DRAFT:,} tokens here, not {most!r}.")
        try:
            return generate(self, model, most, *inputs, **options)
        finally:
            self.finish(remember)

    def finish(self, remember: bool = True) -> None:
        """End the conversation. Later ones draft from its counts, unless `remember` is false."""
        self._instance.finish(bool(remember))

    def save(self, path: PathLike) -> None:
        """Write the counts of all conversations, this one included, as llama.cpp's dynamic cache.

        The static cache has a file of its own: `drafter.static.save(path)`.
        """
        binary = self._instance.binary
        files.write(path, binary.output_of(binary.lib.export_dynamic, self._instance.pointer))
