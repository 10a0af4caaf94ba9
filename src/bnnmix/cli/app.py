"""The `bnnmix` program: registers the commands, and turns errors into plain messages."""

import os
import sys
import warnings

import typer

app = typer.Typer(
    help="Bayesian neural networks whose uncertainty can be checked.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)


def _show_warning(message: Warning | str, *_: object, **__: object) -> None:
    print(f"warning: {message}", file=sys.stderr)


def main(arguments: list[str] | None = None) -> None:
    """Run one command. Bad input ends with status 2 and no traceback."""
    with warnings.catch_warnings():
        warnings.showwarning = _show_warning
        try:
            app(arguments, prog_name="bnnmix")
        except BrokenPipeError:
            # The reader has gone, as with `| head`; Python's last flush must not fail too.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            raise SystemExit(1) from None
        except (ValueError, OSError) as error:
            print(f"error: {error}", file=sys.stderr)
            raise SystemExit(2) from None
