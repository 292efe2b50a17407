"""The reference runs that ship, for readers whose machine cannot count or simulate."""

import gzip
import hashlib
import lzma
from functools import cache
from pathlib import Path

import msgspec
from msgspec.structs import replace

from workbench.cache import cache_folder
from workbench.errors import WorkbenchError
from workbench.harness.run import Run, load_run
from workbench.report.export import write
from workbench.report.traced.choice import traces_of

NAME = "reference"
FOLDER = Path(__file__).with_name("reference_runs")


def exists(study: str) -> bool:
    return _file(study).is_file()


def can_stand_in(run: Run) -> bool:
    """Not for a run that asked for other caches, another model or other text."""
    if not exists(run.record.study):
        return False
    own, shipped = run.record, load(run.record.study).record
    return (
        own.views == shipped.views  # else it is a user's study of the same name
        and own.options.get("geometry") in (None, "host")
        and own.details.get("model_sha256") == shipped.details.get("model_sha256")
        and (not own.options.get("model") or "model_sha256" in own.details)
        and own.options.get("corpus", []) in ([], shipped.options["corpus"])
    )


@cache
def load(study: str) -> Run:
    """Unpacked into the cache, where it is a saved run like any other."""
    if not exists(study):
        raise WorkbenchError(f"No reference run of the {study} study ships.")
    packed = _file(study).read_bytes()
    folder = cache_folder("reference") / f"{study}-{hashlib.sha256(packed).hexdigest()[:12]}"
    if _traces(study).is_file():
        write(folder / _traces(study).name.removeprefix(f"{study}."), _traces(study).read_bytes())
    return load_run(write(folder / "run.json", lzma.decompress(packed)))


def ship(run: Run) -> Path:
    """Make this run the reference: without raw samples, to five digits, and naming no folder.

    Of its traces, only those of the workload that the views show by default are kept.
    """
    record = run.record
    if record.status != "complete":
        raise WorkbenchError(f"A reference run must be complete, and this one is {record.status}.")
    labelled = replace(record, is_reference=True)
    short = msgspec.json.Decoder(float_hook=lambda digits: float(f"{float(digits):.5g}"))
    text = msgspec.json.encode(short.decode(msgspec.json.encode(labelled)))
    shown = traces_of(run).traces if run.traces else []
    traces = msgspec.json.encode(shown)
    for folder in (Path.home(), Path.cwd(), Path(__file__).parents[2], cache_folder("")):
        if len(folder.parts) > 1 and f"{folder}/".encode() in text + traces:
            raise WorkbenchError(f"The run names the folder {folder}, so it cannot ship.")
    load.cache_clear()
    _traces(record.study).unlink(missing_ok=True)
    if shown:
        write(_traces(record.study), gzip.compress(traces, mtime=0))
    return write(_file(record.study), lzma.compress(text, preset=9))


def _traces(study: str) -> Path:
    return FOLDER / f"{study}.traces.json.gz"


def _file(study: str) -> Path:
    return FOLDER / f"{study}.json.xz"
