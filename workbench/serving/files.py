"""All that the libraries get to see of a model's folder, so that no pickle or code can run."""

from codecs import BOM_UTF8
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple, TypeVar

import msgspec

from workbench.cache import write_whole
from workbench.errors import WorkbenchError

Parsed = TypeVar("Parsed")

SETTINGS = ("*.json", "*.jinja", "vocab.txt", "merges.txt", "*.model")
WEIGHTS, _INDEX = "model.safetensors", "model.safetensors.index.json"


class Module(msgspec.Struct):
    """An entry of `modules.json`."""

    type: str
    path: str = ""

    @property
    def kind(self) -> str:
        return self.type.rpartition(".")[2]


class _Index(msgspec.Struct):
    weight_map: dict[str, str]


class Files(NamedTuple):
    folder: Path
    settings: dict[Path, bytes]  # by the path inside the folder
    weights: list[Path]

    @classmethod
    def of(cls, name: str, folder: Path) -> "Files":
        settings, weights = {}, []
        for module in modules_of(name, folder):
            own = folder / module.path
            for pattern in SETTINGS:
                for file in sorted(own.glob(pattern)):
                    settings[file.relative_to(folder)] = _content(file)
            for file in weight_files(own):
                if file.is_file():
                    weights.append(file.relative_to(folder))
                elif module.kind in ("Transformer", "Dense"):
                    raise WorkbenchError(
                        f"{name} has no {file.relative_to(folder)}. "
                        "Weights in other formats are pickles or programs, and are never loaded."
                    )
        return cls(folder, settings, list(dict.fromkeys(weights)))

    @contextmanager
    def copy(self) -> Iterator[Path]:
        with TemporaryDirectory(prefix="workbench-") as target:
            for path, content in self.settings.items():
                write_whole(target / path, content)
            for path in self.weights:
                (target / path).parent.mkdir(parents=True, exist_ok=True)
                (target / path).symlink_to(self.folder / path)
            yield Path(target)


def modules_of(name: str, folder: Path) -> list[Module]:
    if not (folder / "modules.json").is_file():
        return [Module("sentence_transformers.models.Transformer")]
    modules = read_json(folder / "modules.json", list[Module])
    for each in modules:
        if not each.type.startswith("sentence_transformers."):
            raise WorkbenchError(f"{name} needs code of its own ({each.type}), which is never run.")
        if Path(each.path).is_absolute() or ".." in Path(each.path).parts:
            raise WorkbenchError(f"{name} must keep its modules below it, not in {each.path}.")
    kinds = [each.kind for each in modules]
    if kinds[:1] != ["Transformer"] or {"Router", "Asym"} & set(kinds):
        raise WorkbenchError(
            f"{name} has the modules {', '.join(kinds)}. "
            "Supported: a Transformer, and then any modules but a Router."
        )
    return modules


def weight_files(folder: Path) -> list[Path]:
    """One file, or the shards that an index names. They may not have been downloaded yet."""
    if (folder / WEIGHTS).is_file() or not (folder / _INDEX).is_file():
        return [folder / WEIGHTS]
    shards = sorted(set(read_json(folder / _INDEX, _Index).weight_map.values()))
    for shard in shards:
        if Path(shard).name != shard or not shard.endswith(".safetensors"):
            raise WorkbenchError(f"{folder / _INDEX} names {shard}: not safetensors beside it.")
    return [folder / shard for shard in shards]


def read_json(file: Path, shape: type[Parsed]) -> Parsed:
    try:
        return msgspec.json.decode(_content(file), type=shape)
    except (ValueError, msgspec.DecodeError) as error:
        raise WorkbenchError(f"Cannot read {file}: {error}") from error


def _content(file: Path) -> bytes:
    try:
        return file.read_bytes().removeprefix(BOM_UTF8)
    except OSError as error:
        raise WorkbenchError(f"Cannot read {file}: {error.strerror}.") from error
