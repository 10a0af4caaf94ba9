"""The `bnnmix` program: registers the commands, and turns errors into plain messages."""

import atexit
import gc
import importlib
import io
import os
import pkgutil
import signal
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated

import typer

from bnnmix import __version__
from bnnmix.cli import commands
from bnnmix.cli.help import GroupedCommand
from bnnmix.runtime.atomic import NO_ROOM
from bnnmix.runtime.progress import telling_of_compilation
from bnnmix.runtime.terminal import printable

app = typer.Typer(
    help="Bayesian neural networks whose uncertainty can be checked.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
for module in pkgutil.iter_modules(commands.__path__):
    app.command(cls=GroupedCommand)(
        getattr(importlib.import_module(f"{commands.__name__}.{module.name}"), module.name)
    )


def _show_version(asked: bool) -> None:
    if asked:
        print(f"bnnmix {__version__}")
        raise typer.Exit


@app.callback()
def _program(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    pass


def main(arguments: list[str] | None = None) -> None:
    """Run one command. Bad input ends with status 2 and no traceback."""
    if arguments is None:  # the process is ours
        # Imports and compilation make many objects and little garbage, and the exit frees it all.
        gc.set_threshold(50_000)
        atexit.register(gc.freeze)
        # Exiting by an exception stops the chains, and removes any partial file.
        stop = getattr(signal, "SIGBREAK", signal.SIGTERM)  # Windows sends only the first.
        signal.signal(stop, lambda number, _: sys.exit(128 + number))
    shown: set[str] = set()

    def show_once(message: Warning | str, *_: object, **__: object) -> None:
        if str(message) not in shown:
            shown.add(str(message))
            print(printable(f"warning: {message}"), file=sys.stderr)

    watched = sys.stderr is not None and sys.stderr.isatty()
    with warnings.catch_warnings(), telling_of_compilation(watched):
        warnings.simplefilter("always", UserWarning)
        warnings.showwarning = show_once
        try:
            with _results_in_utf8():
                app(arguments, prog_name="bnnmix", windows_expand_args=False)
        except BrokenPipeError:  # The reader has gone, as with `| head`.
            raise SystemExit(1) from None
        except (ValueError, OSError) as error:
            print(printable(f"error: {_cause(error)}"), file=sys.stderr)
            raise SystemExit(2) from None


def _cause(error: Exception) -> str:
    if isinstance(error, OSError) and error.errno in NO_ROOM:
        place = error.filename or "standard output or a temporary file"
        return f"Cannot write {place}: {error.strerror}. Free some space, or write elsewhere."
    return str(error)


@contextmanager
def _results_in_utf8() -> Iterator[None]:
    """Otherwise a redirected result takes the locale's encoding, which may lack its letters."""
    stream = sys.stdout
    if not isinstance(stream, io.TextIOWrapper):
        yield
        return
    encoding, errors = stream.encoding, stream.errors
    stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        yield
    finally:
        try:
            stream.reconfigure(encoding=encoding, errors=errors)  # which also flushes
        except OSError:
            # Python's last flush must not fail too.
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
            raise
