"""The options that several commands share, and the task and estimator that they describe."""

import math
import sys
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Literal

import typer

if TYPE_CHECKING:
    from bnnmix.assess.task import Task
    from bnnmix.estimators.classifier import BNNClassifier
    from bnnmix.estimators.regressor import BNNRegressor
    from bnnmix.tables import ReadOptions, Table

_WORDS = {"auto": "auto", "none": None}

Target = Annotated[
    list[str],
    typer.Option("--target", metavar="COLUMN", help="The column to predict. Repeatable."),
]
OneTarget = Annotated[str, typer.Option("--target", metavar="COLUMN", help="A column of numbers.")]
Kind = Annotated[
    Literal["regression", "classification"] | None,
    typer.Option("--task", help="Overrule the choice made from the target's values."),
]
Method = Annotated[
    Literal["mclmc", "nuts", "smc", "exact", "infinite"],
    typer.Option("--method", help="A sampler; exact to weigh prior draws; infinite for the limit."),
]
Effort = Annotated[float, typer.Option("--effort", help="Multiplies the length of the run.")]
Seed = Annotated[int, typer.Option("--seed", min=0, help="The same seed gives the same model.")]
Jobs = Annotated[int | None, typer.Option("--jobs", help="Cores to use. The default is all.")]
Transform = Annotated[
    Literal["log", "logit"] | None,
    typer.Option("--transform", help="log for a target of 0 or more, logit for 0 to 1."),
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


def read_task(
    path: str,
    options: "ReadOptions",
    targets: list[str],
    kind: str | None,
    errors: list[str] | None,
    group: str | None,
    transform: str | None,
    above: list[str] | None = None,
    below: list[str] | None = None,
) -> tuple["Table", "Task"]:
    """Read a table by the options as typed, and print what was decided."""
    from bnnmix.assess.measurements import Status
    from bnnmix.assess.task import make_task
    from bnnmix.tables import read_table

    sides = [(text, 1) for text in above or ()] + [(text, -1) for text in below or ()]
    statuses = [Status.parse(text, side, targets) for text, side in sides]
    labels = [*(status.column for status in statuses), *filter(None, [group])]
    # As categories, labels such as 007 keep their spelling.
    as_typed = [*labels, *(targets if kind == "classification" else ())]
    options = replace(options, categorical=(*options.categorical, *as_typed))
    table = read_table(path, options, keep=[*targets, *(errors or ()), *labels])
    task = make_task(table, targets, kind, errors or (), group, transform, statuses)
    for message in table.notes + task.notes:
        note(message)
    return table, task


def read_numeric_task(path: str, options: "ReadOptions", target: str, group: str | None) -> "Task":
    """For the commands that take a target as plain numbers."""
    task = read_task(path, options, [target], "regression", None, group, None)[1]
    if task.censored is not None or task.errors is not None:
        raise ValueError(
            f"This command takes plain numbers, and {target!r} has limits or error bars in its "
            "cells. Use bnnmix fit or bnnmix evaluate for it."
        )
    return task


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


def make_estimator(
    task: "Task",
    method: str,
    effort: float,
    seed: int,
    jobs: int | None,
    transform: str | None,
    device: str,
    bounds: str = "auto",
    step: str = "auto",
    smooth: bool = False,
) -> "BNNRegressor | BNNClassifier":
    """The estimator for the options as typed. A note joins the task's if it cannot use batches."""
    from bnnmix.assess.task import models_batches
    from bnnmix.estimators.classifier import BNNClassifier
    from bnnmix.estimators.regressor import BNNRegressor

    asked = (
        ["--bounds"] * (bounds != "auto") + ["--step"] * (step != "auto") + ["--smooth"] * smooth
    )
    estimator: BNNRegressor | BNNClassifier
    if not task.classify:
        estimator = BNNRegressor(
            transform=transform, bounds=_bounds(bounds), step=_step(step), smooth=smooth
        )
    elif asked:
        raise ValueError(
            f"{asked[0]} applies to regression, but the task is classes. Leave it "
            "out, or pass --task regression."
        )
    else:
        estimator = BNNClassifier()
    # The reader has decided which columns are categories, and the estimator must not guess again.
    categorical = list(task.X.select_dtypes("category").columns) or None
    estimator.set_params(method=method, categorical=categorical, effort=effort)
    estimator.set_params(random_state=seed, n_jobs=jobs, device=device)
    if task.groups is not None and not models_batches(estimator):
        lacking = "A classifier" if task.classify else f"--method {method}"
        task.notes.append(
            f"{lacking} has no model of batches, so --group only keeps each batch on one side of "
            "a held-out split. The model takes the rows as independent, and may be too sure."
        )
        note(task.notes[-1])
    return estimator


def _bounds(text: str) -> tuple[float | None, ...] | str | None:
    if (word := text.strip().lower()) in _WORDS:
        return _WORDS[word]
    parts = [part.strip() for part in text.split(",")]
    if len(parts) == 2 and any(parts):
        ends = _number(parts[0] or "-inf"), _number(parts[1] or "inf")
        if ends[0] < ends[1]:
            return tuple(end if math.isfinite(end) else None for end in ends)
    raise ValueError(
        f"--bounds takes LOW,HIGH, such as 0,100, not {text!r}. Leave an open end empty, as in "
        "'0,', or pass none."
    )


def _step(text: str) -> float | str | None:
    if (word := text.strip().lower()) in _WORDS:
        return _WORDS[word]
    if not 0 < _number(text) < math.inf:
        raise ValueError(
            f"--step takes a positive number, such as 1 or 0.5, or none, not {text!r}."
        )
    return _number(text)


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return math.nan
