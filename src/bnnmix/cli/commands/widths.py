"""`bnnmix widths`: which width suits a table, up to infinity."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from bnnmix.cli import model_options as model
from bnnmix.cli import output_options as files
from bnnmix.cli import table_options as opt
from bnnmix.cli.modelling import read_plain_numbers

if TYPE_CHECKING:
    from bnnmix.tables import ReadOptions


@opt.with_reading_options()
def widths(
    path: opt.TablePath,
    target: model.OneTarget,
    reading: "ReadOptions",
    out: Annotated[Path, typer.Option(metavar="FILE.png", help="Where to draw the curve.")] = Path(
        "widths.png"
    ),
    tried: Annotated[
        str, typer.Option("--widths", metavar="LIST", help="Finite widths, with commas between.")
    ] = "2,4,8,16,32,64",
    depth: Annotated[int, typer.Option(min=1, help="The number of hidden layers.")] = 1,
    activation: model.Activation = "erf",
    group: model.Group = None,
    effort: model.Effort = 1.0,
    seed: model.Seed = 0,
    jobs: model.Jobs = None,
    force: files.Force = False,
) -> None:
    """Compare network widths, up to infinity, and recommend one."""
    import numpy as np
    from matplotlib.figure import Figure

    from bnnmix import Network, compare_widths
    from bnnmix.assess.evaluation import standardised
    from bnnmix.predictive.plots import save_figure

    output = files.picture_file(out, force, path)
    chosen = model.whole_numbers("--widths", tried)
    task = read_plain_numbers(path, reading, target, group)
    X, y = standardised(task, np.arange(len(task)))
    network = Network(X.shape[1], (1,) * depth, activation, 2.0, 2.0, 2.0, 2.0)
    found = compare_widths(
        network, X, y, widths=chosen, groups=task.groups, effort=effort, seed=seed, n_jobs=jobs
    )
    with files.printing_beside(out):
        layers = f"{depth} hidden layer(s) of {activation} units"
        print(f"{layers}; scores are for the standardised target.\n")
        print(found)
        figure = Figure(figsize=(6.4, 4), layout="constrained")
        found.plot(figure.subplots())
        save_figure(figure, output)
        print(f"Wrote {out}.")
