"""The `workbench` command. Each subcommand is a thin module with a `command` function.

`--help` imports them all, so they import what is heavy only when they run.
"""

import codecs
import io
import signal
import sys
from importlib import import_module

import typer

from workbench.errors import WorkbenchError

COMMANDS = (
    "run",
    "report",
    "lab",
    "try_",
    "attempts",
    "grade",
    "compare",
    "doctor",
    "calibrate",
    "encode",
    "build",
    "serve",
)

ERROR, INTERRUPTED = 2, 130


def build_app() -> typer.Typer:
    app = typer.Typer(
        help="Reproduce CPU optimization studies, and use the tokenizer that they end in.",
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )
    for name in COMMANDS:
        # A trailing underscore lets a module be named after a keyword.
        app.command(name.rstrip("_"))(import_module(f"workbench.cli.{name}").command)
    return app


def _printable(
    error: UnicodeEncodeError | UnicodeDecodeError | UnicodeTranslateError,
) -> tuple[str | bytes, int]:
    """A path is printed as the bytes that name it, and what the terminal lacks as `?`."""
    try:
        return codecs.lookup_error("surrogateescape")(error)
    except UnicodeError:
        return codecs.lookup_error("replace")(error)


def main() -> None:
    codecs.register_error("printable", _printable)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="printable")
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # stop as tidily as on Ctrl-C
    try:
        build_app()(prog_name="workbench")
    except WorkbenchError as error:
        print(f"workbench: {error}", file=sys.stderr)
        sys.exit(ERROR)
    except OSError as error:  # such as a full disk under standard output
        place = f"{error.filename}: " if error.filename else ""
        print(f"workbench: {place}{error.strerror or error}.", file=sys.stderr)
        sys.exit(ERROR)
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED)
