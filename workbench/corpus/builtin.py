"""Corpora that need no download. Each yields lines, which may repeat."""

import random
import sysconfig
import tokenize
from collections.abc import Callable, Iterator
from importlib.util import find_spec
from pathlib import Path

_LEAST_SPEAKERS = 1_000_000
# These describe the installation, or hold tables, prose or files that are broken on purpose.
_NOT_CODE = ("_sysconfigdata", "config-", "site-packages", "encodings", "pydoc_data", "test")


def english() -> Iterator[str]:
    """The Python language reference, as `help()` shows it."""
    from pydoc_data.topics import topics

    for topic in sorted(topics):
        yield from topics[topic].split("\n")


def code() -> Iterator[str]:
    """Python's standard library: its modules, then its packages."""
    library = Path(sysconfig.get_path("stdlib"))
    for pattern in ("*.py", "*/*.py"):
        files = sorted(library.glob(pattern))
        random.Random(0).shuffle(files)  # so that any prefix is a fair sample
        for file in files:
            if not file.relative_to(library).parts[0].startswith(_NOT_CODE):
                with tokenize.open(file) as lines:
                    yield from lines


def installed_code() -> Iterator[str]:
    """Tens of MB of Python: the standard library, then packages that the workbench depends on."""
    yield from code()
    for package in ("pandas", "numpy", "matplotlib"):
        spec = find_spec(package)
        assert spec and spec.origin
        for file in sorted(Path(spec.origin).parent.rglob("*.py")):
            with tokenize.open(file) as lines:
                yield from lines


def multilingual() -> Iterator[str]:
    """The `gflanguages` sample texts of every language with a million speakers."""
    from gflanguages import LoadLanguages  # type: ignore[import-untyped]

    languages = LoadLanguages()
    names = sorted(name for name in languages if languages[name].population >= _LEAST_SPEAKERS)
    random.Random(0).shuffle(names)
    for name in names:
        samples = (text for _, text in languages[name].sample_text.ListFields())
        lines = dict.fromkeys(line for text in samples for line in text.split("\n"))
        # The shorter samples are cut from the longer ones.
        yield from (line for line in lines if sum(line in other for other in lines) == 1)


BUILT_IN: dict[str, Callable[[], Iterator[str]]] = {
    "english": english,
    "code": code,
    "multilingual": multilingual,
}
