"""The `bnnmix` program: registers the commands, and turns errors into plain messages."""

import importlib
import os
import pkgutil
import sys
import warnings

import typer

from bnnmix.cli import commands

app = typer.Typer(
    help="Bayesian neural networks whose uncertainty can be checked.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
for module in pkgutil.iter_modules(commands.__path__):
    app.command()(
        getattr(importlib.import_module(f"{commands.__name__}.{module.name}"), module.name)
    )


def main(arguments: list[str] | None = None) -> None:
    """Run one command. Bad input ends with status 2 and no traceback."""
    shown: set[str] = set()

    def show_once(message: Warning | str, *_: object, **__: object) -> None:
        if str(message) not in shown:
            shown.add(str(message))
            print(f"warning: {message}", file=sys.stderr)

    with warnings.catch_warnings():
        warnings.simplefilter("always", UserWarning)
        warnings.showwarning = show_once
        try:
            app(arguments, prog_name="bnnmix")
        except BrokenPipeError:
            # The reader has gone, as with `| head`; Python's last flush must not fail too.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            raise SystemExit(1) from None
        except (ValueError, OSError) as error:
            print(f"error: {error}", file=sys.stderr)
            raise SystemExit(2) from None
