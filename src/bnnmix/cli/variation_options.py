"""What propagate and limit share: how the inputs vary."""

import re
from typing import TYPE_CHECKING, Annotated, Any

import typer

from bnnmix.cli import decision_options as decide
from bnnmix.cli.model_options import note

if TYPE_CHECKING:
    from bnnmix.decide.chance.tolerances import Tolerance
    from bnnmix.fitting.model import FittedModel

At = Annotated[
    list[str] | None,
    typer.Option(metavar="COLUMN=VALUE", help="An input that is fixed. Repeatable."),
]
Vary = Annotated[
    list[str] | None,
    typer.Option(
        metavar="COLUMN=SPREAD",
        help="60+-2 or 60+-3% is a normal with that deviation, 58:62 is uniform, and a,b are "
        "equally likely. Repeatable.",
    ),
]
Correlate = Annotated[
    list[str] | None,
    typer.Option(metavar="A,B=VALUE", help="Two inputs' correlation. Repeatable."),
]
Table = Annotated[
    str | None,
    typer.Option("--table", metavar="TABLE", help="Draw the other inputs from these rows."),
]


def read_inputs(model: "FittedModel", at: At, vary: Vary) -> dict[Any, "Tolerance"]:
    """It prints how each was read."""
    fixed = decide.assignments("--at", at, "solvent=DMF")
    spreads = decide.assignments("--vary", vary, "celsius=60+-2")
    numeric = {source.name for source in model.inputs if source.kind == "number"}
    inputs: dict[str, Tolerance] = {}
    for position, (typed, text) in enumerate([*fixed.items(), *spreads.items()]):
        name = model.find_input(typed)
        if name in inputs:
            raise ValueError(f"{name!r} is named twice. Give it one --at or one --vary.")
        if position < len(fixed):
            value = decide.number(text) if name in numeric else None
            inputs[name], reading = text if value is None else value, f"fixed at {text}"
        else:
            inputs[name], reading = _spread(name, text, name in numeric)
        note(f"{name}: {reading}.")
    return inputs


def read_correlations(correlate: Correlate) -> dict[Any, Any]:
    return {
        tuple(name.strip() for name in pair.split(",")): text
        if (value := decide.number(text)) is None
        else value
        for pair, text in decide.assignments("--correlate", correlate, "a,b=0.9").items()
    }


def _spread(name: str, text: str, numeric: bool) -> tuple["Tolerance", str]:
    """The distribution, and how it was read."""
    from scipy import stats

    if numeric and (normal := re.fullmatch(r"(.+?)(?:\+/?-|±)(.+?)(%?)", text)):
        mean, std = decide.number(normal[1]), decide.number(normal[2])
        if mean is not None and std is not None:
            std *= abs(mean) / 100 if normal[3] else 1
            if std > 0:
                reading = f"normal, with mean {mean:.15g} and standard deviation {std:.15g}"
                return stats.norm(mean, std), reading
    elif numeric and ":" in text:
        low, high = map(decide.number, text.split(":", 1))
        if low is not None and high is not None and low < high:
            return (low, high), f"uniform from {low:.15g} to {high:.15g}"
    elif "," in text:
        words = [word.strip() for word in text.split(",")]
        numbers = [value for value in map(decide.number, words) if value is not None]
        if all(words) and (len(numbers) == len(words) or not numeric):
            return numbers if numeric else words, f"{' or '.join(words)}, equally likely"
    forms = "60+-2 for a normal, 58:62 for a uniform, or 58,60,62" if numeric else "a list, as a,b"
    raise ValueError(
        f"--vary cannot read {text!r} for {name!r}. Give {forms}, or fix it with --at."
    )
