"""What the commands suggest, propagate and explain share: typed values and models."""

import math
from pathlib import Path
from typing import Annotated

import typer

ModelPath = Annotated[Path, typer.Argument(metavar="MODEL", help="A file from bnnmix fit.")]
Output = Annotated[
    str | None,
    typer.Option("--target", metavar="NAME", help="Which of several targets, or which class."),
]


def assignments(flag: str, texts: list[str] | None, example: str) -> dict[str, str]:
    pairs: dict[str, str] = {}
    for text in texts or ():
        name, _, value = (part.strip() for part in text.partition("="))
        if not (name and value):
            raise ValueError(f"{flag} takes a column and a value, as in {example}, not {text!r}.")
        if name in pairs:
            raise ValueError(f"{flag} names {name!r} twice. Give it once.")
        pairs[name] = value
    return pairs


def number(text: str) -> float | None:
    """An int if it is typed as one, and None if it is no finite number."""
    try:
        value = float(text)
    except ValueError:
        return None
    if not math.isfinite(value):
        return None
    return int(text) if text.strip().lstrip("+-").isdecimal() else value
