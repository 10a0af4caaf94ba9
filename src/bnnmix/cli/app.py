"""The `bnnmix` program: registers the commands, and turns errors into plain messages."""

import os
import sys
import warnings

import typer

from bnnmix.cli.audit import audit
from bnnmix.cli.demo import demo
from bnnmix.cli.evaluate import evaluate
from bnnmix.cli.fit import fit
from bnnmix.cli.inspect import inspect
from bnnmix.cli.predict import predict
from bnnmix.cli.reproduce import reproduce
from bnnmix.cli.widths import widths

app = typer.Typer(
    help="Bayesian neural networks whose uncertainty can be checked.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
for command in (demo, inspect, fit, predict, evaluate, widths, audit, reproduce):
    app.command()(command)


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
