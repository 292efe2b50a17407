"""Somebody's whole encoder, as C, C++ or a ready library: see docs/layouts.md."""

import os
from pathlib import Path

from workbench.errors import WorkbenchError
from workbench.harness.subject import Data, Loaded
from workbench.native.build import CPP_SUFFIXES, Kernel, Toolchain, compile_kernel, import_binary
from workbench.studies.builds import read_file
from workbench.studies.kernels import prototypes
from workbench.studies.kernels.calling import bound
from workbench.studies.kernels.subjects import for_users, forwarding

_INTERFACE = (
    "void *encoder_open(const char *tokenizer_json)",
    "size_t encoder_encode(void *encoder, const char *text, size_t size, "
    "uint32_t *ids, size_t room)",
)
ADVICE = f"A whole encoder defines `{_INTERFACE[0]}` and `{_INTERFACE[1]}`."
_FIRST_ROOM = 2**16


def is_library(file: Path) -> bool:
    return bool({".so", ".dylib"} & set(file.suffixes))


def is_code(file: Path) -> bool:
    return is_library(file) or file.suffix.lower() in (".c", *CPP_SUFFIXES)


def is_encoder(file: Path) -> bool:
    """Else it is a layout, which is C."""
    text = read_file(file)
    return is_library(file) or file.suffix.lower() in CPP_SUFFIXES or b"encoder_encode" in text


def compile_encoder(file: Path, toolchain: Toolchain) -> Path:
    functions = list(map(prototypes.parse, _INTERFACE))
    if is_library(file):
        return compile_kernel(forwarding(functions), toolchain)
    kernel = Kernel(file.stem, (file,), prototypes.declarations(functions))
    return compile_kernel(kernel, for_users(toolchain, file))


def load(file: Path, model: Path, binary: Path) -> Loaded:
    module = import_binary(binary, binary.stem)
    ffi, library = module.ffi, file if is_library(file) else None
    encoder = bound(module, "encoder_open", library)(os.fsencode(model))
    if not encoder:
        raise WorkbenchError(f"encoder_open returned NULL for {model}")
    encode, room = bound(module, "encoder_encode", library), _FIRST_ROOM
    ids = ffi.new("uint32_t[]", room)

    def call(text: str) -> int:
        nonlocal ids, room
        data = text.encode()
        count: int = encode(encoder, data, len(data), ids, room)
        if count > room:
            ids, room = ffi.new("uint32_t[]", 2 * count), 2 * count
            count = encode(encoder, data, len(data), ids, room)
        return count

    return Loaded(
        call,
        answer=lambda count: bytes(ffi.buffer(ids, 4 * min(count, room))),
        binary=binary,
        data=lambda: [Data("ids", int(ffi.cast("uintptr_t", ids)), "uint32_t", 4 * room, 4)],
    )
