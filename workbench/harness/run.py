"""A run: a folder with `run.json` and the raw samples. Tables and charts read nothing else."""

import gzip
import os
import zlib
from collections.abc import Mapping, Sequence
from datetime import datetime
from functools import cached_property
from itertools import count
from pathlib import Path

import msgspec
import numpy as np
import pandas as pd
from numpy.typing import NDArray

from workbench.cache import write_whole, writing
from workbench.errors import WorkbenchError
from workbench.harness.migrations import migrate
from workbench.harness.record import FORMAT, Hotspot, Measurement, Metric, Record
from workbench.harness.subject import Role
from workbench.harness.traces import Trace
from workbench.harness.workload import Parameters

_TRACES = "traces.json.gz"

Key = tuple[str, str, str, tuple[tuple[str, int | str], ...], str]


def key_of(subject: str, workload: str, mode: str, parameters: Parameters, metric: str) -> Key:
    return subject, workload, mode, tuple(sorted(parameters.items())), metric


def sample_name(subject: int, workload: int, round_index: int) -> str:
    """Subjects and workloads go by their place in the record, since names may be anything."""
    return f"{subject}-{workload}-{round_index}"


class Run:
    def __init__(
        self, record: Record, folder: Path | None = None, traces: Sequence[Trace] | None = None
    ) -> None:
        self.record, self.folder, self._traces = record, folder, traces

    def __repr__(self) -> str:
        record = self.record
        return f"<Run {record.study}, {record.status}, {len(record.measurements)} measurements>"

    @cached_property
    def frame(self) -> pd.DataFrame:
        """The tidy table: one row for each measurement."""
        return tidy(self.record.measurements)

    @cached_property
    def published(self) -> pd.DataFrame:
        """The study's published measurements, with the same columns."""
        return tidy(self.record.published)

    @cached_property
    def hotspots(self) -> pd.DataFrame:
        """Simulated costs by function (`line` is empty) and by source line."""
        columns = [name for name in Hotspot.__struct_fields__[2:] if name != "parameters"]
        return _table(self.record.hotspots, columns).astype({"line": "Int64"})

    @property
    def traces(self) -> Sequence[Trace]:
        """What the trace probe found in each cell. The file is read when first asked for."""
        if self._traces is None:
            file = self.folder / _TRACES if self.folder else None
            self._traces = _read_traces(file) if file and file.is_file() else []
        return self._traces

    def subjects(self, *roles: Role) -> list[str]:
        """Names in the study's order: all of them, or those with one of these roles."""
        return [each.name for each in self.record.subjects if not roles or each.role in roles]

    @property
    def is_trial(self) -> bool:
        """Whether a user's subject is timed among a study's. The run is then about that subject."""
        return self.record.post is not None and bool(self.subjects("user"))

    def stand_ins(self, subject: str) -> list[str]:
        """The subject, and if it stands for the post's reference, then the others that do."""
        names = self.record.post.references if self.record.post else []
        if subject not in names:
            return [subject]
        return names[names.index(subject) :] + names[: names.index(subject)]

    def metric(self, name: str) -> Metric:
        return self.record.metrics.get(name, Metric(name))

    def find(
        self, subject: str, workload: str, mode: str, parameters: Parameters, metric: str
    ) -> Measurement | None:
        return self._by_key.get(key_of(subject, workload, mode, parameters, metric))

    def samples(
        self, subject: str, workload: str, mode: str, **parameters: int | str
    ) -> list[NDArray[np.uint64]]:
        """The nanoseconds of every timed call, as one array for each process."""
        cells = [(each.name, str(each.mode), each.parameters) for each in self.record.workloads]
        if subject not in self.subjects() or (workload, mode, parameters) not in cells:
            raise WorkbenchError(f"The run has no {subject} on {workload}, {mode}, {parameters}.")
        if self.folder is None or not (self.folder / "samples.npz").is_file():
            raise WorkbenchError("This run was kept without its raw samples (samples.npz).")
        place = self.subjects().index(subject), cells.index((workload, mode, parameters))
        with np.load(self.folder / "samples.npz") as saved:
            names = (sample_name(*place, index) for index in range(self.record.options["rounds"]))
            return [saved[name] for name in names if name in saved]

    def save(self, folder: Path, samples: Mapping[str, Sequence[int]] | None = None) -> None:
        try:
            write_whole(folder / "run.json", msgspec.json.encode(self.record))
            if self.traces:
                packed = gzip.compress(msgspec.json.encode(self.traces), compresslevel=6)
                write_whole(folder / _TRACES, packed)
            if samples is not None:
                arrays = {name: np.asarray(ns, dtype=np.uint64) for name, ns in samples.items()}
                with writing(folder / "samples.npz") as file:
                    np.savez_compressed(file, allow_pickle=False, **arrays)
        except OSError as error:
            raise WorkbenchError(f"Cannot save the run in {folder}: {error.strerror}.") from error
        self.folder = folder

    @cached_property
    def _by_key(self) -> dict[Key, Measurement]:
        return {
            key_of(each.subject, each.workload, each.mode, each.parameters, each.metric): each
            for each in self.record.measurements
        }


def _read_traces(file: Path) -> list[Trace]:
    try:
        return msgspec.json.decode(gzip.decompress(file.read_bytes()), type=list[Trace])
    except (OSError, EOFError, zlib.error, msgspec.DecodeError) as error:
        raise WorkbenchError(f"Cannot read the run's traces in {file}: {error}.") from error


def legible(record: Record) -> Record:
    """A file's name need not be UTF-8, and JSON must be. Its stray bytes are written `\\xe9`."""

    def escaped(value: object) -> object:
        if isinstance(value, str):
            return value.encode(errors="surrogateescape").decode(errors="backslashreplace")
        if isinstance(value, dict):
            return {escaped(key): escaped(each) for key, each in value.items()}
        return list(map(escaped, value)) if isinstance(value, list | tuple) else value

    try:
        msgspec.json.encode(record)  # far quicker than visiting every value
    except UnicodeEncodeError:
        return msgspec.convert(escaped(msgspec.to_builtins(record)), Record)
    return record


def tidy(measurements: Sequence[Measurement]) -> pd.DataFrame:
    numbers = ["value", "low", "high"]
    table = _table(measurements, ["mode", "metric", *numbers, "source", "note"])
    return table.astype(dict.fromkeys(numbers, "float64"))


def _table(rows: Sequence[Measurement] | Sequence[Hotspot], columns: Sequence[str]) -> pd.DataFrame:
    """Each parameter gets a column, and is part of a row's key."""
    always = {"tokens": 0}  # the manual promises this column, so it is there even when empty
    sizes = always | {name: size for row in rows for name, size in row.parameters.items()}
    records = [{**row.parameters, **msgspec.structs.asdict(row)} for row in rows]
    table = pd.DataFrame(records, columns=["subject", "workload", *sizes, *columns])
    return table.astype({name: "Int64" for name, size in sizes.items() if isinstance(size, int)})


class _Header(msgspec.Struct):
    format: int


def load_run(path: str | os.PathLike[str]) -> Run:
    """Open a saved run, given its folder or its `run.json`."""
    file = Path(path) / "run.json" if Path(path).is_dir() else Path(path)
    try:
        text = file.read_text(encoding="utf-8-sig")
        found = msgspec.json.decode(text, type=_Header).format
        if found > FORMAT:
            raise WorkbenchError(
                f"{file} has run format {found}, and this release reads up to {FORMAT}. "
                "Upgrade tokenizer-workbench."
            )
        if found < FORMAT:
            return Run(msgspec.convert(migrate(msgspec.json.decode(text)), Record), file.parent)
        return Run(msgspec.json.decode(text, type=Record), file.parent)
    except OSError as error:
        raise WorkbenchError(f"Cannot read the run {file}: {error.strerror}.") from error
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise WorkbenchError(f"{file} is not a saved run: {error}.") from error
    except (KeyError, TypeError, AttributeError) as error:  # in a migration
        raise WorkbenchError(f"{file} is not a saved run: {error!r}.") from error


def refuse_used(out: Path) -> None:
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise WorkbenchError(f"{out} is not an empty folder, and a run never overwrites anything.")


def new_folder(study: str, out: Path | None) -> Path:
    """Make the run's folder, and take it by creating `run.json`, which only one process can."""
    stamp = f"runs/{study}-{datetime.now():%Y%m%d-%H%M%S}"
    for attempt in count(1):
        folder = out or Path(stamp if attempt == 1 else f"{stamp}-{attempt}")
        try:
            if out:
                refuse_used(out)
            folder.mkdir(parents=True, exist_ok=True)
            if not (folder / "run.json").exists():
                (folder / "run.json").touch(exist_ok=False)
                break
        except OSError as error:
            if not (folder / "run.json").exists():  # else another run was quicker
                raise WorkbenchError(f"Cannot create {folder}: {error.strerror}.") from error
    return folder
