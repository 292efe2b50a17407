"""The stages of the prompt-lookup study: each is one C file that drafts by the same rules."""

from dataclasses import dataclass
from pathlib import Path

from workbench.drafter.compiled import Binary, Bytes, Instance, shared_declarations
from workbench.harness.study import Stage
from workbench.native.build import NATIVE, Kernel, Toolchain, compile_or_find

STAGES = (
    Stage(
        "baseline",
        "hash maps of hash maps; every row that is found is copied",
        "blue",
        "lookup/baseline.c",
    ),
    Stage("nocopy", "rows are read in place", "sky", "lookup/nocopy.c"),
    Stage("outermap", "a flat map from n-gram to row", "teal", "lookup/outermap.c"),
    Stage("bisect", "sorted rows, with the usual binary search", "green", "lookup/bisect.c"),
    Stage(
        "innervector",
        "sorted rows, with a search of fixed length",
        "indigo",
        "lookup/innervector.c",
    ),
    Stage(
        "constmap",
        "a static cache used straight from its file's bytes",
        "steel",
        "lookup/constmap.c",
    ),
    Stage("precheck", "thresholds are tested before scoring", "pine", "lookup/precheck.c"),
    Stage(
        "tally",
        "rows keep their total and best follower, inside the table",
        "olive",
        "lookup/tally.c",
    ),
    Stage(
        "verdicts",
        "a bit-packed static cache that stores its verdicts",
        "sand",
        "lookup/verdicts.c",
    ),
    Stage("filter", "a bit filter in front of the dynamic cache", "salmon", "lookup/filter.c"),
    Stage("fast", "no context rows for n-grams seen once", "orange", "lookup/fast.c"),
)

_REPLAY_H = """
typedef struct { uint64_t drafted, accepted, draft_ns, merge_ns; } replay_totals;
static char *const STATIC_FORMAT;
status replay(instance *, const token *chunk, size_t length, size_t max_tokens, replay_totals *);
byte_span replay_log(const instance *);
size_t static_size(const instance *);
"""


def compile_stage(stage: Stage, toolchain: Toolchain = NATIVE) -> Path:
    files, declarations = (stage.file, "lookup/replay.h"), shared_declarations() + _REPLAY_H
    return compile_or_find(Kernel(f"lookup_{stage.name}", files, declarations), toolchain)


def static_format(binary: Binary) -> str:
    """Which kind of static cache file a stage loads."""
    return str(binary.ffi.string(binary.lib.STATIC_FORMAT), "ascii")


@dataclass(slots=True)
class Totals:
    """Over all replays so far, as replay.h's `replay_totals`."""

    drafted: int = 0
    accepted: int = 0
    draft_ns: int = 0
    merge_ns: int = 0


class StageDrafter(Instance):
    """A drafter of any stage, which can also replay known text."""

    def __init__(self, binary: Binary) -> None:
        super().__init__(binary)
        self.totals: Totals = binary.ffi.new("replay_totals *")

    def replay(self, chunk: Bytes, max_tokens: int) -> None:
        """Replay one sequence of int32 ids, and merge it into the dynamic cache."""
        binary = self.binary
        ids = binary.ffi.from_buffer("token[]", chunk)
        binary.check(binary.lib.replay(self.pointer, ids, len(ids), max_tokens, self.totals))

    def log(self) -> bytes:
        """The drafts of the last replay as int32, each followed by -1."""
        log = self.binary.lib.replay_log(self.pointer)
        return bytes(self.binary.ffi.buffer(log.start, log.size))

    def static_bytes(self) -> int:
        return int(self.binary.lib.static_size(self.pointer))
