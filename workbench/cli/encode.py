"""`workbench encode`."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext
from enum import StrEnum
from functools import partial
from itertools import chain, pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from workbench.errors import WorkbenchError

if TYPE_CHECKING:
    from rich.progress import Progress

    from workbench.corpus.documents import Reader
    from workbench.tokenizer.batch import Batch
    from workbench.tokenizer.writers import Write


class Reading(StrEnum):
    TEXT = "text"
    JSONL = "jsonl"
    CSV = "csv"
    TSV = "tsv"


class Writing(StrEnum):
    TEXT = "text"
    JSONL = "jsonl"
    NPY = "npy"


_STANDARD_INPUT, _STANDARD_OUTPUT = Path("-"), Path("/dev/fd/1")
_SUFFIXES = {".jsonl": "jsonl", ".ndjson": "jsonl", ".npy": "npy"}


def command(
    model: Annotated[str, typer.Argument(help="A hub name, a folder or a tokenizer.json.")],
    files: Annotated[
        list[Path] | None,
        typer.Argument(help="Text, JSON Lines or CSV; may be compressed. Default: standard input."),
    ] = None,
    out: Annotated[
        Path | None, typer.Option("--out", "-o", help="Default: standard output.")
    ] = None,
    format: Annotated[
        Writing | None,
        typer.Option(help="npy also writes NAME.offsets.npy. Default: by the name of --out."),
    ] = None,
    input_format: Annotated[
        Reading | None, typer.Option(help="Default: by the file's name, or jsonl with --field.")
    ] = None,
    field: Annotated[
        str | None, typer.Option(help="The text's field or column. Default: text.")
    ] = None,
    special_tokens: Annotated[bool, typer.Option(help="Add the model's special tokens.")] = True,
    split_special_tokens: Annotated[
        bool, typer.Option(help="Keep a special token that is typed in the text as text.")
    ] = False,
    revision: Annotated[
        str | None, typer.Option(help="A hub model's branch, tag or commit.")
    ] = None,
    max_length: Annotated[int | None, typer.Option(min=0, help="Truncate to so many ids.")] = None,
    threads: Annotated[int | None, typer.Option(min=1, help="Default: up to eight.")] = None,
) -> None:
    """Turn documents into token ids, one row for each, in constant memory."""
    from workbench.corpus.documents import Reader
    from workbench.tokenizer import Tokenizer
    from workbench.tokenizer.locate import locate

    files = files or [_STANDARD_INPUT]
    out = None if out == Path("-") else out
    reader = Reader(
        to_choose_format="Give --input-format jsonl for its texts, or text for its lines",
        to_choose_field="Name one with --field, or give --input-format text",
        format=input_format,
        field=field,
    )
    for file in files:
        reader.check_name(file)
    try:
        outputs, writer = _writer(out, format)
        model_file = locate(model, revision)
        _refuse_overlap([*files, model_file], outputs)
        tokenizer = Tokenizer.load(model_file)
        with writer as write, _progress(shown=bool(out) or not sys.stdout.isatty()) as progress:
            blocks = (block for file in files for block in _documents(file, reader, progress))
            encode = partial(
                tokenizer.encode_batch,
                add_special_tokens=special_tokens,
                truncation=max_length,
                threads=threads,
                split_special_tokens=split_special_tokens,
            )
            for batch in _one_ahead(encode, blocks):
                write(batch)
    except BrokenPipeError:  # as in `workbench encode ... | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except OSError as error:
        name = error.filename if error.filename in map(str, files) else out or "the output"
        raise WorkbenchError(f"{name}: {error.strerror}.") from error
    except ValueError as error:
        raise WorkbenchError(f"Cannot encode: {error}.") from error


def _one_ahead(
    encode: "Callable[[list[str]], Batch]", blocks: Iterator[list[str]]
) -> "Iterator[Batch]":
    """Encoding releases the GIL, so this thread reads and writes meanwhile."""
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(1) as pool:
        jobs = (pool.submit(encode, block) for block in blocks)
        for job, _next in pairwise(chain(jobs, [None])):
            if job:
                yield job.result()


def _writer(
    out: Path | None, format: str | None
) -> "tuple[list[Path], AbstractContextManager[Write]]":
    """The files that it will write, and the writer, which opens nothing until it is entered."""
    from workbench.corpus import compression, documents
    from workbench.tokenizer import writers

    suffix = compression.inner_suffix(out) if out else ""
    if suffix in compression.UNSUPPORTED:
        raise WorkbenchError(f"Cannot write {suffix}: compress as .gz, .bz2 or .xz.")
    style = format or _SUFFIXES.get(suffix)
    if not style and suffix in documents.BINARY | {".bin", ".csv", ".json", ".tsv"}:
        raise WorkbenchError(f"Cannot write {suffix}: use .txt, .jsonl or .npy, or give --format.")
    if style != "npy":
        return [out or _STANDARD_OUTPUT], writers.lines_writer(out, style or "text")
    if not out:
        raise WorkbenchError("--format npy writes two files, so it needs --out.")
    writers.check_array_name(out)
    return [out, writers.offsets_path(out)], writers.arrays_writer(out)


def _refuse_overlap(inputs: list[Path], outputs: list[Path]) -> None:
    """Files are told apart by inode, so that neither a link nor a redirection hides one."""
    written = [output.stat() for output in outputs if output.is_file() or output.is_fifo()]
    for file in inputs:
        piped = file == _STANDARD_INPUT
        status = os.fstat(0) if piped else file.stat()  # nor is a missing file found in an hour
        if any(os.path.samestat(status, each) for each in written):
            name = "Standard input" if piped else file
            raise WorkbenchError(f"{name} is both read and written, and would be overwritten.")


def _progress(shown: bool) -> "Progress":
    from rich import progress as bars
    from rich.console import Console

    console = Console(stderr=True)
    return bars.Progress(
        bars.TextColumn("{task.description}", markup=False),
        *(bars.BarColumn(), bars.DownloadColumn(), bars.TransferSpeedColumn()),
        bars.TimeRemainingColumn(),
        console=console,
        transient=True,
        redirect_stdout=False,
        disable=not (shown and console.is_terminal),
    )


def _documents(file: Path, reader: "Reader", progress: "Progress") -> Iterator[list[str]]:
    piped = file == _STANDARD_INPUT
    name = Path("standard input") if piped else file
    task = progress.add_task(str(name), total=None if piped else file.stat().st_size or None)
    with nullcontext(sys.stdin.buffer) if piped else file.open("rb") as stream:
        for texts in reader.read(stream, name):
            yield texts
            if stream.seekable():
                progress.update(task, completed=stream.tell())
            else:
                progress.advance(task, sum(map(len, texts)))
    progress.remove_task(task)
