"""`workbench serve`."""

import os
from importlib import metadata
from typing import Annotated

from typer import Argument, Option

from workbench.errors import WorkbenchError
from workbench.serving.settings import LOOPBACK, Attention, Device, Limits, Precision, Settings

_USUAL = Limits()
_KEY = "WORKBENCH_API_KEY"


def command(
    model: Annotated[str, Argument(help="A hub name or a folder.")],
    revision: Annotated[str | None, Option(help="A branch, tag or commit on the hub.")] = None,
    host: Annotated[str, Option(help="0.0.0.0 opens it to other machines.")] = LOOPBACK,
    port: Annotated[int, Option(min=0, max=65535, help="0 takes any free port.")] = 8080,
    api_key: Annotated[str | None, Option(help=f"Require it. Default: ${_KEY}.")] = None,
    name: Annotated[str | None, Option(help="The model's name in replies.")] = None,
    max_length: Annotated[int | None, Option(help="Tokens an input. Default: the model's.")] = None,
    truncate: Annotated[bool, Option(help="Cut long inputs, unless a request says not to.")] = True,
    prompt: Annotated[
        list[str] | None, Option(metavar="NAME=TEXT", help="For prompt_name. May be repeated.")
    ] = None,
    default_prompt: Annotated[
        str | None, Option(metavar="TEXT", help="Put before texts that name no prompt.")
    ] = None,
    replicas: Annotated[
        int | None, Option(min=0, max=256, help="Default: one for each GPU, or each four cores.")
    ] = None,
    threads: Annotated[
        int | None, Option(min=1, max=256, help="For each replica. Default: its share of cores.")
    ] = None,
    remote: Annotated[
        list[str] | None,
        Option(metavar="HOST:PORT", help="Use this replica, and by default no local one."),
    ] = None,
    replica_only: Annotated[
        bool, Option("--replica-only", help="Be a replica, for a gateway's --remote.")
    ] = False,
    device: Device = Device.AUTO,
    precision: Annotated[
        Precision,
        Option(help="auto keeps a cosine of 0.999 by a wide margin. int8 and bfloat16 do not."),
    ] = Precision.AUTO,
    attention: Annotated[Attention, Option(help="The back end on CUDA.")] = Attention.AUTO,
    graphs: Annotated[bool, Option(help="Capture CUDA graphs.")] = True,
    batch_tokens: Annotated[
        int | None, Option(min=1, max=65536, help="Default: 256 a thread, or 8192 on CUDA.")
    ] = None,
    max_body_bytes: Annotated[int, Option(min=1)] = _USUAL.body_bytes,
    max_inputs: Annotated[int, Option(min=1, help="In one request.")] = _USUAL.inputs,
    max_queued_tokens: Annotated[int, Option(min=1, max=1 << 30)] = _USUAL.queued_tokens,
    max_requests: Annotated[int, Option(min=1, help="Open at once.")] = _USUAL.requests,
) -> None:
    """Serve an embedding model or a reranker over OpenAI's and TEI's HTTP APIs."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # idle threads would spin on our cores
    try:
        for library in ("sentence-transformers", "torch"):  # not imported until they are needed
            metadata.version(library)
        from workbench.serving.server import Server, serve_replica
    except ModuleNotFoundError as error:
        raise WorkbenchError(
            f"Serving needs {error.name}. In the project's folder: pip install '.[serve]'"
        ) from error

    if any("=" not in each for each in prompt or ()):
        raise WorkbenchError("--prompt takes NAME=TEXT, such as 'query=query: '.")
    settings = Settings(
        model,
        revision=revision,
        name=name,
        host=host,
        port=port,
        # Not typer's `envvar`, to which an empty variable means no key, and so an open server.
        api_key=os.environ.get(_KEY) if api_key is None else api_key,
        max_length=max_length,
        truncate=truncate,
        prompts=dict(each.split("=", 1) for each in prompt or ()),
        default_prompt=default_prompt,
        limits=Limits(max_body_bytes, max_inputs, max_queued_tokens, max_requests),
        replicas=replicas,
        remotes=remote or [],
        threads=threads,
        batch_tokens=batch_tokens,
        device=device,
        precision=precision,
        attention=attention,
        graphs=graphs,
    )
    if replica_only:
        serve_replica(settings)
    else:
        Server().run(settings)
