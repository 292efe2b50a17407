"""Work that is handed to a second core gives what it would have given here."""

import os
import threading
import time

import pytest

from workbench.harness import cores
from workbench.report.meanwhile import meanwhile


@pytest.mark.parametrize(
    ("cpus", "threads", "forks"), [([0, 1], 1, True), ([0], 1, False), ([0, 1], 2, False)]
)
def test_it_forks_only_where_that_is_safe_and_helps(monkeypatch, cpus, threads, forks):
    monkeypatch.setattr(cores, "allowed", lambda: cpus)
    monkeypatch.setattr(threading, "active_count", lambda: threads)
    with meanwhile(lambda: (os.getpid(), "x" * 10**6)) as result:
        pid, text = result()
    assert (pid != os.getpid(), len(text)) == (forks, 10**6)


def test_an_error_is_raised_here():
    with meanwhile(lambda: 1 / 0) as result, pytest.raises(ZeroDivisionError):
        result()


def test_work_that_is_not_waited_for_is_ended(tmp_path):
    def late():
        time.sleep(60)
        (tmp_path / "done").touch()

    with meanwhile(late):
        pass
    assert not list(tmp_path.iterdir())
