"""Replicas that die, clients that leave, overload, other hosts, and stopping."""

import asyncio
import json
import os
import signal
import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress

import grpc
import numpy as np
import psutil
import pytest
from running_servers import command, eventually, serving

from workbench.serving import protocol, supervisor
from workbench.serving.folders import open_model
from workbench.serving.ragged import Ragged
from workbench.serving.replica import open_batcher
from workbench.serving.settings import Settings

FAST = ("--precision", "int16")
TEXTS = [f"{number} " * 30 for number in range(100, 140)]  # of 96 tokens each


@pytest.fixture(scope="module")
def server(embedder):
    with serving(embedder, *FAST, "--replicas", 2, "--max-queued-tokens", 20_000) as running:
        yield running


@contextmanager
def frozen(pids):
    """Replicas that hold their work, so that a test needs no luck with timing."""
    for pid in pids:
        os.kill(pid, signal.SIGSTOP)
    try:
        yield
    finally:
        for pid in pids:
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGCONT)


def is_gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def owed(server):
    return [each["outstanding_tokens"] for each in server.get("/info")["replicas"]]


def test_a_replica_killed_under_load_loses_no_request_and_comes_back(server):
    expected, (victim, other), done = server.embed(TEXTS), server.pids(), threading.Event()

    def client(first):
        while not done.is_set():
            np.testing.assert_array_equal(server.embed(TEXTS[first:]), expected[first:])

    with ThreadPoolExecutor(4) as pool:
        clients = [pool.submit(client, first) for first in (0, 10, 30, 39)]
        try:
            with frozen([victim]):
                eventually(lambda: owed(server)[0] and not owed(server)[1])
                os.kill(victim, signal.SIGKILL)
            eventually(lambda: server.pids()[0] not in (victim, None))
        finally:
            done.set()
    assert [each.result() for each in clients] == [None] * 4
    assert server.metric("workbench_retried_parts") > 0 and server.pids()[1] == other


def test_with_every_replica_dead_a_request_waits_for_the_restart(server):
    expected = server.embed("a")
    for pid in server.pids():
        os.kill(pid, signal.SIGKILL)
    eventually(lambda: server.ask("/health")[0] == 503)
    np.testing.assert_array_equal(server.embed("a"), expected)
    eventually(lambda: all(server.pids()))


def test_a_replica_that_hangs_is_replaced(embedder, monkeypatch):
    monkeypatch.setattr(supervisor, "MISSED_HEARTBEATS", 2)
    model, settings = open_model(embedder), Settings("", replicas=1, threads=1)

    async def main():
        others = set(psutil.Process().children())
        async with supervisor.local_replicas(model, settings, open_batcher, []):
            (hung,) = set(psutil.Process().children()) - others
            hung.suspend()
            while not set(psutil.Process().children()) - others - {hung}:
                await asyncio.sleep(0.05)
            assert not hung.is_running()

    asyncio.run(asyncio.wait_for(main(), 60))


HANGING_REPLICA = """
import sys, threading
from workbench.serving import batcher, engine, replica, server, settings
hangs = engine.ThreadEngine(lambda _: threading.Event().wait(), None, "int16")
replica.open_engine, batcher.HUNG_S = lambda *_: hangs, 0
server.serve_replica(settings.Settings(sys.argv[1], port=0))
"""


def test_a_lone_replica_whose_engine_hangs_ends_with_an_error(embedder):
    part = protocol.Part.of(open_model(embedder).fingerprint, Ragged.of([[5]]))
    program = [sys.executable, "-c", HANGING_REPLICA, embedder]
    with subprocess.Popen(program, stdout=subprocess.PIPE, text=True) as process:
        try:
            address = process.stdout.readline().split()[-1]
            channel = grpc.insecure_channel(address, protocol.CHANNEL_OPTIONS)
            with channel, pytest.raises(grpc.RpcError, match="its engine failed"):
                channel.unary_unary(f"/{protocol.SERVICE}/Run", protocol.encode)(part)
            assert process.wait(30) == 1
        finally:
            process.kill()


def test_parts_go_to_the_replica_that_owes_least(server):
    with ThreadPoolExecutor(3) as pool, frozen(server.pids()):
        for total, length in ((90, 90), (100, 10), (120, 20)):
            pool.submit(server.embed, [0, *[5] * (length - 2), 2])
            eventually(lambda total=total: sum(owed(server)) == total)
        assert sorted(owed(server)) == [30, 90]


def test_a_client_that_leaves_frees_its_work(server):
    before = server.metric("te_request_success")
    with frozen(server.pids()):
        with closing(server.connect()) as connection:
            connection.request("POST", "/embed", json.dumps({"inputs": TEXTS * 5}))
            eventually(lambda: server.metric("workbench_queued_tokens") == 19_200)
            assert sum(owed(server)) < 19_200  # the rest waits here, and is never sent
        eventually(lambda: server.metric("workbench_queued_tokens") == 0 == sum(owed(server)))
    assert server.metric("te_request_success") == before
    assert server.metric("workbench_disconnects_total") == 1


def test_overload_is_refused_and_memory_stays_flat(server):
    gateway, flood = psutil.Process(server.process.pid), {"inputs": [each * 50 for each in TEXTS]}

    def memory_after(count):
        for _ in range(count):
            status, reply = server.ask("/embed", flood)
            assert status == 429 and "--max-queued-tokens" in reply["error"]
        return gateway.memory_info().rss

    with ThreadPoolExecutor(1) as pool, frozen(server.pids()):
        accepted = pool.submit(server.embed, TEXTS * 5)
        eventually(lambda: server.metric("workbench_queued_tokens"))
        settled = memory_after(20)
        assert memory_after(200) < settled + 10e6  # of 48 MB sent
    assert len(accepted.result()) == 200


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_stopping_leaves_nothing_behind(embedder, ending, tmp_path_factory, monkeypatch):
    home = tmp_path_factory.mktemp("t") / "%41 ?#é"
    home.mkdir()
    monkeypatch.setenv("TMPDIR", str(home))
    with serving(embedder, *FAST, "--max-requests", 1) as server, ThreadPoolExecutor(1) as pool:
        with frozen(pids := server.pids()):
            open_request = pool.submit(server.embed, TEXTS)
            eventually(lambda: sum(owed(server)))
            assert "--max-requests" in server.ask("/embed", {"inputs": "a"})[1]["error"]
            server.process.send_signal(ending)
        status = server.process.wait()
        eventually(lambda: all(map(is_gone, pids)))
        if ending == signal.SIGINT:
            assert status == 0 and len(open_request.result()) == len(TEXTS)
        assert not any(home.iterdir())


def refusal(model, *options, **environment):
    result = subprocess.run(
        command(model, *options), capture_output=True, text=True, env=os.environ | environment
    )
    assert result.returncode == 2 and "Traceback" not in result.stderr, result.stderr
    return result.stderr


def test_a_replica_on_another_host(embedder, reranker, server):
    with serving(embedder, *FAST, "--replica-only", key="k") as replica:
        assert replica.address.startswith("127.0.0.1:")
        with serving(embedder, "--remote", replica.address, key="k") as gateway:
            assert gateway.pids() == [replica.process.pid]
            np.testing.assert_array_equal(gateway.embed(TEXTS), server.embed(TEXTS))
        assert "same API key" in refusal(embedder, "--remote", replica.address)
        assert "another model" in refusal(reranker, "--remote", replica.address, "--api-key", "k")

        with grpc.insecure_channel(replica.address, protocol.CHANNEL_OPTIONS) as channel:
            run = channel.unary_unary(f"/{protocol.SERVICE}/Run", protocol.encode)
            fingerprint = open_model(embedder).fingerprint
            for arrays in (
                ([5], [0], [0, 2]),
                ([5, 5], [0, 0], [0, 9, 2]),
                ([5], [0], [0, 0, 1]),
                ([999], [0], [0, 1]),
                ([5], [2], [0, 1]),
                ([5] * 97, [0] * 97, [0, 97]),
                ([], [], []),
            ):
                part = protocol.Part(fingerprint, *(np.array(a, "<i4").tobytes() for a in arrays))
                with pytest.raises(grpc.RpcError, match="INVALID_ARGUMENT"):
                    run(part, metadata=[("authorization", "Bearer k")])
            with pytest.raises(grpc.RpcError, match="UNAUTHENTICATED"):
                run(part)


def test_what_cannot_start_says_why(embedder):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "already in use" in refusal(embedder, "--port", taken.getsockname()[1])
    assert "An API key is" in refusal(embedder, WORKBENCH_API_KEY="")
    assert "HOST:PORT" in refusal(embedder, "--remote", "http://127.0.0.1")
