"""`bnnmix invert`: which value of an input gave a reading."""

from typing import Annotated

import typer

from bnnmix.cli import decision_options as decide
from bnnmix.cli import output_options as files
from bnnmix.cli.model_options import Seed, note


def invert(
    model_path: decide.ModelPath,
    reading: Annotated[
        list[float],
        typer.Option(metavar="VALUE", help="What was read. Repeat it for one specimen's readings."),
    ],
    solve_for: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="The input to find, if there are several.")
    ] = None,
    at: Annotated[
        list[str] | None,
        typer.Option(metavar="COLUMN=VALUE", help="Another input, which is known. Repeatable."),
    ] = None,
    replicates: Annotated[
        int, typer.Option(min=1, help="How many results the reading is the mean of.")
    ] = 1,
    target: Annotated[
        str | None, typer.Option(metavar="NAME", help="Which of several targets was read.")
    ] = None,
    within: Annotated[
        str | None, typer.Option(metavar="LOW:HIGH", help="The values that the input can have.")
    ] = None,
    noise: Annotated[
        bool, typer.Option(help="A measured reading, or where the function itself crosses it.")
    ] = True,
    share: Annotated[
        float | None,
        typer.Option(
            help="Find where this share of results, or with --no-noise of batches, is below it."
        ),
    ] = None,
    level: Annotated[float, typer.Option(help="Of the intervals.")] = 0.9,
    plot: files.Plot = None,
    seed: Seed = 0,
    force: files.Force = False,
) -> None:
    """Find the input that gave a reading, with an interval."""
    from bnnmix.decide.invert import inversion
    from bnnmix.files.loading import load_model

    drawing = files.plot_file(plot, force, model_path)
    others, ends = decide.assignments("--at", at, "celsius=20"), _ends(within)
    model = load_model(model_path)
    numeric = {source.name for source in model.inputs if source.kind == "number"}
    values = {k: decide.number(v) for k, v in others.items() if model.find_input(k) in numeric}
    found = inversion.invert(
        model,
        reading,
        solve_for,
        at={k: text if (value := values.get(k)) is None else value for k, text in others.items()},
        replicates=replicates,
        target=target,
        within=ends,
        noise=noise,
        share=share,
        level=level,
        seed=seed,
    )
    print(found.summary())
    if drawing and found.curve.empty:
        note("The target cannot have this reading, so --plot is left out.")
    elif drawing:
        with files.picture(drawing, 9, 3.6) as figure:
            found.plot(figure)


def _ends(text: str | None) -> tuple[float, float] | None:
    if text is None:
        return None
    low, high = map(decide.number, text.partition(":")[::2])
    if low is None or high is None or low >= high:
        raise ValueError(f"--within takes LOW:HIGH, such as 0:10, not {text!r}.")
    return low, high
