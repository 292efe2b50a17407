"""A local replica's process. It reads its orders from standard input, and dies when that closes,
so that it cannot outlive even a gateway that was killed.

On standard output it writes a line each second while it serves, or else why it cannot.
"""

import asyncio
import os
import pickle
import sys
import threading
from typing import NamedTuple

from workbench.errors import WorkbenchError
from workbench.serving.logs import log_to_stderr
from workbench.serving.model import Model
from workbench.serving.processes import private_stdout
from workbench.serving.replica import OpenBatcher, run_replica
from workbench.serving.settings import Settings

HEARTBEAT, HEARTBEAT_S = b"\n", 1


class Orders(NamedTuple):
    model: Model
    settings: Settings
    open_batcher: OpenBatcher
    gpu: int
    address: str


def _die_with_parent() -> None:
    os.read(0, 1)
    os._exit(0)


def main() -> None:
    report = private_stdout()
    model, settings, open_batcher, gpu, address = pickle.load(sys.stdin.buffer)
    threading.Thread(target=_die_with_parent, daemon=True).start()
    log_to_stderr()

    def beat(port: int) -> None:
        os.write(report, HEARTBEAT)
        asyncio.get_running_loop().call_later(HEARTBEAT_S, beat, port)

    try:
        run_replica(model, settings, open_batcher(model, settings, gpu), address, beat)
    except WorkbenchError as error:
        os.write(report, os.fsencode(str(error)))
