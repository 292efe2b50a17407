"""The C behind `Drafter`, as Python sees it."""

from collections.abc import Callable
from functools import cache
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

_INSTANCE_H = """
typedef ... instance;
instance *new_instance(void);
void free_instance(instance *);
void free_bytes(byte_span *);
status check_cache_file(cache_file *);
status convert_static(const cache_file *, byte_span *packed);
status set_static(instance *, byte_span *);
status set_dynamic(instance *, const cache_file *);
"""
_LIBRARY_H = """
status count_corpus(const token *, size_t length, byte_span *packed);
status export_static(instance *, byte_span *file);
status export_dynamic(instance *, byte_span *file);
"""

_NOT_A_CACHE = "is not a llama.cpp n-gram cache, or is damaged: the record at byte {at:,}"
_PROBLEMS = {
    "TRUNCATED": "is cut short, or is not an n-gram cache: the record at byte {at:,} is not whole",
    "BAD_NGRAM": f"{_NOT_A_CACHE} does not start with 1 to 4 token ids",
    "NO_FOLLOWERS": f"{_NOT_A_CACHE} has no followers",
    "BAD_FOLLOWER": f"{_NOT_A_CACHE} has a negative id or a count below 1",
    "DUPLICATE": "lists an n-gram or a follower twice. Join caches with llama-lookup-merge",
}

Bytes = bytes | memoryview


def shared_declarations() -> str:
    """For cffi: what every build of a drafter has."""
    header = (SOURCES / "lookup/interface.h").read_text("utf-8")
    return header.partition("<stdint.h>")[2] + _INSTANCE_H


def compile_library(toolchain: Toolchain = NATIVE) -> Path:
    kernel = Kernel("drafter", ("lookup/library.h",), shared_declarations() + _LIBRARY_H)
    return compile_or_find(kernel, toolchain)


class Binary:
    """A loaded build, and the calls that need no drafter."""

    def __init__(self, path: Path) -> None:
        module = import_binary(path, path.stem)
        self.ffi, self.lib = module.ffi, module.lib
        self.bind = import_binary(path, "calls").bind

    def check(self, status: int, name: object = "The cache", at: int = 0) -> None:
        if status == self.lib.NO_MEMORY:
            raise MemoryError
        if status != self.lib.OK:
            problem = _PROBLEMS[self.ffi.typeof("status").elements[status]]
            raise WorkbenchError(f"{name} {problem.format(at=at)}.")

    def span(self, content: Bytes) -> Any:
        """C's view of bytes, which the caller keeps alive."""
        return self.ffi.new("byte_span *", [self.ffi.from_buffer(content), len(content)])

    def cache_file(self, content: Bytes, name: object) -> Any:
        file = self.ffi.new("cache_file *", [self.span(content)[0]])
        self.check(self.lib.check_cache_file(file), name, file.error_offset)
        return file

    def output_of(
        self, function: Callable[..., int], *arguments: Any, name: object = ""
    ) -> memoryview:
        """The bytes that a C function allocates and returns through its last parameter."""
        output = self.ffi.new("byte_span *")
        status = function(*arguments, output)
        start = self.ffi.gc(output.start, lambda _, free=self.lib.free_bytes: free(output))
        self.check(status, name)
        return memoryview(self.ffi.buffer(start, output.size))

    def pack(self, content: Bytes, name: object = "The cache") -> memoryview:
        """A static cache in llama.cpp's format, as the bytes that this build loads."""
        return self.output_of(self.lib.convert_static, self.cache_file(content, name), name=name)


@cache
def library() -> Binary:
    return Binary(compile_library())


class Instance:
    """One drafter, as C has it. `Drafter` adds the checks and the files."""

    feed: Callable[[Any], bool]
    draft: Callable[[Any], list[int] | None]
    finish: Callable[[bool], None]

    def __init__(self, binary: Binary) -> None:
        self.binary, pointer = binary, binary.lib.new_instance()
        if not pointer:
            raise MemoryError
        self.pointer = binary.ffi.gc(pointer, binary.lib.free_instance)
        self._kept_alive: list[Bytes] = []
        address = int(binary.ffi.cast("uintptr_t", pointer))
        self.feed, self.draft, self.finish = binary.bind(address, self.pointer, self._kept_alive)

    def open_static(self, packed: Bytes) -> bool:
        """Whether these bytes are a static cache of this build, which then uses them."""
        self._kept_alive.append(packed)
        lib = self.binary.lib
        return bool(lib.set_static(self.pointer, self.binary.span(packed)) == lib.OK)

    def load_dynamic(self, content: Bytes, name: object = "The cache") -> None:
        file = self.binary.cache_file(content, name)
        self.binary.check(self.binary.lib.set_dynamic(self.pointer, file), name)
