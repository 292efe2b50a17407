"""A local replica's process. It reads its orders from standard input, and dies when that closes,
so that it cannot outlive even a gateway that was killed.
"""

import os
import sys
import threading

import msgspec

from workbench.errors import WorkbenchError
from workbench.serving.logs import log_to_stderr
from workbench.serving.settings import Settings

READY = b"ready\n"


class Orders(msgspec.Struct, frozen=True):
    settings: Settings
    address: str
    gpu: int


def _die_with_parent() -> None:
    os.read(0, 1)
    os._exit(0)


def main() -> None:
    orders = msgspec.json.decode(sys.stdin.buffer.readline(), type=Orders)
    threading.Thread(target=_die_with_parent, daemon=True).start()
    report = os.dup(1)
    os.dup2(2, 1)  # what libraries print must not pass for a report
    log_to_stderr()

    from workbench.serving.model import open_model
    from workbench.serving.replica import run_replica

    def say_ready(_port: int) -> None:
        os.write(report, READY)

    try:
        model = open_model(orders.settings.model, orders.settings.max_length)
        run_replica(model, orders.settings, orders.address, say_ready, orders.gpu)
    except WorkbenchError as error:
        os.write(report, str(error).encode())


if __name__ == "__main__":
    main()
