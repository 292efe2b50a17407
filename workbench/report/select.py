"""Find a run's figures. A `Column` is one workload of the run: corpus, mode and size."""

from collections import Counter
from collections.abc import Iterable, Sequence

from workbench.harness.record import Measurement, WorkloadRecord
from workbench.harness.run import Run
from workbench.report.formatting import binary_size
from workbench.report.registry import NothingToShow

Column = WorkloadRecord

_SIZES = {
    "document_bytes": "{:,}-byte documents",
    "chunk": "chunks of {:,}",
    "static_percent": "{}% of the static corpus",
    "draft": "drafts of up to {}",
}


def measurement(run: Run, subject: str, column: Column, metric: str) -> Measurement | None:
    """The figure, if it has a value."""
    found = run.find(subject, column.name, column.mode, column.parameters, metric)
    return found if found and found.value is not None else None


def value(measurement: Measurement) -> float:
    assert measurement.value is not None
    return measurement.value


def published(
    run: Run, subject: str, column: Column, metric: str, table: str | None = None
) -> Measurement | None:
    """The published figure for the same mode and size, from the first table that has one."""
    wanted = (subject, column.mode, column.parameters, metric)
    return next(
        (
            each
            for each in run.record.published
            if (each.subject, each.mode, each.parameters, each.metric) == wanted
            and table in (None, each.workload)
        ),
        None,
    )


def usual_mode(run: Run) -> str:
    """Unseen text if the run has any, since replay flatters."""
    modes = {each.mode for each in run.record.workloads if each.inputs}
    return "unseen" if "unseen" in modes else "replay"


def by_size(
    run: Run, mode: str, workload: str | None = None, parameter: str = "tokens"
) -> list[Column]:
    """One corpus's columns in rising order of a parameter. The default corpus is the first."""
    columns = [
        each
        for each in run.record.workloads
        if each.mode == mode and parameter in each.parameters and workload in (None, each.name)
    ]
    if not columns:
        raise NothingToShow(f"The run has no {mode} figures by {parameter}.")
    same_corpus = (each for each in columns if each.name == columns[0].name)
    return sorted(same_corpus, key=lambda each: each.parameters[parameter])


def by_corpus(run: Run, **parameters: int | str) -> list[Column]:
    """Unseen columns of one size: the size given, else documents, else the headline size."""
    unseen = [each for each in run.record.workloads if each.mode == "unseen" and each.inputs]
    documents = (
        each
        for each in unseen
        if "document_bytes" in each.parameters or each.parameters.get("task") == "documents"
    )
    if not parameters and "models" in run.record.views:
        raise NothingToShow("The run has several models. Each has its own run, in a subfolder.")
    size = parameters or (next(documents, None) or one(run, "unseen")).parameters
    columns = [each for each in unseen if each.parameters == size]
    if not columns:
        raise NothingToShow(f"The run has no unseen text at {parameters}.")
    return columns


def one(run: Run, mode: str, workload: str | None = None, **parameters: int | str) -> Column:
    """The column asked for. By default the size published most, else a kernel's largest.

    Failing both, the first.
    """
    columns = [
        each
        for each in run.record.workloads
        if each.mode == mode
        and each.inputs
        and workload in (None, each.name)
        and parameters.items() <= each.parameters.items()
    ]
    if not columns:
        raise NothingToShow(
            f"The run has no {mode} figures for {parameters or workload or 'any size'}."
        )
    mentions = Counter(str(each.parameters) for each in run.record.published)
    headline = max(mentions, key=mentions.__getitem__, default="")
    return min(columns, key=lambda each: (str(each.parameters) != headline, -data_bytes(each)))


def data_bytes(column: Column) -> int:
    """Of a kernel's arrays and tables in one call. Other workloads do not say."""
    return int(column.details.get("data_bytes", 0))


def having(
    run: Run, subjects: Iterable[str] | None, columns: Sequence[Column], *metrics: str
) -> list[str]:
    """Those of the subjects (default: all) that have any of these figures."""
    found = [
        subject
        for subject in (run.subjects() if subjects is None else subjects)
        if any(
            measurement(run, subject, column, metric) for column in columns for metric in metrics
        )
    ]
    if not found:
        raise NothingToShow(f"The run has no {' or '.join(metrics)} for these subjects and sizes.")
    return found


def size_name(column: Column) -> str:
    """
    >>> size_name(Column("en", "unseen", {"document_bytes": 2048, "threads": 2}, 0, 0, 0, ""))
    '2,048-byte documents, 2 threads'
    """

    def spell(name: str, size: int | str) -> str:
        if isinstance(size, str):
            return size if name == "task" else f"{name} {size}"
        if name == "bytes" and 1024 <= size < 2**30 and size.bit_count() == 1:
            return binary_size(size)
        usual = "{0:,} {1}" if name.endswith("s") else "{1} {0:,}"  # a plural counts things
        return _SIZES.get(name, usual).format(size, name)

    return ", ".join(spell(name, size) for name, size in column.parameters.items())


def column_name(column: Column) -> str:
    return ", ".join(filter(None, [size_name(column), column.name, column.mode]))
