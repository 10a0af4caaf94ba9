"""What the commands that decide share: typed values and models."""

import math
from pathlib import Path
from typing import Annotated

import typer

ModelPath = Annotated[Path, typer.Argument(metavar="MODEL", help="A file from bnnmix fit.")]
Spec = Annotated[
    list[str] | None,
    typer.Option(
        "--spec",
        metavar="TARGET=LOW:HIGH",
        help="The values that pass; an end may be empty. Repeatable.",
    ),
]
Output = Annotated[
    list[str] | None,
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


def only_one(targets: list[str] | None, remedy: str) -> str | None:
    """An option that takes one value would otherwise keep the last, in silence."""
    if targets and len(targets) > 1:
        raise ValueError(f"--target takes one name here, not {len(targets)}. {remedy}")
    return targets[0] if targets else None


def read_spec_flags(texts: list[str] | None) -> dict[str, tuple[float | None, float | None]]:
    specs = {}
    for name, text in assignments("--spec", texts, "elong=400:600").items():
        ends = [(part.strip(), number(part)) for part in text.split(":")]
        if len(ends) != 2 or any(part and value is None for part, value in ends):
            raise ValueError(
                f"--spec takes LOW:HIGH, such as {name}=400:600, not {text!r}. Leave an open end "
                f"empty, as in {name}=400:"
            )
        specs[name] = ends[0][1], ends[1][1]
    return specs


def number(text: str) -> float | None:
    """An int if it is typed as one, and None if it is no finite number."""
    try:
        value = float(text)
    except ValueError:
        return None
    if not math.isfinite(value):
        return None
    return int(text) if text.strip().lstrip("+-").isdecimal() else value
