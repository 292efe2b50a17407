"""The stages of the prompt-lookup study: each is one C file that drafts by the same rules."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from workbench.errors import WorkbenchError
from workbench.native.build import (
    NATIVE,
    SOURCES,
    Kernel,
    Toolchain,
    compile_or_find,
    import_binary,
)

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

_FUNCTIONS = """
typedef ... stage;
stage *new_stage(void);
void free_stage(stage *);
void free_block(block *);
outcome check_cache_file(cache_file *);
outcome stage_pack(const cache_file *, block *packed);
outcome stage_open_static(stage *, block *);
outcome stage_load_dynamic(stage *, const cache_file *);
outcome stage_replay(stage *, const token *chunk, size_t length, size_t most);
size_t stage_static_bytes(const stage *);
const replay_totals *stage_totals(const stage *);
block stage_log(const stage *);
"""
_LIBRARY_FUNCTIONS = """
outcome count_corpus(const token *, size_t length, block *packed);
outcome export_static(stage *, block *file);
outcome export_dynamic(stage *, block *file);
"""

_NOT_A_CACHE = "is not a llama.cpp n-gram cache, or is damaged: the record at byte {at:,}"
_PROBLEMS = {
    "CUT_SHORT": "is cut short, or is not an n-gram cache: the record at byte {at:,} is not whole",
    "BAD_NGRAM": f"{_NOT_A_CACHE} does not start with 1 to 4 token ids",
    "NO_FOLLOWERS": f"{_NOT_A_CACHE} has no followers",
    "BAD_FOLLOWER": f"{_NOT_A_CACHE} has a negative id or a count below 1",
    "REPEATS": "lists an n-gram or a follower twice. Join caches with llama-lookup-merge",
}

Bytes = bytes | memoryview


def compile_stage(name: str, toolchain: Toolchain = NATIVE) -> Path:
    entry, more = ("library", _LIBRARY_FUNCTIONS) if name == "fast" else ("entry", "")
    types = (SOURCES / "lookup/types.h").read_text("utf-8").partition("<stdint.h>")[2]
    files = (f"lookup/{name}.c", f"lookup/{entry}.h")
    return compile_or_find(Kernel(f"lookup_{name}", files, types + _FUNCTIONS + more), toolchain)


class Code:
    """A compiled stage, and the calls that need no drafter."""

    def __init__(self, binary: Path) -> None:
        module = import_binary(binary, binary.stem)
        self.binary, self.ffi, self.lib = binary, module.ffi, module.lib
        self.bind = import_binary(binary, "calls").bind

    def expect(self, outcome: int, name: object = "The cache", at: int = 0) -> None:
        if outcome == self.lib.NO_MEMORY:
            raise MemoryError
        if outcome != self.lib.SOUND:
            problem = _PROBLEMS[self.ffi.typeof("outcome").elements[outcome]]
            raise WorkbenchError(f"{name} {problem.format(at=at)}.")

    def block(self, content: Bytes) -> Any:
        """C's view of bytes, which the caller keeps alive."""
        return self.ffi.new("block *", [self.ffi.from_buffer(content), len(content)])

    def cache_file(self, content: Bytes, name: object) -> Any:
        file = self.ffi.new("cache_file *", [self.block(content)[0]])
        self.expect(self.lib.check_cache_file(file), name, file.sound_bytes)
        return file

    def made_by(
        self, function: Callable[..., int], *arguments: Any, name: object = ""
    ) -> memoryview:
        """The block that a C function allocates and fills."""
        made = self.ffi.new("block *")
        outcome = function(*arguments, made)
        start = self.ffi.gc(made.start, lambda _, free=self.lib.free_block: free(made))
        self.expect(outcome, name)
        return memoryview(self.ffi.buffer(start, made.size))

    def pack(self, content: Bytes, name: object = "The cache") -> memoryview:
        """A static cache in llama.cpp's format, as the bytes that this stage loads."""
        return self.made_by(self.lib.stage_pack, self.cache_file(content, name), name=name)


_library: Code | None = None


def library_code(binary: Path | None = None) -> Code:
    """The build of `fast` behind `Drafter`. A probe that needs its own names it first."""
    global _library
    if binary or not _library:
        _library = Code(binary or compile_stage("fast"))
    return _library


class Stage:
    """One drafter of any stage, as C has it. `Drafter` adds the checks and the files."""

    feed: Callable[[Any], bool]
    draft: Callable[[Any], list[int] | None]
    finish: Callable[[bool], None]

    def __init__(self, code: Code) -> None:
        self.code, pointer = code, code.lib.new_stage()
        if not pointer:
            raise MemoryError
        self.pointer = code.ffi.gc(pointer, code.lib.free_stage)
        self._kept: list[Bytes] = []
        address = int(code.ffi.cast("uintptr_t", pointer))
        self.feed, self.draft, self.finish = code.bind(address, self.pointer, self._kept)

    def open_static(self, packed: Bytes) -> bool:
        """Whether these bytes are a static cache of this stage, which then uses them."""
        self._kept.append(packed)
        lib = self.code.lib
        return bool(lib.stage_open_static(self.pointer, self.code.block(packed)) == lib.SOUND)

    def load_dynamic(self, content: Bytes, name: object = "The cache") -> None:
        file = self.code.cache_file(content, name)
        self.code.expect(self.code.lib.stage_load_dynamic(self.pointer, file), name)

    def replay(self, chunk: Bytes, most: int) -> None:
        """Replay one sequence of int32 ids, and merge it into the dynamic cache."""
        ids = self.code.ffi.from_buffer("token[]", chunk)
        self.code.expect(self.code.lib.stage_replay(self.pointer, ids, len(ids), most))

    def log(self) -> bytes:
        """The drafts of the last replay as int32, each followed by -1."""
        log = self.code.lib.stage_log(self.pointer)
        return bytes(self.code.ffi.buffer(log.start, log.size))

    @property
    def totals(self) -> Any:
        """`drafted`, `accepted`, `draft_ns` and `merge_ns`, over all replays."""
        return self.code.lib.stage_totals(self.pointer)

    @property
    def static_bytes(self) -> int:
        return int(self.code.lib.stage_static_bytes(self.pointer))
