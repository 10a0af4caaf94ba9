"""The options that several commands share, and the task and estimator that they describe."""

import sys
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

if TYPE_CHECKING:
    from bnnmix.assess.task import Task
    from bnnmix.tables import ReadOptions, Table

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
    typer.Option("--transform", help="log for a positive target, logit for one between 0 and 1."),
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
        "--group", metavar="COLUMN", help="Replicates, to keep together in every held-out score."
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


def read_task(
    path: str,
    options: "ReadOptions",
    targets: list[str],
    kind: str | None,
    errors: list[str] | None,
    group: str | None,
    transform: str | None,
) -> tuple["Table", "Task"]:
    from bnnmix.assess.task import make_task
    from bnnmix.tables import read_table

    if kind == "classification":  # so that labels such as 007 keep their spelling
        options = replace(options, categorical=(*options.categorical, *targets))
    table = read_table(path, options, keep=[*targets, *(errors or ()), *filter(None, [group])])
    task = make_task(table, targets, kind, errors or (), group, transform)
    for message in table.notes + task.notes:
        note(message)
    return table, task


def read_numeric_task(path: str, options: "ReadOptions", target: str, group: str | None) -> "Task":
    return read_task(path, options, [target], "regression", None, group, None)[1]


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
) -> Any:
    import bnnmix

    # The reader has decided which columns are categories, and the estimator must not guess again.
    categorical = list(task.X.select_dtypes("category").columns) or None
    settings: dict[str, Any] = {"effort": effort, "random_state": seed, "n_jobs": jobs}
    settings["device"] = device
    if task.classify:
        return bnnmix.BNNClassifier(method, categorical=categorical, **settings)
    return bnnmix.BNNRegressor(method, categorical=categorical, transform=transform, **settings)
