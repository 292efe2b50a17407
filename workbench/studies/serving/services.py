"""Servers under test, and their HTTP clients.

The first cell that needs a server starts it, on that cell's cores. It serves the worker's later
cells too, and ends with the worker's process group.
"""

import base64
import hashlib
import os
import re
import socket
import subprocess
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from http.client import HTTPConnection
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from workbench.errors import WorkbenchError
from workbench.serving.ragged import Floats
from workbench.serving.settings import LOOPBACK
from workbench.studies.serving.load import Call, Reply

PORT = "{port}"  # in a command


def running(command: Sequence[str], environment: Mapping[str, str], folder: Path) -> int:
    """The port of this worker's server for this command, once it is healthy."""
    digest = hashlib.sha256(repr(command).encode()).hexdigest()[:12]
    record = folder / f"{os.getppid()}-{digest}.port"
    if record.exists():
        return int(record.read_text())
    with socket.create_server((LOOPBACK, 0)) as probe:
        port: int = probe.getsockname()[1]
    log = record.with_suffix(".log")
    with log.open("wb") as output:
        process = subprocess.Popen(
            [each.replace(PORT, str(port)) for each in command],
            env={**environment, "TMPDIR": str(folder)},  # it is killed, and cannot tidy up
            stdout=output,
            stderr=output,
        )
    while not _is_healthy(port):
        if process.poll() is not None:
            last = log.read_text(errors="replace").strip().rpartition("\n")[2]
            raise WorkbenchError(f"its server ended with status {process.returncode}: {last}")
        time.sleep(0.05)
    record.write_text(str(port))
    return port


def _is_healthy(port: int) -> bool:
    connection = HTTPConnection(LOOPBACK, port)
    with suppress(OSError):
        connection.request("GET", "/health")
        return connection.getresponse().status == 200
    return False


class Http:
    """One kept-alive connection for each thread."""

    def __init__(self, port: int) -> None:
        self._port, self._own = port, threading.local()

    def post(self, path: str, content: object, rows_of: Callable[[Any], Floats]) -> Call:
        body = msgspec.json.encode(content)

        def call() -> Reply:
            if not hasattr(self._own, "connection"):
                self._own.connection = HTTPConnection(LOOPBACK, self._port)
            self._own.connection.request("POST", path, body, {"content-type": "application/json"})
            response = self._own.connection.getresponse()
            data = response.read()
            if response.status != 200:
                raise WorkbenchError(f"it answered {response.status}: {data[:200]!r}")
            timing = re.findall(r"(\w+);dur=([\d.]+)", response.getheader("server-timing", ""))
            phases = {name: float(ms) for name, ms in timing}
            return Reply(lambda: rows_of(msgspec.json.decode(data)), phases)

        return call

    def embed(self, path: str, inputs: object) -> Call:
        def rows_of(reply: Any) -> Floats:
            data = (base64.b64decode(each["embedding"]) for each in reply["data"])
            return np.stack([np.frombuffer(each, "<f4") for each in data])

        return self.post(path, {"input": inputs, "encoding_format": "base64"}, rows_of)


def scores_in_order(ranked: Sequence[Mapping[str, float]], key: str) -> Floats:
    return np.array([[each[key]] for each in sorted(ranked, key=lambda e: e["index"])], np.float32)
