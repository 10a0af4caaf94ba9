"""The start of every script's command line."""

import argparse
from pathlib import Path


def parser_for(description, data=None):
    """`data` says what the data folder must hold, for a script that takes one."""
    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    if data:
        parser.add_argument("data", type=_folder, metavar="DATA", help=f"a folder with {data}")
    return parser


def _folder(text):
    if not Path(text).is_dir():
        raise argparse.ArgumentTypeError(f"{text} is not a folder")
    return Path(text).resolve()
