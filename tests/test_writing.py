"""What every writer of a user's file shares."""

import os
import stat

import pytest

from workbench.cache import write_whole, writing


@pytest.mark.parametrize("mode", [0o600, 0o664])
def test_a_file_keeps_its_mode_and_its_link(tmp_path, mode):
    file, link = tmp_path / "file", tmp_path / "link"
    file.write_bytes(b"old")
    file.chmod(mode)
    link.symlink_to("file")
    with writing(link) as stream:
        assert stat.S_IMODE(os.fstat(stream.fileno()).st_mode) == mode
        stream.write(b"new")
    assert link.is_symlink() and file.read_bytes() == b"new"
    assert stat.S_IMODE(file.stat().st_mode) == mode


def test_a_failure_leaves_the_old_file(tmp_path):
    file = tmp_path / ("n" * 255)
    file.write_bytes(b"old")
    with pytest.raises(KeyboardInterrupt), writing(file) as stream:
        stream.write(b"half")
        raise KeyboardInterrupt
    assert [each.read_bytes() for each in tmp_path.iterdir()] == [b"old"]


@pytest.mark.skipif(os.geteuid() == 0, reason="root may write any file")
def test_a_read_only_file_is_refused(tmp_path):
    (tmp_path / "file").touch(0o444)
    with pytest.raises(PermissionError):
        write_whole(tmp_path / "file", b"new")


def test_a_descriptor_is_written_as_it_was_opened(tmp_path):
    (tmp_path / "log").write_bytes(b"old ")
    with (tmp_path / "log").open("ab") as log:
        (tmp_path / "link").symlink_to(f"/dev/fd/{log.fileno()}")
        write_whole(tmp_path / "link", b"new")
    assert (tmp_path / "log").read_bytes() == b"old new"


def test_a_named_pipe_stays_one(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with os.fdopen(os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        write_whole(tmp_path / "pipe", b"new")
        assert reader.read() == b"new"
