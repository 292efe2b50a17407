"""Start `workbench serve` as a user would, on a free port of the loopback."""

import json
import subprocess
import sys
import time
from contextlib import closing, contextmanager
from http.client import HTTPConnection

import numpy as np
import pytest


def command(model, *options):
    return [sys.executable, "-m", "workbench", "serve", *map(str, [model, "--port", 0, *options])]


class Server:
    def __init__(self, process, address, key):
        self.process, self.url = process, address
        self.address = address.removeprefix("http://")
        self.headers = {"authorization": f"Bearer {key}"} if key else {}

    def connect(self):
        return HTTPConnection(self.address, timeout=120)

    def ask(self, path, content=None, headers=None):
        """The status and the reply. Bytes are sent as they are."""
        body = content if isinstance(content, bytes | None) else json.dumps(content)
        headers = self.headers if headers is None else headers
        with closing(self.connect()) as connection:
            connection.request("GET" if body is None else "POST", path, body, headers)
            response = connection.getresponse()
            data = response.read().decode()
            is_json = response.getheader("content-type") == "application/json"
            return response.status, json.loads(data) if is_json else data

    def get(self, path, content=None):
        status, reply = self.ask(path, content)
        assert status == 200, reply
        return reply

    def embed(self, inputs, **options):
        return np.array(self.get("/embed", {"inputs": inputs, **options}))

    def logits(self, query, texts, **options):
        ranked = self.get("/rerank", {"query": query, "texts": texts, "raw_scores": True} | options)
        return np.array([each["score"] for each in sorted(ranked, key=lambda e: e["index"])])

    def metric(self, name):
        lines = self.get("/metrics").splitlines()
        return sum(float(line.split()[-1]) for line in lines if line.startswith(name))

    def pids(self):
        return [each["pid"] for each in self.get("/info")["replicas"]]


@contextmanager
def serving(model, *options, key=None):
    options = [*options, *["--api-key", key] * bool(key)]
    with subprocess.Popen(command(model, *options), stdout=subprocess.PIPE, text=True) as process:
        try:
            line = process.stdout.readline()
            assert line.startswith("Listening on "), "the server did not start"
            yield Server(process, line.split()[-1], key)
        finally:
            process.terminate()


def eventually(condition):
    for _ in range(3000):
        if condition():
            return
        time.sleep(0.02)
    pytest.fail("it never came true")


def cosines(ours, theirs):
    ours, theirs = np.atleast_2d(ours), np.atleast_2d(theirs)
    assert ours.shape == theirs.shape
    return (ours * theirs).sum(1) / np.linalg.norm(ours, axis=1) / np.linalg.norm(theirs, axis=1)
