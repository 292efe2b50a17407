"""No worker outlives whoever wanted it, whatever it is stuck in."""

import os
import signal
import subprocess
import sys
import time

import pytest

from workbench.harness import cores
from workbench.harness.launcher import CellFailed, Lifeline, Setup, Worker
from workbench.harness.subject import Launch

STUCK_WHILE_LOADING = """
import subprocess, sys
from workbench.harness import cores
from workbench.harness.launcher import Setup, Worker
from workbench.harness.subject import Launch

def load(pipe):
    with open(pipe, "w") as held:
        subprocess.run(["sh", "-c", "echo stuck; sleep 20; echo survived"], stdout=held)

launch = Launch(load, {"pipe": sys.argv[1]})
Worker(launch, Setup(), None, cores.allowed()[0], 0).wait_until_loaded()
"""


@pytest.mark.parametrize("sent", [signal.SIGINT, signal.SIGKILL])
def test_a_worker_and_its_child_end_with_the_parent(tmp_path, sent):
    os.mkfifo(pipe := tmp_path / "pipe")
    command = [sys.executable, "-c", STUCK_WHILE_LOADING, pipe]
    with subprocess.Popen(command) as parent, pipe.open() as held:
        assert held.readline() == "stuck\n"
        parent.send_signal(sent)
        assert held.read() == ""


def test_a_worker_that_starts_on_a_cut_lifeline_ends(tmp_path):
    lifeline = Lifeline()
    lifeline.cut()
    launch = Launch(lambda: time.sleep(20))
    worker = Worker(launch, Setup(lifeline=lifeline), tmp_path, cores.allowed()[0], 0)
    with pytest.raises(CellFailed, match="SIGKILL"):
        worker.wait_until_loaded()
    worker.close()
