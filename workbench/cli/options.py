"""The options that every measuring command shares."""

from pathlib import Path
from typing import Annotated

from typer import Option

Quick = Annotated[
    bool, Option("--quick", help="Fewer sizes, peers and processes, and no valgrind.")
]
Model = Annotated[
    str | None, Option(metavar="NAME|PATH", help="A hub name, a folder or a tokenizer.json.")
]
Models = Annotated[
    list[str] | None,
    Option(
        metavar="NAME|PATH",
        help="A hub name, a folder or a tokenizer.json. May be repeated for the library study.",
    ),
]
Corpus = Annotated[
    list[str] | None,
    Option(
        metavar="NAME|PATH",
        help="english, code, multilingual, a catalogued corpus such as ntrex-deu, the groups nine "
        "and ntrex, a text, JSON Lines or CSV file, or a folder. May be repeated.",
    ),
]
Subjects = Annotated[str | None, Option(metavar="A,B", help="Stages, peers, `workbench`, C files.")]
Tokens = Annotated[
    str | None, Option(metavar="N,N", help="Only these input sizes, special tokens included.")
]
DocumentBytes = Annotated[
    str | None, Option(metavar="N,N", help="Only unseen documents of these sizes, such as 2048.")
]
Modes = Annotated[str | None, Option(metavar="A,B", help="replay, unseen, or both.")]
Tasks = Annotated[
    str | None,
    Option(
        metavar="A,B",
        help="For library: queries, documents, long, bulk, batch, rerank, offsets, decode, load, "
        "threads. For unigram, bpe and wordpiece: documents, repeats, threads.",
    ),
]
Probes = Annotated[
    str | None,
    Option(metavar="A,B", help="clock, perf, trace, valgrind, allocations, phases, or all."),
]
Protocol = Annotated[
    str | None,
    Option(metavar="NAME", help="quick, full, or published: 1,000 warm-ups and 10,000 replays."),
]
Rounds = Annotated[int | None, Option(metavar="N", help="Fresh processes for each subject.")]
Geometry = Annotated[
    str | None,
    Option(
        metavar="NAME",
        help="The machine to simulate: host, xeon-8488c, or changes such as L2=4M:16,window=512.",
    ),
]
Cpu = Annotated[int | None, Option(metavar="N", help="The CPU to pin to. Default: an idle one.")]
Timeout = Annotated[int | None, Option(metavar="SECONDS", help="When a cell counts as hung.")]
Out = Annotated[
    Path | None, Option(metavar="DIR", help="A new or empty folder. Default: one under runs/.")
]
