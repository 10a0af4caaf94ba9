"""`bnnmix limit`: the value that nearly all results will exceed."""

from typing import Annotated, Literal

import typer

from bnnmix.cli import decision_options as decide
from bnnmix.cli import variation_options as variation
from bnnmix.cli.model_options import Seed
from bnnmix.runtime.terminal import printable


def limit(
    model_path: decide.ModelPath,
    at: variation.At = None,
    vary: variation.Vary = None,
    correlate: variation.Correlate = None,
    content: Annotated[float, typer.Option(help="The share of results beyond the limit.")] = 0.9,
    confidence: Annotated[float, typer.Option(help="How sure that must be.")] = 0.95,
    side: Annotated[
        Literal["lower", "upper", "both"], typer.Option(help="lower is a value that they exceed.")
    ] = "lower",
    target: decide.Output = None,
    seed: Seed = 0,
) -> None:
    """Give a tolerance limit, such as the B-basis value or the B10 life."""
    from bnnmix.decide.limit.tolerance_limits import tolerance_limit
    from bnnmix.files.loading import load_model

    model = load_model(model_path)
    found = tolerance_limit(
        model,
        variation.read_inputs(model, at, vary),
        content,
        confidence,
        side,
        target=decide.only_one(target, "Run the command once for each."),
        correlation=variation.read_correlations(correlate),
        seed=seed,
    )
    print(printable(found.summary()))
