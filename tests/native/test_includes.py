"""However the compiler finds a header, editing it makes a new binary, and a run keeps it."""

import ctypes
import shutil
import subprocess

import pytest

from workbench.native import build
from workbench.native.build import BuildError, Kernel, Toolchain, compile_kernel, compile_or_find
from workbench.studies.builds import source_details
from workbench.tokenizer.families import FAMILIES

FOLDER = "my #1 $headers é"
WAYS = {
    "-I": ('#include "value.h"', [f"-I{FOLDER}"]),
    "angle brackets": ("#include <value.h>", ["-I", FOLDER]),
    "-isystem": ("#include <value.h>", ["-isystem", FOLDER]),
    "-iquote": ('#include "value.h"', ["-iquote", FOLDER]),
    "-idirafter": ("#include <value.h>", ["-idirafter", FOLDER]),
    "-include": ("", ["-include", f"{FOLDER}/value.h"]),
    "macro": ("#include HEADER", [f'-DHEADER="{FOLDER}/value.h"']),
    "CPATH": ("#include <value.h>", []),
    "C_INCLUDE_PATH": ("#include <value.h>", []),
}


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.setenv("WORKBENCH_CACHE", str(tmp_path / "cache"))
    monkeypatch.chdir(tmp_path)


def write(path, text):
    path.parent.mkdir(exist_ok=True)
    path.write_text(text)
    return path


def kernel_in(folder, include):
    source = f"#include <stdint.h>\n{include}\nint value(void) {{ return VALUE; }}\n"
    return Kernel("value", (write(folder / "value.c", source),))


def value(kernel, toolchain):
    return ctypes.CDLL(str(compile_kernel(kernel, toolchain))).value()


@pytest.mark.parametrize("way", WAYS)
def test_an_edited_header_is_compiled_and_kept(tmp_path, monkeypatch, way):
    include, flags = WAYS[way]
    if way.endswith("PATH"):
        monkeypatch.setenv(way, str(tmp_path / FOLDER))
    kernel, toolchain = kernel_in(tmp_path, include), Toolchain(flags=tuple(flags))
    write(tmp_path / FOLDER / "value.h", '#include "inner.h"')
    for number in (1, 2):
        write(tmp_path / FOLDER / "inner.h", f"#define VALUE {number}")
        assert value(kernel, toolchain) == number
    assert source_details(kernel.files[0], toolchain) == {
        "source": kernel.files[0].read_text(),
        f"source:{FOLDER}/value.h": '#include "inner.h"',
        f"source:{FOLDER}/inner.h": "#define VALUE 2",
    }
    monkeypatch.delattr(subprocess, "run")  # a cached load runs no compiler
    assert value(kernel, toolchain) == 2


def test_a_new_header_earlier_on_the_path_takes_over(tmp_path):
    kernel, toolchain = kernel_in(tmp_path, "#include <value.h>"), Toolchain(flags=("-Ia", "-Ib"))
    for number, folder in enumerate("ba"):
        write(tmp_path / folder / "value.h", f"#define VALUE {number}")
        assert value(kernel, toolchain) == number


def test_copies_of_one_file_each_get_their_own_header(tmp_path):
    for number in (1, 2):
        write(tmp_path / str(number) / "value.h", f"#define VALUE {number}")
        kernel = kernel_in(tmp_path / str(number), '#define NAME "value.h"\n#include NAME')
        assert value(kernel, Toolchain()) == number


def test_a_moved_file_gets_a_binary_that_names_its_new_place(tmp_path):
    for place in ("old", "new"):
        kernel = kernel_in(tmp_path / place, "#define VALUE 1")
        assert str(kernel.files[0].parent).encode() in compile_kernel(kernel).read_bytes()


def test_without_a_compiler_a_moved_cache_serves_only_unchanged_headers(tmp_path, monkeypatch):
    kernel, toolchain = kernel_in(tmp_path, "#include <value.h>"), Toolchain(flags=("-Ia",))
    header = write(tmp_path / "a/value.h", "#define VALUE 1")
    built = compile_kernel(kernel, toolchain)
    monkeypatch.setenv("WORKBENCH_CACHE", str(shutil.move(tmp_path / "cache", tmp_path / "moved")))
    monkeypatch.setenv("CC", "no-such-compiler")
    assert compile_or_find(kernel, toolchain).name == built.name
    header.write_text("#define VALUE 2")
    with pytest.raises(BuildError, match="No C compiler"):
        compile_or_find(kernel, toolchain)


@pytest.mark.parametrize("family", FAMILIES)
def test_the_librarys_name_needs_no_list_of_files(tmp_path, monkeypatch, family):
    monkeypatch.setenv("CPATH", str(tmp_path))
    kernel = FAMILIES[family].library()
    assert len(build.includes_of(kernel).files) > 20
    assert build._further_files(kernel, Toolchain()) == []
