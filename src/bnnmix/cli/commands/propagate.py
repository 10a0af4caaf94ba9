"""`bnnmix propagate`: the risk of a design under its tolerances."""

from typing import Annotated

import typer

from bnnmix.cli import decision_options as decide
from bnnmix.cli import output_options as files
from bnnmix.cli import variation_options as variation
from bnnmix.cli.model_options import Seed


def propagate(
    model_path: decide.ModelPath,
    at: variation.At = None,
    vary: variation.Vary = None,
    correlate: variation.Correlate = None,
    table: variation.Table = None,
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
    model = load_model(model_path)
    if model.inputs and not (at or vary or table):
        raise ValueError("Say how the inputs vary, as in --vary celsius=60+-2 --at solvent=DMF.")
    inputs = variation.read_inputs(model, at, vary)

    options: dict[str, object] = {"noise": noise, "level": level, "seed": seed}
    options["target"] = decide.only_one(target, "For several, give each a --spec TARGET=LOW:HIGH.")
    options["specs"] = decide.read_spec_flags(spec) or None
    options["correlation"] = variation.read_correlations(correlate)
    if table:
        others = [name for name in model.schema.names if name not in inputs]
        options["table"] = read_rows(table, model.schema.select(others))[0]
    risk = propagation.propagate(model, inputs, below, above, **options)  # type: ignore[arg-type]
    print(risk.summary())
    if drawing:
        with files.picture(drawing, 9, 3.4) as figure:
            risk.plot(figure)
