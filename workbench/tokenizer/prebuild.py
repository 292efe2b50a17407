"""Put in the cache all that `Tokenizer.load` and `workbench encode` need of one model."""

from collections.abc import Sequence
from pathlib import Path

from workbench.cache import cache_folder, write_whole
from workbench.errors import WorkbenchError
from workbench.native.build import Toolchain, compile_kernel
from workbench.native.cpu import target_flags
from workbench.tokenizer.families import FAMILIES
from workbench.tokenizer.locate import download, locate, pinned_copy
from workbench.tokenizer.pages import allocate
from workbench.tokenizer.store import Source, load_tables
from workbench.tokenizer.writers import FORMAT_KERNEL


def prebuild(model: str, targets: Sequence[str]) -> list[Path]:
    """Returns the files. A hub model's own file is kept too, and its name then means that copy."""
    for target in targets:
        target_flags(target)  # refuses a misspelled one before any work is done
    copy = pinned_copy(model)
    source = Source.read(download(model) if copy else locate(model))
    tables = load_tables(source, allocate)
    files = {source.cache_path(): bytes(tables.block)} | ({copy: source.json} if copy else {})
    try:
        for path, data in files.items():
            write_whole(path, data)
    except OSError as error:
        raise WorkbenchError(f"Cannot write to {cache_folder('')}: {error.strerror}.") from error
    kernels = (FAMILIES[tables.record["family"]].library(), FORMAT_KERNEL)
    return [*files, *(compile_kernel(k, Toolchain(target)) for target in targets for k in kernels)]
