"""`bnnmix propagate`: the risk of a design under its tolerances."""

import re
from typing import TYPE_CHECKING, Annotated

import typer

from bnnmix.cli import decision_options as decide
from bnnmix.cli import output_options as files
from bnnmix.cli.model_options import Seed, note

if TYPE_CHECKING:
    from bnnmix.decide.chance.tolerances import Tolerance


def propagate(
    model_path: decide.ModelPath,
    at: Annotated[
        list[str] | None,
        typer.Option(metavar="COLUMN=VALUE", help="An input that is fixed. Repeatable."),
    ] = None,
    vary: Annotated[
        list[str] | None,
        typer.Option(
            metavar="COLUMN=SPREAD",
            help="60+-2 or 60+-3% is a normal with that deviation, 58:62 is uniform, and a,b are "
            "equally likely. Repeatable.",
        ),
    ] = None,
    correlate: Annotated[
        list[str] | None,
        typer.Option(metavar="A,B=VALUE", help="Two inputs' correlation. Repeatable."),
    ] = None,
    table: Annotated[
        str | None,
        typer.Option("--table", metavar="TABLE", help="Draw the other inputs from these rows."),
    ] = None,
    spec: decide.Spec = None,
    below: Annotated[
        float | None, typer.Option(metavar="LIMIT", help="A value below this fails.")
    ] = None,
    above: Annotated[
        float | None, typer.Option(metavar="LIMIT", help="A value above this fails.")
    ] = None,
    target: decide.Output = None,
    noise: Annotated[
        bool, typer.Option(help="Include the scatter between runs of one setting, or not.")
    ] = True,
    level: Annotated[float, typer.Option(help="Of the intervals.")] = 0.9,
    plot: files.Plot = None,
    seed: Seed = 0,
    force: files.Force = False,
) -> None:
    """The chance of failing a spec when the inputs vary."""
    from bnnmix.cli.sheets import read_rows
    from bnnmix.decide.propagate import propagation
    from bnnmix.files.loading import load_model

    drawing = files.plot_file(plot, force, model_path, table)
    fixed = decide.assignments("--at", at, "solvent=DMF")
    spreads = decide.assignments("--vary", vary, "celsius=60+-2")
    if not (fixed or spreads or table):
        raise ValueError("Say how the inputs vary, as in --vary celsius=60+-2 --at solvent=DMF.")
    model = load_model(model_path)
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

    options: dict[str, object] = {"noise": noise, "level": level, "seed": seed}
    options["target"] = decide.only_one(target, "For several, give each a --spec TARGET=LOW:HIGH.")
    options["specs"] = decide.read_spec_flags(spec) or None
    options["correlation"] = {
        tuple(name.strip() for name in pair.split(",")): text
        if (value := decide.number(text)) is None
        else value
        for pair, text in decide.assignments("--correlate", correlate, "a,b=0.9").items()
    }
    if table:
        others = [name for name in model.schema.names if name not in inputs]
        options["table"] = read_rows(table, model.schema.select(others))[0]
    risk = propagation.propagate(model, inputs, below, above, **options)  # type: ignore[arg-type]
    print(risk.summary())
    if drawing:
        with files.picture(drawing, 9, 3.4) as figure:
            risk.plot(figure)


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
