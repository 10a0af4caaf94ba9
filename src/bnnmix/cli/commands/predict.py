"""`bnnmix predict`: a model's predictions beside each row of a table, as CSV."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from bnnmix.cli import output_options as files
from bnnmix.cli import table_options as opt
from bnnmix.cli.model_options import note

if TYPE_CHECKING:
    from bnnmix.tables import ReadOptions

_CHUNK_ROWS = 3000


@opt.with_reading_options(without=("ignore", "categorical"))
def predict(
    model_path: Annotated[Path, typer.Argument(metavar="MODEL", help="A file from bnnmix fit.")],
    path: opt.TablePath,
    reading: "ReadOptions",
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write here, not to standard output.")
    ] = None,
    quantiles: Annotated[
        str | None,
        typer.Option(metavar="LIST", help="Levels with commas between. Default: 0.05,0.5,0.95."),
    ] = None,
    above: Annotated[
        list[str] | None,
        typer.Option(
            metavar="[TARGET=]LIMIT", help="Add the probability of exceeding this. Repeatable."
        ),
    ] = None,
    below: Annotated[
        list[str] | None,
        typer.Option(
            metavar="[TARGET=]LIMIT", help="Add the probability of not exceeding it. Repeatable."
        ),
    ] = None,
    noise: Annotated[
        bool, typer.Option(help="Predict a new measurement, or only the underlying function.")
    ] = True,
    error: Annotated[
        list[str] | None,
        typer.Option(metavar="COLUMN", help="These rows' error bars, if the fit had --error."),
    ] = None,
    uncertainty: Annotated[
        bool,
        typer.Option("--uncertainty", help="Add its sources, and for classes 90 % intervals."),
    ] = False,
    force: files.Force = False,
) -> None:
    """Predict every row of a table."""
    from bnnmix.cli.columns import Limit, Request, count_seen, prediction_columns
    from bnnmix.cli.table_output import table_writer
    from bnnmix.files.loading import load_model
    from bnnmix.fitting.model import at_fault
    from bnnmix.runtime.notices import TrustWarning, warn
    from bnnmix.runtime.progress import progress_bar
    from bnnmix.tables import Field, stream_table

    output = files.table_file(out, "predictions", force, path, model_path)
    model = load_model(model_path)
    over = [Limit.read("--above", text) for text in above or ()]
    under = [Limit.read("--below", text) for text in below or ()]
    request = Request(_levels(quantiles), over, under, noise, error or [], uncertainty)
    request.check(model)
    if noise and not error and model.error_var is not None:
        note("Predictions assume the training rows' typical error bar. To change it, pass --error.")
    bars = tuple(Field(name, "number") for name in dict.fromkeys(request.errors))
    schema = replace(model.schema, fields=model.schema.fields + bars)

    rows, unusual, seen, faults = 0, 0, 0, 0
    with table_writer(output) as writer, progress_bar("Predicting", None, show=bool(out)):
        for chunk in stream_table(path, schema, reading, _CHUNK_ROWS):
            columns = prediction_columns(model, chunk, request)
            writer.write(chunk, columns)
            flag = list(columns)[-1]
            rows, unusual = rows + len(chunk.frame), unusual + int(columns[flag].sum())
            if columns[flag].any():
                faults += model.unusual_inputs(chunk.frame[columns[flag] == 1]).sum()
            seen += count_seen(model, chunk)
    if model.group_names:
        note(_batches_notice(" or ".join(map(repr, model.group_names)), seen, rows, noise))
    if unusual:
        warn(
            f"{unusual:,} of {rows:,} rows are unlike the training data in {at_fault(faults)}, so "
            f"their predictions are extrapolations. They have 1 in the column {flag!r}.",
            TrustWarning,
        )


def _batches_notice(name: str, seen: int, rows: int, noise: bool) -> str:
    other = "a new batch" if noise else "the average over batches"
    if not seen:
        hint = f" For a batch that the model has seen, name it in a column {name}."
        return f"Every prediction is for {other}.{hint}"
    rest = f" The others' are for {other}." if seen < rows else ""
    return (
        f"In {seen:,} of {rows:,} rows, {name} names a batch that the model has seen, and the "
        f"prediction is for that batch.{rest}"
    )


def _levels(text: str | None) -> list[float] | None:
    if text is None:
        return None
    try:
        levels = [float(word) for word in text.replace(",", " ").split()]
    except ValueError:
        levels = []
    if not levels or not all(0 < level < 1 for level in levels):
        raise ValueError(
            f"--quantiles takes levels between 0 and 1, such as 0.025,0.5,0.975, not {text!r}."
        )
    return levels
