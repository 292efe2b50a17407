"""Finding a model, refusing bad ones by name, and the caches."""

import codecs
import json
import os
import shutil
import subprocess
import sys

import ladders
import pytest
from reference import MODELS, path_of
from toys import bpe, metaspace, replace, split, unigram, write

from workbench import Tokenizer, WorkbenchError
from workbench.native import cpu
from workbench.native.build import Kernel, Toolchain, compile_kernel, load
from workbench.studies.tokenizing.stages import LoadedStage
from workbench.tokenizer import compiler, store
from workbench.tokenizer.store import Source


def python(code, **environment):
    command = [sys.executable, "-c", code]
    return subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)


def test_a_folder_and_a_file_as_windows_saves_it(tmp_path):
    text = json.dumps(json.loads(path_of("t5").read_bytes()), indent=1).replace("\n", "\r\n")
    (tmp_path / "tokenizer.json").write_bytes(codecs.BOM_UTF8 + text.encode())
    assert Tokenizer.load(tmp_path).encode("Hello").tolist() == [8774, 1]


@pytest.mark.parametrize(
    ("parts", "message"),
    [
        ({"normalizer": {"type": "ByteLevel"}}, "normalizer 'ByteLevel' is not supported"),
        ({"pre_tokenizer": {"type": "Punctuation"}}, "pre-tokenizer 'Punctuation'"),
        ({"post_processor": {"type": "Shuffle"}}, "post-processor 'Shuffle'"),
        ({"decoder": {"type": "CTC"}}, "decoder 'CTC'"),
        ({"model": {"type": "WordLevel"}}, "model type 'WordLevel'"),
        ({"surprise": 1}, "unknown field `surprise`"),
        ({"version": "3.0"}, "version"),
        ({"normalizer": {}}, "type of one of the normalizers"),
        ({"normalizer": {"type": "Precompiled", "precompiled_charsmap": "AAAA"}}, "character map"),
        ({"normalizer": replace("x", Regex="(")}, r"pattern '\('"),
        ({"normalizer": replace("x" * 5000, String="a")}, "thousands of times longer"),
        ({"pre_tokenizer": metaspace(mark="ab")}, "Metaspace is malformed"),
        ({"model": {"vocab": []}}, "0 pieces"),
        ({"model": {"vocab": [["a", "high"]]}}, "not a number"),
        ({"model": {"vocab": [["a"]]}}, "model.vocab is malformed"),
        ({"model": {"unk_id": 99999}}, "unk_id 99999"),
        ({"pieces": [["a" * 2000, -1]]}, "longer than 1024"),
        ({"pieces": [["<unk><unk>", -1]]}, "made of unknown tokens"),
    ],
)
def test_what_is_not_supported_is_refused_by_name(parts, message, tmp_path):
    with pytest.raises(WorkbenchError, match=message):
        Tokenizer.load(write(tmp_path, unigram(**parts)))


@pytest.mark.parametrize(
    ("parts", "message"),
    [
        ({"model": {"dropout": 0.1}}, "BPE option 'dropout'"),
        ({"model": {"end_of_word_suffix": "</w>"}}, "end_of_word_suffix needs the missing"),
        ({"model": {"continuing_subword_prefix": "##"}}, "BPE option 'continuing_subword_prefix'"),
        ({"model": {"merges": ["a b c"]}}, "'a b c' is not two tokens"),
        ({"model": {"merges": [["q", "~"]]}}, "needs the missing token 'q~'"),
        ({"model": {"vocab": {"a": 0, "b": 0}}}, "'a' and 'b' have the same id"),
        ({"model": {"vocab": {"a": 9_000_000}}}, "9,000,001 pieces"),
        ({"model": {"unk_token": "?!?"}, "every_byte": False}, "unknown token '.*' is not in"),
        ({"pre_tokenizer": {"type": "UnicodeScripts"}}, "pre-tokenizer 'UnicodeScripts'"),
        ({"pre_tokenizer": split("(")}, "pattern"),
        ({"pre_tokenizer": split("a", "Sideways")}, "Split is malformed"),
    ],
)
def test_the_same_for_bpe(parts, message, tmp_path):
    with pytest.raises(WorkbenchError, match=message):
        Tokenizer.load(write(tmp_path, bpe(**parts)))


@pytest.mark.parametrize("content", [b"", b"{", b"[]", b"{}", b"\xff\xfe{\0", b"[" * 100_000])
def test_a_malformed_file(content, tmp_path):
    (tmp_path / "tokenizer.json").write_bytes(content)
    with pytest.raises(WorkbenchError, match=r"tokenizer\.json: the file is malformed"):
        Tokenizer.load(tmp_path)


def test_a_model_without_an_unknown_token(tmp_path):
    path = write(tmp_path, unigram(model={"unk_id": None}))
    for encode in (
        Tokenizer.load(path).encode,
        LoadedStage(ladders.STAGES["hashmap"], path).encode,
    ):
        encode("the")
        with pytest.raises(ValueError, match="no unknown token"):
            encode("the \U00013000")


def test_missing_paths(tmp_path):
    with pytest.raises(WorkbenchError, match=r"has no tokenizer\.json"):
        Tokenizer.load(tmp_path)
    with pytest.raises(WorkbenchError, match=r"no file or folder missing\.json"):
        Tokenizer.load("missing.json")
    (tmp_path / "spiece.model").write_bytes(b"\n\x0e")
    with pytest.raises(WorkbenchError, match="`transformers` cannot convert"):
        Tokenizer.load(tmp_path / "spiece.model")


def test_an_unreachable_hub(tmp_path):
    code = "import workbench; workbench.Tokenizer.load('some/model')"
    result = python(code, HF_HUB_OFFLINE="1", HF_HOME=str(tmp_path))
    assert "Hub cannot be reached, and 'some/model'" in result.stderr.splitlines()[-1]


def test_a_missing_compiler(tmp_path, monkeypatch):
    monkeypatch.setenv("WORKBENCH_CACHE", str(tmp_path))
    monkeypatch.setenv("CC", "no-such-cc")
    with pytest.raises(WorkbenchError, match="No C compiler: 'no-such-cc'"):
        Tokenizer.load(path_of("t5"))


@pytest.mark.parametrize(
    "damage",
    [lambda b: b"", lambda b: b[: len(b) // 2], lambda b: b[:-99] + b"\xff" + b[-98:]],
    ids=["empty", "truncated", "corrupt"],
)
def test_damaged_tables_are_rebuilt(damage, tmp_path):
    path = write(tmp_path, unigram(pieces=[["for the cache test", -5]]))
    expected = Tokenizer.load(path).encode("the end").tolist()
    cached = Source.read(path).cache_path()
    whole = cached.read_bytes()
    cached.write_bytes(damage(whole))
    assert Tokenizer.load(path).encode("the end").tolist() == expected
    assert cached.read_bytes() == whole


@pytest.fixture
def own_tables(tmp_path, monkeypatch):
    """An empty folder for tables, in which compiling them is instant and is counted."""
    compiled = []

    def compile_tables(json, name, exact_scores):
        compiled.append(name)
        return {"filler": bytes(1000)}

    monkeypatch.setenv("WORKBENCH_CACHE", str(tmp_path))
    monkeypatch.setattr(compiler, "compile_tables", compile_tables)
    return compiled


def load_named(name):
    source = Source(name.encode(), name)
    store.load_tables(source, lambda size: memoryview(bytearray(size)))
    return source.cache_path()


def test_releases_that_share_a_cache_each_compile_once(own_tables, monkeypatch):
    for release in (1, 2, 1, 2):
        monkeypatch.setattr(store, "_code_hash", lambda release=release: release)
        load_named("model")
    assert len(own_tables) == 2


def test_a_full_cache_drops_what_was_read_longest_ago(own_tables, monkeypatch):
    a, b, c = map(load_named, "abc")
    monkeypatch.setattr(store, "MAX_CACHE_BYTES", 3 * a.stat().st_size)
    for path, read, written in ((a, 40, 10), (b, 20, 20), (c, 30, 30)):
        os.utime(path, (read, written))
    d = load_named("d")
    assert set(a.parent.iterdir()) == {a, c, d}
    monkeypatch.setattr(store, "MAX_CACHE_BYTES", 0)
    assert [load_named("e")] == list(a.parent.iterdir())


def test_an_edited_file_is_read_again(tmp_path):
    assert Tokenizer.load(write(tmp_path, unigram())).token_to_id("▁new!") is None
    tokenizer = Tokenizer.load(write(tmp_path, unigram(pieces=[["▁new!", -1]])))
    assert tokenizer.encode("new!", False).tolist() == [tokenizer.vocab_size - 1]


def test_binaries_follow_their_includes_and_survive_damage(tmp_path, monkeypatch):
    monkeypatch.setenv("WORKBENCH_CACHE", str(tmp_path / "cäche folder"))
    (tmp_path / "k.c").write_text('#include "n.h"\nstatic int f(void) { return N; }\n')
    kernel = Kernel("k", (tmp_path / "k.c",), "int f(void);")
    for number in (1, 2):
        (tmp_path / "n.h").write_text(f"#define N {number}\n")
        binary = compile_kernel(kernel)
        binary.write_bytes(binary.read_bytes()[:2000])
        assert load(kernel).lib.f() == number


def test_a_built_cache_needs_no_network_compiler_or_writing(tmp_path):
    target = "x86-64-v3" if "x86-64-v3" in cpu.runnable_targets() else "portable"
    built, moved = tmp_path / "built", tmp_path / "moved"
    command = [sys.executable, "-m", "workbench", "build", MODELS["t5"], "--target", target]
    subprocess.run(command, env=os.environ | {"WORKBENCH_CACHE": str(built)}, check=True)
    shutil.move(built, moved)
    before = {path: path.stat().st_mtime_ns for path in moved.rglob("*")}
    code = f"""import sys, workbench
print(workbench.Tokenizer.load({MODELS["t5"]!r}).encode("Hello").tolist())
heavy = "pandas matplotlib IPython torch tokenizers huggingface_hub scipy".split()
print([name for name in heavy if name in sys.modules])"""
    result = python(code, WORKBENCH_CACHE=str(moved), PATH="", HF_HUB_OFFLINE="1", HF_HOME="/none")
    assert result.stdout == "[8774, 1]\n[]\n", result.stderr
    assert before == {path: path.stat().st_mtime_ns for path in moved.rglob("*")}


def test_an_unknown_target():
    with pytest.raises(WorkbenchError, match="Unknown target 'pentium'"):
        Tokenizer.load(path_of("t5"), Toolchain("pentium"))


def test_only_hugepages_of_the_published_stages_gets_huge_pages():
    assert LoadedStage(ladders.STAGES["packed"], path_of("xlm-r")).pages().huge_bytes == 0
    stage = LoadedStage(ladders.STAGES["hugepages"], path_of("xlm-r"))
    if stage.pages().source == "small":
        pytest.skip("this system gives no huge pages")
    assert 0 < stage.pages().huge_bytes <= stage.table_bytes + (2 << 20)
