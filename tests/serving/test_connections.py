"""What a client can make the gateway hold: headers, connections and unread replies."""

import json
import socket
import threading
from contextlib import ExitStack, suppress
from types import SimpleNamespace

import numpy as np
import pytest
import uvloop
from running_servers import Server, eventually

from workbench.serving import server as serving
from workbench.serving.folders import open_model
from workbench.serving.gateway import admission, connection
from workbench.serving.gateway.app import Gateway
from workbench.serving.gateway.inputs import Reader
from workbench.serving.gateway.pool import Trace
from workbench.serving.settings import Settings
from workbench.serving.tokenizing import load_tokenizer

WIDTH = 1024
BULK = json.dumps({"inputs": ["a"] * 2048, "normalize": False}).encode()


def rows_for(count):
    return np.random.default_rng(0).random((count, WIDTH), np.float32)


@pytest.fixture
def server(embedder, monkeypatch):
    """The gateway in this process, in front of a pool that makes wide rows up."""
    monkeypatch.setattr(admission, "REPLY_BYTES", 1 << 19)  # one of BULK, at the toy's width

    async def run(sequences):
        return rows_for(len(sequences)), Trace()

    model, settings = open_model(embedder), Settings("")
    pool = SimpleNamespace(run=run, up=[1], retries=0)
    gateway = Gateway(model, Reader(model, load_tokenizer(model), settings), pool, settings)
    http = serving._Http(gateway, settings.limits)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=lambda: uvloop.run(http.serve([listener])))
        running = Server(None, f"127.0.0.1:{listener.getsockname()[1]}", None)
        running.open_connections = http.server_state.connections
        thread.start()
        yield running
        http.force_exit = http.should_exit = True
        thread.join()


def connect(server, sent=b""):
    host, port = server.address.split(":")
    client = socket.create_connection((host, int(port)), timeout=60)
    client.sendall(sent)
    return client


def post(body):
    return b"POST /embed HTTP/1.1\r\nhost: a\r\ncontent-length: %d\r\n\r\n%s" % (len(body), body)


def test_a_reply_in_many_pieces_is_whole(server):
    np.testing.assert_array_equal(server.embed(["a"] * 70, normalize=False), rows_for(70))
    data = server.get("/v1/embeddings", {"input": ["a"] * 70})["data"]
    assert [each["index"] for each in data] == list(range(70))
    assert len(server.get("/tokenize", {"inputs": "x" * 9000})[0]) == 9003


def test_an_unread_reply_is_counted_not_buffered_and_given_up(server, monkeypatch):
    monkeypatch.setattr(connection, "UNREAD_S", 2)
    with connect(server, post(BULK)) as idle:
        assert idle.recv(12) == b"HTTP/1.1 200"
        (held,) = server.open_connections
        eventually(lambda: held.flow.write_paused)
        assert held.transport.get_write_buffer_size() < 1 << 20  # of 40 MB
        status, reply = server.ask("/embed", BULK)
        assert status == 429 and "yet to read" in reply["error"]
        eventually(lambda: server.ask("/embed", {"inputs": "a"})[0] == 200)


@pytest.mark.parametrize(
    "start",
    [
        b"GET /health HTTP/1.1\r\nx: ",
        b"GET /",
        b"POST /embed HTTP/1.1\r\nhost: a\r\ntransfer-encoding: chunked\r\n\r\n0\r\nx: ",
    ],
    ids=["header", "path", "trailer"],
)
def test_endless_headers_end_the_connection(server, start):
    with connect(server, start) as client, pytest.raises(ConnectionError):
        for _ in range(1024):
            client.sendall(b"a" * 65536)


def test_headers_have_a_limit_that_is_named(server):
    assert server.ask("/health", headers={"cookie": "a" * 60_000})[0] == 200
    with connect(server, b"GET /health HTTP/1.1\r\nx: " + b"a" * 65_536) as client:
        assert client.recv(12) == b"HTTP/1.1 431"


@pytest.mark.parametrize("sent", [b"", b"GET /health HT", post(b"{}") + b"GET /health HT"])
def test_headers_that_never_finish(server, monkeypatch, sent):
    monkeypatch.setattr(connection, "HEADERS_S", 0.1)
    monkeypatch.setattr(connection, "KEEP_ALIVE_S", 0)
    with connect(server, sent) as client:
        while client.recv(4096):
            pass
    eventually(lambda: not server.open_connections)


def test_connections_and_pipelined_requests_are_limited(server, monkeypatch):
    flood = post(BULK) + b"GET /health HTTP/1.1\r\nhost: a\r\n\r\n" * 100
    with connect(server, flood) as client, suppress(ConnectionError), client.makefile("rb") as file:
        assert file.read().count(b"HTTP/1.1 200") <= 1
    eventually(lambda: not server.open_connections)
    monkeypatch.setattr(connection, "SPARE_CONNECTIONS", 2 - Settings("").limits.requests)
    with ExitStack() as stack:
        *_, third = (stack.enter_context(connect(server)) for _ in range(3))
        assert third.recv(12) == b"HTTP/1.1 429"
