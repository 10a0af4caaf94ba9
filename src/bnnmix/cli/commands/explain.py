"""`bnnmix explain`: each input's contribution to each row's prediction, as CSV."""

from typing import TYPE_CHECKING, Annotated

import typer

from bnnmix.cli import decision_options as decide
from bnnmix.cli import output_options as files
from bnnmix.cli import table_options as opt
from bnnmix.cli.model_options import Seed

if TYPE_CHECKING:
    from bnnmix.tables import ReadOptions


@opt.with_reading_options(without=("ignore", "categorical"))
def explain(
    model_path: decide.ModelPath,
    path: opt.TablePath,
    reading: "ReadOptions",
    target: decide.Output = None,
    background: Annotated[
        str | None,
        typer.Option(metavar="TABLE", help="Rows to compare with. Default: the training rows."),
    ] = None,
    row: Annotated[
        int | None,
        typer.Option(min=1, help="Explain only this row, counted from 1. --plot draws the first."),
    ] = None,
    out: files.Out = None,
    plot: files.Plot = None,
    seed: Seed = 0,
    force: files.Force = False,
) -> None:
    """Split each row's prediction among the inputs."""
    from bnnmix.cli.sheets import read_rows, write_rows
    from bnnmix.decide.explain import explanation
    from bnnmix.files.loading import load_model

    output = files.table_file(out, "an explanation", force, model_path, path, background)
    drawing = files.plot_file(plot, force, out, model_path, path, background)
    model = load_model(model_path)
    rows, cells = read_rows(path, model.schema, reading)
    if row is not None:
        if row > len(rows):
            raise ValueError(
                f"--row is {row}, but the table has {len(rows):,}. Choose one of them."
            )
        rows, cells = rows.iloc[[row - 1]], cells.iloc[[row - 1]]
    others = read_rows(background, model.schema)[0] if background else None
    one = decide.only_one(target, "Run it once for each.")
    found = explanation.explain(model, rows, target=one, background=others, seed=seed)

    results = found.contributions.iloc[:, :0].assign(baseline=found.baseline)
    for name, values in found.contributions.items():
        results[f"from_{name}"], results[f"from_{name}_std"] = values, found.std[name]
    results["prediction"] = found.baseline + found.contributions.sum(axis="columns")
    write_rows(output, cells, results)
    if drawing:
        with files.picture(drawing) as figure:
            found.plot(0, figure.subplots())
