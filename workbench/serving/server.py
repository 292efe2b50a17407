"""`workbench serve`: a gateway with its local replicas, or one replica for another's gateway."""

import asyncio
import ipaddress
import logging
import signal
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial

import joblib
import uvicorn
import uvloop
from msgspec.structs import replace

from workbench.errors import WorkbenchError
from workbench.serving import replica
from workbench.serving.folders import open_model, printable
from workbench.serving.gateway.app import Gateway
from workbench.serving.gateway.connection import KEEP_ALIVE_S, Connection
from workbench.serving.gateway.inputs import Reader
from workbench.serving.gateway.pool import Pool
from workbench.serving.gpus import usable_gpus
from workbench.serving.logs import log_to_stderr
from workbench.serving.model import Model
from workbench.serving.remote import RemoteLink, Service
from workbench.serving.settings import Attention, Device, Limits, Precision, Settings
from workbench.serving.supervisor import local_replicas
from workbench.serving.tokenizing import load_tokenizer

_LOG = logging.getLogger(__name__)
_THREADS_EACH = 4  # threads shorten a request, and replicas never wait for each other
_CPU_TOKENS_EACH_THREAD, _GPU_TOKENS = 256, 8192
_DRAIN_S = 30


class Server:
    """A gateway with its local replicas, and the parts that it is made of."""

    load_tokenizer = staticmethod(load_tokenizer)
    open_batcher = staticmethod(replica.open_batcher)
    pool_class = Pool

    def run(self, settings: Settings) -> None:
        """Until SIGINT or SIGTERM. Prints `Listening on URL` once it answers."""
        log_to_stderr()
        _check(settings)
        with _bind(settings) as listener:
            model = open_model(settings.model, settings.max_length, settings.revision)
            settings, gpus = _complete(settings, model)
            uvloop.run(self._serve(settings, gpus, model, listener))

    async def _serve(
        self, settings: Settings, gpus: list[int], model: Model, listener: socket.socket
    ) -> None:
        main, http = asyncio.current_task(), None

        def stop() -> None:
            """The first signal lets open requests finish, and a second does not."""
            if http:
                http.force_exit, http.should_exit = http.should_exit, True
            elif main:
                main.cancel()

        reader = Reader(model, self.load_tokenizer(model), settings)
        for each in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(each, stop)
        remotes = [RemoteLink(each, settings.api_key) for each in dict.fromkeys(settings.remotes)]
        with suppress(asyncio.CancelledError):
            async with (
                local_replicas(model, settings, self.open_batcher, gpus) as local,
                self.pool_class([*local, *remotes], model).connected() as pool,
            ):
                http = _Http(Gateway(model, reader, pool, settings), settings.limits)
                listener.listen(http.config.backlog)
                _LOG.info("Serving %s in %s.", settings.name, pool.precision)
                port = listener.getsockname()[1]
                print(f"Listening on http://{_host_of(listener)}:{port}", flush=True)
                await http.serve([listener])


def serve_replica(settings: Settings) -> None:
    log_to_stderr()
    _check(settings)
    if settings.remotes or settings.replicas not in (None, 1):
        raise WorkbenchError("--replica-only is one replica. Start one for each port.")
    with _bind(settings) as probe:  # gRPC would not say why an address is of no use
        host = _host_of(probe)
    model = open_model(settings.model, settings.max_length, settings.revision)
    settings, gpus = _complete(replace(settings, replicas=1), model)

    def announce(port: int) -> None:
        print(f"Listening on {host}:{port}", flush=True)

    batcher = replica.open_batcher(model, settings, min(gpus, default=0))
    own = replica.Replica(model, settings, batcher)
    own.run(partial(Service(own, settings.api_key).serve, f"{host}:{settings.port}", announce))


class _Http(uvicorn.Server):
    def __init__(self, gateway: Gateway, limits: Limits) -> None:
        config = uvicorn.Config(
            gateway.app,
            http=partial(Connection, limits.requests),  # type: ignore[arg-type]
            ws="none",
            lifespan="off",
            log_level="warning",
            access_log=False,
            proxy_headers=False,
            server_header=False,
            timeout_keep_alive=KEEP_ALIVE_S,
            timeout_graceful_shutdown=_DRAIN_S,
        )
        super().__init__(config)

    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        yield  # `Server` has them, and must stop the replicas afterwards


def _check(settings: Settings) -> None:
    key = settings.api_key
    if key is not None and not (key and all("!" <= each <= "~" for each in key)):
        raise WorkbenchError(
            "An API key is one or more printable ASCII characters, with no spaces."
        )
    for prompt in (*settings.prompts, *settings.prompts.values(), settings.default_prompt or ""):
        if printable(prompt) != prompt:
            raise WorkbenchError(f"The prompt {printable(prompt)!r} is not UTF-8.")
    if settings.replicas == 0 and not settings.remotes:
        raise WorkbenchError("With --replicas 0, name another host's replica with --remote.")
    for remote in settings.remotes:
        host, _, port = remote.rpartition(":")
        if not host or "/" in host or not (port.isdecimal() and 0 < int(port) < 1 << 16):
            raise WorkbenchError(f"--remote takes HOST:PORT, not {remote!r}.")


def _bind(settings: Settings) -> socket.socket:
    """Before the model loads, so that a port in use is an error at once."""
    host = settings.host.strip("[]")
    if not host:
        raise WorkbenchError("--host is empty. For every interface, say 0.0.0.0.")
    listener = socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET)
    try:
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        listener.bind((host, settings.port))
    except OSError as error:
        listener.close()
        raise WorkbenchError(
            f"Cannot listen on {host}:{settings.port}: {error.strerror}."
        ) from error
    if not (settings.api_key or ipaddress.ip_address(listener.getsockname()[0]).is_loopback):
        _LOG.warning("Anyone who can reach %s can use this server. See --api-key.", host)
    return listener


def _host_of(listener: socket.socket) -> str:
    host: str = listener.getsockname()[0]
    return f"[{host}]" if ":" in host else host


def _complete(settings: Settings, model: Model) -> tuple[Settings, list[int]]:
    """The settings with nothing left open, and the GPUs to use."""
    replicas, threads = settings.replicas, settings.threads
    if replicas is None and settings.remotes:
        replicas = 0
    needs_cpu = settings.precision in (Precision.INT8, Precision.INT16)
    device = Device.CPU if needs_cpu and settings.device == Device.AUTO else settings.device
    gpus = [] if replicas == 0 else usable_gpus(device)
    if settings.attention != Attention.AUTO and not gpus:
        raise WorkbenchError("--attention chooses among CUDA kernels, and no GPU is in use.")
    cores = joblib.cpu_count(only_physical_cores=True)  # unlike psutil, it knows container quotas
    if replicas is None:
        replicas = len(gpus) or (
            max(cores // threads, 1) if threads else -(-cores // _THREADS_EACH)
        )
    threads = threads or max(cores // max(replicas, 1), 1)
    budget = _GPU_TOKENS if gpus else _CPU_TOKENS_EACH_THREAD * threads
    return replace(
        settings,
        model=str(model.folder),
        name=printable(settings.name or settings.model),
        replicas=replicas,
        threads=threads,
        batch_tokens=settings.batch_tokens or budget,
        device=Device.CUDA if gpus else Device.CPU,
    ), gpus
