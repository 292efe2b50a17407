"""From a hub name, a folder or a file to a local `tokenizer.json`."""

import os
import re
from pathlib import Path

from workbench.cache import cache_folder
from workbench.errors import WorkbenchError

FILE_NAME = "tokenizer.json"
_HUB_NAME = re.compile(r"(\w[\w.-]*/)?\w[\w.-]*(?<!\.json)", re.ASCII)


def pinned_copy(name: str) -> Path | None:
    """Where `workbench build` keeps the file of a hub model, or None if this is no hub name."""
    if Path(name).exists() or not _HUB_NAME.fullmatch(name):
        return None
    return cache_folder("models") / name.replace("/", "--") / FILE_NAME


def locate(model: str | os.PathLike[str], revision: str | None = None) -> Path:
    """A path that exists wins over a hub model of the same name."""
    copy = pinned_copy(model) if isinstance(model, str) else None
    if copy:
        return copy if copy.is_file() and not revision else download(str(model), revision)
    path = Path(model).expanduser()
    if not path.exists():
        raise WorkbenchError(f"There is no file or folder {path}.")
    if revision:
        raise WorkbenchError(f"{path} is on this machine, so it has no revision {revision!r}.")
    if path.is_dir():
        return _in_folder(path, f"The folder {path}")
    if path.suffix.lower() in (".model", ".tiktoken"):
        from workbench.tokenizer.converting import converted

        return converted([path], str(path))
    return path


def _in_folder(folder: Path, name: str) -> Path:
    if (folder / FILE_NAME).is_file():
        return folder / FILE_NAME
    from workbench.tokenizer.converting import converted, vocabularies_in

    if vocabularies := vocabularies_in(folder):
        return converted(vocabularies, name)
    raise WorkbenchError(f"{name} has no {FILE_NAME}, nor a vocabulary to convert.")


def _from_hub(name: str, revision: str | None) -> Path:
    from huggingface_hub import errors, hf_hub_download, snapshot_download

    try:
        return Path(hf_hub_download(name, FILE_NAME, revision=revision))
    except errors.LocalEntryNotFoundError:
        raise
    except errors.EntryNotFoundError:
        from workbench.tokenizer.converting import SETTINGS, VOCABULARIES

        wanted = [*VOCABULARIES, *SETTINGS]
        folder = snapshot_download(name, revision=revision, allow_patterns=wanted)
        return _in_folder(Path(folder), f"The model {name!r}")


def download(name: str, revision: str | None = None) -> Path:
    """The hub's file, or its copy in the hub's cache if the hub cannot be reached."""
    from huggingface_hub import errors

    try:
        return _from_hub(name, revision)
    except WorkbenchError:
        raise
    except errors.LocalEntryNotFoundError as error:
        status = getattr(getattr(error.__cause__, "response", None), "status_code", None)
        cause = f"answered with status {status}" if status else "cannot be reached"
        message = f"The Hugging Face Hub {cause}, and {name!r} is not in its local cache"
    except errors.RevisionNotFoundError:
        message = f"The model {name!r} has no revision {revision!r}"
    except errors.GatedRepoError:
        message = f"The model {name!r} is gated: accept its terms and run `hf auth login`"
    except (errors.RepositoryNotFoundError, errors.HFValidationError):
        message = f"{name!r} is neither a local path nor a model that the Hugging Face Hub knows"
    except Exception as error:  # the HTTP client's errors differ between releases of the library
        message = f"Cannot download {name!r}: {str(error).strip().splitlines()[0]}"
    raise WorkbenchError(f"{message}. A folder or a {FILE_NAME} can be given instead.")
