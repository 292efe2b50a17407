"""`workbench serve`: a gateway with its local replicas, or one replica for another's gateway."""

import asyncio
import ipaddress
import logging
import shutil
import signal
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import joblib
import uvicorn
import uvloop
from msgspec.structs import replace

from workbench.errors import WorkbenchError
from workbench.serving.gateway.app import Gateway
from workbench.serving.gateway.pool import connected
from workbench.serving.logs import log_to_stderr
from workbench.serving.model import Model, open_model
from workbench.serving.replica import run_replica
from workbench.serving.settings import Attention, Device, Settings
from workbench.serving.supervisor import local_replicas
from workbench.serving.tokenizing import load_tokenizer
from workbench.tokenizer import Tokenizer

_LOG = logging.getLogger(__name__)
_THREADS_EACH = 4  # threads shorten a request, and replicas never wait for each other
_CPU_TOKENS_EACH_THREAD, _GPU_TOKENS = 256, 8192
_DRAIN_S = 30


def serve(settings: Settings, tokenizer: Tokenizer | None = None) -> None:
    """Until SIGINT or SIGTERM. Prints `Listening on URL` once it answers."""
    log_to_stderr()
    _check(settings)
    with _bind(settings) as listener:
        model = open_model(settings.model, settings.max_length)
        settings, gpus = _complete(settings, model)
        tokenizer = tokenizer or load_tokenizer(model)
        uvloop.run(_serve(settings, gpus, model, tokenizer, listener))


def serve_replica(settings: Settings) -> None:
    log_to_stderr()
    _check(settings)
    if settings.remotes or settings.replicas not in (None, 1):
        raise WorkbenchError("--replica-only is one replica. Start one for each port.")
    with _bind(settings) as probe:  # gRPC would not say why an address is of no use
        host = _host_of(probe)
    model = open_model(settings.model, settings.max_length)
    settings, _ = _complete(replace(settings, replicas=1), model)

    def announce(port: int) -> None:
        print(f"Listening on {host}:{port}", flush=True)

    run_replica(model, settings, f"{host}:{settings.port}", announce)


class _Http(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        yield  # `_serve` has them, and must stop the replicas afterwards


async def _serve(
    settings: Settings, gpus: int, model: Model, tokenizer: Tokenizer, listener: socket.socket
) -> None:
    main, http = asyncio.current_task(), None

    def stop() -> None:
        """The first signal lets open requests finish, and a second does not."""
        if http:
            http.force_exit, http.should_exit = http.should_exit, True
        elif main:
            main.cancel()

    for each in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(each, stop)
    with suppress(asyncio.CancelledError):
        async with (
            local_replicas(settings, gpus) as local,
            connected([*local, *settings.remotes], model, settings) as pool,
        ):
            config = uvicorn.Config(
                Gateway(model, tokenizer, pool, settings).app,
                http="httptools",
                ws="none",
                lifespan="off",
                log_level="warning",
                access_log=False,
                proxy_headers=False,
                server_header=False,
                timeout_keep_alive=75,  # longer than clients keep an idle connection
                timeout_graceful_shutdown=_DRAIN_S,
            )
            http = _Http(config)
            listener.listen(config.backlog)
            _LOG.info("Serving %s in %s.", settings.name, pool.precision)
            print(
                f"Listening on http://{_host_of(listener)}:{listener.getsockname()[1]}", flush=True
            )
            await http.serve([listener])


def _check(settings: Settings) -> None:
    key = settings.api_key
    if key is not None and not (key and all("!" <= each <= "~" for each in key)):
        raise WorkbenchError(
            "An API key is one or more printable ASCII characters, with no spaces."
        )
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


def count_gpus(device: Device) -> int:
    if device == Device.CPU or (device == Device.AUTO and not shutil.which("nvidia-smi")):
        return 0
    import torch  # which takes seconds

    if device == Device.CUDA and not torch.cuda.device_count():
        raise WorkbenchError(f"PyTorch {torch.__version__} finds no CUDA device.")
    return torch.cuda.device_count()


def _complete(settings: Settings, model: Model) -> tuple[Settings, int]:
    """The settings with nothing left open, and the number of GPUs."""
    replicas, threads = settings.replicas, settings.threads
    if replicas is None and settings.remotes:
        replicas = 0
    gpus = 0 if replicas == 0 else count_gpus(settings.device)
    if settings.attention != Attention.AUTO and not gpus:
        raise WorkbenchError("--attention chooses among CUDA kernels, and no GPU is in use.")
    cores = joblib.cpu_count(only_physical_cores=True)  # within affinity and container quota
    if replicas is None:
        replicas = gpus or (max(cores // threads, 1) if threads else -(-cores // _THREADS_EACH))
    threads = threads or max(cores // max(replicas, 1), 1)
    budget = _GPU_TOKENS if gpus else _CPU_TOKENS_EACH_THREAD * threads
    return replace(
        settings,
        model=str(model.folder),
        name=settings.name or settings.model,
        replicas=replicas,
        threads=threads,
        batch_tokens=settings.batch_tokens or budget,
        device=Device.CUDA if gpus else Device.CPU,
    ), gpus
