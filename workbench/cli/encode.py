"""`workbench encode`."""

import gzip
import os
import sys
import zlib
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from enum import StrEnum
from functools import partial
from itertools import chain, pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, BinaryIO, cast

import typer

from workbench.errors import WorkbenchError

if TYPE_CHECKING:
    from rich.progress import Progress

    from workbench.tokenizer.batch import Batch


class Reading(StrEnum):
    TEXT = "text"
    JSONL = "jsonl"


class Writing(StrEnum):
    TEXT = "text"
    JSONL = "jsonl"
    NPY = "npy"


_STANDARD_INPUT = Path("-")
_SUFFIXES = {".jsonl": "jsonl", ".ndjson": "jsonl", ".npy": "npy"}
_NOT_WRITTEN = {".arrow", ".bin", ".csv", ".gz", ".json", ".npz", ".parquet", ".pt", ".tsv"}


def command(
    model: Annotated[str, typer.Argument(help="A hub name, a folder or a tokenizer.json.")],
    files: Annotated[
        list[Path] | None,
        typer.Argument(help="One document a line; may be *.gz. Default: standard input."),
    ] = None,
    out: Annotated[
        Path | None, typer.Option("--out", "-o", help="Default: standard output.")
    ] = None,
    format: Annotated[
        Writing | None,
        typer.Option(help="npy also writes NAME.offsets.npy. Default: by the name of --out."),
    ] = None,
    input_format: Annotated[
        Reading | None, typer.Option(help="Default: jsonl for *.jsonl or with --field, else text.")
    ] = None,
    field: Annotated[
        str | None, typer.Option(help="The text's field in JSON Lines. Default: text.")
    ] = None,
    special_tokens: Annotated[bool, typer.Option(help="Add the model's special tokens.")] = True,
    max_length: Annotated[int | None, typer.Option(min=0, help="Truncate to so many ids.")] = None,
    threads: Annotated[int | None, typer.Option(min=1, help="Default: up to eight.")] = None,
) -> None:
    """Turn documents into token ids, one row for each, in constant memory."""
    from workbench.tokenizer import Tokenizer, writers

    files = files or [_STANDARD_INPUT]
    suffix = out.suffix.lower() if out else ""
    if suffix in _NOT_WRITTEN and not format:
        raise WorkbenchError(f"Cannot write {suffix}: use .txt, .jsonl or .npy, or give --format.")
    style = format or _SUFFIXES.get(suffix, "text")
    if style != "npy":
        outputs, writer = [out] if out else [], writers.lines_writer(out, style)
    elif out:
        outputs, writer = [out, writers.offsets_path(out)], writers.arrays_writer(out)
    else:
        raise WorkbenchError("--format npy writes two files, so it needs --out.")
    reading = input_format or (Reading.JSONL if field else None)
    try:
        _check_files([file for file in files if file != _STANDARD_INPUT], outputs)
        tokenizer = Tokenizer.load(model)
        with writer as write, _progress(shown=bool(out) or not sys.stdout.isatty()) as progress:
            blocks = (b for file in files for b in _documents(file, reading, field, progress))
            encode = partial(
                tokenizer.encode_batch,
                add_special_tokens=special_tokens,
                truncation=max_length,
                threads=threads,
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


def _check_files(inputs: list[Path], outputs: list[Path]) -> None:
    for file in inputs:
        file.stat()  # a missing file should not come to light after an hour
        if any(output.exists() and output.samefile(file) for output in outputs):
            raise WorkbenchError(f"{file} is an input, and would be overwritten by the output.")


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


def _documents(
    file: Path, reading: str | None, field: str | None, progress: "Progress"
) -> Iterator[list[str]]:
    from workbench.tokenizer.documents import read_json_lines, read_text

    piped = file == _STANDARD_INPUT
    name = "standard input" if piped else str(file)
    is_packed = file.suffix.lower() == ".gz"
    suffix = Path(file.stem if is_packed else file).suffix.lower()
    is_json = (reading or _SUFFIXES.get(suffix)) == "jsonl"
    task = progress.add_task(name, total=None if piped else file.stat().st_size or None)
    with nullcontext(sys.stdin.buffer) if piped else file.open("rb") as stream:
        plain = cast(BinaryIO, gzip.open(stream)) if is_packed else stream  # noqa: SIM115
        blocks = (
            read_json_lines(plain, name, field or "text") if is_json else read_text(plain, name)
        )
        for texts in _naming_damage(blocks, name):
            yield texts
            if stream.seekable():
                progress.update(task, completed=stream.tell())
            else:
                progress.advance(task, sum(map(len, texts)))
    progress.remove_task(task)


def _naming_damage(blocks: Iterator[list[str]], name: str) -> Iterator[list[str]]:
    try:
        yield from blocks
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise WorkbenchError(f"{name}: {error}.") from error
