"""The options that several commands share."""

import sys
from typing import Annotated, Literal

import typer

Target = Annotated[
    list[str],
    typer.Option("--target", metavar="COLUMN", help="The column to predict. Repeatable."),
]
OneTarget = Annotated[str, typer.Option("--target", metavar="COLUMN", help="A column of numbers.")]
Kind = Annotated[
    Literal["regression", "classification", "shares"] | None,
    typer.Option("--task", help="Overrule the choice made from the target's values."),
]
Method = Annotated[
    Literal["mclmc", "nuts", "smc", "exact", "infinite"],
    typer.Option("--method", help="A sampler; exact to weigh prior draws; infinite for the limit."),
]
Effort = Annotated[float, typer.Option("--effort", help="Multiplies the length of the run.")]
Seed = Annotated[int, typer.Option("--seed", min=0, help="The same seed gives the same result.")]
Jobs = Annotated[int | None, typer.Option("--jobs", help="Cores to use. The default is all.")]
Transform = Annotated[
    Literal["auto", "none", "log", "logit"],
    typer.Option(
        "--transform",
        help="log for a target of 0 or more, logit for 0 to 1. auto tries the log.",
    ),
]
Keep = Annotated[
    list[float] | None,
    typer.Option(
        "--keep",
        metavar="VALUE",
        help="A target that is real, though it looks like a marker or a slip. Repeatable.",
    ),
]
Error = Annotated[
    list[str] | None,
    typer.Option(
        "--error", metavar="COLUMN", help="Known error bars, as standard deviations. One a target."
    ),
]
Group = Annotated[
    str | None,
    typer.Option(
        "--group",
        metavar="COLUMN",
        help="Batches: each has its own level and shape, and is held out whole.",
    ),
]
Groups = Annotated[
    list[str] | None,
    typer.Option(
        "--group",
        metavar="COLUMN",
        help="Batches, such as lots: each has its own level. Repeatable, the outermost first.",
    ),
]
Nested = Annotated[
    bool | None,
    typer.Option(
        "--nested/--crossed",
        help="Whether each --group lies within the earlier ones. By default the data decides.",
    ),
]
CountColumn = Annotated[
    str | None,
    typer.Option("--count-column", metavar="COLUMN", help="How many units each row stands for."),
]
OutOf = Annotated[
    str | None,
    typer.Option("--out-of", metavar="COLUMN", help="The target counts so many out of this many."),
]
Order = Annotated[
    str | None,
    typer.Option("--order", metavar="LIST", help="The target's grades, lowest first, with commas."),
]
CensoredAbove = Annotated[
    list[str] | None,
    typer.Option(
        "--censored-above",
        metavar="COLUMN=VALUE",
        help="Marks rows whose true target is above its cell, such as run-outs. Repeatable.",
    ),
]
CensoredBelow = Annotated[
    list[str] | None,
    typer.Option(
        "--censored-below",
        metavar="COLUMN=VALUE",
        help="Marks rows whose true target is below its cell, a detection limit. Repeatable.",
    ),
]
Bounds = Annotated[
    str,
    typer.Option(
        "--bounds", metavar="LOW,HIGH", help="The target's range, as 0,100 or 0, or none."
    ),
]
Step = Annotated[
    str,
    typer.Option(
        "--step", metavar="SIZE", help="What the target is rounded to: 1 for counts, or none."
    ),
]
Smooth = Annotated[
    bool, typer.Option("--smooth", help="Fit a smooth function, whose slopes can be trusted.")
]
Trend = Annotated[
    list[str] | None,
    typer.Option(
        "--trend",
        metavar="TERM",
        help="A term of a law that you know, such as 'log(kV)'. Repeatable.",
    ),
]
Increasing = Annotated[
    list[str] | None,
    typer.Option(
        "--increasing", metavar="COLUMN", help="The target can only rise with it. Repeatable."
    ),
]
Decreasing = Annotated[
    list[str] | None,
    typer.Option(
        "--decreasing", metavar="COLUMN", help="The target can only fall with it. Repeatable."
    ),
]
Scheduler = Annotated[
    str | None,
    typer.Option("--scheduler", metavar="ADDRESS", help="A Dask scheduler, to do the work."),
]
Device = Annotated[
    Literal["cpu", "gpu", "jax-cpu"],
    typer.Option("--device", help="jax-cpu runs the GPU's code without one."),
]
Activation = Annotated[
    Literal["relu", "erf", "tanh", "silu", "gelu"],
    typer.Option("--activation", help="Of the hidden units."),
]


def note(message: str) -> None:
    print(f"note: {message}", file=sys.stderr)


def typed_options(context: typer.Context, without: tuple[str, ...]) -> dict[str, object]:
    """Each flag on the command line with its value, which is True for a switch."""
    typed: dict[str, object] = {}
    for option in context.command.params:
        name = option.name or ""
        source, value = context.get_parameter_source(name), context.params.get(name)
        if source and source.name == "COMMANDLINE" and name not in without:
            flag = (option.secondary_opts if value is False else option.opts)[0]
            typed[flag] = True if value is False else value
    return typed


def whole_numbers(flag: str, text: str) -> list[int]:
    words = text.replace(",", " ").split()
    if not words or not all(word.isdecimal() and int(word) for word in words):
        raise ValueError(f"{flag} takes positive whole numbers, such as 8,16, not {text!r}.")
    return list(map(int, words))
