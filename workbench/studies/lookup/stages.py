"""The stages of the prompt-lookup study: each is one C file that drafts by the same rules."""

from dataclasses import dataclass
from pathlib import Path

from workbench.drafter.compiled import Binary, Bytes, Instance, shared_declarations
from workbench.native.build import NATIVE, Kernel, Toolchain, compile_or_find

STAGES = {
    "baseline": "hash maps of hash maps; every row that is found is copied",
    "nocopy": "rows are read in place",
    "outermap": "a flat map from n-gram to row",
    "bisect": "sorted rows, with the usual binary search",
    "innervector": "sorted rows, with a search of fixed length",
    "constmap": "a static cache used straight from its file's bytes",
    "precheck": "thresholds are tested before scoring",
    "tally": "rows keep their total and best follower, inside the table",
    "verdicts": "a bit-packed static cache that stores its verdicts",
    "filter": "a bit filter in front of the dynamic cache",
    "fast": "no context rows for n-grams seen once",
}

_REPLAY_H = """
typedef struct { uint64_t drafted, accepted, draft_ns, merge_ns; } replay_totals;
static char *const STATIC_FORMAT;
status replay(instance *, const token *chunk, size_t length, size_t max_tokens, replay_totals *);
byte_span replay_log(const instance *);
size_t static_size(const instance *);
"""


def compile_stage(name: str, toolchain: Toolchain = NATIVE) -> Path:
    files, declarations = (f"lookup/{name}.c", "lookup/replay.h"), shared_declarations() + _REPLAY_H
    return compile_or_find(Kernel(f"lookup_{name}", files, declarations), toolchain)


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
