"""Cache files: what they hold, what is refused, and that a failed save loses nothing."""

import random
import resource
import signal
from array import array

import pytest
from drafting import from_file, stream, to_file

from workbench import Drafter, WorkbenchError
from workbench.drafter import StaticCache, rules
from workbench.drafter.static import add_checksum

TOKENS = stream(random.Random(0), range(40), 300)
each_reader = pytest.mark.parametrize("read", [Drafter.load, StaticCache.load])


def test_the_layout_of_a_record(tmp_path):
    record = "03000000 04000000 ffffffff ffffffff 02000000 05000000 02000000 2c010000 01000000"
    (tmp_path / "in").write_bytes(bytes.fromhex(record))
    StaticCache.load(tmp_path / "in").save(tmp_path / "out")
    assert (tmp_path / "out").read_bytes() == bytes.fromhex(record)


def test_both_formats_hold_the_plain_counts(tmp_path):
    rng, path = random.Random(1), tmp_path / "cache"
    for length in (0, 2, 3, 50, 3000, 40_000):  # the last is sorted in several parts
        for largest in (1, 256, 70_000, 2**31 - 1):
            words = [0, largest, *(rng.randint(0, largest) for _ in range(200))]
            tokens = stream(rng, words, length)
            counts, built = rules.count(tokens, [2]), StaticCache.build(tokens)
            assert built.rows == len(counts)
            for kind in ("packed", "llama.cpp"):
                built.save(path, kind)
                assert StaticCache.load(path).packed == built.packed
            assert from_file(path.read_bytes()) == counts

            drafter = Drafter()
            for part in (tokens[:2000], tokens[:70]):
                drafter.finish()
                drafter.feed(part)
            drafter.save(path)
            plain = rules.PlainDrafter(dynamic=rules.count(tokens[:2000]))
            plain.feed(tokens[:70])
            plain.finish()
            assert from_file(path.read_bytes()) == plain.dynamic


def test_a_static_cache_takes_only_the_2_grams(tmp_path):
    (tmp_path / "all").write_bytes(to_file(rules.count(TOKENS)))
    assert StaticCache.load(tmp_path / "all").packed == StaticCache.build(TOKENS).packed


def test_counts_stop_at_what_a_file_can_hold(tmp_path):
    path = tmp_path / "cache"
    path.write_bytes(to_file({(1,): {2: 2**31 - 1}}))
    drafter = Drafter.load(path)
    drafter.feed([1, 2])
    drafter.save(path)
    assert from_file(path.read_bytes()) == {(1,): {2: 2**31 - 1}}


@each_reader
@pytest.mark.parametrize(
    ("numbers", "message"),
    [
        ([1, 2, -1, -1, 1, 5, 1, 3], "cut short.*byte 28"),
        ([1, 2, -1, -1, 2**31 - 1, 5, 1], "cut short"),
        ([-1, -1, -1, -1, 1, 5, 1], "1 to 4 token ids"),
        ([1, -1, 2, -1, 1, 5, 1], "1 to 4 token ids"),
        ([1, 2, -1, -1, 0], "no followers"),
        ([1, 2, -1, -1, 1, -5, 1], "negative id"),
        ([1, 2, -1, -1, 1, 5, 0], "count below 1"),
        ([1, 2, -1, -1, 2, 5, 1, 5, 1], "twice"),
        ([1, 2, -1, -1, 1, 5, 1, 1, 2, -1, -1, 1, 6, 1], "twice"),
    ],
)
def test_bad_records(tmp_path, read, numbers, message):
    (tmp_path / "bad.bin").write_bytes(array("i", numbers).tobytes())
    with pytest.raises(WorkbenchError, match=rf"bad\.bin .*{message}"):
        read(tmp_path / "bad.bin")


@each_reader
def test_foreign_files(tmp_path, read):
    for content in (b"\n", b'{"version": "1.0"}' * 50, b"GGUF\3\0\0\0" + bytes(99), bytes(64)):
        (tmp_path / "foreign").write_bytes(content)
        with pytest.raises(WorkbenchError, match=r"foreign .*n-gram cache"):
            read(tmp_path / "foreign")
    for path, message in ((tmp_path, "not a file"), (tmp_path / "absent", "No such file")):
        with pytest.raises(WorkbenchError, match=message):
            read(path)


def test_every_cut_is_noticed_that_can_be(tmp_path):
    """llama.cpp's format has no length, so a cut between two records leaves a sound file."""
    static, path = StaticCache.build([1, 2, 3, 1, 2, 4]), tmp_path / "cut"
    for content, sound in ((static.packed, 0), (static.records(), static.rows - 1)):
        loaded = 0
        for size in range(1, len(content)):
            path.write_bytes(content[:size])
            try:
                loaded += StaticCache.load(path).rows > 0
            except WorkbenchError as error:
                assert "cut short" in str(error)
        assert loaded == sound


def test_damage_is_refused_or_harmless(tmp_path):
    """The checksum finds it. Were the checksum to match, no look-up would leave the file."""
    rng, path, opened = random.Random(2), tmp_path / "damaged", 0
    for _ in range(200):
        content = bytearray(StaticCache.build(TOKENS).packed)
        content[rng.randrange(16, rng.choice([32, len(content)]))] ^= rng.randint(1, 255)
        path.write_bytes(content)
        with pytest.raises(WorkbenchError, match="checksum"):
            StaticCache.load(path)
        path.write_bytes(add_checksum(memoryview(content)))
        try:
            drafter = Drafter(path)
        except WorkbenchError as error:
            assert "header" in str(error) or "Upgrade" in str(error)
            continue
        opened += 1
        for token in TOKENS:
            drafter.feed(token)
            assert all(each >= 0 for each in drafter.draft())
        drafter.static.records()
    assert 50 < opened < 200


def test_a_packed_cache_is_no_dynamic_one(tmp_path):
    StaticCache.build(TOKENS).save(tmp_path / "static", "packed")
    with pytest.raises(WorkbenchError, match="pass it as `static`"):
        Drafter.load(tmp_path / "static")


def test_a_failed_save_keeps_the_old_file(tmp_path):
    path, drafter = tmp_path / "cache", Drafter(TOKENS)
    path.write_bytes(b"old")
    drafter.feed(TOKENS)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    assert signal.getsignal(signal.SIGXFSZ) == signal.SIG_IGN  # so a full disk is an OSError
    for save in (drafter.save, drafter.static.save):
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, limits[1]))
        try:
            with pytest.raises(WorkbenchError, match=r"Cannot save .* too large"):
                save(path)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        assert list(tmp_path.iterdir()) == [path] and path.read_bytes() == b"old"
    for target in (tmp_path, tmp_path / "absent/cache"):
        with pytest.raises(WorkbenchError, match="Cannot save"):
            drafter.save(target)


def test_saving_keeps_links_and_permissions(tmp_path):
    real, link = tmp_path / "real", tmp_path / "link"
    real.touch(0o600)
    link.symlink_to(real)
    StaticCache.build(TOKENS).save(link)
    assert link.is_symlink() and real.stat().st_size and real.stat().st_mode & 0o777 == 0o600
