"""A local replica's process. It reads its orders from standard input, and dies when that closes,
so that it cannot outlive even a gateway that was killed.

On standard output it writes a line each second while it serves, or else why it cannot.
Calls come on a socket that it inherits.
"""

import asyncio
import os
import pickle
import socket
import sys
import threading
from functools import partial
from typing import NamedTuple

from workbench.errors import WorkbenchError
from workbench.serving.engine import ThreadEngine
from workbench.serving.frames import Frames
from workbench.serving.logs import log_to_stderr
from workbench.serving.model import Model
from workbench.serving.processes import private_stdout
from workbench.serving.protocol import Call, Outcome, Part, ReplicaError
from workbench.serving.replica import OpenBatcher, Replica
from workbench.serving.settings import Precision, Settings

HEARTBEAT, HEARTBEAT_S = b"\n", 1
_DIRECT_TOKENS = 64


class Orders(NamedTuple):
    model: Model
    settings: Settings
    open_batcher: OpenBatcher
    gpu: int


def _die_with_parent() -> None:
    os.read(0, 1)
    os._exit(0)


async def _serve(replica: Replica, connection: socket.socket, report: int) -> None:
    loop, running = asyncio.get_running_loop(), dict[int, asyncio.Task[None]]()

    async def answer(number: int, part: Part) -> None:
        try:
            frames.send(Outcome(number, await replica.answer(part)))
        except ReplicaError as error:
            frames.send(Outcome(number, error=(error.status, str(error))))
        finally:
            running.pop(number, None)

    def called(call: Call) -> None:
        if call.part:
            running[call.number] = loop.create_task(answer(call.number, call.part))
        elif task := running.pop(call.number, None):
            task.cancel()

    def beat() -> None:
        os.write(report, HEARTBEAT)
        loop.call_later(HEARTBEAT_S, beat)

    frames = Frames(Call, called)
    await loop.create_unix_connection(lambda: frames, sock=connection)
    frames.send(Outcome(0, description=replica.description))
    beat()
    await replica.stopping.wait()


def main() -> None:
    report = private_stdout()
    (model, settings, open_batcher, gpu), descriptor = pickle.load(sys.stdin.buffer)
    threading.Thread(target=_die_with_parent, daemon=True).start()
    log_to_stderr()
    try:
        batcher = open_batcher(model, settings, gpu)
    except WorkbenchError as error:
        os.write(report, os.fsencode(str(error)))
        return
    engine = batcher.engine
    if isinstance(engine, ThreadEngine) and engine.precision in (Precision.INT8, Precision.INT16):
        engine.direct_tokens = _DIRECT_TOKENS  # if that hangs, the heartbeat stops
    replica = Replica(model, settings, batcher)
    replica.run(partial(_serve, replica, socket.socket(fileno=descriptor), report))
