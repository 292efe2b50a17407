"""`workbench build`."""

from typing import Annotated

import typer

from workbench.native.cpu import TARGETS


def command(
    model: Annotated[str, typer.Argument(help="A hub name, a folder or a tokenizer.json.")],
    target: Annotated[
        list[str] | None,
        typer.Option(help=f"{', '.join(TARGETS)}. May be repeated. Default: native."),
    ] = None,
) -> None:
    """Fill the cache, so that the model then loads offline, read-only and with no compiler."""
    from workbench.tokenizer.prebuild import prebuild

    for path in prebuild(model, target or ["native"]):
        print(path)
